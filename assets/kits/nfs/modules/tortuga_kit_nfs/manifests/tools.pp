# What both a server and a client need.
class tortuga_kit_nfs::tools {
  require tortuga::packages

  $package = $facts['os']['family'] ? {
    'Debian' => 'nfs-common',
    'RedHat' => 'nfs-utils',
    default  => fail("NFS: the kit supports the Debian and Red Hat families, not ${facts['os']['family']}"),
  }
  $systemd = $facts['os']['family'] == 'RedHat' or find_file('/run/systemd/system') =~ String

  package { $package:
    ensure => installed,
  }
}

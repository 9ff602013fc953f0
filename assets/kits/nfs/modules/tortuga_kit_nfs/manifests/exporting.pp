# The NFS server. Each export leaves its line in a folder, and these become one
# file of /etc/exports.d, so that an export which is no longer declared is withdrawn.
class tortuga_kit_nfs::exporting {
  require tortuga::packages
  include tortuga_kit_nfs::tools

  $programs = ['/usr/sbin', '/usr/bin', '/sbin', '/bin']
  $state = '/var/lib/tortuga-nfs'
  $lines = "${state}/exports"
  $file = '/etc/exports.d/tortuga.exports'
  $text = "{ echo '# Managed by Tortuga.'; find ${lines} -type f | sort | xargs -r cat; }"

  if $facts['os']['family'] == 'Debian' {
    package { 'nfs-kernel-server':
      ensure  => installed,
      require => Class['tortuga_kit_nfs::tools'],
      before  => Exec['tortuga_kit_nfs: export'],
    }
  }
  # To systemd the init script's name is an alias, which cannot be enabled.
  $service = if $tortuga_kit_nfs::tools::systemd { 'nfs-server' } else { 'nfs-kernel-server' }

  file {
    default:
      ensure => directory,
      owner  => 'root',
      group  => 'root',
      mode   => '0755';
    $state:;
    $lines:
      recurse => true,
      purge   => true,
      backup  => false;
  }
  # The last copy is made only when exportfs has succeeded, so that a failure is tried again.
  -> exec { 'tortuga_kit_nfs: export':
    command  => "mkdir -p /etc/exports.d && ${text} >${file}.new && mv ${file}.new ${file} && exportfs -r && cp ${file} ${state}/exported",
    unless   => "${text} | cmp -s - ${file} && cmp -s ${file} ${state}/exported",
    provider => shell,
    umask    => '022',
    path     => $programs,
    require  => Class['tortuga_kit_nfs::tools'],
  }
  -> service { $service:
    ensure => running,
    enable => true,
  }
}

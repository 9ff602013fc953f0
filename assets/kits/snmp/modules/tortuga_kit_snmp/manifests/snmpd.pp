# A read-only SNMP agent. With a $community it answers localhost and $sources
# (addresses, networks or host names; by default the installer). Without one it
# listens only on the loopback address, and grants nothing.
class tortuga_kit_snmp::snmpd (
  Optional[Variant[String, Sensitive[String]]]    $community = undef,
  Optional[Array[Pattern[/\A[\w:][\w.:\/-]*\z/]]] $sources   = undef,
) {
  require tortuga::packages

  # A parameter type would print a value that it refuses.
  $secret = "${community.unwrap}"
  if $secret !~ /\A[[:graph:]]{0,255}\z/ or $secret =~ /\A-|["'#\\]/ {
    fail('tortuga_kit_snmp::snmpd::community: use no spaces, quotes, backslashes or #, and no dash at the start')
  }

  $installer = [getvar('primary_installer_address'), getvar('primary_installer_hostname')].filter |$host| { $host =~ String[1] }
  $allowed = (['127.0.0.1'] + $sources.lest || { $installer[0, 1] }).unique
  $package = if $facts['os']['family'] == 'RedHat' { 'net-snmp' } else { 'snmpd' }

  package { $package:
    ensure => installed,
  }
  -> file { '/etc/snmp/snmpd.conf':
    content   => Sensitive(epp('tortuga_kit_snmp/snmpd.conf.epp', { 'community' => $secret, 'sources' => $allowed })),
    owner     => 'root',
    group     => 'root',
    mode      => '0600',
    show_diff => false,
    backup    => false,
  }
  ~> service { 'snmpd':
    ensure => running,
    enable => true,
  }
}

# Sends this node's metrics by unicast to $collector, by default the installer.
class tortuga_kit_ganglia::gmond (
  Pattern[/\A\w[\w .-]*\z/]         $cluster   = 'Tortuga',
  Optional[Pattern[/\A[\w.:-]+\z/]] $collector = undef,
  Integer[1, 65535]                 $port      = 8649,
) {
  require tortuga::packages

  $hosts = [$collector, getvar('primary_installer_address'), getvar('primary_installer_hostname'), '127.0.0.1']
  $settings = {
    'cluster'   => $cluster,
    'collector' => $hosts.filter |$host| { $host =~ String[1] }[0],
    'port'      => $port,
  }
  [$package, $service] = $facts['os']['family'] ? {
    'RedHat' => ['ganglia-gmond', 'gmond'],
    default  => ['ganglia-monitor', 'ganglia-monitor'],
  }

  package { $package:
    ensure => installed,
  }
  -> file { '/etc/ganglia/gmond.conf':
    content => epp('tortuga_kit_ganglia/gmond.conf.epp', $settings),
    owner   => 'root',
    group   => 'root',
    mode    => '0644',
  }
  ~> service { $service:
    ensure    => running,
    enable    => true,
    hasstatus => false, # without systemd, Debian's script always reports success
    pattern   => '/usr/sbin/gmond',
  }
}

# The collector: a gmond that receives the nodes' metrics, and a gmetad that
# stores them and gives them as XML to localhost and $trusted_hosts.
class tortuga_kit_ganglia::gmetad (
  Array[Pattern[/\A[\w.:-]+\z/]] $trusted_hosts = [],
) {
  require tortuga::packages
  contain tortuga_kit_ganglia::gmond

  # One gmond both sends and receives, so the two components can share a node.
  $settings = $tortuga_kit_ganglia::gmond::settings + { 'collector' => '127.0.0.1', 'receive' => true }
  File <| title == '/etc/ganglia/gmond.conf' |> {
    content => epp('tortuga_kit_ganglia/gmond.conf.epp', $settings),
  }

  $package = if $facts['os']['family'] == 'RedHat' { 'ganglia-gmetad' } else { 'gmetad' }

  package { $package:
    ensure => installed,
  }
  -> file { '/etc/ganglia/gmetad.conf':
    content => @("END"),
      # Managed by Tortuga.
      data_source "${settings['cluster']}" 127.0.0.1:${settings['port']}
      trusted_hosts ${(['127.0.0.1'] + $trusted_hosts).join(' ')}
      setuid_username "ganglia"
      | END
    owner   => 'root',
    group   => 'root',
    mode    => '0644',
  }
  ~> service { 'gmetad':
    ensure    => running,
    enable    => true,
    hasstatus => false, # without systemd, Debian's script always reports success
    pattern   => '/usr/sbin/gmetad',
    require   => Class['tortuga_kit_ganglia::gmond'],
  }
}

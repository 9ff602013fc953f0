# The cell's qmaster, with a queue for each compute profile.
class tortuga_kit_uge::qmaster {
  $cluster = tortuga::scheduler('uge', 'controller')
  contain tortuga_kit_uge::cell

  if $facts['hostname'].downcase != $cluster.dig('controller', 'name').downcase {
    fail("the qmaster of cell ${cluster['name']} is ${cluster['controller']['name']}, and there can be only one; move this node to another software profile")
  }
  $scheduler = "${tortuga_kit_uge::cell::programs}/scheduler"
  $input = '/etc/tortuga-uge/cluster.json'
  file { $scheduler:
    content => file('tortuga_kit_uge/scheduler'),
    owner   => 'root',
    group   => 'root',
    mode    => '0755',
  }
  -> file { $input:
    content => epp('tortuga_kit_uge/cluster.json.epp', { 'cluster' => $cluster }),
    owner   => 'root',
    group   => 'root',
    mode    => '0644',
  }
  -> exec { 'tortuga_kit_uge: queues':
    command  => "${scheduler} configure <${input}",
    unless   => "${scheduler} check <${input}",
    provider => shell,
    path     => $tortuga_kit_uge::cell::path,
    require  => Class['tortuga_kit_uge::cell'],
  }

  unless $tortuga_kit_uge::cell::unmanaged {
    tortuga_kit_uge::daemon { 'qmaster':
      require => File[$input],
      before  => Exec['tortuga_kit_uge: queues'],
    }
  }
  if $tortuga_kit_uge::cell::manage_nfs {
    tortuga_kit_nfs::export { $tortuga_kit_uge::cell::shared:
      require => Class['tortuga_kit_uge::cell'],
    }
  }
}

# A node that runs jobs. It gets none until the engine has joined it to the cell.
class tortuga_kit_uge::execd {
  tortuga::scheduler('uge', 'compute')
  contain tortuga_kit_uge::cell

  exec { 'tortuga_kit_uge: spool':
    command => 'mkdir -p /var/spool/gridengine/execd',
    creates => '/var/spool/gridengine/execd',
    umask   => '022',
    path    => $tortuga_kit_uge::cell::path,
    require => Class['tortuga_kit_uge::cell'],
  }
  -> file { '/var/spool/gridengine/execd':
    ensure => directory,
    owner  => $tortuga_kit_uge::cell::user,
    group  => $tortuga_kit_uge::cell::group,
  }
  -> tortuga_kit_uge::daemon { 'execd': }
}

# slurmctld, which keeps its jobs and nodes over a restart.
class tortuga_kit_slurm::controller {
  tortuga::scheduler('slurm', 'controller')
  contain tortuga_kit_slurm
  contain tortuga_kit_slurm::folders

  $package = if $tortuga_kit_slurm::red_hat { 'slurm-slurmctld' } else { 'slurmctld' }
  package { $package:
    ensure  => installed,
    require => Class['tortuga_kit_slurm::folders'],
  }
  -> service { 'slurmctld':
    ensure    => running,
    enable    => true,
    subscribe => File['/etc/slurm/slurm.conf'],
  }
  # The service starts well even if the daemon then stops. So the run fails if it answers neither of two calls.
  -> exec { 'tortuga: wait for slurmctld, whose faults are in /var/log/slurm/slurmctld.log':
    command   => 'scontrol show partition',
    unless    => 'scontrol show partition',
    logoutput => on_failure,
    path      => ['/usr/bin', '/bin', '/usr/local/bin'],
  }
}

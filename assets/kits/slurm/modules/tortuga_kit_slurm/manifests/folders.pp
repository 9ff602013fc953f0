# Where both daemons keep their state and logs.
class tortuga_kit_slurm::folders {
  require tortuga_kit_slurm

  file {
    default:
      ensure => directory,
      mode   => '0755',
      ;
    '/var/lib/slurm':
      ;
    ['/var/lib/slurm/slurmctld', '/var/log/slurm']:
      owner => 'slurm',
      group => 'slurm',
      ;
  }
}

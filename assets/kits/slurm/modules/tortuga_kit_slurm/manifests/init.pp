# What every role needs: the commands, munge and slurm.conf.
#
# @param lines More lines for slurm.conf. One that starts with a key of the kit's replaces the kit's line.
# @param partitions More options for the partitions of software profiles, such as { 'compute' => 'MaxTime=60' }.
# @param cgroup_lines All of cgroup.conf.
class tortuga_kit_slurm (
  Array[Pattern[/\A[^\n]*\z/]]        $lines        = [],
  Hash[String, Pattern[/\A[^\n]*\z/]] $partitions   = {},
  Array[Pattern[/\A[^\n]*\z/]]        $cgroup_lines = ['ConstrainCores=yes', 'ConstrainDevices=yes', 'ConstrainRAMSpace=yes'],
) {
  require tortuga::packages

  $roles = lookup('tortuga::schedulers', Hash, 'first', {}).dig('slurm', 'roles')
  $cluster = tortuga::scheduler('slurm', if $roles { $roles[0] } else { 'login' })
  $variables = $cluster['variables']
  $controller = $cluster['controller']
  $attached = $variables['controller_host'] =~ String[1]
  if $attached and $controller {
    fail("scheduler ${cluster['name']} has both a controller's profile and the variable controller_host: take one out with scheduler-mgmt update")
  } elsif !$attached and !$controller {
    fail("scheduler ${cluster['name']} has no controller: add a node to its controller's profile, or give scheduler-mgmt update --controller or --var controller_host=HOST")
  }

  # With the kit's slurm.conf and key, it would lose its nodes and end their jobs.
  if $facts['tortuga_slurm_sites_controller'] {
    fail("this machine runs a slurmctld of the site's: take its profile out of scheduler ${cluster['name']} and use controller_host, or stop that slurmctld to have it replaced")
  }

  $red_hat = $facts['os']['family'] == 'RedHat'
  $package = if $red_hat { 'slurm' } else { 'slurm-client' }
  package { $package:
    ensure => installed,
  }

  contain tortuga_kit_slurm::munge

  # EPEL's packages have no user. Its number must be the same everywhere, so it is Debian's.
  if $red_hat {
    exec { 'tortuga: add the user slurm':
      command => 'groupadd --force --gid 64030 slurm && useradd --system --uid 64030 --gid slurm --home-dir /nonexistent --shell /sbin/nologin slurm',
      unless  => 'id slurm',
      path    => ['/usr/sbin', '/usr/bin', '/sbin', '/bin'],
      require => Package[$package],
      before  => File['/etc/slurm/slurm.conf'],
    }
  }

  $proctrack = $variables['proctrack'] ? {
    'auto'  => if $facts['tortuga_slurm_cgroups'] { 'cgroup' } else { 'linuxproc' },
    default => $variables['proctrack'],
  }

  # Only the controller has the partitions, so a new one restarts no slurmd. One whose profile
  # has lost its role stays while it has jobs, since slurmctld would end them.
  [$queues, $closing] = if 'controller' in $cluster['roles'] {
    [$cluster['queues'], Array($facts['tortuga_slurm_busy_queues'].lest || { [] }) - $cluster['queues']]
  } else {
    [[], []]
  }
  $queues.each |$queue| {
    if $queue !~ /\A[\w.-]+\z/ or $queue == 'default' {
      fail("Slurm cannot have a partition called ${queue}: give the role compute to a software profile of another name")
    }
  }
  # Slurm refuses a job that no node could run. These many nodes, which never come up, stand for those of a partition that are yet to be launched.
  $room = 32

  $settings = {
    'ClusterName'          => $cluster['name'].downcase,
    'SlurmctldHost'        => if $attached { $variables['controller_host'] } else { "${controller['name']}(${controller['address']})" },
    'SlurmctldPort'        => $variables['controller_port'],
    'SlurmUser'            => 'slurm',
    'AuthType'             => 'auth/munge',
    'StateSaveLocation'    => '/var/lib/slurm/slurmctld',
    'SlurmdSpoolDir'       => '/var/lib/slurm/slurmd',
    'SlurmctldPidFile'     => '/run/slurmctld.pid',
    'SlurmdPidFile'        => '/run/slurmd.pid',
    'SlurmctldLogFile'     => '/var/log/slurm/slurmctld.log',
    'SlurmdLogFile'        => '/var/log/slurm/slurmd.log',
    'ProctrackType'        => "proctrack/${proctrack}",
    'TaskPlugin'           => if $proctrack == 'cgroup' { 'task/cgroup,task/affinity' } else { 'task/affinity' },
    'SelectType'           => 'select/cons_tres',
    'SelectTypeParameters' => 'CR_Core_Memory',
    'DefMemPerCPU'         => 1000, # or a job without --mem would take a whole node
    'GresTypes'            => 'gpu',
    'MaxNodeCount'         => Integer($variables['max_nodes']) + $room * ($queues + $closing).length,
    'TreeWidth'            => 65533, # dynamic nodes cannot pass messages on in 22.05
    'ReturnToService'      => 2,
    'DebugFlags'           => 'NO_CONF_HASH',
  }
  $replaced = $lines.map |$line| { $line.regsubst('\s*=.*', '').strip.downcase.regsubst('\Adefmempernode\z', 'defmempercpu') }

  exec { 'tortuga: keep the first slurm.conf':
    command => 'cp -p /etc/slurm/slurm.conf /etc/slurm/slurm.conf.before-tortuga',
    onlyif  => 'test -s /etc/slurm/slurm.conf && ! grep -q "^# Managed by Tortuga" /etc/slurm/slurm.conf',
    creates => '/etc/slurm/slurm.conf.before-tortuga',
    path    => ['/usr/bin', '/bin'],
    require => Package[$package],
  }
  -> file {
    default:
      owner => 'root',
      group => 'root',
      mode  => '0644',
      ;
    '/etc/slurm':
      ensure => directory,
      mode   => '0755',
      ;
    '/etc/slurm/slurm.conf':
      content => epp('tortuga_kit_slurm/slurm.conf.epp', {
        'settings'   => $settings.filter |$key, $_value| { !($key.downcase in $replaced) },
        'lines'      => $lines,
        'queues'     => $queues,
        'closing'    => $closing,
        'partitions' => $partitions,
        'room'       => $room,
        'controls'   => 'controller' in $cluster['roles'],
      }),
      ;
  }
}

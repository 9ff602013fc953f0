# slurmd. It registers closed and in no partition, which tells the controller its sockets, cores
# and threads. The kit's program does the rest when the node joins.
class tortuga_kit_slurm::compute {
  $cluster = tortuga::scheduler('slurm', 'compute')
  contain tortuga_kit_slurm
  contain tortuga_kit_slurm::folders

  $node = $facts['hostname']
  unless $node =~ /\A\w[\w-]*\z/ and !($node in ['all', 'default']) {
    fail("Slurm cannot have a node called ${node}: give it another name")
  }
  $gpus = if $cluster['variables']['gpus'] == 'yes' { $facts['tortuga_slurm_gpus'] } else { [] }
  $conf = ['State=DRAIN', 'Feature=tortuga'] + if $gpus.empty { [] } else { ["Gres=gpu:${gpus.length}"] }
  # The init script splits its options at spaces, quoted or not. It leaves a form feed alone, which Slurm takes for one.
  $quoted = if $facts['tortuga_slurm_systemd'] { "\"${conf.join(' ')}\"" } else { $conf.join("\u{c}") }
  [$package, $options] = if $tortuga_kit_slurm::red_hat { ['slurm-slurmd', '/etc/sysconfig/slurmd'] } else { ['slurmd', '/etc/default/slurmd'] }

  package { $package:
    ensure  => installed,
    require => Class['tortuga_kit_slurm::folders'],
  }
  -> file {
    default:
      owner  => 'root',
      group  => 'root',
      mode   => '0644',
      notify => Service['slurmd'],
      ;
    $options:
      content => "# Managed by Tortuga.\nSLURMD_OPTIONS='-Z -N ${node} --conf ${quoted}'\n",
      ;
    '/etc/slurm/gres.conf':
      content => (['# Managed by Tortuga.'] + $gpus.map |$device| { "Name=gpu File=${device}" } + ['']).join("\n"),
      ;
    '/etc/slurm/cgroup.conf':
      content => (['# Managed by Tortuga.'] + $tortuga_kit_slurm::cgroup_lines + ['']).join("\n"),
      ;
  }

  service { 'slurmd':
    ensure    => running,
    enable    => true,
    subscribe => File['/etc/slurm/slurm.conf'],
  }

  # A slurmd that registered under the name of one of the site's nodes would end that node's jobs.
  if $tortuga_kit_slurm::attached {
    exec { "tortuga: check that the site has no node called ${node}":
      command   => @("END"/L$),
        found=\$(scontrol --future show node ${node} 2>&1); \
        echo "\$found" | grep -Eq '^Node ${node} not found|^No nodes in|AvailableFeatures=(.*,)?tortuga(,|\$)' || \
        { echo "\$found" | head -n 2; echo 'The controller has such a node, or cannot be asked: rename this one, or check controller_host and slurm::munge_key'; exit 1; }
        |- END
      unless    => "grep -qsF -e '-N ${node} ' ${options}",
      provider  => shell,
      logoutput => on_failure,
      path      => ['/usr/bin', '/bin', '/usr/local/bin'],
      require   => Class['tortuga_kit_slurm'],
      before    => Package[$package],
    }
  }
}

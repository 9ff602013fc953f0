# What every host of a cell needs: the admin user, the software, names, and the cell's files or their mount.
# $packages are more to install, such as a site's own RPMs of Grid Engine.
class tortuga_kit_uge::cell (
  Array[String[1]] $packages = [],
) {
  require tortuga::packages

  # A component without its role fails in its own class, with advice.
  $roles = lookup('tortuga::schedulers')['uge']['roles']
  $cluster = tortuga::scheduler('uge', $roles[0])
  $variables = $cluster['variables']
  [$manage_nfs, $shared_install, $unmanaged] = ['manage_nfs', 'shared_install', 'unmanaged_qmaster'].map |$key| { $variables[$key].downcase == 'true' }
  [$root, $user, $group] = [$variables['sge_root'], $variables['uge_user'], $variables['uge_group']]
  $folder = "${root}/${cluster['name']}"
  $qmaster = $cluster['controller'].lest || { {} }
  $is_qmaster = 'controller' in $roles
  $advice = "with 'uge-cluster update ${cluster['name']}'"
  $programs = '/usr/local/lib/tortuga-uge'
  $path = ['/usr/sbin', '/usr/bin', '/sbin', '/bin']
  $from_debian = $facts['os']['family'] == 'Debian' and $root == '/var/lib/gridengine'

  if $cluster['name'] in ['bin', 'lib', 'util', 'utilbin'] {
    fail("Grid Engine has a folder ${cluster['name']} of its own; make the cell again under another name")
  }
  $netpath = if $variables['sge_cell_netpath'] != '' {
    $variables['sge_cell_netpath']
  } elsif $manage_nfs or $shared_install {
    '%(qmaster)s:%(sge_root)s/%(cell_name)s'
  }
  if $qmaster.empty and !($unmanaged and $netpath and $netpath !~ /%\(qmaster/) {
    fail("cell ${cluster['name']} has no qmaster; add a node to its qmaster's profile, or ${advice} give --add-qmaster-swprofile, or set unmanaged_qmaster and sge_cell_netpath")
  }
  $shared = if $shared_install { $root } else { $folder }
  $mounts = $netpath and !$is_qmaster
  $address = if $is_qmaster { $qmaster['ip'] } else { $qmaster['address'] }
  $own = if $is_qmaster { $qmaster['fqdn'] } else { $facts['fqdn'] }

  file {
    default:
      owner => 'root',
      group => 'root',
      mode  => '0644';
    ['/etc/tortuga-uge', $programs]:
      ensure => directory;
    '/etc/tortuga-uge/environment':
      content => @("END");
        # Managed by Tortuga.
        export SGE_ROOT='${root}' SGE_CELL='${cluster['name']}'
        ADMIN_USER='${user}' ADMIN_GROUP='${group}'
        FQDN='${own}' QMASTER='${qmaster['fqdn']}' QMASTER_ADDRESS='${address}'
        | END
  }
  ['cell', 'daemon', 'names'].each |$program| {
    file { "${programs}/${program}":
      content => file("tortuga_kit_uge/${program}"),
      owner   => 'root',
      group   => 'root',
      mode    => '0755',
      before  => Exec['tortuga_kit_uge: names'],
    }
  }
  exec { 'tortuga_kit_uge: names':
    command => ["${programs}/names", 'write', $own, "${qmaster['fqdn']}", "${address}"],
    unless  => [["${programs}/names", 'check', $own, "${qmaster['fqdn']}", "${address}"]],
    path    => $path,
    require => File['/etc/tortuga-uge/environment'],
  }

  # The site's own qmaster keeps its users, software and cell.
  unless $is_qmaster and $unmanaged {
    contain tortuga_kit_uge::software

    if $mounts {
      $expanded = { 'qmaster' => $qmaster['address'], 'sge_root' => $root, 'cell_name' => $cluster['name'] }.reduce($netpath) |$text, $pair| {
        $text.regsubst("%\\(${pair[0]}\\)s", "${pair[1]}", 'G')
      }
      tortuga_kit_nfs::mount { $shared:
        source  => if $shared_install { $expanded.regsubst('/[^/]+\z', '') } else { $expanded },
        require => Class['tortuga_kit_uge::software'],
      }
    } else {
      $role = if $is_qmaster { 'qmaster' } else { 'member' }
      file { "${programs}/configuration":
        content => file('tortuga_kit_uge/configuration'),
        owner   => 'root',
        group   => 'root',
        mode    => '0644',
      }
      -> exec { 'tortuga_kit_uge: cell':
        command => "${programs}/cell ${role}",
        unless  => "${programs}/cell ${role} check",
        path    => $path,
        require => [Class['tortuga_kit_uge::software'], Exec['tortuga_kit_uge: names']],
      }
    }
  }
}

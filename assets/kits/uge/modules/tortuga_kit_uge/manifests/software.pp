# The admin user, the packages, and the environment of users' shells. It is part of tortuga_kit_uge::cell.
class tortuga_kit_uge::software {
  [$user, $group, $root, $folder] = [$tortuga_kit_uge::cell::user, $tortuga_kit_uge::cell::group, $tortuga_kit_uge::cell::root, $tortuga_kit_uge::cell::folder]
  [$uid, $gid] = ['uge_uid', 'uge_gid'].map |$key| {
    if $tortuga_kit_uge::cell::variables[$key] != '' { Integer($tortuga_kit_uge::cell::variables[$key]) }
  }

  # An account that is there, perhaps from a directory, is not changed: its files would be orphaned.
  $accounts = {
    'group'  => { 'name' => $group, 'id' => $gid, 'add' => "groupadd --system ${gid.then |$id| { "--gid ${id}" }}" },
    'passwd' => { 'name' => $user, 'id' => $uid, 'add' => "useradd --system ${uid.then |$id| { "--uid ${id}" }} --gid ${group} --home-dir ${root} --shell /bin/false" },
  }
  $accounts.each |$database, $account| {
    $look = "getent ${database} ${account['name']}"
    exec { "tortuga_kit_uge: ${database}":
      command  => "if ${look}; then echo '${account['name']} does not have the number ${account['id']}; renumber it, or correct uge_uid or uge_gid'; false; else ${account['add']} ${account['name']}; fi",
      unless   => "${look} | grep -q '^[^:]*:[^:]*:${account['id'].lest || { '[0-9]*' }}:'",
      provider => shell,
      path     => $tortuga_kit_uge::cell::path,
    }
  }
  Exec['tortuga_kit_uge: group'] -> Exec['tortuga_kit_uge: passwd']

  if $tortuga_kit_uge::cell::from_debian {
    $daemons = { 'controller' => 'gridengine-master', 'compute' => 'gridengine-exec' }
    $debian = ['gridengine-client'] + $tortuga_kit_uge::cell::roles.map |$role| { $daemons[$role] }.filter |$package| { $package }
    $bootstrap = "${root}/default/common/bootstrap"
    exec { 'tortuga_kit_uge: keep the bootstrap file':
      command  => "cp -p ${bootstrap} ${bootstrap}.before-packages",
      onlyif   => "test -e ${bootstrap} && test ! -e /usr/share/gridengine/default-bootstrap",
      provider => shell,
      path     => $tortuga_kit_uge::cell::path,
    }
    -> file { '/etc/default/gridengine':
      content => @("END"),
        # Managed by Tortuga, whose services tortuga-sge-qmaster and tortuga-sge-execd start the daemons.
        SGE_START_MASTERD=no
        SGE_START_EXECD=no
        SGE_ROOT=${root}
        SGE_CELL=${tortuga_kit_uge::cell::cluster['name']}
        | END
      owner   => 'root',
      group   => 'root',
      mode    => '0644',
    }
    -> file { '/etc/tortuga-uge/debconf':
      content => "gridengine-common shared/gridengineconfig boolean false\n",
      owner   => 'root',
      group   => 'root',
      mode    => '0644',
    }
    -> package { $debian:
      ensure       => installed,
      responsefile => '/etc/tortuga-uge/debconf',
      require      => Exec['tortuga_kit_uge: passwd'],
    }
    # The packages need this group, and make it only along with the user.
    if $user == 'sgeadmin' and $group != 'sgeadmin' {
      group { 'sgeadmin':
        ensure => present,
        system => true,
        before => Package[$debian],
      }
    }
  }
  package { $tortuga_kit_uge::cell::packages:
    ensure  => installed,
    require => Exec['tortuga_kit_uge: passwd'],
  }

  $settings = "${folder}/common/settings"
  $profiles = { 'sh' => "[ ! -r ${settings}.sh ] || . ${settings}.sh", 'csh' => "if ( -r ${settings}.csh ) source ${settings}.csh" }
  $profiles.each |$shell, $line| {
    file { "/etc/profile.d/tortuga-uge.${shell}":
      content => "# Managed by Tortuga.\n${line}\n",
      owner   => 'root',
      group   => 'root',
      mode    => '0644',
    }
  }
}

# Private. The Debian half of tortuga::packages.
class tortuga::packages::apt {
  $folder = '/etc/apt/sources.list.d'
  $stale = '/var/lib/apt/tortuga-stale'
  $proxy_file = '/etc/apt/apt.conf.d/90tortuga-proxy'

  Exec {
    path        => '/usr/sbin:/usr/bin:/sbin:/bin',
    provider    => shell,
    environment => ['DEBIAN_FRONTEND=noninteractive'],
    timeout     => 1800,
  }

  if $tortuga::packages::proxy.empty {
    file { $proxy_file: ensure => absent, backup => false }
  } else {
    if $tortuga::packages::user.empty {
      $url = $tortuga::packages::proxy
    } else {
      $login = [$tortuga::packages::user, $tortuga::packages::password.unwrap].map |$word| {
        inline_template('<%= ERB::Util.url_encode(@word) %>')
      }.join(':')
      $url = $tortuga::packages::proxy.regsubst('://([^/]*@)?', "://${login}@")
    }
    file { $proxy_file:
      content   => Sensitive("// Managed by Tortuga.\nAcquire::http::Proxy \"${url}\";\nAcquire::https::Proxy \"${url}\";\n"),
      owner     => 'root',
      group     => 'root',
      mode      => if '@' in $url { '0600' } else { '0644' },
      show_diff => false,
      backup    => false,
    }
  }

  $tortuga::packages::repositories.each |$id, $value| {
    file { "${folder}/tortuga-${id}.list":
      content   => Sensitive("# Managed by Tortuga.\ndeb ${value.strip}\n"), # a URL may hold a token
      owner     => 'root',
      group     => 'root',
      mode      => '0644',
      show_diff => false,
      notify    => Exec['tortuga: mark package lists stale'],
    }
  }
  tortuga::packages::prune { $folder:
    extension => 'list',
    keep      => $tortuga::packages::repositories.keys,
    notify    => Exec['tortuga: mark package lists stale'],
  }

  # The mark outlives a failed refresh, so the next run tries again. apt only
  # warns of a source that it cannot reach; for ours that is an error.
  $strict = '-o Dir::Etc::SourceParts=- -o APT::Get::List-Cleanup=0 -o APT::Update::Error-Mode=any'
  $checks = $tortuga::packages::repositories.keys.map |$id| {
    "apt-get -q update -o Dir::Etc::SourceList=${folder}/tortuga-${id}.list ${strict}"
  }
  exec { 'tortuga: mark package lists stale':
    command     => "touch ${stale}",
    refreshonly => true,
  }
  -> exec { 'tortuga: refresh package lists':
    command => ($checks + ['apt-get -q update', "rm ${stale}"]).join(' && '),
    onlyif  => "test -e ${stale}",
    require => File[$proxy_file],
  }

  unless $tortuga::packages::names.empty {
    $options = '-o APT::Cmd::Pattern-Only=true -o DPkg::Lock::Timeout=300 -o DPkg::Options::=--force-confold'
    $install = "apt-get -qy ${options} install --no-upgrade '${tortuga::packages::names.join("' '")}'"
    # A new image may have old lists, or none. A simulation also understands virtual packages.
    exec { 'tortuga: install packages':
      command => "${install} || { apt-get -q update && ${install}; }",
      unless  => "plan=\$(${install} --simulate) && ! echo \"\$plan\" | grep -Eq '^(Inst|Conf) '",
      require => Exec['tortuga: refresh package lists'],
    }
  }
}

# Private. The Red Hat half of tortuga::packages.
class tortuga::packages::dnf {
  $folder = '/etc/yum.repos.d'

  # dnf has no folder for more settings, so the proxy is a marked block at the end
  # of [main]. `puppet apply` compiles on the node, and can read what is there.
  $conf = find_file('/etc/dnf/dnf.conf', '/etc/yum.conf').lest || { '/etc/dnf/dnf.conf' }
  $old = file($conf, '/dev/null')
  $rest = $old.regsubst(/(?m)^# Tortuga's proxy\n.*?^# End of Tortuga's proxy\n/, '')

  if $tortuga::packages::proxy.empty {
    $new = $rest
  } else {
    $login = if $tortuga::packages::user.empty { '' } else {
      "proxy_username=${tortuga::packages::user}\nproxy_password=${tortuga::packages::password.unwrap}\n"
    }
    $lines = if $rest =~ /^\[main\]/ { $rest.regsubst(/([^\n])\z/, "\\1\n") } else { "[main]\n${rest}" }
    $parts = $lines.match(/(?m)\A(.*?^\[main\].*?)(^\[.*)?\z/)
    $new = "${parts[1]}# Tortuga's proxy\nproxy=${tortuga::packages::proxy}\n${login}# End of Tortuga's proxy\n${parts[2]}"
  }
  unless $tortuga::packages::proxy.empty and $old == $rest {
    file { $conf:
      content   => Sensitive($new),
      owner     => 'root',
      group     => 'root',
      mode      => if $new =~ /password|:\/\/\S*@/ { '0600' } else { '0644' },
      show_diff => false,
      backup    => false,
      before    => Tortuga::Packages::Prune[$folder],
    }
  }

  $tortuga::packages::repositories.each |$id, $value| {
    $words = $value.strip.split(/ +/)
    $options = $words[1, -1]
    unless $options.all |$word| { $word =~ /\A(gpgkey=.+|gpgcheck=[01])\z/ } {
      fail("tortuga::packages::repositories: only gpgkey=URL and gpgcheck=0 may follow the URL of '${id}'")
    }
    $check = if 'gpgcheck=0' in $options { 0 } else { 1 }
    $keys = $options.filter |$word| { $word =~ /\Agpgkey=/ }.regsubst(/\Agpgkey=/, '')
    $gpgkey = if $keys.empty { '' } else { "gpgkey=${keys.join(' ')}\n" }

    file { "${folder}/tortuga-${id}.repo":
      # A URL may hold a token.
      content   => Sensitive("# Managed by Tortuga.\n[tortuga-${id}]\nname=${id}\nbaseurl=${words[0]}\nenabled=1\ngpgcheck=${check}\n${gpgkey}"),
      owner     => 'root',
      group     => 'root',
      mode      => '0644',
      show_diff => false,
      before    => Tortuga::Packages::Prune[$folder],
    }
  }
  tortuga::packages::prune { $folder:
    extension => 'repo',
    keep      => $tortuga::packages::repositories.keys,
  }

  unless $tortuga::packages::names.empty {
    $names = "'${tortuga::packages::names.join("' '")}'"
    # Every release has the command yum, which is dnf from 8 on.
    exec { 'tortuga: install packages':
      command  => "yum -y install ${names}",
      unless   => "for name in ${names}; do rpm -q \"\$name\" || rpm -q --whatprovides \"\$name\" || exit 1; done",
      path     => '/usr/sbin:/usr/bin:/sbin:/bin',
      provider => shell,
      timeout  => 1800,
      require  => Tortuga::Packages::Prune[$folder],
    }
  }
}

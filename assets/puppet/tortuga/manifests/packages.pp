# Sets up the proxy and the repositories, then installs $names.
#
# Commands install them, not package resources, so a class may
# `require tortuga::packages` and then declare any package, even one of $names.
#
# A repository's value is, on Debian, what follows "deb " in a sources line, and
# on Red Hat a base URL, optionally followed by gpgkey=URL or gpgcheck=0.
class tortuga::packages (
  Array[String]        $names        = [],
  Hash[String, String] $repositories = {},
) {
  include tortuga::config

  # Names reach a shell, where a dash at either end would be an option or a removal.
  $names.each |$package| {
    if $package !~ /\A\w[\w.+:~=\/()-]*\z/ or $package =~ /-\z/ {
      fail("tortuga::packages::names: '${package}' is not the name of a package")
    }
  }
  $repositories.each |$id, $value| {
    if $id !~ /\A[\w.-]+\z/ {
      fail("tortuga::packages::repositories: name '${id}' with letters, digits, dots, - and _")
    }
    if $value.strip !~ /\A[^[:cntrl:]]+\z/ {
      fail("tortuga::packages::repositories: give '${id}' a value of one line")
    }
  }

  $proxy = "${tortuga::config::proxy_uri}"
  $user = "${tortuga::config::proxy_user}"
  $password = Sensitive("${tortuga::config::proxy_password.unwrap}")
  # Parameter types would print a value that they refuse.
  if $proxy !~ /\A(\w+:\/\/[^\s"]+)?\z/ or "${user}${password.unwrap}" =~ /[[:cntrl:]]/ {
    fail('tortuga::config: write proxy_uri as http://HOST:PORT, and its user and password on one line each')
  }

  case $facts['os']['family'] {
    'Debian': { contain tortuga::packages::apt }
    'RedHat': { contain tortuga::packages::dnf }
    default: {
      unless $names.empty and $repositories.empty and $proxy.empty {
        fail("tortuga::packages supports the Debian and Red Hat families, not ${facts['os']['family']}")
      }
    }
  }
}

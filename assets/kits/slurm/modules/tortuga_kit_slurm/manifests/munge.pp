# The key that all of a cluster's machines share, and the daemon that signs with it.
class tortuga_kit_slurm::munge {
  $key = Sensitive(String(lookup('slurm::munge_key')).regsubst('\s', '', 'G'))
  # That is 32 to 1024 bytes.
  unless $key.unwrap =~ /\A[A-Za-z0-9+\/]{43,1366}={0,2}\z/ and $key.unwrap.length % 4 == 0 {
    fail('the secret slurm::munge_key is not 32 to 1024 bytes in base64: give set-secret what "base64 /etc/munge/munge.key" prints')
  }

  package { 'munge':
    ensure => installed,
  }
  -> file { '/etc/munge/munge.key.base64':
    content   => $key,
    owner     => 'munge',
    group     => 'munge',
    mode      => '0400',
    backup    => false,
    show_diff => false,
  }
  # Puppet's catalogues are text, and a key is not.
  -> exec { 'tortuga: decode the munge key':
    command  => @(END/L),
      base64 -d munge.key.base64 >munge.key.new && \
      { test ! -e munge.key || test -e munge.key.before-tortuga || ln munge.key munge.key.before-tortuga; } && \
      mv -f munge.key.new munge.key
      |- END
    unless   => 'base64 -d munge.key.base64 | cmp -s - munge.key',
    provider => shell,
    cwd      => '/etc/munge',
    user     => 'munge',
    group    => 'munge',
    umask    => '0077',
    path     => ['/usr/bin', '/bin'],
  }
  ~> service { 'munge':
    ensure => running,
    enable => true,
  }
}

# Mounts $source, which is HOST:/PATH, on the folder of the title, now and at each boot.
# It does nothing on the machine whose own folder that is.
define tortuga_kit_nfs::mount (
  String        $source,
  Boolean       $read_only = false,
  Array[String] $options   = [],
) {
  include tortuga_kit_nfs::mounting
  tortuga_kit_nfs::check_folder($title)

  if $source !~ /\A(\w[\w.-]*|\[[\h:]+\]):(\/|(\/[\w.+@-]+)+)\z/ {
    fail("NFS: write the source of ${title} as HOST:/PATH, with letters, digits and . _ + @ - in the path, and not as '${source}'")
  }
  $options.each |$option| {
    # The others would keep the folder from being mounted when Puppet says that it is.
    if $option !~ /\A[a-z_][a-z\d_]*(=[\w.:-]+)?\z/ or $option in ['bg', 'noauto', 'bind', 'rbind', 'move', 'remount'] {
      fail("NFS: the mount ${title} cannot have the option '${option}'; list options of nfs(5) one by one, without bg or noauto")
    }
  }

  # mount.nfs refuses two versions. Of other options the last wins.
  $version = if $options.any |$option| { $option =~ /\A(nfs)?vers=/ } { [] } else { ['vers=4'] }
  $protocol = if $source =~ /\A\[/ { 'proto=tcp6' } else { 'proto=tcp' }
  $access = if $read_only { 'ro' } else { 'rw' }
  $patience = $tortuga_kit_nfs::mounting::patience
  # With nofail alone, services would start before the folder is there.
  $boot = ['_netdev', 'nofail', 'x-systemd.before=remote-fs.target', "x-systemd.mount-timeout=${patience}"]

  tortuga_nfs_mount { $title:
    ensure   => present,
    source   => $source,
    options  => ([$access] + $version + [$protocol, 'hard', 'nosuid', 'nodev'] + $options + $boot).join(','),
    patience => $patience,
    require  => Class['tortuga_kit_nfs::tools'],
  }

  if $title == '/home' and $facts.dig('os', 'selinux', 'enabled') {
    exec { 'tortuga_kit_nfs: let sshd read keys in a shared home':
      command  => 'setsebool -P use_nfs_home_dirs on',
      onlyif   => 'getsebool use_nfs_home_dirs | grep -q "off$"',
      provider => shell,
      path     => ['/usr/sbin', '/usr/bin', '/sbin', '/bin'],
      before   => Tortuga_nfs_mount[$title],
    }
  }
}

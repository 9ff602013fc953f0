# The NFS client. It unmounts what is no longer declared.
# A run, and a boot, wait $patience seconds for a server.
class tortuga_kit_nfs::mounting (
  Integer[1, 1800] $patience = 90,
) {
  include tortuga_kit_nfs::tools

  resources { 'tortuga_nfs_mount':
    purge => true,
  }

  if $tortuga_kit_nfs::tools::systemd {
    file { '/etc/systemd/system/tortuga-nfs-mounts.service':
      content => file('tortuga_kit_nfs/tortuga-nfs-mounts.service'),
      owner   => 'root',
      group   => 'root',
      mode    => '0644',
    }
    -> service { 'tortuga-nfs-mounts':
      enable => true,
    }
  }
}

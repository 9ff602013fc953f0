# Exports the folder of the title, which is made if it is missing, to $clients:
# addresses, networks or host names, by default the cluster's own networks.
define tortuga_kit_nfs::export (
  Boolean                 $read_only = false,
  Optional[Array[String]] $clients   = undef,
  Array[String]           $options   = [],
) {
  include tortuga_kit_nfs::exporting
  tortuga_kit_nfs::check_folder($title)

  # In /etc/exports, a folder with no client is open to all.
  $allowed = $clients.lest || { lookup('tortuga::networks', Array[String], 'first', []) }.unique
  if $allowed.empty {
    fail("NFS: there is nobody to export ${title} to; give the cluster a private network with add-nic or add-network, or list the export's clients in Hiera")
  }
  $allowed.each |$client| {
    if $client !~ /\A(\w[\w.-]*|(\d+(\.\d+){3}|\h*:[\h:]+)(\/[1-9]\d{0,2})?)\z/ {
      fail("NFS: ${title} cannot be exported to '${client}'; give an address, a host name or a network such as 10.2.0.0/16, and not the whole world")
    }
  }
  # At an option that it does not know, exportfs drops the rest of the file.
  $flags = ['async', 'no_root_squash', 'all_squash', 'insecure', 'crossmnt', 'no_wdelay', 'mountpoint', 'security_label']
  $options.each |$option| {
    if $option !~ "\\A(${flags.join('|')}|anon[ug]id=[0-9]+|fsid=[1-9][0-9]*)\\z" {
      fail("NFS: the export ${title} cannot have the option '${option}'; use read_only, or ${flags.join(', ')}, anonuid=N, anongid=N or fsid=N")
    }
  }

  # A file system with no device needs an fsid. This one also outlasts a change of disks.
  $id = sha256($title)[0, 32]
  $fsid = if $options.any |$option| { $option =~ /\Afsid=/ } { [] } else { ["fsid=${id}"] }
  $access = if $read_only { 'ro' } else { 'rw' }
  $all = ([$access, 'sync', 'root_squash', 'no_subtree_check'] + $fsid + $options).join(',')

  exec { "tortuga_kit_nfs: make ${title}":
    command => "mkdir -p ${title}",
    creates => $title,
    umask   => '022',
    path    => $tortuga_kit_nfs::exporting::programs,
  }
  -> file { "${tortuga_kit_nfs::exporting::lines}/${id}":
    content => "${title} ${allowed.map |$client| { "${client}(${all})" }.join(' ')}\n",
    owner   => 'root',
    group   => 'root',
    mode    => '0644',
    before  => Exec['tortuga_kit_nfs: export'],
  }
}

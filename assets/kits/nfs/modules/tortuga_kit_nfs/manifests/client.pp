# The component nfs-client. $mounts has the parameters of tortuga_kit_nfs::mount for each folder.
# One without a source comes from the same path on $server, by default the installer.
class tortuga_kit_nfs::client (
  Hash[String, Optional[Hash]] $mounts = { '/home' => {} },
  Optional[String[1]]          $server = undef,
) {
  include tortuga_kit_nfs::mounting # even with none, to unmount the last

  $host = $server.lest || { tortuga::installer() }
  $bracketed = if $host =~ /\A\h*:[\h:]+\z/ { "[${host}]" } else { $host }

  $mounts.each |$path, $settings| {
    tortuga_kit_nfs::mount { $path:
      * => { 'source' => "${bracketed}:${path}" } + $settings.lest || { {} },
    }
  }
}

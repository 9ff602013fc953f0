# The component nfs-server. $exports has the parameters of tortuga_kit_nfs::export for each folder.
class tortuga_kit_nfs::server (
  Hash[String, Optional[Hash]] $exports = { '/home' => {} },
) {
  include tortuga_kit_nfs::exporting # even with none, to withdraw the last

  $exports.each |$path, $settings| {
    tortuga_kit_nfs::export { $path:
      * => $settings.lest || { {} },
    }
  }
}

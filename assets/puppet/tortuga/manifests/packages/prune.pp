# Private. Removes the files tortuga-NAME.EXTENSION of a folder, but for those to keep.
define tortuga::packages::prune (String $extension, Array[String] $keep) {
  $others = $keep.map |$id| { "! -name 'tortuga-${id}.${extension}'" }.join(' ')
  $find = "find ${title} -maxdepth 1 -name 'tortuga-*.${extension}' ${others}"

  exec { "tortuga: remove old repositories from ${title}":
    command  => "${find} -delete",
    onlyif   => "${find} | grep -q .",
    path     => '/usr/bin:/bin',
    provider => shell,
  }
}

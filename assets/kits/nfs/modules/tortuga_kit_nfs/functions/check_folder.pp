# Refuses a path that a shell, /etc/exports or /etc/fstab would read as more than text.
function tortuga_kit_nfs::check_folder(String $path) {
  if $path !~ /\A(\/[\w.+@-]+)+\z/ or $path =~ /\/\.\.?(\/|\z)/ {
    fail("NFS: write the folder '${path}' as a full path of letters, digits and . _ + @ -, with no / at its end and no .. in it")
  }
  if $path =~ /\A\/(bin|boot|dev|etc|lib|lib64|proc|root|run|sbin|sys|usr|var|var\/lib)\z/ {
    fail("NFS: each machine needs its own ${path}; share a folder such as /home or /srv/data")
  }
}

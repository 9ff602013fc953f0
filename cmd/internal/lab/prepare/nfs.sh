# The NFS packages only go into a repository, from which the kit installs them in the test's own namespaces.
need keyutils libevent-core-2.1-7 libwrap0 netbase python3 ucf
if [ ! -d "$lab/nfs-repository" ]; then
  scratch=$(mktemp -d -p "$lab")
  (
    cd "$scratch"
    fetch() { apt-get download -qq libnfsidmap1 nfs-common nfs-kernel-server rpcbind; }
    fetch || { refresh; fetch; }
    for deb in *.deb; do
      name=${deb%%_*}.deb
      mv "$deb" "$name"
      printf '%s\nFilename: ./%s\nSize: %s\nSHA256: %s\n\n' "$(dpkg-deb -f "$name")" "$name" "$(stat -c %s "$name")" "$(sha256sum <"$name" | cut -c-64)"
    done >Packages
  )
  mv "$scratch" "$lab/nfs-repository"
fi

# Only the slow case boots this one. Its server is off, so that it is the kit that starts it.
if [ "${1:-}" = full ]; then
  # shellcheck disable=SC2016
  root_image debian-12-nfs --include=systemd-sysv,udev,kmod,iproute2,openssh-server,linux-image-cloud-amd64,puppet-agent,nfs-kernel-server \
    --customize-hook='rm "$1"/boot/initrd.img-*; systemctl --root="$1" disable nfs-server puppet'
fi

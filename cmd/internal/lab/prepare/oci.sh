need acl apache2-utils attr docker-registry:docker-registry libcap2-bin skopeo umoci

# Only the slow cases boot this one.
if [ "${1:-}" = full ]; then
  root_image debian-12-selinux --include=systemd-sysv,udev,kmod,openssh-server,linux-image-cloud-amd64,selinux-policy-default,policycoreutils \
    --include=zstd,fdisk,e2fsprogs,grub2-common,grub-pc-bin
fi

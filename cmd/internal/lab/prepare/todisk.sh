# The boot loaders go into the image only, so they change nothing about how this machine boots.
# What no test runs is taken out, since an emulated guest unpacks and copies every file.
# shellcheck disable=SC2016
root_image debian-12-disk --include=systemd-sysv,udev,kmod,linux-image-cloud-amd64,zstd,openssh-server,fdisk,e2fsprogs,dosfstools,xfsprogs \
  --include=grub2-common,grub-pc-bin,grub-efi-amd64-bin,grub-efi-amd64-signed,shim-signed,efibootmgr \
  --customize-hook='cd "$1"/usr && rm -rf bin/python3* lib/python3* share/perl share/zoneinfo/[A-Dp-r]* lib/udev/hwdb.* lib/*-gnu/libicu* lib/*-gnu/*perl* lib/*-gnu/gconv \
    lib/grub/*/monolithic lib/grub/*-signed/gcd* lib/grub/*-signed/grubnet* lib/modules/*/kernel/net/netfilter lib/modules/*/kernel/drivers/infiniband lib/modules/*/kernel/fs/nfs*'

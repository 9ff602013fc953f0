# These go into the image only, so they change nothing about how this machine boots.
root_image debian-12-disk --include=systemd-sysv,udev,kmod,linux-image-cloud-amd64,zstd,openssh-server,fdisk,e2fsprogs,dosfstools,xfsprogs \
  --include=grub2-common,grub-pc-bin,grub-efi-amd64-bin,grub-efi-amd64-signed,shim-signed,efibootmgr

unpack shim-signed
unpack grub-efi-amd64-signed
need kmod qemu-efi-aarch64 qemu-system-arm

# Its programs cannot run here, so its packages are only extracted, and the hooks do what their scripts would.
# shellcheck disable=SC2016
root_image debian-12-arm64 --architectures=arm64 --variant=extract --hook-dir=/usr/share/mmdebstrap/hooks/merged-usr \
  --include=base-files,base-passwd,dash,coreutils,systemd-sysv,udev,kmod,iproute2,linux-image-cloud-arm64,shim-signed,grub-efi-arm64-signed \
  --extract-hook='cp "$1"/usr/share/base-passwd/passwd.master "$1"/etc/passwd; cp "$1"/usr/share/base-passwd/group.master "$1"/etc/group' \
  --extract-hook='depmod -b "$1" "$(ls "$1"/lib/modules)"; rm -rf "$1"/usr/share/doc "$1"/usr/share/locale "$1"/usr/share/man'

# Only the slow case boots this one. It has what the schedulers' packages depend on, and the
# packages themselves in a repository, so that it is the kits that install them.
if [ "${1:-}" = full ]; then
  # shellcheck disable=SC2016
  root_image debian-12-schedulers --include=systemd-sysv,udev,kmod,iproute2,dbus,openssh-server,linux-image-cloud-amd64,puppet-agent,apt-utils \
    --customize-hook='rm "$1"/boot/initrd.img-*; systemctl --root="$1" disable puppet' \
    --customize-hook='packages="munge slurm-client slurmctld slurmd gridengine-client gridengine-common gridengine-exec gridengine-master"
      export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
      mkdir "$1"/var/local/repository && cd "$1"/var/local/repository && apt-get download -qq $packages &&
      others=$(apt-get install --simulate $packages | awk "/^Inst/ { print \$2 }" | grep -vxF "$(printf "%s\n" $packages)") &&
      apt-get install -y -qq -o DPkg::Chroot-Directory="$1" $others &&
      chroot "$1" sh -c "cd /var/local/repository && apt-ftparchive packages . >Packages"'
fi

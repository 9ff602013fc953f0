#!/bin/sh
# Installs what the lab tests run against, and builds their root image. It
# needs root on Debian 12. The tests themselves run with no route out.
set -eu

packages="bash-completion bind9-dnsutils ca-certificates chrony clustershell curl debian-installer-12-netboot-amd64 dnsmasq-base dnsperf
  e2fsprogs git iproute2 ipxe ipxe-qemu isc-dhcp-client isc-dhcp-relay isc-dhcp-server libvirt-daemon libvirt-daemon-driver-qemu
  man-db mmdebstrap nftables openssh-client openssh-server ovmf pdsh puppet-agent qemu-system-x86 qemu-utils r10k seabios
  tftp-hpa tmux util-linux xorriso jq python3-configobj python3-jinja2 python3-jsonpatch python3-jsonschema python3-netifaces
  python3-oauthlib python3-requests python3-serial python3-venv python3-yaml"
cache=${XDG_CACHE_HOME:-$HOME/.cache}
image=$cache/tortuga-lab/debian-12

missing=
for package in $packages; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
if [ -n "$missing" ]; then
  # The servers' packages must not start their daemons on this machine's network.
  if [ ! -e /usr/sbin/policy-rc.d ]; then
    printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    trap 'rm /usr/sbin/policy-rc.d' EXIT
  fi
  apt-get update -qq || echo "Some package lists are out of date; going on." >&2
  # shellcheck disable=SC2086
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
  for pair in isc-dhcp-server:isc-dhcp-server isc-dhcp-relay:isc-dhcp-relay chrony:chrony openssh-server:ssh puppet-agent:puppet; do
    case "$missing " in *" ${pair%:*} "*) update-rc.d "${pair#*:}" disable ;; esac
  done
fi

if [ ! -d "$image" ]; then
  mkdir -p "$(dirname "$image")"
  rm -rf --one-file-system "$image.partial"
  mmdebstrap --quiet --variant=minbase --include=systemd-sysv,udev,kmod,iproute2,openssh-server,linux-image-cloud-amd64 \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --customize-hook='rm "$1"/boot/initrd.img-*' bookworm "$image.partial"
  mv "$image.partial" "$image"
fi

# Only unpacked: installed, it would set this machine up at its next boot.
if [ ! -d "$cache/tortuga-lab/cloud-init" ]; then
  scratch=$(mktemp -d -p "$cache/tortuga-lab")
  (cd "$scratch" && { apt-get download -qq cloud-init || { apt-get update -qq; apt-get download -qq cloud-init; }; } && dpkg-deb -x cloud-init_*.deb files)
  mv "$scratch/files" "$cache/tortuga-lab/cloud-init"
  rm -r "$scratch"
fi

if [ ! -x "$cache/tortuga-moto/bin/moto_server" ]; then
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$cache/tortuga-moto" -c conda-forge moto=5.1.22 flask flask-cors
  else
    python3 -m venv "$cache/tortuga-moto"
    "$cache/tortuga-moto/bin/pip" install -q 'moto[ec2,server]==5.1.22'
  fi
fi

#!/bin/sh
# Installs what the lab tests run against, and builds their root images, as the files in
# prepare/ say. It needs root on Debian 12. The tests themselves run with no route out.
set -eu

cache=${XDG_CACHE_HOME:-$HOME/.cache}
lab=$cache/tortuga-lab
mkdir -p "$lab"

refresh() { apt-get update -qq || echo "Some package lists are out of date; going on." >&2; }

# need PACKAGE[:SERVICE]... installs those that are missing, and keeps their services off.
need() {
  missing=
  for package; do
    dpkg-query -W -f '${Status}' "${package%:*}" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
  done
  [ -n "$missing" ] || return 0
  # The servers' packages must not start their daemons on this machine's network.
  if [ ! -e /usr/sbin/policy-rc.d ]; then
    printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    trap 'rm /usr/sbin/policy-rc.d' EXIT
  fi
  refresh
  # shellcheck disable=SC2046
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(echo "$missing" | sed 's/:[^ ]*//g')
  for package in $missing; do
    case $package in *:*) update-rc.d "${package#*:}" disable ;; esac
  done
}

# unpack PACKAGE puts its files in $lab/PACKAGE. It is for one that, installed, would change how this machine boots.
unpack() {
  [ ! -d "$lab/$1" ] || return 0
  scratch=$(mktemp -d -p "$lab")
  (cd "$scratch" && { apt-get download -qq "$1" || { refresh; apt-get download -qq "$1"; }; } && dpkg-deb -x ./*.deb files)
  mv "$scratch/files" "$lab/$1"
  rm -r "$scratch"
}

# root_image NAME OPTION... builds a Debian root in $lab/NAME, with more options for mmdebstrap.
root_image() {
  image=$lab/$1
  shift
  [ ! -d "$image" ] || return 0
  rm -rf --one-file-system "$image.partial"
  mmdebstrap --quiet --variant=minbase --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' "$@" bookworm "$image.partial"
  mv "$image.partial" "$image"
}

need mmdebstrap
for part in "$(dirname "$0")"/prepare/*.sh; do
  # shellcheck disable=SC1090
  . "$part"
done

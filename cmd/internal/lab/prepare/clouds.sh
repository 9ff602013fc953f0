need jq libvirt-daemon libvirt-daemon-driver-qemu qemu-utils python3-configobj python3-jinja2 python3-jsonpatch python3-jsonschema \
  python3-netifaces python3-oauthlib python3-requests python3-serial python3-venv python3-yaml
unpack cloud-init

if [ ! -x "$cache/tortuga-moto/bin/moto_server" ]; then
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$cache/tortuga-moto" -c conda-forge moto=5.1.22 flask flask-cors
  else
    python3 -m venv "$cache/tortuga-moto"
    "$cache/tortuga-moto/bin/pip" install -q 'moto[ec2,server]==5.1.22'
  fi
fi

#!/usr/bin/env bash
# Prints the folder that holds the guest's files, making it the first time. Needs Debian's apt, and micromamba.
# Packages are only unpacked: nothing is installed or started on this machine.
set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../../.." && pwd -P)
# shellcheck source=hack/lib/setup.sh
. "$root/hack/lib/setup.sh"

packages=(busybox-static conntrack containerd containernetworking-plugins iptables kmod linux-image-cloud-amd64 mount
  runc socat tinyproxy-bin)

unpack() {
  command -v apt-get >/dev/null || fail "the guest is made of Debian's packages. Elsewhere, give --context."
  local files=$1/files archive program
  say "fetching the guest's packages"
  mkdir -p "$1/archives/partial" "$files"/{dev,proc,run,sys,tmp,usr/local/bin,var/log}
  apt-get install --quiet --quiet --yes --download-only --no-install-recommends -o Debug::NoLocking=1 \
    -o Dir::State::status=/dev/null -o Dir::Cache="$1" -o APT::Sandbox::User="$(id -un)" "${packages[@]}"
  for archive in "$1"/archives/*.deb; do dpkg-deb --extract "$archive" "$files"; done
  PATH=$PATH:/sbin depmod --basedir "$files" "$(ls "$files/lib/modules")"
  cp "$files"/boot/vmlinuz-* "$1/vmlinuz"
  for program in iptables{,-save,-restore}; do ln -s xtables-legacy-multi "$files/usr/sbin/$program"; done
  cp "$("$root/hack/tool" kubernetes-node)"/{kubelet,kube-proxy} "$files/usr/local/bin"
  rm -rf "$1/archives" "$1"/*.bin "$files"/{boot,usr/share}
}

name=guest-$(cksum <"${BASH_SOURCE[0]}" | cut -d ' ' -f 1)
provide "$name" unpack
echo "$cache/$name"

# shellcheck shell=bash
# Sourced by hack/run, with $root set. Written for bash 3.2, as macOS has it.

NODE_DEFAULT=24.16.0
PNPM_VERSION=12.30.1

cache=${KEELSON_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/keelson}
case $cache in /*) ;; *) cache=$PWD/$cache ;; esac
state=${root:?}/node_modules/.cache/keelson

say() { echo "keelson: $*" >&2; }
fail() { say "$@"; exit 1; }

# provide NAME INSTALLER: makes $cache/NAME exist. INSTALLER fills a directory of its own, and only then does a link
# to it appear. So an interrupted install is never used, and of two at once the first to finish is kept.
provide() {
  [ -d "$cache/$1" ] && return
  mkdir -p "$cache"
  if [ -L "$cache/$1" ] && [ ! -d "$cache/$1" ]; then rm -f "$cache/$1"; fi
  (
    name=$1
    directory=$(mktemp -d "$cache/$name.XXXXXX")
    trap '[ "$cache/$name" -ef "$directory" ] || rm -rf "$directory"' EXIT
    trap 'exit 130' INT TERM HUP
    "$2" "$directory" >&2 </dev/null
    ln -sn "${directory##*/}" "$cache/$name" 2>/dev/null || [ -d "$cache/$name" ]
  )
}

# locked LINK COMMAND…: runs COMMAND while LINK, a symbolic link, holds the pid of the process that runs it.
locked() (
  lock=$1
  shift
  me=$(exec sh -c 'echo $PPID') # bash 3.2 has no $BASHPID.
  told=
  until ln -s "$me" "$lock" 2>/dev/null; do
    [ -w "${lock%/*}" ] || fail "cannot write to ${lock%/*}"
    holder=$(readlink "$lock") || continue
    # Of those who find the holder dead, one at a time looks again and removes its lock.
    if ! kill -0 "$holder" 2>/dev/null && mkdir "$lock.$holder" 2>/dev/null; then
      [ "$(readlink "$lock")" != "$holder" ] || rm -f "$lock"
      rmdir "$lock.$holder"
      continue
    fi
    [ -n "$told" ] || say "waiting for process $holder to finish setting up (if it is not, remove $lock)"
    told=1
    sleep 1
  done
  trap 'rm -f "$lock"' EXIT
  trap 'exit 130' INT TERM HUP
  "$@"
)

# node_is_supported VERSION: 22.19 or later, but not 23, which ended before it could do all that 22.19 does.
node_is_supported() {
  local major=${1%%.*} rest=${1#*.}
  [ "$major" -ge 24 ] || { [ "$major" -eq 22 ] && { [ "$1" = 22 ] || [ "${rest%%.*}" -ge 19 ]; }; }
}

fetch() {
  local url=$1
  [ -z "${KEELSON_MIRROR:-}" ] || url=${KEELSON_MIRROR%/}/${url#https://}
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 2 --output "$2" "$url"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$url"
  else
    node "$root/hack/lib/fetch.js" "$url" "$2"
  fi || fail "cannot download $url. Install Node 22.19 or later, or put micromamba on PATH, and try again."
}

node_from_release() {
  local version=$node_version system machine archive expected actual
  case $version in
    *.*.*) ;;
    *)
      fetch https://nodejs.org/dist/index.tab "$1/index"
      version=$(awk -v start="v$version." 'index($1, start) == 1 { print substr($1, 2); exit }' "$1/index")
      [ -n "$version" ] || fail "Node $node_version has no release"
      ;;
  esac
  system=$(uname -s | tr '[:upper:]' '[:lower:]')
  machine=$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
  archive=node-v$version-$system-$machine.tar.gz
  say "fetching $archive"
  fetch "https://nodejs.org/dist/v$version/SHASUMS256.txt" "$1/sums"
  fetch "https://nodejs.org/dist/v$version/$archive" "$1/$archive"
  expected=$(awk -v file="$archive" '$2 == file { print $1 }' "$1/sums")
  actual=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1/$archive")
  [ "${actual%% *}" = "$expected" ] || fail "$archive does not match its checksum"
  mkdir "$1/env"
  tar -xzf "$1/$archive" -C "$1/env" --strip-components 1
  rm -f "$1/$archive" "$1/sums" "$1/index"
}

node_from_conda() {
  command -v micromamba >/dev/null || return
  say "fetching Node $node_version from conda-forge"
  # A root of our own keeps an interrupted run out of the user's.
  micromamba create --yes --quiet --root-prefix "$1/root" --prefix "$1/env" \
    --override-channels -c conda-forge "nodejs=$node_version" || rm -rf "$1/env"
  rm -rf "$1/root"
  [ -d "$1/env" ]
}

install_node() {
  if ! node_from_conda "$1"; then node_from_release "$1"; fi
  "$1/env/bin/node" --version >/dev/null || fail "the downloaded Node does not run here. Install Node 22.19 or later."
  # Only these go on PATH: a conda environment also holds an openssl and more.
  mkdir "$1/bin"
  ln -s ../env/bin/node ../env/bin/npm ../env/bin/npx "$1/bin"
}

use_node() {
  local wanted=${KEELSON_NODE_VERSION:-} found
  wanted=${wanted#v}
  node_version=${wanted:-$NODE_DEFAULT}
  if ! [[ $node_version =~ ^[0-9]+(\.[0-9]+){0,2}$ ]] || ! node_is_supported "$node_version"; then
    fail "KEELSON_NODE_VERSION is '$wanted': give 22.19 or later (not 23), such as 22.19 or 24"
  fi
  if found=$(node --version 2>/dev/null) && node_is_supported "${found#v}"; then
    case ${found#v}. in "${wanted:+$wanted.}"*) return ;; esac
  fi
  provide "node-$node_version" install_node
  PATH=$cache/node-$node_version/bin:$PATH
}

install_pnpm() {
  say "fetching pnpm $PNPM_VERSION"
  echo '{}' >"$1/package.json"
  npm install --prefix "$1" --no-audit --no-fund --no-update-notifier --loglevel error "pnpm@$PNPM_VERSION"
}

use_pnpm() {
  provide "pnpm-$PNPM_VERSION" install_pnpm
  PATH=$cache/pnpm-$PNPM_VERSION/node_modules/.bin:$PATH
}

dependencies_digest() {
  cat "$root"/{pnpm-lock.yaml,pnpm-workspace.yaml,package.json} "$root"/{e2e,examples,packages/*}/package.json | cksum
}

dependencies_installed() {
  [ -f "$state/installed" ] && [ "$(<"$state/installed")" = "$(dependencies_digest)" ]
}

install_dependencies() {
  dependencies_installed && return
  say "installing dependencies"
  (cd "$root" && CI=true pnpm install --frozen-lockfile --reporter append-only >&2 </dev/null)
  mkdir -p "$state"
  dependencies_digest >"$state/installed"
}

use_dependencies() {
  dependencies_installed || locked "$root/.setup.lock" install_dependencies
  PATH=$root/hack/lib/bin:$root/node_modules/.bin:$PATH
}

use_kubectl() {
  local directory=$state/kubectl-${KEELSON_KUBERNETES_VERSION:-any}
  [ -x "$directory/kubectl" ] || node "$root/hack/lib/link-kubectl.ts" "$directory" </dev/null
  PATH=$directory:$PATH
}

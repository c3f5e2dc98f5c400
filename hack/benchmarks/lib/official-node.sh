#!/usr/bin/env bash
# Prints the path of the Node that nodejs.org publishes, which the scaffold's image has, fetching it the first time.
# usage: official-node.sh VERSION
set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../../.." && pwd -P)
# shellcheck source=hack/lib/setup.sh
. "$root/hack/lib/setup.sh"

node_version=$1
provide "node-official-$node_version" node_from_release
echo "$cache/node-official-$node_version/env/bin/node"

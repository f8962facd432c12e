#!/bin/sh
# Install the programs that the integration tests run, from conda-forge into .tools/services.
set -eu

packages="seaweedfs==4.18 postgresql==18.6 actionlint==1.7.12"
packages="$packages kubernetes-server==1.34.3 etcd==3.4.16 kustomize==5.8.1 docker-compose==5.5.1"
prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools/services"
record="$prefix/.installed"

if [ -f "$record" ] && [ "$(cat "$record")" = "$packages" ]; then
    exit 0
fi

if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH. Install it, or put the programs of these on PATH: $packages" >&2
    exit 1
fi

rm -rf "$prefix"
# shellcheck disable=SC2086
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    $packages
echo "$packages" >"$record"

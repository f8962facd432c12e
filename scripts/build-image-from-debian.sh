#!/bin/sh
# Build the image with neither a container engine nor an image registry: debootstrap makes the base
# from Debian's packages, and buildah builds in a chroot. Run it as root.
set -eu

image="${1:-seaglass}"
base="localhost/seaglass-base:forky"
cd "$(dirname "$0")/.."

# A chroot works where a container runtime does not, as inside another container.
export BUILDAH_ISOLATION="${BUILDAH_ISOLATION:-chroot}"

for program in buildah debootstrap; do
    if ! command -v "$program" >/dev/null; then
        echo "$program is not on PATH. Install Debian's package of that name." >&2
        exit 1
    fi
done

if ! buildah inspect --type image "$base" >/dev/null 2>&1; then
    container="$(buildah from scratch)"
    trap 'buildah rm "$container" >/dev/null' EXIT
    root="$(buildah mount "$container")"
    # Debian 13 has only Python 3.13. An older debootstrap lacks forky's script, which is sid's.
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
        forky "$root" "" sid
    rm "$root"/var/cache/apt/archives/*.deb
    buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
    buildah commit --quiet "$container" "$base"
fi

# The build trusts what this machine trusts, and the image keeps none of it.
certificates=/etc/ssl/certs/ca-certificates.crt
buildah bud --layers --pull-never --build-arg BASE_IMAGE="$base" \
    --volume "$certificates:$certificates:ro" --file components/Dockerfile --tag "$image" .

#!/bin/sh
# unpack-arm64-cmocka.sh FOLDER: unpacks Debian's cmocka for arm64 there. It keeps package lists of
# its own, so it needs no root and does not add an architecture to the system.
set -eu

destination=$(realpath -m "$1")
scratch=$destination.partial
rm -rf "$scratch"
mkdir -p "$scratch/lists/partial"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

apt_for_arm64() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
    -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$scratch" \
    -o Dir::State::Lists="$scratch/lists" -o Dir::State::status=/dev/null "$@"
}

# A source that has nothing for arm64 need not matter; if it does, the download says so.
apt_for_arm64 update || true
apt_for_arm64 download libcmocka0 libcmocka-dev
for package in ./*.deb; do
  dpkg-deb --extract "$package" root
done
mv root "$destination"

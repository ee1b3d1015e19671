#!/bin/sh
# install-packages.sh PACKAGE...: installs those of these Debian packages that are missing.
set -eu

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get; assuming that it has the equivalents of: $*" >&2
  exit 0
fi

missing=
for package in "$@"; do
  dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
    grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
# One unreachable source need not matter; if it does, the installation says so.
$as_root apt-get -qq update || true
$as_root env DEBIAN_FRONTEND=noninteractive \
  apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends $missing

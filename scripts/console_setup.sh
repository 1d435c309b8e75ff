#!/usr/bin/env bash
# Installs what the console's tests need, and prints its path. tests/support/ runs this.
#   clients   the folder of Playwright and of Prometheus's parser
#   chromium  the program: the one on PATH, or else Debian's, unpacked without root
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/setup.sh"

# download_packages FOLDER PACKAGE...
# Leaves them in FOLDER/archives, with those of their dependencies that the system lacks.
download_packages() {
    local apt=(apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o Debug::NoLocking=true
        -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$1/lists/partial" "$1/archives/partial"
    "${apt[@]}" update
    "${apt[@]}" install --download-only --reinstall --no-install-recommends "${@:2}"
}

# The launcher is written last, so without it the installation did not finish.
unpack_chromium() {
    local folder=$1 package
    if [ -x "$folder/chromium" ]; then return; fi
    command -v apt-get >/dev/null || die "the console's tests need chromium on PATH"
    echo "dev: unpacking Debian's Chromium in $folder"
    rm -rf "$folder"
    download_packages "$folder/apt" chromium chromium-common fonts-inter fonts-dejavu-core
    for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
    rm -rf "$folder/apt"
    cat >"$folder/fonts.conf" <<'END'
<fontconfig>
  <dir prefix="relative">usr/share/fonts</dir>
  <cachedir prefix="xdg">fontconfig</cachedir>
</fontconfig>
END
    cat >"$folder/chromium" <<'END'
#!/bin/sh
here=$(dirname "$0")
libraries=$here/usr/lib/x86_64-linux-gnu
export LD_LIBRARY_PATH="$libraries:$libraries/pulseaudio:$here/lib/x86_64-linux-gnu" FONTCONFIG_FILE="$here/fonts.conf"
exec "$here/usr/lib/chromium/chromium" "$@"
END
    chmod +x "$folder/chromium"
}

case $1 in
clients)
    set_up
    folder=$tools/console-clients
    locked "$folder.lock" install_requirements "$root/scripts/console-requirements.txt" "$folder" >&2
    echo "$folder"
    ;;
chromium)
    if command -v chromium; then exit; fi
    locked "$tools/chromium.lock" unpack_chromium "$tools/chromium" >&2
    echo "$tools/chromium/chromium"
    ;;
*) die "there is nothing called $1 to install" ;;
esac

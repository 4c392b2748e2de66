# shellcheck shell=bash
# What scripts/demo, scripts/test and scripts/bench do first. It leaves them in the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_packages LIST...: each file names one Debian package a line, and after it the release
# if it is for one only.
install_packages() {
    local package release missing=()

    while read -r package release; do
        [ -z "$release" ] || grep -qx "VERSION_CODENAME=$release" /etc/os-release || continue
        if [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
            missing+=("$package")
        fi
    done < <(sort -u "$@")
    [ ${#missing[@]} != 0 ] || return 0

    echo "Installing ${missing[*]}" >&2
    if ! scripts/as-root apt-get -q update >&2 ||
        ! scripts/as-root env DEBIAN_FRONTEND=noninteractive \
            apt-get -q install -y --no-install-recommends "${missing[@]}" >&2; then
        echo "Cannot install packages. As root on Debian 12 or 13, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
}

# build OPTION...: the options go to CMake.
build() {
    cmake -B build -G Ninja --log-level=WARNING "$@" >&2
    cmake --build build --parallel "$(nproc)" >&2
}

# copy_sources FOLDER: copies the checkout, without what git ignores.
copy_sources() {
    git -c safe.directory="$PWD" ls-files -z --cached --others --exclude-standard |
        tar --create --null --ignore-failed-read --files-from=- | tar --extract --touch -C "$1"
}

# configure_sanitized FOLDER FLAGS OPTION...: with clang, whose sanitizers share one runtime.
configure_sanitized() {
    local flags="$2 -O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS"

    # Unlike GCC, clang links libwirelat's LTO objects only when it is told to.
    CC=clang-19 CXX=clang++-19 LDFLAGS="-flto=thin ${LDFLAGS-}" \
        cmake -B "$1" -G Ninja --log-level=WARNING -DBUILD_TESTING=ON \
        -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" "${@:3}" >&2
}

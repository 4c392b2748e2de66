# shellcheck shell=bash
# Runs in the root that scripts/check-packages makes, beside the packages.
set -eEuo pipefail
cd "$(dirname "$0")"
trap 'echo "FAILED, line $LINENO: $BASH_COMMAND" >&2' ERR
trap 'jobs -p | xargs -r kill' EXIT

add() {
    apt-get -qy install "$@" >apt.log 2>&1 || { cat apt.log >&2 && false; }
}

# none COMMAND...: fails if the command prints anything.
none() {
    local found

    found=$("$@" || true)
    [ -z "$found" ] || { echo "unexpected: $found" >&2 && false; }
}

# start HOST TEXT COMMAND...: starts the command, and waits until it has printed the text.
start() {
    local log

    log=$(mktemp)
    nsenter --net="/run/netns/$1" "${@:3}" >"$log" 2>&1 &
    timeout 60 sh -c "until grep -q '$2' $log; do sleep 0.1; done" || { cat "$log" >&2 && false; }
}

stop_all() {
    local job

    for job in $(jobs -p); do
        kill -TERM "$job"
        wait "$job" || [ $? = 143 ]
    done
}

on() {
    nsenter --net="/run/netns/$1" "${@:2}"
}

apt-get -q update >/dev/null

echo "# The tracer alone, with what it recommends, brings no toolchain and enables nothing"
add ./wirelat-tracer_*.deb
dpkg-query -Wf '${Package}\n' >installed
none grep -E '^(gcc(-[0-9]+)?$|cpp|clang|libllvm|make$|binutils|dkms|linux-|qemu|python)' installed
latency-breakdown --version
grep -x 'ExecStart="/usr/bin/latency-breakdown" .*' /lib/systemd/system/latency-breakdown.service
none find /etc/systemd -name 'latency-breakdown*'
none grep -E '(\bstart|[^-]restart)\b' /var/lib/dpkg/info/wirelat-tracer.postinst

echo "# The ping-pong and its breakdown"
add --no-install-recommends ./wirelat_*.deb iproute2 xdp-tools
ip netns add a
ip netns add b
ip -n a link add eth0 type veth peer name eth0 netns b
ip -n a address add 198.18.0.1/24 dev eth0
ip -n b address add 198.18.0.2/24 dev eth0
ip -n a link set eth0 up
ip -n b link set eth0 up
for engine in udp xsk; do
    for host in a b; do
        start $host 'recording to' latency-breakdown record -o $host.db --force --netns $host --sample 1
    done
    start b listening afxdp-pingpong server -i eth0 --engine $engine
    on a afxdp-pingpong ping -i eth0 198.18.0.2 --engine $engine -c 1000 -w 0 | grep sent
    stop_all
    latency-breakdown report a.db b.db >report.txt
    grep -x '1,000 exchanges, 0 unmatched' report.txt
    grep -E '^(segment|app|kernel|fabric|round trip) {10}' report.txt
done

echo "# wirelat run finds its library"
on a wirelat run -i eth0 -- grep -om1 /usr/lib/wirelat/libwirelat-preload.so /proc/self/maps

echo "# xdp-loader takes the XDP program"
on b xdp-loader load eth0 /usr/lib/*/bpf/wirelat_xdp.o
on b xdp-loader status eth0 | grep wirelat_xdp
on b xdp-loader unload eth0 --all

echo "# The example builds by pkg-config and by CMake, and echoes"
add --no-install-recommends ./libwirelat{0,-dev}_*.deb cmake gcc libc6-dev make pkgconf
examples=/usr/share/doc/libwirelat-dev/examples
# shellcheck disable=SC2046
cc -o by-pkg-config $examples/echo.c $(pkg-config --cflags --libs wirelat)
cmake -S $examples -B by-cmake >/dev/null
cmake --build by-cmake >/dev/null
for example in ./by-pkg-config by-cmake/wirelat-echo; do
    start b echoing $example eth0
    on a timeout 10 bash -c 'exec 3<>/dev/udp/198.18.0.2/7777; echo hello >&3; head -c6 <&3' |
        grep -x hello
    stop_all
done

echo "# Every program has its man page and its completion"
add --no-install-recommends ./wirelat-drill_*.deb
for program in afxdp-pingpong latency-breakdown latency-drill wirelat; do
    $program --help >/dev/null
    ls /usr/share/man/man1/$program.1.gz /usr/share/bash-completion/completions/$program
done

echo "# DKMS builds the driver, and nothing would load it"
# Debian 13's headers bring the kernel, which needs no initramfs here.
export INITRD=No
add --no-install-recommends ./wirelat-dkms_*.deb "linux-headers-$(dpkg --print-architecture)"
dkms status wirelat_82574 | grep ': installed'
module=$(find /lib/modules -name 'wirelat_82574.ko*' | grep .)
modinfo --field vermagic "$module"
none modinfo --field alias "$module"
none grep -rs wirelat /lib/modules/*/modules.alias /etc/modules /{etc,lib}/{modules-load.d,modprobe.d,udev}

echo "# Purging leaves nothing"
apt-get -qy purge '*wirelat*' >apt.log
none find /etc /usr /var/lib/dkms -name '*wirelat*' -o -name 'latency-breakdown*'

echo "All passed"

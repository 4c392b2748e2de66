#!/bin/bash
# Runs one of the kernel's suites in the guest: run-suite.sh SOURCE SUITE [CASE...]
set -euo pipefail
selftests=$1/tools/testing/selftests tools=$1/built suite=$2

# This ethtool is Debian 13's, and needs that release's C library.
libraries=$tools/usr/lib/x86_64-linux-gnu
mkdir /tmp/bin
printf '#!/bin/sh\nexec %q --library-path %q %q "$@"\n' \
    "$libraries/ld-linux-x86-64.so.2" "$libraries" "$tools/usr/sbin/ethtool" >/tmp/bin/ethtool
chmod +x /tmp/bin/ethtool
export PATH=/tmp/bin:$PATH PYTHONDONTWRITEBYTECODE=1

# Some suites want both ends of the cable in one namespace, with no other traffic, and make
# up their own MAC addresses.
gather() {
    sysctl -qw net.ipv6.conf.default.disable_ipv6=1
    for host in a b; do
        ip -netns $host link set eth0 netns $$ name lab-$host
        ip link set lab-$host up promisc on
    done
}

# run_xsk OPTION...: a process for each case, so that a failure's leftovers spoil no other case.
run_xsk() {
    local status=0 peer

    # While the guest waits for the host's files, its clock runs into the suite's time limits.
    ldd "$tools/xskxceiver" | grep -o '/[^ ]*' | xargs cat "$tools/xskxceiver" >/dev/null
    echo "1..${#cases[@]}"
    for number in "${cases[@]}"; do
        ip link set lab-a mtu 1500
        ip link set lab-b mtu 1500
        # This case sizes only the receiver's UMEM, so the sender must share it, and its NIC.
        peer=lab-b
        if grep -qx "$number: HW_SW_MAX_RING_SIZE" <<<"$listing"; then
            ethtool -K lab-a loopback on && peer=lab-a
        fi
        "$tools/xskxceiver" -i lab-a -i $peer "$@" --test "$number" |
            sed -E "/^1\.\.1$/d; s/^(not )?ok 1 /\1ok $((number + 1)) /" || status=1
    done
    return $status
}

listing=$("$tools/xskxceiver" --list || true)
cases=("${@:3}")
[ ${#cases[@]} != 0 ] || mapfile -t cases < <(grep -o '^[0-9]\+' <<<"$listing")

case $suite in
xsk | xsk-busy-poll)
    gather
    echo 128 >/proc/sys/vm/nr_hugepages
    # The suite has a thousand frames in flight, and allows no loss.
    ethtool -G lab-a rx 4096
    ethtool -G lab-b rx 4096
    options=()
    if [ "$suite" = xsk-busy-poll ]; then
        options=(--busy-poll)
        echo 2 | tee /sys/class/net/lab-?/napi_defer_hard_irqs >/dev/null
        echo 200000 | tee /sys/class/net/lab-?/gro_flush_timeout >/dev/null
    fi
    run_xsk --mode zc "${options[@]}"
    ;;
xsk-on-veth)
    sysctl -qw net.ipv6.conf.default.disable_ipv6=1 vm.nr_hugepages=128
    ip link add lab-a up type veth peer lab-b
    ip link set lab-b up
    run_xsk --mode drv
    ;;
loopback)
    gather
    ip link set lab-a promisc off
    exec "$selftests/drivers/net/hw/loopback.sh" lab-a lab-b
    ;;
*)
    export NETIF=eth0 REMOTE_TYPE=netns REMOTE_ARGS=b
    export LOCAL_V4=198.18.0.1 REMOTE_V4=198.18.0.2 LOCAL_V6=2001:2::1 REMOTE_V6=2001:2::2
    script=$(find "$selftests/drivers/net" -name "$suite.py")
    # Debian's csum.py uses an attribute that the library beside it does not have yet.
    PYTHONPATH=${script%/*} exec ip netns exec a /usr/bin/python3 -c '
import runpy, sys, lib.py
lib.py.NetDrvEpEnv.remote_ifname = "eth0"
runpy.run_path(sys.argv[1], run_name="__main__")' "$script"
    ;;
esac

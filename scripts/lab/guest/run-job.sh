# shellcheck shell=dash
# The guest's init once the root is in place: cables the lab, runs the job and powers off.
# This is busybox's shell, which prefers its own applets; a full path names the host's program.
set -eu

checkout='' driver='' hosts='' tso=''
# shellcheck source=/dev/null
. /run/lab/job

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# Prints the path of the virtio port with this number. Ports appear a moment after their driver.
port() {
	until ls /dev/vport*p"$1" 2>/dev/null; do
		sleep 0.01
	done
}

number_of() {
	echo "$1" | tr ab 12
}

add_host() {
	local device place=1 ethernet_class=0x020000

	set -- "$1" "$(number_of "$1")"
	[ "$hosts" != "a b" ] || place=$2
	device=$(grep -lx "$ethernet_class" /sys/bus/pci/devices/*/class | sed -n "${place}p")
	device=${device%/class}
	if [ "$driver" = wirelat_82574 ]; then
		echo "$driver" >"$device/driver_override"
		echo "${device##*/}" >"/sys/bus/pci/drivers/$driver/bind"
	elif [ "$driver" = virtio_net ]; then
		device=$(echo "$device"/virtio*)
	fi
	/sbin/ip -batch - <<-END
		netns add $1
		link set $(ls "$device/net") netns $1 name eth0
	END
	[ "$tso" = works ] || nsenter -n"/run/netns/$1" /sbin/ethtool -K eth0 tso off
	# Without duplicate detection the link-local address, too, works at once.
	nsenter -n"/run/netns/$1" sysctl -qw net.ipv6.conf.eth0.accept_dad=0
	/sbin/ip -netns "$1" -batch - <<-END
		link set lo up
		address add 198.18.0.$2/24 dev eth0
		address add 2001:2::$2/64 dev eth0 nodad
		link set eth0 up
	END
}

await_link() {
	for _ in $(seq 200); do
		case $(/sbin/ip -netns "$1" -brief link show eth0) in
		*" UP "*) return ;;
		esac
		sleep 0.05
	done
	echo "eth0 in namespace $1 has no link" >&2
	return 1
}

# Waits for the other guest. Its own ARP request will do, since it may be gone soon after.
await_peer() {
	local peer=198.18.0.$((3 - $(number_of "$1")))

	until /sbin/ip -netns "$1" neighbour show "$peer" | grep -q lladdr; do
		nsenter -n"/run/netns/$1" ping -q -c1 -W1 "$peer" >/dev/null || true
	done
}

exec 3>"$(port 3)"
echo booted >&3

hostname wirelat-lab
ip link set lo up
if [ -e "/run/lab/$driver.ko" ]; then
	insmod "/run/lab/$driver.ko"
else
	/sbin/modprobe "$driver"
fi
for host in $hosts; do
	add_host "$host"
done
for host in $hosts; do
	await_link "$host"
done
[ "$hosts" = "a b" ] || await_peer "$hosts"

# Lines such as "out a" and "in a" go to the host, which pulls or plugs that NIC's cable.
mkfifo /run/lab/cable
while read -r request; do
	echo "cable $request" >&3
done <>/run/lab/cable &

# A port can be open only once, so the job gets pipes, which /dev/stdout can reopen.
mkfifo /run/lab/stdout /run/lab/stderr
cat /run/lab/stdout >"$(port 1)" &
stdout_relay=$!
cat /run/lab/stderr >"$(port 2)" &
stderr_relay=$!

status=0
(
	cd "$checkout"
	export PATH="$checkout/build/bin:$PATH" HOME=/tmp LANG=C.UTF-8 WIRELAT_LAB=vm
	export WIRELAT_LAB_TSO="$tso"
	exec /usr/bin/setsid /bin/sh -c 'exec "$@"' vm "$@"
) </dev/null >/run/lab/stdout 2>/run/lab/stderr 3>&- || status=$?

# What the job left running would hold the pipes open.
for process in /proc/[0-9]*; do
	case ${process#/proc/} in
	1 | "$stdout_relay" | "$stderr_relay") ;;
	*) [ ! -e "$process/exe" ] || kill -KILL "${process#/proc/}" 2>/dev/null || true ;;
	esac
done
wait "$stdout_relay" "$stderr_relay"
sync
echo "exit $status" >&3
poweroff -f

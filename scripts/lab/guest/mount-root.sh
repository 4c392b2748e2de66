#!/lab/busybox sh
# shellcheck shell=dash
# The guest's first process: assembles a root from the host's files and moves into it.
# A failure here ends init, so the kernel panics and the host shows the log.
set -eu

checkout=
# shellcheck source=/dev/null
. /lab/job

share() {
	mkdir -p "$2"
	mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

private() {
	mkdir -p "/new$2"
	mount -t "$1" "$1" "/new$2"
}

/lab/busybox mkdir -p /bin /proc /new /layer
/lab/busybox mount -t proc proc /proc
/lab/busybox --install -s /bin
export PATH=/bin

for module in /modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done

# The overlay only takes the mount points that the host lacks, and is sealed below.
share root /host ro,cache=loose
mount -t tmpfs tmpfs /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/upper,workdir=/layer/work,xino=off overlay /new

private proc /proc
private sysfs /sys
private bpf /sys/fs/bpf
private cgroup2 /sys/fs/cgroup
private debugfs /sys/kernel/debug
private tracefs /sys/kernel/tracing
private devtmpfs /dev
private devpts /dev/pts
for directory in /dev/shm /run /tmp /var/tmp; do
	private tmpfs "$directory"
done
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr

cp -r /lab /new/run/lab
share kernel /new/run/lab/kernel ro,cache=loose
private tmpfs /lib/modules
ln -s "/run/lab/kernel/lib/modules/$(uname -r)" /new/lib/modules/

# Last, since it may lie under any of the above. Its writes reach the host at once.
share checkout "/new$checkout" cache=mmap
mount -o remount,ro /new

umount /proc
exec switch_root /new /run/lab/busybox sh /run/lab/run-job.sh

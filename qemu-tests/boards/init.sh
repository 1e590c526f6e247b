#!/bin/busybox sh
# shellcheck shell=sh
# A board's first process. If a step fails, the kernel panics and QEMU exits.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

/bin/busybox mkdir -p /proc /sys /dev /tmp /run /var/run /var/tmp /mnt /opt /root/.ssh /home/guest/.ssh
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o size=75% tmpfs /tmp
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 755 /
chmod 1777 /var/tmp

# An initramfs that held /lib/modules would replace a /lib that is a link.
if [ -d /modules ]; then
	mv /modules /lib/modules
	depmod
	for module in /lib/modules/*/*.ko; do
		modprobe "$(basename "$module" .ko)"
	done
fi

if [ -d /sys/devices/system/cpu/cpu1 ]; then
	[ ! -e /proc/sys/kernel/perf_event_paranoid ] || /etc/hold_perf
	echo 1 >/sys/devices/system/cpu/cpu1/online
fi

hostname board
ip link set lo up
# One on USB comes late.
until [ -e /sys/class/net/eth0 ] || ip link set usb0 name eth0 2>/dev/null; do
	sleep 1
done
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up

cp /etc/keys/client.pub /root/.ssh/authorized_keys
cp /etc/keys/client.pub /home/guest/.ssh/authorized_keys
chown -R guest:guest /home/guest
dropbearconvert openssh dropbear /etc/keys/host /etc/keys/host.dropbear
dropbear -E -s -r /etc/keys/host.dropbear

echo "The board is ready."
# Waiting also reaps orphans.
set +e
while :; do
	sleep 86400 &
	wait
done

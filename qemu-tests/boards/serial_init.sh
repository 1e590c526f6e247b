#!/bin/busybox sh
# shellcheck shell=sh
# The first process of a board that has only a console. That has a shell, or a login once /run/getty exists.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

/bin/busybox mkdir -p /proc /sys /dev /tmp /run /root /home/guest
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
chmod 755 /
hostname board
echo "root:$(mkpasswd -m md5 'a secret'):1::::::" >/etc/shadow

while sleep 1; do
	echo "<2>sensor: the fan is slow, and this line has \$(odd) 'text' # >" >/dev/kmsg
done &

cd /root || exit
export HOME=/root USER=root
while :; do
	if [ -e /run/getty ]; then
		setsid getty -L 115200 "$(cat /sys/class/tty/console/active)" vt100
	else
		setsid cttyhack sh
	fi
done

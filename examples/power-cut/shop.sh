#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: shop.sh before|after     The guest's part of demo.sh.
set -e

say() { printf '\n# %s\n' "$1"; }
show() { echo "\$ $1"; eval "$1"; }

keep_orders() {
	show 'timewheel -w orders keep /run/disk/orders.db &'
	until [ -c /dev/timewheels/orders ] && echo sync 2>/dev/null >/dev/timewheels/orders; do
		kill -0 $!
		sleep 0.1
	done
}

before() {
	say "A keeper stores the wheel in SQLite."
	keep_orders
	say "Three orders wait for payment, and one is paid. A sync returns once that is on disk."
	show 'timewheel -w orders set unpaid:A-1001 5m --payload "2 pairs of socks"'
	show 'timewheel -w orders set unpaid:A-1002 30m --payload "a kettle"'
	show 'timewheel -w orders set unpaid:A-1003 30m --payload "3 candles"'
	show 'timewheel -w orders cancel unpaid:A-1002'
	show 'echo sync > /dev/timewheels/orders'
	show 'date +%T; timewheel -w orders list'
	say "The power goes."
	while :; do :; done
}

after() {
	say "The kernel has no wheel now. The same command brings it back."
	keep_orders
	show 'date +%T; timewheel -w orders list'
	say "One order fell due in the dark, and comes at once. The other comes on time."
	show 'timewheel -w orders watch -n 2 -- sh -c "date +%T; printenv TIMEWHEEL_KEY; cat; echo"'
	kill $!
	wait
}

case $1 in
before) date -s '2030-01-01 12:00' >/dev/null; before ;;
after) date -s '2030-01-01 12:10' >/dev/null; after ;;
esac

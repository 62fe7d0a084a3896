#!/bin/bash
# SPDX-License-Identifier: MIT
set -e

say() { printf '\n# %s\n' "$1"; }
show() { echo "\$ $1"; eval "$1"; }

echo "This is a throwaway guest with timewheel.ko loaded. Its clock skips idle time."
say "Set three timers. They stay in the kernel when echo is done."
show 'echo "set 1 250ms data=7" > /dev/timewheel'
show 'echo "set 2 10s" > /dev/timewheel'
show 'echo "set 42 30m" > /dev/timewheel'
show 'timewheel list'
say "Cancel one, and read the others as they fall due."
show 'echo "cancel 2" > /dev/timewheel'
show 'date +%T.%3N; head -n 1 /dev/timewheel'
show 'head -n 1 /dev/timewheel; date +%T.%3N'
say "A period that nobody reads makes one event, with a count."
show 'echo "set 5 1s every=1s" > /dev/timewheel; sleep 10.5; head -n 1 /dev/timewheel'
say "A job has a key and a payload. With a lease, it comes again until it is acknowledged."
show 'timewheel create orders --lease 30s --attempts 5 --backoff 10s --transient'
show 'timewheel -w orders set order:1001 30m --payload "2 pairs of socks"'
show 'head -n 1 /dev/timewheels/orders'
say "A command that fails is tried again, after a back-off. One that succeeds ends the job."
show 'timewheel -w orders watch -n 1 -- sh -c "exit 1" || timewheel -w orders list'
show 'timewheel -w orders watch -n 1 -- sh -c "printenv TIMEWHEEL_KEY TIMEWHEEL_ATTEMPT; cat"; echo'
show 'timewheel wheels'
say "Try it yourself with 'make shell', or see 'make demo JOB=orders', idle, recurring or power-cut."

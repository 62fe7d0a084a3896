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
say "On a named wheel with a lease, an event comes again until it is acknowledged."
show 'timewheel create orders --lease 30s'
show 'timewheel -w orders set 1001 1s'
show 'timewheel -w orders watch -n 1'
show 'timewheel -w orders watch -n 1 -- printenv TIMEWHEEL_ID TIMEWHEEL_ATTEMPT'
show 'timewheel wheels'
say "Try it yourself with 'make shell', or see 'make demo JOB=orders', idle or recurring."

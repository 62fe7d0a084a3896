#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Usage: jobs.sh [RUNS]
#
# One job in 5 minutes, and one every day. The timers are in your user wheel, so
# they wait while this is not running, and a restart keeps the daily schedule.
set -e
if ! timewheel get 2 >/dev/null 2>&1; then
	timewheel set 1 5m
	timewheel set 2 1d --every 1d
fi

# shellcheck disable=SC2016 # for the inner shell
exec timewheel watch ${1:+-n "$1"} -- sh -c '
	case $TIMEWHEEL_ID in
	1) echo "$(date -u +%FT%T.%3NZ) reminder" ;;
	2) echo "$(date -u +%FT%T.%3NZ) daily report, for $TIMEWHEEL_COUNT day(s)" ;;
	esac'

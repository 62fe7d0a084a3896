#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Usage: jobs.sh WHEEL [RUNS]
#
# One job in 5 minutes, and one at 09:00 in Berlin every day. The timers wait in
# the wheel while this is not running, and setting the same rule again loses no day.
set -e
timewheel -w "$1" set reminder 5m
timewheel -w "$1" set report --cron '0 9 * * *' --zone Europe/Berlin

# shellcheck disable=SC2016 # for the inner shell
exec timewheel -w "$1" watch ${2:+-n "$2"} -- sh -c '
	case $TIMEWHEEL_KEY in
	reminder) echo "$(date -Iseconds) reminder" ;;
	report) echo "$(date -Iseconds) daily report, for $TIMEWHEEL_COUNT day(s)" ;;
	esac'

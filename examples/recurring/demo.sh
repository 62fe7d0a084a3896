#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Runs a job by the calendar beside one with a period, over a change of daylight saving.
# It sets the clock, so it is only for a guest.
set -e
export TZ=Europe/Berlin
echo "Berlin's clocks go forward in the night before 28 March 2027."
echo "jobs.sh runs at 09:00 by the calendar, and jobs.py every 24 hours from 09:00."
echo "The minutes around 09:00 and 10:00 run on the real hrtimer. The clock is stepped"
echo "over the rest, and then to noon three days later."
echo
cd examples/recurring
timewheel create calendar --clock realtime --lease 0 --transient
timewheel create period --clock realtime --lease 0 --transient

date -s '2027-03-26 08:50' >/dev/null
./jobs.sh calendar 5 | sed -u 's/^/jobs.sh  /' &
./jobs.py period 5 | sed -u 's/^/jobs.py  /' &
sleep 11m
for moment in {27,28}' '{08,09}:59; do
	date -s "2027-03-$moment" >/dev/null
	sleep 2m
done
date -s '2027-03-31 12:00' >/dev/null
wait
echo
timewheel -w calendar list --zone local

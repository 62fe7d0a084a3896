#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Runs the shell version and the Python version side by side, as two users.
set -e
echo "Five days on the real hrtimer; the guest skips idle time (about four minutes)."
echo "Each program reads for two days, is away for two, and comes back."
echo
chmod 666 /dev/timewheel
cd examples/recurring

live() {
	local as=(setpriv --reuid "$1" --regid "$1" --clear-groups)

	{
		echo "$(date -u +%FT%T.%3NZ) start"
		"${as[@]}" "./$2" 3
		sleep 49h
		"${as[@]}" "./$2" 2
	} | sed -u "s/^/$2  /"
}

live 1001 jobs.sh &
live 1002 jobs.py
wait $!

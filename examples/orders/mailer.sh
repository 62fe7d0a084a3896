#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Usage: mailer.sh EMAIL OID
#
# Plays a bad mail server. It is busy the first time for each order, and knows
# only the addresses that have a file in $MAILBOXES.

name() { printf %s "$1" | sed 's|/|_|g'; }

if [ ! -e "$MAILBOXES/tried-$(name "$2")" ]; then
	: >"$MAILBOXES/tried-$(name "$2")"
	result=busy
elif [ ! -f "$MAILBOXES/$(name "$1")" ]; then
	result=bounced
else
	result=sent
fi
printf '%s mail for %s to %s: %s\n' "$(date +%T)" "$2" "$1" $result >&2
[ $result = sent ]

#!/bin/bash
# SPDX-License-Identifier: MIT
set -e

say() { printf '\n# %s\n' "$1"; }
show() { echo "\$ $1"; eval "$1"; }

MAILBOXES=$(mktemp -d)
export MAILBOXES
: >"$MAILBOXES/bo@example.org"

say "Three orders, of which one is paid. The mail server is flaky, and does not know cy."
show 'timewheel create orders --lease 30s --attempts 3 --backoff 1m --transient'
build/examples/orders "$MAILBOXES/shop.db" orders examples/orders/mailer.sh >/dev/null <<END &
place A-1001 al@example.org
place A-1002 bo@example.org
place A-1003 cy@example.org
pay A-1001
END
trap 'kill $!' EXIT
show 'sleep 1; date +%T; timewheel -w orders list'
say "Half an hour later both are cancelled. One mail fails three times, so its timer is dead."
show 'sleep 40m; timewheel -w orders list'
say "Mend the cause, and revive the timer."
: >"$MAILBOXES/cy@example.org"
show 'timewheel -w orders revive unpaid:A-1003; sleep 1'
show 'timewheel -w orders list --json'

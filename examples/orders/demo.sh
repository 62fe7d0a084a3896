#!/bin/sh
# SPDX-License-Identifier: MIT
set -e
examples/orders/retries.sh
echo
echo "10,000 orders over two hours: 3,000 are never paid, and 3,000 never rated."
echo "The timers are a true 30 minutes and 48 hours; the guest skips idle time."
echo "This takes about seven minutes, most of them for the scans."
echo
timewheel create shop --lease 30s --transient
build/examples/orders-demo "$(mktemp -d)" shop

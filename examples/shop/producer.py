#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The shop's web process: it takes three orders, of which one is paid in time."""
import timewheel

UNPAID_AFTER = 2  # seconds

with timewheel.open("orders") as wheel:
    for number in 1001, 1002, 1003:
        wheel.set(f"order:{number}", UNPAID_AFTER, payload=b'{"sku": "A 1"}')
    wheel.cancel("order:1002")
    wheel.sync()

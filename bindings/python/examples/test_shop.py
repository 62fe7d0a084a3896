# SPDX-License-Identifier: MIT
"""Needs no module, and does not wait half an hour: python3 -m unittest test_shop"""
import unittest
from datetime import timedelta

import shop
import timewheel


class ShopTest(unittest.TestCase):
    def test_only_the_poison_order_is_left(self) -> None:
        with timewheel.in_process(lease=30, attempts=3, backoff=10, clock="manual") as wheel:
            worker = timewheel.Worker(wheel, shop.cancel_order, concurrency=4)
            shop.place_orders(wheel, unpaid_after=30 * 60)

            wheel.advance(timedelta(minutes=29))
            worker.drain()
            self.assertEqual(wheel.status().pending, 4)

            with self.assertLogs("timewheel"):
                for _ in range(3):
                    wheel.advance(timedelta(minutes=1))
                    worker.drain()
            self.assertEqual([(job.payload, job.state) for job in wheel.jobs()],
                             [(b"poison", "dead")])
            self.assertEqual(wheel.status().acked, 3)

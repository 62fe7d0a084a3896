# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
"""The dashboard on a relayed wheel."""
import os
from unittest import mock

from dashboards import DashboardTest
from guest import TOP
from relaying import RelayedTest


class Relayed(DashboardTest, RelayedTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, TIMEWHEEL_DIR=os.path.abspath("wheels"),
                                          PATH=f"{TOP}/build:{os.environ['PATH']}"))

    def test_every_view_and_action(self):
        self.start_relay()
        self.check_every_view_and_action()

    def test_with_no_database_it_shows_no_counts(self):
        self.start_relay_without_database()
        self.start_dashboard()
        reply = self.look("wheels")
        self.assertEqual([(wheel["keeper"], wheel.get("counts")) for wheel in reply["wheels"]],
                         [("failing", None)])
        self.assertEqual(reply["problems"][0]["problem"], "relay-no-database")
        self.assertIn("no database", self.look("jobs", 503)["error"])

# SPDX-License-Identifier: MIT
"""The dashboard on the module's wheels."""
from dashboards import DashboardTest
from guest import GuestTest


class OnTheModule(DashboardTest, GuestTest):
    def test_every_view_and_action(self):
        self.tool("create a")
        self.check_every_view_and_action()

    def test_a_user_sees_and_changes_only_what_the_wheels_allow(self):
        self.create("a --mode 644")
        self.create("secret")
        self.start_dashboard(user=1000, group=1000)
        self.assertEqual([wheel["name"] for wheel in self.look("wheels")["wheels"]], ["a"])
        self.assertNotIn("last", self.await_reply("wheel", lambda reply: True))
        self.change("pause", 403)
        self.look("jobs", 403, wheel="secret")

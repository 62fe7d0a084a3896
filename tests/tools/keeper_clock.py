# SPDX-License-Identifier: MIT
"""Restored deadlines follow the system clock, even if that was wrong at the restore."""
import signal
import time

from keeping import FLOOD, HOUR, SECOND, KeeperTest, query, send, sync, sysfs, take
from records import destroy

YEAR = 8766 * HOUR
KEYS = ["delay", "time", "period", "series", "retry"]


def stored(path="a.db"):
    """When each is due, to the second."""
    return {key: round(due / SECOND) for key, due in query("SELECT key, due_ns FROM timers", path)}


def answer(verb, event, rest=""):
    send(f"{verb} {event['key']} receipt={event['receipt']} {rest}\n")


class KeeperClock(KeeperTest):
    def store_jobs(self):
        self.keep("a.db --lease 1h")
        send("set retry 0\n")
        answer("retry", take()[0], "5h")
        send(f"set delay 1h\nset time @{int(time.time()) + 7200}\nset period 3h every=7h\n")
        hour = (time.gmtime().tm_hour + 12) % 24
        self.tool(f"-w a set series --cron '0 {hour} * * *' --zone UTC")
        self.assertEqual(sync(), 0)
        self.wanted = stored()
        self.assertCountEqual(self.wanted, KEYS)

    def assert_due(self, found, keys=KEYS):
        for key in keys:
            self.assertAlmostEqual(found[key], self.wanted[key], delta=1, msg=key)

    def assert_right(self, keys=KEYS):
        """In the wheel, which a save shows, and in the file."""
        self.wait_until(lambda: sysfs("due") == "0")
        send("set other 1h\ncancel other\nsync\n")
        self.tool("-w a save saved")
        self.assert_due(stored("saved"), keys)
        self.assert_due(stored(), keys)

    def force_copy(self):
        self.keeper.send_signal(signal.SIGSTOP)
        send(FLOOD + "cancel 0\n")
        self.keeper.send_signal(signal.SIGCONT)
        self.assertEqual(sync(), 0)

    def test_restored_deadlines_stay_through_steps_and_further_restores(self):
        self.store_jobs()
        self.step_clock(-24 * HOUR)
        self.wanted.update({key: self.wanted[key] - 24 * 3600
                            for key in ("delay", "period", "retry")})
        self.assert_right()
        for lap in range(2):
            self.crash()
            self.keep()
            send(f"set new{lap} 9h\nsync\n")
            self.wanted[f"new{lap}"] = stored()[f"new{lap}"] - 3600
            self.step_clock(-HOUR)
            self.assert_right(self.wanted)

    def test_a_clock_at_1970_destroys_no_deadline(self):
        self.store_jobs()
        self.crash()
        error = time.time_ns() - time.monotonic_ns() - HOUR
        self.step_clock(-error)
        self.keep()
        self.force_copy()
        self.assert_right()
        self.step_clock(error)
        self.assert_right()

    def test_nor_does_it_in_the_command_restore(self):
        self.store_jobs()
        self.tool("-w a save backup")
        send("clear\n")
        error = time.time_ns() - time.monotonic_ns() - HOUR
        self.step_clock(-error)
        self.tool("-w a restore backup")
        self.assertEqual(sync(), 0)
        self.step_clock(error)
        self.assert_right()

    def test_a_clock_ten_years_ahead_destroys_no_deadline(self):
        self.store_jobs()
        self.crash()
        self.step_clock(10 * YEAR)
        self.keep()
        self.force_copy()
        self.assertEqual(sysfs("due"), "5")
        self.assert_due(stored())
        self.step_clock(-10 * YEAR)
        self.assert_right()

    def test_repeating_jobs_that_ran_ten_years_early_get_their_schedules_back(self):
        self.store_jobs()
        send("cancel delay\ncancel time\ncancel retry\nsync\n")
        self.stop()
        destroy("a")
        self.step_clock(10 * YEAR)
        self.keep()
        first, second = (self.report("-w a watch -n 1") for _ in range(2))
        answer("ack", first)
        self.assertEqual(sync(), 0)
        self.step_clock(-10 * YEAR)
        answer("ack", second)
        self.wait_until(lambda: max(stored().values()) < time.time() + 86400 and
                        sysfs("unsaved") == "0")
        self.assert_right(["period", "series"])

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Usage: server.py [--guest SECONDS] COMMAND [ARGUMENT...]

Runs COMMAND beside a throwaway PostgreSQL server, which libpq's environment names. The server
listens only on a Unix socket and trusts every role. With --guest, COMMAND runs in a guest,
for at most so long.
"""
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
# Where a guest finds the first socket given to tests/guest/run --forward.
IN_GUEST = {"PGHOST": "10.0.2.100", "PGPORT": "5432", "PGUSER": "postgres",
            "PGDATABASE": "postgres", "PGSSLMODE": "disable", "PGGSSENCMODE": "disable"}


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else name


def unprivileged() -> dict[str, Any]:
    nobody = pwd.getpwnam("nobody")
    return {} if os.getuid() else {"user": nobody.pw_uid, "group": nobody.pw_gid,
                                   "extra_groups": []}


class Server:
    """A new cluster, or a standby of `primary`. `settings` go into postgresql.conf."""

    def __init__(self, primary: "Server | None" = None, **settings: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="timewheel-postgres-"))
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.socket = self.folder / ".s.PGSQL.5432"
        self.process: subprocess.Popen[bytes] | None = None
        # Nothing inherited may lead a client to another server.
        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith("PG")}
        self.environment.update(IN_GUEST, PGHOST=str(self.folder))
        if owner := unprivileged():
            os.chown(self.folder, owner["user"], owner["group"])
        if primary:
            self.administer("pg_basebackup", "-h", str(primary.folder), "-R", "-N", "-c", "fast")
        else:
            self.administer("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8",
                            "--no-locale", "--no-sync")
        settings = {"listen_addresses": "", "unix_socket_directories": str(self.folder),
                    "port": "5432", "fsync": "off", "jit": "off", **settings}
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        self.start()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *exception: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)

    def administer(self, name: str, *arguments: str) -> None:
        subprocess.run([program(name), "-D", str(self.data), *arguments], env=self.environment,
                       cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **unprivileged())

    def start(self) -> None:
        # The server also ends if this process is killed.
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "QUIT", program("postgres"), "-D", str(self.data)],
                env=self.environment, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log,
                stderr=log, **unprivileged())
        deadline = time.monotonic() + 120
        while subprocess.call([program("pg_isready"), "-q"], env=self.environment):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start:\n{self.log.read_text()}")
            time.sleep(0.05)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    def crash(self) -> None:
        """Ends with no checkpoint, so the next start recovers from the log."""
        self.stop(signal.SIGQUIT)

    def promote(self) -> None:
        self.administer("pg_ctl", "promote")

    def sql(self, script: str, **variables: object) -> str:
        """Returns psql's rows, with | between columns. A variable is :'name' in the script."""
        options = [f"--set={name}={value}" for name, value in variables.items()]
        result = subprocess.run([program("psql"), "-XqAt", "--set=ON_ERROR_STOP=1", *options],
                                input=script, env=self.environment, text=True, capture_output=True)
        if result.returncode:
            raise RuntimeError(result.stderr)
        return result.stdout.removesuffix("\n")


def in_guest(sockets: list[Path], *options: str) -> list[str]:
    """The start of a command that runs in a guest, where libpq reaches the first socket."""
    return [str(TOP / "tests/guest/run"), "--kernel", os.environ.get("KERNEL", "stock"), *options,
            *(word for socket in sockets for word in ("--forward", str(socket))),
            "env", *(f"{name}={value}" for name, value in IN_GUEST.items())]


def main(command: list[str]) -> int:
    if len(command) < (3 if command[:1] == ["--guest"] else 1):
        sys.exit(__doc__)
    with Server() as server:
        if command[0] == "--guest":
            command = in_guest([server.socket], "--timeout", command[1]) + command[2:]
        return subprocess.call(command, env=server.environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

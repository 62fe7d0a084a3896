# SPDX-License-Identifier: MIT
"""Unix sockets that guests connect to, and a link to the database that can be cut."""
import contextlib
import select
import socket
import threading
from collections.abc import Callable
from pathlib import Path


def listen(path: Path, serve: Callable[[socket.socket], None]) -> Path:
    """Serves each connection in a thread of its own."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()

    def accept() -> None:
        while True:
            threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return path


class Link:
    """One host's way to the database, whose socket is `target`."""

    def __init__(self, path: Path, target: Path) -> None:
        self.target = target
        self.refusing = False
        self.clients: set[socket.socket] = set()
        self.flowing = threading.Event()
        self.flowing.set()
        self.path = listen(path, self.carry)

    def carry(self, client: socket.socket) -> None:
        flowing = self.flowing
        self.clients.add(client)
        with client, socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            flowing.wait()
            server.connect(str(self.target))
            while not self.refusing:
                source = select.select([client, server], [], [])[0][0]
                flowing.wait()
                if not (data := source.recv(1 << 16)):
                    break
                (server if source is client else client).sendall(data)
        self.clients.discard(client)

    def cut(self) -> None:
        """Both ends see their connections close."""
        self.refusing = True
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def silence(self) -> None:
        """Nothing passes, and neither end is told."""
        self.flowing.clear()

    def mend(self) -> None:
        """What was held up arrives late."""
        self.refusing = False
        self.flowing.set()

    def replace(self) -> None:
        """New connections work, and the silenced ones stay silent for ever."""
        self.flowing = threading.Event()
        self.mend()

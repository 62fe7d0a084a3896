# SPDX-License-Identifier: MIT
"""Each way to keep jobs from Python. set() makes them due; work() takes and acknowledges them."""
import socket
import time
from itertools import islice
from typing import Protocol

import redis

import timewheel

BATCH = 256
LEASE = 600
PAYLOAD = (b'{"order":"A-1029384756","customer":"c-5647382910",'
           b'"total":129.95,"currency":"EUR","then":"cancel_1"}')
Taken = list[tuple[str, bytes]]


class Queue(Protocol):
    def set(self, keys: list[str]) -> None: ...
    def work(self, count: int) -> Taken: ...
    def held(self) -> int: ...


class Wheel:
    def __init__(self) -> None:
        self.wheel = timewheel.open("jobs")

    def set(self, keys: list[str]) -> None:
        for key in keys:
            self.wheel.set(key, 0, payload=PAYLOAD)

    def work(self, count: int) -> Taken:
        taken = []
        for event in islice(self.wheel, count):
            taken.append((event.key, event.payload))
            event.ack()
        return taken

    def held(self) -> int:
        status = self.wheel.status()
        return status.pending + status.due + status.leased + status.dead


class WheelWithWorker(Wheel):
    def work(self, count: int) -> Taken:
        taken: Taken = []
        timewheel.Worker(self.wheel, lambda event: taken.append((event.key, event.payload)),
                         concurrency=8).drain()
        return taken


class WheelInBatches(Wheel):
    def set(self, keys: list[str]) -> None:
        for start in range(0, len(keys), BATCH):
            self.wheel.set_many([(key, 0, PAYLOAD) for key in keys[start:start + BATCH]])

    def work(self, count: int) -> Taken:
        taken: Taken = []
        while len(taken) < count:
            events = self.wheel.read(most=BATCH)
            taken += [(event.key, event.payload) for event in events]
            self.wheel.ack_many(events)
        return taken


class Beanstalkd:
    """Debian has no Python client for it. This one does no more than the protocol needs."""

    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.answers = self.socket.makefile("rb")

    def ask(self, request: bytes, expected: bytes) -> list[bytes]:
        self.socket.sendall(request)
        words = self.answers.readline().split()
        if words[0] != expected:
            raise OSError(words)
        return words

    def set(self, keys: list[str]) -> None:
        for key in keys:
            body = key.encode() + PAYLOAD
            self.ask(b"put 0 0 %d %d\r\n%b\r\n" % (LEASE, len(body), body), b"INSERTED")

    def work(self, count: int) -> Taken:
        taken = []
        for _ in range(count):
            _, number, size = self.ask(b"reserve\r\n", b"RESERVED")
            body = self.answers.read(int(size) + 2)
            taken.append((body[:36].decode(), body[36:-2]))
            self.ask(b"delete %b\r\n" % number, b"DELETED")
        return taken

    def held(self) -> int:
        lines = self.answers.read(int(self.ask(b"stats\r\n", b"OK")[1]) + 2).splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(b"current-jobs-"))


class Redis:
    """A sorted set and a hash. Each step is one script, so one command for redis-py."""

    SCRIPTS = ("""for i = 2, #ARGV, 2 do
                      redis.call('ZADD', 'z', ARGV[1], ARGV[i])
                      redis.call('HSET', 'h', ARGV[i], ARGV[i + 1])
                  end""",
               """local keys = redis.call('ZRANGEBYSCORE', 'z', 0, ARGV[1], 'LIMIT', 0, ARGV[3])
                  for _, key in ipairs(keys) do redis.call('ZADD', 'z', ARGV[2], key) end
                  return {keys, redis.call('HMGET', 'h', unpack(keys))}""",
               "redis.call('ZREM', 'z', unpack(ARGV)); redis.call('HDEL', 'h', unpack(ARGV))")

    def __init__(self, path: str, batch: int) -> None:
        self.client = redis.Redis(unix_socket_path=path, single_connection_client=True)
        self.put, self.take, self.ack = map(self.client.script_load, self.SCRIPTS)
        self.batch = batch

    def set(self, keys: list[str]) -> None:
        for start in range(0, len(keys), self.batch):
            pairs = [part for key in keys[start:start + self.batch] for part in (key, PAYLOAD)]
            self.client.evalsha(self.put, 0, int(time.time()), *pairs)

    def work(self, count: int) -> Taken:
        taken: Taken = []
        while len(taken) < count:
            now = int(time.time())
            keys, payloads = self.client.evalsha(self.take, 0, now, now + LEASE, self.batch)
            taken += zip(map(bytes.decode, keys), payloads)
            self.client.evalsha(self.ack, 0, *keys)
        return taken

    def held(self) -> int:
        return int(self.client.hlen("h") + self.client.zcard("z"))

"""`uniflake serve` on loopback, and clients for it."""

import asyncio
import http.client
import json
import re
import resource
import socket
import subprocess
from collections import namedtuple
from contextlib import closing
from pathlib import Path

from support import COMMAND, free_port, run

REQUEST = b"GET /id HTTP/1.1\r\nHost: localhost\r\n\r\n"


class Reply(namedtuple("Reply", "status headers text")):
    @property
    def json(self):
        return json.loads(self.text)


def fetch(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read().decode())


def memory_mb(pid, field="VmHWM"):
    """By default the most that was ever resident."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def socket_memory_mb(port, state="all"):
    """What the kernel has queued or set aside for the sockets on a port, closed ones included."""
    sockets = run("ss", "-Htnm", "state", state, "sport", "=", f":{port}")
    sizes = re.findall(r"skmem:\(r(\d+),.*?,f(\d+),w(\d+)", sockets)
    return sum(int(size) for each in sizes for size in each) / 1e6


def allow_many_files():
    """For this process and its children."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16384), hard))


class Service:
    """Started by `with`. It keeps its port across kill() and start(), and writes its errors to `log`."""

    def __init__(self, *options, env, log):
        self.options, self.env, self.log = [str(option) for option in options], env, log
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with open(self.log, "a") as log:
            command = [COMMAND, "serve", "--listen", str(self.port), *self.options]
            self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True)
        with self.process.stdout:
            assert self.process.stdout.readline() == f"listening on {self.url}\n", self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def get(self, path, method="GET", **headers):
        return fetch(self.port, path, method, **headers)

    def metrics(self):
        samples = (line.rsplit(" ", 1) for line in self.get("/metrics").text.splitlines() if not line.startswith("#"))
        return {name.removeprefix("uniflake_"): float(value) for name, value in samples}


class Load:
    """Asks for /id `count` times, and on while `goes_on`. It never retries, and counts every failure."""

    def __init__(self, port, connections, count, goes_on=False):
        self.port, self.connections, self.count, self.goes_on = port, connections, count, goes_on
        self.sent, self.ids, self.failures = 0, [], []

    def run(self):
        allow_many_files()
        asyncio.run(self._all())
        assert len(self.ids) + len(self.failures) == self.sent >= self.count
        return self

    async def _all(self):
        streams = await asyncio.gather(*(self._connect() for _ in range(self.connections)))
        await asyncio.gather(*map(self._one, streams))

    def _connect(self):
        return asyncio.open_connection("127.0.0.1", self.port)

    async def _one(self, stream):
        while self.sent < self.count or self.goes_on:
            self.sent += 1
            try:
                reader, writer = stream = stream or await self._connect()
                writer.write(REQUEST)
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                if head.startswith(b"http/1.1 200"):
                    self.ids.append(int(json.loads(body)["id"]))
                else:
                    self.failures.append(head + body)
                is_over = b"connection: close" in head
            except (OSError, EOFError) as error:
                self.failures.append(error)
                is_over = True
            if is_over and stream:
                stream = stream[1].close()
        if stream:
            stream[1].close()

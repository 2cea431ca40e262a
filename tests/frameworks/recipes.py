"""The code in the manual's pages on frameworks, and a client for the orders API that every recipe serves."""

import http.client
import json
import os
import re
import shlex
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import uniflake
from support import ROOT, scaled, wait_until


def write_recipe(heading, directory, page):
    """Writes each block whose first line names a file, and returns the commands in the shell blocks."""
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    commands = []
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", section, re.S | re.M):
        if language == "sh":
            commands += map(shlex.split, code.splitlines())
        else:
            path = directory / re.match(r"(?:<\?php )?(?://|#|--) (\S+)\n", code)[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code)
    return commands


@contextmanager
def serving(command, port, directory, env):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    server = subprocess.Popen(command, cwd=directory, env=env, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        wait_until(lambda: server.poll() is not None or is_listening(), 120)
        assert server.poll() is None
        yield Orders(port)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Orders:
    def __init__(self, port):
        self.port = port

    def request(self, path, body=None):
        """The status, and the reply if it is JSON. Each has its own connection, so any worker may take it."""
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            text = reply.read().decode()
            return reply.status, json.loads(text) if "json" in reply.getheader("Content-Type", "") else text

    def create(self, item, **more):
        status, order = self.request("/orders", {"item": item, **more})
        assert status == 201, order
        assert isinstance(order["id"], str)
        return order

    def check(self, database, table, nodes):
        """Orders made by 8 clients at once are stored under the IDs they were told, and found by them."""
        with ThreadPoolExecutor(8) as clients:
            orders = list(clients.map(self.create, [f"item {n}" for n in range(scaled(300, 5000))]))
        told = {int(order["id"]): order["item"] for order in orders}
        assert len(told) == len(orders)
        assert dict(database.query(f"SELECT id, item FROM {table}")) == told
        used = {uniflake.decode(id).node for id in told}
        assert len(used) == 1 and used <= set(nodes)
        for order in orders[:20]:
            status, found = self.request(f"/orders/{order['id']}")
            assert (status, found["id"], found["item"]) == (200, order["id"], order["item"])
        # As doubles, the two are equal.
        assert self.request(f"/orders/{max(told) + 1}")[0] == 404
        assert self.request(f"/orders/{2**64 - 1}")[0] == 404

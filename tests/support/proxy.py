"""A bad network between the library and one of the tests' stores."""

import random
import re
import select
import socket
import socketserver
import threading
import time
from contextlib import suppress

WRITE = re.compile(rb"EVAL|UPDATE |INSERT |REPLACE ")
MYSQL_PREPARE = b"\x16"


class Proxy(socketserver.ThreadingTCPServer):
    """Its faults can be changed at any time.

    `loss` is the share of writes whose reply is dropped, once the store has sent it. `is_silent` leaves new
    connections unanswered. `delay` is added to each reply, in seconds. `rewrite(reply, connection)` changes replies,
    and is given the connection's number.
    """

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, store):
        super().__init__(("127.0.0.1", 0), None)
        self.store = store
        self.url = store.url_at(self.server_address[1])
        self.loss, self.is_silent, self.delay = 0, False, 0
        self.rewrite = lambda reply, _: reply
        self.connections = self.ended = self.dropped = 0
        self.chance = random.Random(5)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        number = self.connections = self.connections + 1
        with suppress(OSError):
            while self.is_silent:
                if not client.recv(65536):
                    return
            with socket.create_connection(("127.0.0.1", self.store.port)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.relay(client, server, number)

    def close_request(self, client):
        super().close_request(client)
        self.ended += 1

    def relay(self, client, server, number):
        is_prepared = is_write = False
        poll = select.poll()
        for end in (client, server):
            poll.register(end, select.POLLIN)
        while True:
            source = client if poll.poll()[0][0] == client.fileno() else server
            if not (chunk := source.recv(65536)):
                return
            if source is client:
                # MySQL's write is the request after the one that prepares it.
                prepares = self.store.name == "mysql" and chunk[4:5] == MYSQL_PREPARE
                is_named = bool(WRITE.search(chunk))
                is_write, is_prepared = is_prepared or (is_named and not prepares), is_named and prepares
                server.sendall(chunk)
            elif is_write and self.chance.random() < self.loss:
                self.dropped += 1
                return
            else:
                is_write = False
                time.sleep(self.delay)
                client.sendall(self.rewrite(chunk, number))

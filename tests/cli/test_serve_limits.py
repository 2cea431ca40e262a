"""The service beside clients that are slow, idle or never read."""

import http.client
import select
import socket
import time
from contextlib import ExitStack, closing, suppress

import pytest

from support import wait_until
from support.proxy import Proxy
from support.service import REQUEST, allow_many_files, memory_mb, socket_memory_mb

HALF = b"GET /id HTTP/1.1\r\nHost: localhost\r\nCookie: "
BATCH = REQUEST.replace(b"/id", b"/ids?count=10000")


@pytest.fixture
def crowd():
    """Opens `count` connections, each of which sends as much of `data` as its socket takes."""
    allow_many_files()
    with ExitStack() as stack:

        def crowd(service, count, data=b""):
            clients = []
            for _ in range(count):
                clients.append(stack.enter_context(service.connect()))
                with suppress(ConnectionError):
                    clients[-1].send(data)
            return clients

        yield crowd


def is_closed(client):
    """Whether the service has closed it. This reads nothing."""
    poll = select.poll()
    poll.register(client, select.POLLRDHUP)
    return bool(poll.poll(0))


def is_served(client):
    client.sendall(REQUEST)
    return b"200 OK" in client.recv(4096)


def wait_for_stall(service):
    """Until the service gives no more IDs, since nobody reads them."""
    counts = [0]

    def has_stalled():
        time.sleep(0.5)
        counts.append(service.metrics()['ids_total{route="snowflake"}'])
        return counts[-1] == counts[-2] > 0

    wait_until(has_stalled, 120)


def assert_small_and_serving(service):
    sockets = socket_memory_mb(service.port)
    began = time.monotonic()
    reply = service.get("/id")
    took, resident = time.monotonic() - began, memory_mb(service.process.pid)
    print(f"{reply.status} in {took * 1e3:.1f} ms; {resident:.1f} MB resident at most, {sockets:.1f} MB in sockets")
    assert reply.status == 200 and resident + sockets < 100


@pytest.mark.parametrize(
    ("count", "data"),
    [(10_000, HALF), (10_000, HALF + b"x" * 8000), (5000, b""), (5000, REQUEST)],
    ids=["half-sent", "half-sent and large", "silent", "kept alive"],
)
def test_a_crowd_keeps_nobody_out(serve, crowd, count, data):
    service = serve()
    crowd(service, count, data)
    assert_small_and_serving(service)


@pytest.mark.parametrize("data", [BATCH * 200, REQUEST * 20_000], ids=["batches", "single IDs"])
def test_clients_that_never_read_cost_little(serve, crowd, data):
    service = serve()
    clients = crowd(service, 200, data)
    wait_for_stall(service)
    assert not any(map(is_closed, clients))
    assert_small_and_serving(service)


def test_many_clients_that_never_read_are_dropped_with_their_replies(serve, crowd):
    service = serve("--idle-ms", 600_000)
    crowd(service, 300, BATCH * 10)
    wait_until(lambda: service.metrics()["http_connections"] <= 257)
    wait_until(lambda: socket_memory_mb(service.port, "fin-wait-1") == 0, 10)


def test_of_many_clients_that_never_read_the_oldest_is_dropped_first(serve, crowd):
    service = serve("--idle-ms", 600_000)
    [oldest] = crowd(service, 1, BATCH * 10)
    wait_for_stall(service)
    others = crowd(service, 256, BATCH * 3)
    wait_until(lambda: is_closed(oldest))
    wait_for_stall(service)
    assert not any(map(is_closed, others))


def test_batches_that_wait_their_turn_cost_little(serve, crowd):
    service = serve()
    crowd(service, 2000, BATCH)
    wait_for_stall(service)
    assert memory_mb(service.process.pid) < 100


def test_a_connection_keeps_no_memory_of_a_large_reply(serve):
    service = serve()
    with ExitStack() as stack:
        for _ in range(300):
            client = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", service.port)))
            client.request("GET", "/ids?count=10000")
            assert len(client.getresponse().read()) > 200_000
        assert memory_mb(service.process.pid) < 40


def test_headers_get_a_few_seconds_and_keep_alive_gets_longer(serve, crowd):
    service = serve("--idle-ms", 600_000)
    silent, kept, posted, paused, second = crowd(service, 5)
    assert is_served(kept) and is_served(second)
    posted.sendall(b"POST /id HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}")
    assert b"200 OK" in posted.recv(4096)
    paused.sendall(BATCH * 9 + BATCH.replace(b"Host", b"Connection: close\r\nHost"))
    time.sleep(1)
    began = time.monotonic()
    [first] = crowd(service, 1, HALF)
    second.sendall(HALF)

    def drip():
        with suppress(ConnectionError):
            first.send(b"x")
        return is_closed(first) and is_closed(second)

    wait_until(drip, 30)
    assert time.monotonic() - began > 4
    assert all(map(is_served, (silent, kept, posted)))
    assert paused.makefile("rb").read().count(b'"]}') == 10


def test_the_longest_idle_connection_gives_way(serve, crowd):
    service = serve("--max-connections", 3)
    oldest, idlest, other = crowd(service, 3)
    assert all(map(is_served, (idlest, other, oldest)))
    [new] = crowd(service, 1)
    assert is_served(new)
    wait_until(lambda: is_closed(idlest))
    assert all(map(is_served, (oldest, other, new)))
    assert service.metrics()["http_connections_refused_total"] >= 1


def test_requests_under_way_never_give_way_and_healthz_still_answers(serve, cli, crowd, redis):
    cli("counter", "create", "orders", "--store", redis.url)
    with Proxy(redis) as proxy:
        proxy.delay = 600
        service = serve("--max-connections", 2, "--counter-store", proxy.url, "--store-timeout-ms", 600_000)
        waiting = crowd(service, 2, REQUEST.replace(b"/id", b"/counters/orders/id"))
        wait_until(lambda: proxy.connections and service.get("/id").status == 503)
        crowd(service, 200)
        assert service.get("/id").json["error"]["kind"] == "busy"
        assert service.get("/healthz?from=probe").json == {"alive": True}
        assert service.get("/healthz", "HEAD").status == 200
        assert not any(map(is_closed, waiting))


def test_a_client_may_stop_sending_once_its_request_is_out(serve, crowd):
    [client] = crowd(serve(), 1, REQUEST)
    client.shutdown(socket.SHUT_WR)
    assert b"200 OK" in client.makefile("rb").read()

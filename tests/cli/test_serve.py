"""One instance of the service."""

import http.client
import json
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from support import scaled, wait_until
from support.clock import now_ms
from support.ids import duplicates, is_increasing
from support.neighbour import NEIGHBOUR_WARNING
from support.proxy import Proxy
from support.servers import PASSWORD, Redis
from support.service import REQUEST, Load, memory_mb

ID = 175928847299117063


def read_to_end(client):
    return client.makefile("rb").read()


def test_ids_are_strings_from_the_machines_one_stream(serve, start, state_dir):
    service, library = serve("--node", 940, UNIFLAKE_STATE_DIR=state_dir), start(node=940)
    before = library.next_id()
    texts = [service.get("/id").json["id"], service.get("/id/", "POST").json["id"]]
    texts += service.get("/ids?count=10000").json["ids"]
    assert len(texts) == 10_002 and all(isinstance(text, str) for text in texts)
    short = service.get("/ids?form=base32&count=1&_=7").json["ids"][0]
    assert is_increasing([before, *map(int, texts), library.from_base32(short), library.next_id()])


def test_batches_of_any_length_are_whole(serve):
    service = serve()
    for count in (1, 511, 512, 513, 1024, 1025):
        for form in ("decimal", "base32"):
            reply = service.get(f"/ids?count={count}&form={form}")
            assert len(set(reply.json["ids"])) == count and int(reply.headers["Content-Length"]) == len(reply.text)


def test_decoding(serve, cli):
    service, id = serve(), ID
    assert service.get(f"/decode/{id}").json == cli("decode", "--json", "--layout", "twitter", id).json[0]
    decoded = service.get(f"/decode/{id}?layout=discord&tz=+08:00").json
    assert (decoded["id"], decoded["time"]) == (str(id), "2016-04-30T19:18:25.796+08:00")
    assert service.get("/decode/04W86BB0G4007?form=base32").json["id"] == str(id)


def test_bad_requests_name_their_cause_and_nothing_is_cacheable(serve):
    service = serve()
    for method, path, status, cause in [
        ("GET", "/ids?count=10001", 400, "1 to 10000"),
        ("GET", "/ids?count=0", 400, "1 to 10000"),
        ("GET", "/ids?count=-1", 400, "whole number"),
        ("GET", "/ids", 400, "count=N"),
        ("GET", "/id?count=2", 400, "/ids"),
        ("GET", "/id?form=%0d%0aX:%22", 400, "decimal or base32"),
        ("GET", "/decode/1.25135E%2B18", 400, "lost"),
        ("GET", "/decode/1541815603606036480?layout=nope", 400, "not a layout"),
        ("GET", "/decode/1541815603606036480?tz=../../nowhere", 400, "not a time zone"),
        ("GET", "/counters/orders/id", 404, "--counter-store"),
        ("GET", "/", 404, "/healthz"),
        ("DELETE", "/id", 405, "GET"),
    ]:
        reply = service.get(path, method)
        assert reply.status == status and cause in reply.json["error"]["message"], reply
        assert reply.headers["Cache-Control"] == "no-store"
    for path in (
        "/id",
        "/ids?count=2",
        "/api/snowflake/get/a",
        "/decode/1541815603606036480",
        "/healthz",
        "/readyz",
        "/metrics",
    ):
        reply = service.get(path)
        assert (reply.status, reply.headers["Cache-Control"]) == (200, "no-store")


def test_leafs_routes(serve, mysql):
    mysql.query("CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) PRIMARY KEY, max_id BIGINT, step INT)")
    mysql.query("ALTER TABLE leaf_alloc ADD description VARCHAR(256), ADD update_time TIMESTAMP")
    mysql.query("INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('leaf-segment-test', 2001, 2000)")
    service = serve("--node", 941, "--counter-store", mysql.url, TZ="Asia/Shanghai")
    snowflake = service.get("/api/snowflake/get/anything")
    assert snowflake.text.isdigit() and int(snowflake.text) >> 12 & 1023 == 941
    assert [service.get("/api/segment/get/leaf-segment-test").text for _ in range(2)] == ["2001", "2002"]
    assert service.get("/api/segment/get/unknown").status == 500
    id = (1567733700834 - 1288834974657) << 22 | 39 << 12 | 3448
    assert service.get(f"/decodeSnowflakeId?snowflakeId={id}").json == {
        "timestamp": "1567733700834(2019-09-06 09:35:00.834)",
        "workerId": "39",
        "sequenceId": "3448",
    }
    refused = service.get("/decodeSnowflakeId?snowflakeId=abc")
    assert refused.status == 200 and list(refused.json) == ["errorMsg"]


def test_counters_are_found_once_they_exist(serve, cli, store, tmp_path):
    service = serve("--counter-store", store.url)
    assert all(service.get(f"/counters/typo{number}/id").status == 404 for number in range(3))
    assert service.get("/counters/a%2F%E8%AE%A2/id").status == 404
    assert not list(tmp_path.glob("*/counter-*")), "a wrong name left a state file"
    cli("counter", "create", "a/订", "--start", 1 << 60, "--store", store.url)
    assert service.get("/counters/a%2F%E8%AE%A2/id").json == {"id": str(1 << 60)}
    batch = service.get("/counters/a%2F%E8%AE%A2/ids?count=5000").json["ids"]
    assert batch == [str((1 << 60) + step) for step in range(1, 5001)]


@pytest.mark.parametrize("block", [1, 1000])
def test_a_thousand_counters_need_few_descriptors(serve, start, redis, block):
    operator = start()
    for number in range(1000):
        operator.create_counter(redis.url, f"c{number}", block=block)
    service = serve("--counter-store", redis.url)
    resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, (256, 256))
    for id in ("1", "2"):
        assert [service.get(f"/counters/c{number}/id").json for number in range(1000)] == [{"id": id}] * 1000


def test_it_reads_the_settings_file_and_logs_warnings(serve, cli, redis, warned, state_dir, tmp_path):
    config = tmp_path / "uniflake.toml"
    config.write_text(f'store = "{redis.url}"')
    cli("counter", "create", "orders", "--config", config)
    assert serve("--config", config, "--node", 943).get("/counters/orders/id").json == {"id": "1"}
    service = serve(UNIFLAKE_STATE_DIR=state_dir, UNIFLAKE_COUNTER_STORE=redis.url, **warned)
    assert service.get("/id").status == 200 and f"warning: {NEIGHBOUR_WARNING}" in service.log.read_text()


def test_a_client_learns_nothing_about_the_store(serve, cli):
    with Redis() as redis:
        cli("counter", "create", "orders", "--block", 1, "--store", redis.url)
        service = serve("--store-timeout-ms", 300, store=redis.url)
        paths = ["/id", "/ids?count=2", "/readyz", "/api/snowflake/get/a", "/counters/none/id", "/api/segment/get/none"]
        replies = [service.get(path) for path in paths]
        redis.kill()
        replies += [service.get(path) for path in [*paths, "/counters/orders/id", "/api/segment/get/orders"]]
    assert all(reply.status >= 400 for reply in replies)
    told = "".join(reply.text for reply in [*replies, service.get("/metrics")]).lower()
    assert [word for word in ("redis", "127.0.0.1", f":{redis.port}", PASSWORD, "/tmp") if word in told] == []
    log = service.log.read_text()
    assert f"127.0.0.1:{redis.port}" in log and "UNIFLAKE_POOL" in log and PASSWORD not in log


def test_only_named_keys_and_tables_are_served(serve, cli, redis):
    for name in ("visits", "private"):
        cli("counter", "create", name, "--mode", "incr", "--store", redis.url)
    service = serve("--counter-store", redis.url, "--counter", "visits=incr")
    assert service.get("/counters/visits/ids?count=2").json == {"ids": ["1", "2"]}
    assert service.get("/counters/private/id").status == 404


def test_a_token_guards_all_but_the_probes(serve, tmp_path):
    (tmp_path / "token").write_text("open-sesame\n")
    for service in (serve("--token-file", tmp_path / "token"), serve(UNIFLAKE_TOKEN="open-sesame")):
        for path in ("/id", "/api/snowflake/get/a", "/decode/1541815603606036480", "/metrics"):
            for header in ("", "Bearer", "Bearer open", "Bearer open-sesame2", "Basic open-sesame"):
                reply = service.get(path, **({"Authorization": header} if header else {}))
                assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
            assert service.get(path, Authorization="bearer open-sesame").status == 200
        assert service.get("/healthz", "HEAD").status == service.get("/readyz").status == 200
        assert "sesame" not in service.log.read_text()


def test_bad_settings_stop_it_at_the_start(serve, cli):
    for words, variables, cause in [
        (["--listen", serve().port], {}, "in use"),
        (["--listen", "127.0.0.1"], {}, "not an address"),
        (["--listen", 0], {"UNIFLAKE_TOKEN": ""}, "token is empty"),
        (["--listen", 0, "--node", 1024], {}, "0 to 1023"),
        (["--listen", 0, "--counter", "a=incr"], {}, "--counter-store"),
        (["--listen", 0, "--counter-store", "nonsense"], {}, "malformed"),
    ]:
        assert cause in cli("serve", *words, code=3, **variables).err


def test_metrics_count_what_happened(serve):
    service = serve("--node", 942)
    for path in ("/id", "/ids?count=7", "/ids?count=0", "/nowhere"):
        service.get(path)
    metrics = service.metrics()
    assert metrics['ids_total{route="snowflake"}'] == 8
    assert metrics['http_requests_total{route="snowflake",status="200"}'] == 2
    assert metrics['http_requests_total{route="other",status="404"}'] == 1
    assert metrics['http_request_duration_seconds_bucket{route="snowflake",le="+Inf"}'] == 3
    assert metrics['http_requests_total{route="counter",status="503"}'] == 0
    assert metrics['http_request_duration_seconds_bucket{route="decode",le="1"}'] == 0
    assert (metrics["ready"], metrics["node"]) == (1, 942) and metrics["http_connections"] >= 1


def test_large_headers_are_refused(serve):
    service = serve()
    assert service.get("/id", Cookie="x" * 7000).status == 200
    assert service.get("/id", Cookie="x" * 9000).status == 431
    assert serve("--max-header-bytes", 20000).get("/id", Cookie="x" * 19000).status == 200


def test_clients_that_do_nothing_are_dropped(serve):
    service = serve("--idle-ms", 1000)
    with service.connect() as silent, service.connect() as done, service.connect() as deaf, service.connect() as slow:
        done.sendall(REQUEST)
        deaf.sendall(REQUEST.replace(b"/id", b"/ids?count=10000") * 200)
        with pytest.raises(OSError):
            for byte in b"GET /id HTTP/1.1\r\nCookie: " + b"x" * 300:
                slow.send(bytes([byte]))
                time.sleep(0.1)
        assert read_to_end(silent) == b"" and read_to_end(done).count(b"200 OK") == 1
        wait_until(lambda: service.metrics()["http_connections"] == 1)
    with service.connect() as busy:
        for _ in range(20):
            busy.sendall(REQUEST)
            assert b"200 OK" in busy.recv(4096)
            time.sleep(0.1)


def test_a_stop_finishes_the_requests_under_way(serve, cli, redis):
    cli("counter", "create", "orders", "--store", redis.url)
    with Proxy(redis) as proxy, ThreadPoolExecutor() as pool:
        proxy.delay = 0.25
        service = serve("--counter-store", proxy.url, "--store-timeout-ms", 20000)
        with service.connect() as idle:
            slow = pool.submit(service.get, "/counters/orders/id")
            wait_until(lambda: proxy.connections)
            service.process.send_signal(signal.SIGTERM)
            assert slow.result().json == {"id": "1"} and slow.result().headers["Connection"] == "close"
            assert service.process.wait(30) == 0 and read_to_end(idle) == b""


def test_a_drain_serves_on_but_is_not_ready(serve):
    service = serve("--drain-ms", 600_000)
    service.process.send_signal(signal.SIGTERM)
    wait_until(lambda: service.get("/readyz").status == 503)
    assert service.get("/id").status == service.get("/healthz").status == 200
    service.process.send_signal(signal.SIGINT)
    assert service.process.wait(30) == 0


def test_a_silent_store_holds_up_no_snowflake(serve, cli, redis):
    cli("store", "init", "--store", redis.url)
    cli("counter", "create", "strict", "--block", 1, "--store", redis.url)
    with Proxy(redis) as proxy, ExitStack() as stack:
        service = serve("--threads", 1, "--store-timeout-ms", 600_000, store=proxy.url)
        assert service.get("/id").status == service.get("/counters/strict/id").status == 200
        wait_until(lambda: service.metrics()["lease_remaining_seconds"] > 20)
        proxy.is_silent, proxy.delay, calls = True, 600, proxy.connections
        stuck = [stack.enter_context(service.connect()) for _ in range(600)]
        for number, client in enumerate(stuck):
            client.sendall(REQUEST.replace(b"/id", b"/counters/%s/id" % (b"strict", b"other")[number % 2]))
        wait_until(lambda: proxy.connections > calls + 4)
        # Batches, which also need the blocking threads whenever the ceiling is raised. The store would hold each
        # for ten minutes, so that they answer at all is the proof.
        until = time.monotonic() + 6
        while time.monotonic() < until:
            assert service.get("/ids?count=10000").status == 200
            time.sleep(0.02)
        assert service.get("/readyz").status == 200
        assert json.loads(stuck[-1].recv(4096).partition(b"\r\n\r\n")[2])["error"]["kind"] == "store"


def test_readiness_follows_the_lease(serve, cli):
    with Redis() as redis:
        service = serve("--lease-ms", 2000, "--store-timeout-ms", 1000, store=redis.url)
        assert service.get("/readyz").json["error"]["reason"] == "missing"
        cli("store", "init", "--store", redis.url)
        wait_until(lambda: service.get("/readyz").status == 200)

        def lease_end():
            with suppress(ValueError):
                [lease] = cli("store", "nodes", "--json", "--store", redis.url).json
                return lease["until_unix_ms"]

        # With no request at all, the lease is renewed.
        later = now_ms() + 3000
        wait_until(lambda: (lease_end() or 0) > later)

        redis.kill()
        wait_until(lambda: service.get("/readyz").status == 503)
        refused = service.get("/id")
        assert (refused.status, refused.json["error"]["kind"]) == (503, "store")
        assert service.get("/api/snowflake/get/a").status == 500 and service.get("/healthz").status == 200
        metrics = service.metrics()
        assert (metrics["ready"], metrics["store_failing"], metrics["lease_remaining_seconds"]) == (0, 1, 0)
        redis.start()
        wait_until(lambda: service.get("/id").status == 200)
        assert "cannot issue IDs" in service.log.read_text()
        assert PASSWORD not in service.log.read_text() + refused.text


def test_a_burst_over_a_thousand_connections(serve):
    service = serve()
    load = Load(service.port, 1000, scaled(30_000, 100_000)).run()
    memory = memory_mb(service.process.pid)
    print(f"{load.sent:,} requests, {len(load.failures)} failures, {duplicates(load.ids)} duplicates, {memory:.1f} MB")
    assert load.failures == [] and duplicates(load.ids) == 0 and memory < 50


def test_pipelined_split_and_refused_requests_share_a_connection(serve):
    service, plain = (
        serve(UNIFLAKE_TOKEN="t0ken"),
        b"GET /id HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer t0ken\r\n\r\n",
    )
    sequels = {
        (plain * 3,): [200] * 3,
        (plain[:20], plain[20:]): [200],
        (plain.replace(b"t0ken", b"wrong"), plain): [401, 200],
        (plain.replace(b"Host", b"Content-Length: %d\r\nHost" % len(plain)), plain): [200],
        (plain.replace(b"Host", b"Connection: close\r\nHost"), plain): [200],
    }
    drawn, heads = [], set()
    for parts, statuses in sequels.items():
        with service.connect() as client, client.makefile("rb") as replies:
            for part in (plain, plain, *parts):
                with suppress(ConnectionError):
                    client.sendall(part)
                time.sleep(0.05)
            for status in [200, 200, *statuses]:
                assert int(replies.readline().split()[1]) == status
                headers = http.client.parse_headers(replies)
                body = json.loads(replies.read(int(headers["content-length"])))
                if status == 200:
                    drawn.append(int(body["id"]))
                    heads.add((headers["content-type"], headers["cache-control"], headers["date"][-3:]))
    assert drawn == sorted(set(drawn)) and heads == {("application/json", "no-store", "GMT")}

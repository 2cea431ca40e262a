"""Reaching a store: URLs, passwords, TLS, rights, poolers and servers that forget."""

from urllib.parse import quote

import psycopg
import pytest

import uniflake
from support import free_port, wait_until
from support.certificates import Certificates
from support.process import Refusal, refused
from support.servers import PASSWORD, MariaDb, PgBouncer, Postgres, Redis


def refusal_of(process):
    with pytest.raises(Refusal) as raised:
        process.next_id()
    return raised.value


@pytest.mark.parametrize(
    "url",
    [
        "hunter22",
        "redis:hunter22",
        "amqp://app:hunter22@127.0.0.1",
        "redis://:hunter22@127.0.0.1:99999",
        "redis://:hunter22@127.0.0.1/zero",
        "redis://:12/hunter22@127.0.0.1",
        "redis://:12#hunter22@127.0.0.1",
        "redis://:12?hunter22@127.0.0.1",
        "redis://:hunter 22@127.0.0.1",
        "mysql://app:hunter22@127.0.0.1",
        "postgres://:hunter22@127.0.0.1/app",
        "postgres://app:hunter22@127.0.0.1/app?sslmode=maybe",
        "postgres://app@127.0.0.1/app?passwort=hunter22",
        "postgres://app@127.0.0.1:{port}/shop&password=hunter22",
        "postgres://app@127.0.0.1:{port}/shop%26password%3Dhunter22",
        "postgres://app@127.0.0.1:{port}&password=hunter22/shop",
        "postgres://app@127.0.0.1:{port}/shop?sslmode=require;password=hunter22",
        "postgres://app@127.0.0.1:{port}/shop?user=app;password=hunter22",
        "postgres://app@127.0.0.1:{port}/shop?schema=ids?password=hunter22",
        "postgres://app@127.0.0.1:{port}/shop?password:hunter22",
        "mysql://app@127.0.0.1:{port}/shop;password=hunter22",
        "mysql://app@127.0.0.1:{port};password=hunter22",
        "mysql:host=127.0.0.1;dbname=shop;password=hunter22",
        "host=127.0.0.1 dbname=shop password=hunter22",
        "redis://127.0.0.1:{port},password=hunter22",
        "redis://:hunter22@127.0.0.1/" + "0" * 100_000,
    ],
    ids=lambda url: url[:50],
)
def test_a_wrong_url(start, redis, url):
    refusal = refusal_of(start(store=url.format(port=redis.port)))
    assert refusal.kind == "config" and "hunter" not in refusal.message


def test_a_wrong_password(leasing, machine, language):
    process = machine(leasing.url_at(leasing.port, "hunter22"), language)
    refusal = refusal_of(process)
    assert refusal.kind == "store" and str(leasing.port) in refusal.message
    assert any(word in refusal.message.lower() for word in ("password", "denied"))
    assert "hunter22" not in f"{refusal} {process.status()}"


def test_no_password_is_kept_in_the_state_directory(leasing, start, state_dir):
    uniflake.create_counter(leasing.url, "orders")
    process = start(store=leasing.url)
    process.next_id(), process.IdCounter(None, "orders").next_id()
    kept = [path.read_bytes() for path in state_dir.rglob("*") if path.is_file()]
    assert len(kept) >= 2 and not any(PASSWORD.encode() in contents for contents in kept)


def test_a_server_that_is_down(store, machine):
    with refused("store", "refused"):
        machine(store.url_at(free_port())).next_id()


def test_a_server_that_never_answers(proxy, machine, language):
    proxy.is_silent = True
    with refused("store", "store_timeout_ms (200)"):
        machine(proxy.url, language, store_timeout_ms=200).next_id()


def test_a_server_of_another_kind(redis, postgres, machine):
    for url in (postgres.url_at(redis.port), redis.url_at(postgres.port)):
        refusal = refusal_of(machine(url, store_timeout_ms=300))
        assert refusal.kind == "store" and PASSWORD not in refusal.message


@pytest.mark.parametrize("kind", [Redis, MariaDb, Postgres])
def test_tls_is_verified(kind, machine, tmp_path_factory):
    ours, others = (Certificates(tmp_path_factory.mktemp("tls")) for _ in range(2))
    with kind(tls=ours) as store:
        by_address = store.url_at(store.tls_port).replace("redis:", "rediss:")
        by_name = by_address.replace("127.0.0.1", "localhost")
        uniflake.init_store(f"{by_name}?sslrootcert={ours.authority}")
        for language in ("python", "node", "php"):
            assert machine(f"{by_name}?sslrootcert={ours.authority}", language).next_id() > 0
        for url in (
            f"{by_name}?sslmode=require",
            f"{by_name}?sslrootcert={others.authority}",
            f"{by_address}?sslrootcert={ours.authority}",
        ):
            with refused("store", "certificate"):
                machine(url).next_id()
        with refused("config", "/nowhere.pem"):
            machine(f"{by_name}?sslrootcert=/nowhere.pem").next_id()


def test_tls_is_never_dropped_for_a_server_without_it(leasing, machine):
    with refused("store"):
        machine(f"{leasing.url}?sslmode=verify-full", store_timeout_ms=300).next_id()


@pytest.mark.parametrize("store", ["mysql", "postgres"], indirect=True)
def test_a_dbas_tables_and_a_user_with_few_rights(store, machine):
    for statement in uniflake.store_ddl(store.name).split(";\n")[:-1]:
        store.query(statement)
    password = "p@ss/w?rd #%1"
    user = "plain@'%'" if store.name == "mysql" else "plain"
    store.query(f"DROP USER IF EXISTS {user}")
    store.query(f"CREATE USER {user} {'IDENTIFIED BY' if store.name == 'mysql' else 'PASSWORD'} '{password}'")
    if store.name == "postgres":
        store.query("GRANT USAGE ON SCHEMA public TO plain")
    for table in ("uniflake_leases", "leaf_alloc"):
        store.query(f"GRANT SELECT, INSERT, UPDATE ON {table} TO {user}")
    url = store.url_at(store.port, quote(password, safe="")).replace("//app:", "//plain:")
    process = machine(url)
    process.init_store(url), process.create_counter(url, "orders")
    assert process.next_id() > 0 and process.IdCounter(url, "orders").next_id() == 1


def test_through_a_transaction_pooler(postgres, machine, logs):
    with PgBouncer(postgres) as pooler:
        uniflake.init_store(pooler.url)
        uniflake.create_counter(pooler.url, "orders", block=1)
        machines = [machine(pooler.url) for _ in range(6)]
        assert len({one.decode(one.next_id()).node for one in machines}) == 6
        counters = [one.IdCounter(pooler.url, "orders") for one in machines]
        assert [counter.next_id() for counter in counters * 5] == list(range(1, 31))


def test_a_pooler_whose_slots_are_all_held_by_callers(postgres, machine):
    uniflake.init_store(postgres.url)
    with PgBouncer(postgres) as pooler:
        process = machine(pooler.url)
        with psycopg.connect(pooler.url) as one, psycopg.connect(pooler.url) as other:
            one.execute("SELECT 1"), other.execute("SELECT 1")
            with refused("store", "store_timeout_ms (3000)"):
                process.next_id()
        # The failed call's request has kept its place in the pooler's queue.
        wait_until(lambda: process.status()["lease_end_ms"], 3)
        assert process.next_id() > 0


def test_a_mysql_whose_default_is_not_to_commit(mysql, machine):
    mysql.query("SET GLOBAL autocommit = 0")
    try:
        uniflake.create_counter(mysql.url, "orders", block=10)
        assert [machine("").IdCounter(mysql.url, "orders").next_id() for _ in range(2)] == [1, 11]
    finally:
        mysql.query("SET GLOBAL autocommit = 1")


def test_a_redis_that_does_not_persist(machine):
    with Redis("--appendonly", "no") as redis:
        process = machine(redis.url)
        redis.query("SET tickets 5")
        for mode in ("block", "incr"):
            with refused("store", "appendonly yes"):
                process.create_counter(redis.url, "orders", mode=mode)
            with refused("store", "appendonly yes"):
                process.IdCounter(redis.url, "tickets", mode=mode).next_id()
        assert process.IdCounter(f"{redis.url}?durable=true", "tickets", mode="incr").next_id() == 6


def test_a_redis_key_that_is_no_counter(redis, start):
    process = start()
    for setting, words in (("SET tickets text", "integer"), ("SET tickets 5 EX 100", "PERSIST")):
        redis.query(setting)
        with refused("store", words):
            process.IdCounter(redis.url, "tickets", mode="incr").next_id()


def test_nodes_promise_forms(store, script):
    source = f"""(async () => {{
  const url = '{store.url}';
  await uniflake.initStoreAsync(url, {{ nodes: [5, 5] }});
  await uniflake.createCounterAsync(url, 'orders', {{ start: 7 }});
  const generator = new uniflake.IdGenerator({{ node: '', store: url }});
  const counter = new uniflake.IdCounter(url, 'orders');
  const drawn = await Promise.all(Array.from({{ length: 3000 }}, () => counter.nextIdAsync()));
  console.log(generator.decode(await generator.nextIdAsync()).node, new Set(drawn).size);
  console.log(`${{await counter.nextIdsAsync(2)}}`, await uniflake.recoverStoreAsync(url) > new Date());
  console.log(await uniflake.initStoreAsync(url).catch((error) => error instanceof uniflake.UniflakeError));
}})();"""
    assert script("node", source).split() == ["5", "3000", "3007,3008", "true", "true"]

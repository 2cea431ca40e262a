"""Servers that lose writes without showing it, or that do not say which server they are."""

import itertools
import os
import re
import signal
from contextlib import closing, suppress

import psycopg
import pytest

import uniflake
from support import free_port, leases, run, wait_until
from support.ids import node_of
from support.process import refused
from support.proxy import Proxy
from support.replicas import replicated
from support.servers import MariaDb, Postgres

# The second node of this pool is standby.
PAIR = ORDINARY, STANDBY = range(2)


def test_postgres_keeps_our_commits_when_a_backend_crashes_under_synchronous_commit_off(machine):
    with Postgres("--synchronous_commit=off") as store:
        uniflake.init_store(store.url, nodes=PAIR)
        uniflake.create_counter(store.url, "orders", block=1)
        store.query("CREATE TABLE others (id int)")
        store.query("CHECKPOINT")
        [(writer,)] = store.query("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
        os.kill(writer, signal.SIGSTOP)
        holder = machine(store.url)
        assert holder.IdCounter(None, "orders").next_ids(3) == [1, 2, 3] and node_of(holder.next_id()) == ORDINARY
        with closing(store.connect()) as connection:
            connection.execute("INSERT INTO others VALUES (1)")
            os.kill(writer, signal.SIGKILL)
            with suppress(psycopg.Error):
                connection.execute("SELECT pg_sleep(30)")
        wait_until(store.is_ready)
        assert store.query("SELECT id FROM others") == [], "the crash lost nothing"
        assert leases.marks(store) == {ORDINARY: holder.status()["lease_end_ms"]}
        assert machine("").IdCounter(store.url, "orders").next_id() == 4


def without(*fields):
    """Renames fields of INFO. The reply keeps its length."""
    return lambda reply, _: re.sub(f"\n({'|'.join(fields)})".encode(), lambda found: found[0].upper(), reply)


@pytest.mark.parametrize("store", ["redis"], indirect=True)
def test_a_redis_that_names_no_run_is_refused_unless_it_is_vouched_for(leasing, proxy, machine, command):
    uniflake.create_counter(leasing.url, "orders")
    proxy.rewrite = without("run_id", "master_replid")
    process = machine(proxy.url)
    for call in (process.next_id, process.IdCounter(None, "orders").next_id):
        with refused("config", "neither run_id nor master_replid", "durable=true"):
            call()
    assert "durable=true" in command(proxy.url, "doctor", code=1)
    process = machine(f"{proxy.url}?durable=true")
    assert process.next_id() > 0 and process.IdCounter(None, "orders").next_id() == 1


def test_a_redis_with_only_a_replication_id_shows_a_failover(machine):
    """Dragonfly is such a one."""
    with replicated("redis") as cluster:
        cluster.endpoint.rewrite = without("run_id", "master_replid2")
        holder = machine(cluster.url)
        holder.init_store(cluster.url, nodes=[ORDINARY, STANDBY])
        holder.create_counter(cluster.url, "orders")
        cluster.cut()
        assert node_of(holder.next_id()) == ORDINARY and holder.IdCounter(None, "orders").next_id() == 1
        cluster.fail_over()
        newcomer = machine(cluster.url)
        assert node_of(newcomer.next_id()) == STANDBY
        with refused("store", "counter recover"):
            newcomer.IdCounter(None, "orders").next_id()


@pytest.mark.parametrize("changes_at", ["statement", pytest.param("connection", marks=pytest.mark.slow)])
def test_several_servers_behind_one_address_are_named(redis, machine, changes_at):
    uniflake.init_store(redis.url)
    replies = itertools.count()

    def as_another_server(reply, connection):
        number = connection if changes_at == "connection" else next(replies)
        return re.sub(rb"run_id:\w{8}", b"run_id:%08d" % number, reply)

    with Proxy(redis) as proxy:
        proxy.rewrite = as_another_server
        with refused("store", "several servers", "one primary"):
            machine(proxy.url).next_id()


class Galera(MariaDb):
    """A cluster of one node, so that killing it crashes the whole cluster."""

    mysqld = None

    def bootstrap_again(self):
        """As Galera's manual says to after a crash of every node."""
        log = self.dir / "recovery.log"
        run(*self.command(), "--wsrep-recover", f"--log-error={log}", cwd=self.dir, **self.runs_as)
        position = re.search(r"Recovered position: (\S+)", log.read_text())[1]
        self.options.append(f"--wsrep-start-position={position}")
        self.start()

    def command(self):
        provider = f"gmcast.listen_addr=tcp://127.0.0.1:{free_port()};gcache.size=8M;pc.recovery=false"
        return [
            *super().command(),
            *("--wsrep-on=ON", "--wsrep-provider=/usr/lib/galera/libgalera_smm.so", "--binlog-format=ROW"),
            *("--wsrep-cluster-address=gcomm://", "--wsrep-node-address=127.0.0.1"),
            f"--wsrep-provider-options={provider}",
        ]

    def uuid(self):
        return self.query("SHOW STATUS LIKE 'wsrep_cluster_state_uuid'")[0][1]


@pytest.mark.slow
@pytest.mark.parametrize("flush", [0, 1])
def test_a_crash_of_a_whole_galera_cluster_is_noticed_unless_it_syncs(machine, flush):
    with Galera(f"--innodb-flush-log-at-trx-commit={flush}") as cluster:
        uniflake.init_store(cluster.url, nodes=range(16))
        uniflake.create_counter(cluster.url, "orders", block=1)
        cluster.query("FLUSH ENGINE LOGS")
        uuid, holder = cluster.uuid(), machine(cluster.url)
        held = node_of(holder.next_id())
        assert holder.IdCounter(None, "orders").next_id() == 1
        cluster.kill()
        cluster.bootstrap_again()
        assert cluster.uuid() == uuid
        newcomer = machine(cluster.url)
        node = node_of(newcomer.next_id())
        if flush:
            assert node != held and node < 14 and newcomer.IdCounter(None, "orders").next_id() == 2
        else:
            assert node >= 14
            with refused("store", "counter recover"):
                newcomer.IdCounter(None, "orders").next_id()

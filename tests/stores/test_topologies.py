"""Stores of several servers: a list of hosts, Redis Sentinel and Redis Cluster."""

import socket
from contextlib import ExitStack

import pytest

import uniflake
from support import free_port, wait_until
from support.process import attempt, refused
from support.replicas import Sentinel, replicated
from support.servers import PASSWORD, Redis

LEASES = "uniflake:leases"


def with_hosts(server, *ports):
    return server.url.replace(f"127.0.0.1:{server.port}", ",".join(f"127.0.0.1:{port}" for port in ports))


@pytest.mark.parametrize(
    "kind", ["redis", *(pytest.param(name, marks=pytest.mark.slow) for name in ("mysql", "postgres"))]
)
def test_the_writable_one_of_several_hosts_is_picked(kind, machine):
    with replicated(kind) as pair:
        primary, replica = pair.primary, pair.replica
        uniflake.init_store(primary.url)
        pair.catch_up()
        assert machine(with_hosts(primary, free_port(), replica.port, primary.port)).next_id() > 0
        with refused("store", "not the writable primary", "refused"):
            machine(with_hosts(primary, replica.port, free_port())).next_id()


def test_a_silent_host_leaves_time_for_the_next(leasing, machine):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = with_hosts(leasing, silent.getsockname()[1], leasing.port)
        assert machine(url, store_timeout_ms=2000).next_id() > 0


def test_sentinel_names_the_primary(redis, machine):
    with Sentinel(redis) as sentinel:
        hosts = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"
        url = f"redis+sentinel://:{PASSWORD}@{hosts}/{sentinel.master}/3"
        uniflake.init_store(url)
        assert machine(url).next_id() > 0 and list(redis.query("INFO", "keyspace")) == ["db3"]
        with refused("store", 'no master "other"'):
            machine(url.replace(f"/{sentinel.master}/", "/other/")).next_id()
        with refused("store", "redis+sentinel://"):
            machine(f"redis://127.0.0.1:{sentinel.port}").next_id()

        with sentinel.connect() as connection:
            connection.execute_command("ACL SETUSER default", f">{PASSWORD}")
            assert machine(url).next_id() > 0
            connection.execute_command("ACL SETUSER default resetpass >another-w0rd")
        with refused("store", "sentinel_password"):
            machine(url).next_id()
        assert machine(f"{url}?sentinel_password=another-w0rd").next_id() > 0


@pytest.mark.slow
def test_a_counter_follows_sentinel_to_a_new_primary(machine):
    with replicated("sentinel") as group:
        uniflake.create_counter(group.url, "orders", mode="incr")
        assert machine("").IdCounter(f"{group.url}?replicas=1", "orders", mode="incr").next_id() == 1
        counter = machine("").IdCounter(group.url, "orders", mode="incr")
        group.fail_over()
        wait_until(lambda: attempt(counter))
        assert group.query("GET orders") == "2"


class ClusterNode(Redis):
    def __init__(self):
        self.bus_port = free_port()
        super().__init__("--cluster-enabled", "yes", "--cluster-port", self.bus_port)

    def cluster(self, *words):
        """Returns the reply as it is, which the client would otherwise parse."""
        return self.query("cluster", *words)


@pytest.fixture(scope="module")
def cluster():
    """Three primaries, each with a third of the slots."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(ClusterNode()) for _ in range(3)]
        for at, node in enumerate(nodes):
            node.cluster("SET-CONFIG-EPOCH", at + 1)
            node.cluster("ADDSLOTSRANGE", 16384 * at // 3, 16384 * (at + 1) // 3 - 1)
        for node in nodes[1:]:
            node.cluster("MEET", "127.0.0.1", nodes[0].port, nodes[0].bus_port)
        wait_until(lambda: all("cluster_state:ok" in node.cluster("INFO") for node in nodes), 60)
        yield nodes


def holder(nodes, key):
    (node,) = [node for node in nodes if key in node.query("KEYS", "*")]
    return node


def test_a_cluster_is_one_store_through_any_node(cluster, machine):
    uniflake.init_store(cluster[0].url)
    uniflake.create_counter(cluster[0].url, "orders", block=10)
    machines = [machine(node.url) for node in cluster]
    assert len({one.decode(one.next_id()).node for one in machines}) == 3
    firsts = [one.IdCounter(node.url, "orders").next_id() for one, node in zip(machines, cluster, strict=True)]
    assert firsts == [1, 11, 21]
    # The clock is that of the node which has the leases.
    asked = [node for node in cluster if "cmdstat_time" in node.query("INFO", "commandstats")]
    assert asked == [holder(cluster, LEASES)]


def test_a_counter_follows_its_slot_to_another_node(cluster, machine):
    url = with_hosts(cluster[0], free_port(), *(node.port for node in cluster))
    uniflake.create_counter(url, "tickets", mode="incr")
    counter = machine("").IdCounter(url, "tickets", mode="incr")
    assert counter.next_id() == 1

    source = holder(cluster, "tickets")
    target = next(node for node in cluster if node is not source)
    slot = source.cluster("KEYSLOT", "tickets")
    target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
    source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))
    source.query("MIGRATE", "127.0.0.1", target.port, "tickets", 0, 5000, "AUTH", PASSWORD)
    assert counter.next_id() == 2 and "errorstat_ASK" in source.query("INFO", "errorstats")
    for node in (target, source):
        node.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
    assert counter.next_id() == 3 and target.query("GET tickets") == "3"

"""kubernetes://, against a real API server and the Role that is shipped."""

import itertools
import json
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import uniflake
from support import COMMAND, free_port, ids, leases, run, wait_until
from support.certificates import Certificates
from support.clock import shifted
from support.kubernetes import ApiServer, Etcd, Namespace
from support.process import Refusal, attempt, refused

pytestmark = pytest.mark.slow

MARKS = f"uniflake/marks.{leases.TWITTER}"


@pytest.fixture(scope="module")
def server():
    with Etcd() as etcd, ApiServer(etcd) as server:
        yield server


@pytest.fixture
def namespace(server):
    return Namespace(server)


@pytest.fixture
def cluster(namespace):
    uniflake.init_store(namespace.url)
    return namespace


def node_of(id):
    return id >> 12 & 1023


def test_a_pod_with_a_pool_mends_a_store_that_has_lost_an_object(namespace, server, start):
    uniflake.init_store(namespace.url, nodes=(0, 999))
    server.call("DELETE", f"{namespace.leases}/uniflake-3")
    assert node_of(start(store=namespace.url, pool="0-999").next_id()) in range(875, 1000)


def test_the_examples_set_a_namespace_up_and_serve_each_language(namespace, start, env, tmp_path):
    _, app = namespace.pod("apps", "deployments", "app")

    def pod(language):
        return start(language, node="", **app | {"UNIFLAKE_STATE_DIR": tmp_path / language})

    pods = [pod(language) for language in ("python", "node", "php")]
    nodes = {node_of(pod.next_id()) for pod in pods}
    assert len(nodes) == 3
    listed = run(COMMAND, "store", "nodes", env=env | app | {"UNIFLAKE_NODE": ""})
    assert all(str(node) in listed.split() for node in nodes)
    with refused("store", "already set up"):
        pods[0].init_store(namespace.url)


# Hosts 50 machines. Each takes a lease when the test says "start", and needs another when it says "again".
MACHINES = """import json, os, random, threading, time
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

signals = {name: threading.Event() for name in ("start", "again", "stop")}

def draw(generator, home, signal):
    signals[signal].wait()
    time.sleep(max(0, (generator.status()["lease_end_ms"] or 0) / 1000 - time.time()))
    began, failures = time.monotonic(), 0
    while not signals["stop"].is_set():
        try:
            drawn = generator.next_ids(1000)
        except uniflake.UniflakeError as error:
            assert error.kind == "store", error
            failures += 1
            time.sleep(random.uniform(1, min(2 + 2 * failures, 10)))
            continue
        seen = {"seconds": time.monotonic() - began, "failures": failures, "first_id": drawn[0]}
        seen["end_ms"] = generator.status()["lease_end_ms"]
        with open(f"{home}.ids", "ab") as file:
            file.write(array("Q", drawn))
        Path(f"{home}.{signal}").touch()
        return seen

def machine(number):
    home = f"machine-{os.getpid()}-{number}"
    generator = uniflake.IdGenerator(state_dir=home)
    Path(f"{home}.ready").touch()
    return [draw(generator, home, signal) for signal in ("start", "again")]

with ThreadPoolExecutor(50) as pool:
    machines = pool.map(machine, range(50))
    while not signals["stop"].wait(0.05):
        for name in filter(os.path.exists, signals):
            signals[name].set()
    signals["start"].set()
    signals["again"].set()
    print(json.dumps(list(machines)))
"""


@pytest.mark.parametrize("killed_after", [200, 20], ids=["once all are served", "while they start"])
def test_200_machines_start_at_once_and_the_api_server_restarts(cluster, server, script, tmp_path, killed_after):
    def wait_for(count, suffix):
        wait_until(lambda: time.sleep(0.05) or len(list(tmp_path.glob(f"*.{suffix}"))) >= count, 120)

    settings = {"UNIFLAKE_NODE": "", "UNIFLAKE_STORE": cluster.url}
    with ThreadPoolExecutor(4) as pool:
        hosts = [pool.submit(script, "python", MACHINES, **settings) for _ in range(4)]
        try:
            wait_for(200, "ready")
            spent = server.cpu_seconds()
            (tmp_path / "start").touch()
            wait_for(killed_after, "start")
            print(f"the servers took {server.cpu_seconds() - spent:.1f} s of CPU until the kill")
            server.kill()
            server.start()
            (tmp_path / "again").touch()
            wait_for(200, "again")
        finally:
            (tmp_path / "stop").touch()
            machines = [machine for host in hosts for machine in json.loads(host.result())]
    paths = list(tmp_path.glob("*.ids"))
    assert len(ids.unique(paths)) == 400_000 and leases.overlaps(map(ids.read, paths)) == 0
    # No two machines could have met either: their leases of one node never overlap.
    held = [
        (number, node_of(seen["first_id"]), uniflake.decode(seen["first_id"]).unix_ms, seen["end_ms"])
        for number, machine in enumerate(machines)
        for seen in machine
    ]
    for (one, node, start, end), (other, other_node, other_start, other_end) in itertools.combinations(held, 2):
        assert one == other or node != other_node or end <= other_start or other_end <= start
    seconds = sorted(first["seconds"] for first, _ in machines)
    print(f"first IDs: median {seconds[100]:.1f} s, slowest {seconds[-1]:.1f} s")
    print(f"failed calls: {[sum(seen['failures'] for seen in each) for each in zip(*machines, strict=True)]}")


@pytest.mark.parametrize("verb", ["list", "update", "get", "create"])
def test_a_missing_permission_is_named(namespace, server, machine, verb):
    is_for_leasing = verb != "create"
    if is_for_leasing:
        uniflake.init_store(namespace.url)
    rules = server.call("GET", namespace.role)["rules"]
    rules = [rule | {"verbs": [other for other in rule["verbs"] if other != verb]} for rule in rules]
    server.call("PATCH", namespace.role, {"rules": rules})
    attributes = {
        "namespace": namespace.name,
        "group": "coordination.k8s.io",
        "resource": "leases",
        "name": "uniflake-0",
    }
    review = (
        "POST",
        "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        {"spec": {"resourceAttributes": attributes | {"verb": verb}}},
    )
    wait_until(lambda: not json.loads(server.request(*review, token=namespace.token)[1])["status"]["allowed"])
    process = machine(namespace.url)
    with refused(
        "store", f"the verb {verb} on the resource leases", f"system:serviceaccount:{namespace.name}:uniflake"
    ):
        process.next_id() if is_for_leasing else process.init_store(namespace.url)


def test_a_rotated_token_is_used(cluster, server, machine, tmp_path):
    secret, old = cluster.rotate_token(), cluster.token
    process = machine(cluster.url, lease_ms=2000)
    first = process.next_id()
    server.call("DELETE", secret)
    # The server remembers a good token for 10 s.
    wait_until(lambda: server.request("GET", cluster.leases, token=old)[0] == 401)
    wait_until(lambda: attempt(process) is None)
    with pytest.raises(Refusal, match="does not accept the service account's token") as refusal:
        process.next_id()
    assert old not in refusal.value.message
    cluster.rotate_token()
    assert wait_until(lambda: attempt(process)) > first


@pytest.mark.parametrize("loss", ["all", "marker", "shard", "shard restored", "shard emptied"])
@pytest.mark.parametrize("mended_by", ["recover", "pool"])
def test_losing_any_object_closes_the_store_until_it_is_mended(namespace, server, machine, loss, mended_by):
    cluster = namespace
    uniflake.init_store(cluster.url, nodes=range(1000))
    before = machine(cluster.url).next_id()
    path = f"{cluster.leases}/uniflake-{(node_of(before) + 1) % 16}"
    shard = server.call("GET", path)
    if loss == "shard emptied":
        server.call("PUT", path, {"metadata": {key: shard["metadata"][key] for key in ("name", "resourceVersion")}})
    else:
        server.call("DELETE", {"all": cluster.leases, "marker": f"{cluster.leases}/uniflake-marker"}.get(loss, path))
    if loss == "shard restored":
        server.call(
            "POST",
            cluster.leases,
            {"metadata": {key: shard["metadata"][key] for key in ("name", "labels", "annotations")}},
        )
    newcomer = machine(cluster.url)
    with refused("store", "not set up", "recover_store"):
        newcomer.next_id()
    if loss != "all":
        with refused("store", "lost or replaced", "recover_store"):
            newcomer.init_store(cluster.url)
    if mended_by == "recover":
        newcomer.recover_store(cluster.url, nodes=[0, 999])
    else:
        newcomer = machine(cluster.url, pool="0-999")
    id = newcomer.next_id()
    # Standby leases and their closing of 4.5 s both count from the store's clock, which has whole seconds.
    assert node_of(id) >= 875 and id >> 22 >= (before >> 22) + 3500


@pytest.mark.parametrize(
    ("key", "value", "words"), [("uniflake/format", "2", "newer uniflake"), (MARKS, "3=soon", "uniflake-3 is damaged")]
)
def test_an_object_that_cannot_be_read_is_refused(cluster, machine, key, value, words):
    cluster.annotate("uniflake-3", key, value)
    with refused("store", words):
        machine(cluster.url).next_id()


def test_another_programs_lease_is_left_alone(namespace, server, machine):
    server.call("POST", namespace.leases, {"metadata": {"name": "uniflake-0"}, "spec": {"holderIdentity": "leader"}})
    with refused("store", "uniflake-0 belongs to another program"):
        machine(namespace.url).init_store(namespace.url)


def test_the_clock_of_whole_seconds_passes_a_tight_skew_check_and_catches_a_wrong_clock(cluster, machine, tmp_path):
    process = machine(cluster.url, max_skew_ms=100, max_lead_ms=0)
    for number in range(8):
        assert process.IdGenerator(state_dir=tmp_path / f"tight{number}").next_id()
        time.sleep(0.125)
    for seconds in (-40, 40):
        with refused("clock", "from the store's"):
            machine(cluster.url, **shifted(seconds)).next_id()


@contextmanager
def in_front_of(server, interfere):
    """A proxy's address. `interfere(method, forward)` gives each reply's status and body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            token = self.headers["Authorization"].split()[1]
            if reply := interfere(self.command, lambda: server.request(self.command, self.path, body, token)):
                self.send_response(reply[0])
                self.send_header("Content-Length", str(len(reply[1])))
                if reply[0] == 429:
                    self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(reply[1])

        do_GET = do_PUT = do_POST = handle_any

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.tls.certificate, server.tls.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"https://localhost:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_a_busy_or_starting_server_is_asked_again(cluster, server, machine):
    # The second 403 answers the question whether the server is ready.
    statuses = [429, 503, 403, 403, 500]

    def interfere(_, forward):
        return (statuses.pop(0), b"{}") if statuses else forward()

    with in_front_of(server, interfere) as address:
        assert machine(cluster.url_with(server=address), store_timeout_ms=30_000).next_id()
    assert not statuses


@pytest.mark.parametrize("race", ["another node", "the same node", "a lost reply"])
def test_a_conflict_costs_the_node_only_if_its_own_mark_has_moved(namespace, server, machine, race):
    uniflake.init_store(namespace.url, nodes=range(515, 516))
    races = [race]

    def interfere(method, forward):
        if method != "PUT" or not races:
            return forward()
        if races.pop() == "a lost reply":
            forward()
            return None
        namespace.annotate("uniflake-3", MARKS, f"{19 if race == 'another node' else 515}=9000000000000")
        return forward()

    with in_front_of(server, interfere) as address:
        process = machine(namespace.url_with(server=address), store_timeout_ms=30_000)
        if race == "another node":
            assert node_of(process.next_id()) == 515
            marks = server.call("GET", f"{namespace.leases}/uniflake-3")["metadata"]["annotations"][MARKS]
            assert marks.startswith("19=9000000000000 515=")
        else:
            with refused("exhausted"):
                process.next_id()


def test_bad_settings_and_counters_are_refused(cluster, machine, tmp_path):
    process = machine(cluster.url, store_timeout_ms=2000)
    for url, kind, words in [
        (cluster.url_with("my_ids"), "config", "the store's name"),
        (cluster.url_with(namespace="a/b"), "config", "the namespace"),
        (cluster.url_with(server=f"http://localhost:{cluster.server.port}"), "config", "https://"),
        (cluster.url_with(account_dir=tmp_path), "config", "automountServiceAccountToken"),
        (cluster.url_with(server=f"https://127.0.0.1:{free_port()}"), "store", "cannot reach the API server"),
    ]:
        with refused(kind, words):
            process.init_store(url)
    with refused("config", "only leases nodes"):
        process.create_counter(cluster.url, "orders")
    with refused("config", "only leases nodes"):
        process.IdCounter(cluster.url, "orders").next_id()
    (cluster.account / "ca.crt").write_bytes(Certificates(tmp_path).authority.read_bytes())
    with refused("store", "TLS", "ca.crt"):
        process.next_id()

"""What programs see of a store that is down: warnings, status, reasons, and event loops that keep turning."""

import json
import time

import pytest

import uniflake
from support import free_port, wait_until
from support.process import attempt, refused

# A first lease lasts 10 seconds, and is due for renewal after a quarter of that.
RENEWAL_DUE_SECONDS = 3
PY_HEAD = "import asyncio, json, os, threading\n"


@pytest.fixture
def store(redis):
    """Nothing here depends on the kind of database."""
    return redis


@pytest.fixture
def silent(leasing, proxy):
    """A store that accepts connections and never answers."""
    proxy.is_silent = True
    return proxy


def test_one_warning_for_an_outage_and_one_for_its_end(leasing, proxy, start, clock, language):
    first, second = (start(name, store=proxy.url, **clock.env) for name in (language, "python"))
    for process in (first, second):
        process.next_id()

    def draw_until(process, is_done):
        wait_until(lambda: process.next_ids(1) and is_done())

    proxy.loss = 1
    clock.shift(RENEWAL_DUE_SECONDS)
    draw_until(first, lambda: first.status()["store_error"])
    draw_until(first, first.warnings)
    [warning] = first.warnings()
    assert "failing" in warning and first.status()["store_error"] in warning
    newcomer = start(store=proxy.url, **clock.env)
    assert newcomer.status()["store_error"] == second.status()["store_error"] == first.status()["store_error"]

    dropped = proxy.dropped
    clock.shift(RENEWAL_DUE_SECONDS + 1)
    draw_until(second, lambda: proxy.dropped > dropped)
    proxy.loss = 0
    clock.shift(RENEWAL_DUE_SECONDS + 2)
    draw_until(second, lambda: first.status()["store_error"] is None)
    draw_until(second, second.warnings)
    [recovery] = second.warnings()
    assert "works again" in recovery and first.warnings() == [warning]


def test_a_counter_warns_once_of_a_block_that_it_cannot_fetch(store, proxy, start):
    uniflake.create_counter(store.url, "orders", block=100)
    process = start()
    counter = process.IdCounter(proxy.url, "orders")
    counter.next_id()
    proxy.loss = 1
    wait_until(lambda: attempt(counter) is None)
    proxy.loss = 0
    wait_until(lambda: attempt(counter))
    failure, recovery = process.warnings()
    assert "failing" in failure and "works again" in recovery


def test_a_failure_with_no_lease_shows_in_its_state_directory_alone(start, tmp_path):
    url = f"redis://127.0.0.1:{free_port()}/0"
    first, second = start(store=url), start(store=url)
    with pytest.raises(Exception, match="store: ") as raised:
        first.next_id()
    assert first.status()["store_error"] == raised.value.message
    assert raised.value.message.startswith(second.status()["store_error"].removesuffix("..."))
    assert start(store=url, state_dir=tmp_path / "other").status()["store_error"] is None


def test_status_names_the_store_whatever_its_address(leasing, proxy, machine):
    other = leasing.url.removesuffix("/0") + "/1"
    uniflake.init_store(other)
    machines = [machine(leasing.url), machine(proxy.url, "node"), machine(other, "php")]
    assert machines[0].status()["store_id"] is None
    direct, proxied, elsewhere = (it.next_id() and int(it.status()["store_id"], 16) for it in machines)
    assert direct == proxied != elsewhere


REASONS = {
    "python": """
for call in (lambda: uniflake.init_store(UP), lambda: uniflake.create_counter(UP, "orders"),
             lambda: uniflake.IdCounter(UP, "absent").next_id(),
             lambda: uniflake.init_store(SILENT, store_timeout_ms=50), lambda: uniflake.parse_id("x")):
    try: call()
    except uniflake.UniflakeError as error: print(error.kind, error.reason or "none")""",
    "node": """
for (const call of [() => uniflake.initStore(UP), () => uniflake.createCounter(UP, 'orders'),
  () => new uniflake.IdCounter(UP, 'absent').nextId(),
  () => uniflake.initStore(SILENT, { storeTimeoutMs: 50 }), () => uniflake.parseId('x')]) {
  try { call() } catch (error) { console.log(error.kind, error.reason === null ? 'none' : error.reason) }
}""",
    "php": """
foreach ([fn () => Uniflake::initStore(UP), fn () => Uniflake::createCounter(UP, 'orders'),
    fn () => (new \\Uniflake\\IdCounter(UP, 'absent'))->nextId(),
    fn () => Uniflake::initStore(SILENT, null, ['storeTimeoutMs' => 50]), fn () => Uniflake::parseId('x')] as $call) {
    try { $call(); } catch (\\Uniflake\\UniflakeException $error) { echo $error->kind, ' ', $error->reason ?? 'none', "\\n"; }
}""",  # noqa: E501
}


def test_errors_have_a_reason(leasing, silent, script, language):
    uniflake.create_counter(leasing.url, "orders")
    source = REASONS[language].replace("UP", repr(leasing.url)).replace("SILENT", repr(silent.url))
    reasons = ["store exists", "store exists", "store missing", "store unreachable", "invalid_input none"]
    assert script(language, source).splitlines() == reasons


def test_if_missing_leaves_what_exists(store, start, language):
    process = start(language, store=store.url)
    for first in (100, 900):
        process.init_store(store.url, nodes="700-749", if_missing=True)
        process.create_counter(store.url, "orders", start=first, if_missing=True)
    assert process.decode(process.next_id()).node in range(700, 750)
    assert process.IdCounter(store.url, "orders").next_id() == 100
    for nodes in ("800-849", None):
        with refused("config", "pool is 700-749"):
            process.init_store(store.url, nodes=nodes, if_missing=True)
    with refused("store", "already"):
        process.init_store(store.url, if_missing=False)


def test_a_recovery_that_is_given_the_pool_serves_new_machines_within_seconds(leasing, start, language):
    leasing.flush()
    opens = start(language).recover_store(leasing.url, nodes=[100, 199])
    assert opens.timestamp() - time.time() < 60


def test_node_does_not_take_text_for_true(store, start):
    with refused("invalid_input", "ifMissing"):
        start("node").init_store(store.url, if_missing="false")


@pytest.mark.parametrize("source", ["uniflake", "new uniflake.IdGenerator()", "new uniflake.IdCounter(url, 'orders')"])
def test_nodes_waiters_share_a_trip_off_the_pool(silent, script, source):
    program = f"""const url = process.env.UNIFLAKE_STORE;
let failed = 0;
const waiters = Array.from({{ length: 24 }}, () => ({source}).nextIdAsync().catch((it) => (failed++, it.reason)));
require('node:fs/promises').readFile(__filename).then(async () => {{
  console.log(JSON.stringify([failed, await Promise.all(waiters)]));
}});"""
    printed = script("node", program, UNIFLAKE_STORE=silent.url, UNIFLAKE_NODE="", UNIFLAKE_STORE_TIMEOUT_MS=700)
    assert json.loads(printed) == [0, ["unreachable"] * 24]
    assert silent.connections == 1


def test_a_node_worker_may_end_while_it_waits(silent, script):
    program = """const { Worker, isMainThread, parentPort } = require('node:worker_threads');
if (isMainThread) {
  const worker = new Worker(__filename).on('message', async () => {
    await worker.terminate();
    console.log(await uniflake.nextIdAsync().catch((error) => error.kind));
  });
} else {
  uniflake.nextIdAsync();
  parentPort.postMessage('waiting');
}"""
    printed = script("node", program, UNIFLAKE_STORE=silent.url, UNIFLAKE_NODE="", UNIFLAKE_STORE_TIMEOUT_MS=300)
    assert printed == "store\n"


@pytest.mark.parametrize("source", ["uniflake", "uniflake.IdGenerator()", "uniflake.IdCounter(None, 'orders')"])
def test_pythons_waiters_share_a_trip_off_the_loop(silent, script, source):
    program = f"""{PY_HEAD}
async def main():
    cancelled, *waiters = [asyncio.create_task({source}.next_id_async()) for _ in range(50)]
    await asyncio.sleep(0)
    threads = threading.active_count()
    cancelled.cancel()
    await asyncio.to_thread(os.getpid)
    failed = sum(waiter.done() for waiter in waiters)
    errors = await asyncio.gather(*waiters, return_exceptions=True)
    print(json.dumps([threads, failed, [error.reason for error in errors]]))
asyncio.run(main())"""
    printed = script("python", program, UNIFLAKE_STORE=silent.url, UNIFLAKE_NODE="", UNIFLAKE_STORE_TIMEOUT_MS=700)
    assert json.loads(printed) == [2, 0, ["unreachable"] * 49]
    assert silent.connections == 1


@pytest.mark.parametrize("mode", ["block", "incr"])
def test_pythons_waiters_each_get_their_own_ids(store, script, mode):
    uniflake.create_counter(store.url, "orders", mode=mode)
    program = f"""{PY_HEAD}
counter = uniflake.IdCounter({store.url!r}, "orders", mode={mode!r})
async def main():
    batches = asyncio.gather(*(counter.next_ids_async(n) for n in (3, 0, 2000, 999, 1, 1)))
    [refusal] = await asyncio.gather(counter.next_ids_async(-1), return_exceptions=True)
    print(json.dumps([await batches, await counter.next_id_async(), refusal.kind]))
asyncio.run(main())"""
    batches, last, kind = json.loads(script("python", program))
    assert [len(batch) for batch in batches] == [3, 0, 2000, 999, 1, 1] and kind == "invalid_input"
    assert [id for batch in batches for id in batch] + [last] == list(range(1, 3006))


def test_a_child_forked_during_a_wait_is_served(silent, script):
    program = f"""{PY_HEAD}
async def kind():
    return (await asyncio.gather(uniflake.next_id_async(), return_exceptions=True))[0].kind
async def abandon():
    asyncio.create_task(uniflake.next_id_async())
    await asyncio.sleep(0.1)
asyncio.run(abandon())
child = os.fork()
print(asyncio.run(asyncio.wait_for(kind(), 20)), flush=True)
child and os.wait()"""
    printed = script("python", program, UNIFLAKE_STORE=silent.url, UNIFLAKE_NODE="", UNIFLAKE_STORE_TIMEOUT_MS=400)
    assert printed.split() == ["store", "store"]


def test_a_routine_refill_does_not_hold_up_an_event_loop(store, proxy, script):
    """The call returns while the thread that fetches the next block is still at work."""
    uniflake.create_counter(store.url, "orders", block=100)
    proxy.delay = 0.02
    program = f"""{PY_HEAD}
counter = uniflake.IdCounter({proxy.url!r}, "orders")
async def main():
    counter.next_ids(50)
    print(len(os.listdir("/proc/self/task")))
counter.next_id()
asyncio.run(main())"""
    assert script("python", program) == "2\n"

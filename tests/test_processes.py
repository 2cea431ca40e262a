"""Many callers on one node."""

import random
import re
import time
from collections import Counter

import pytest

import uniflake
from support import ids, scaled, wait_until
from support.clock import now_ms
from support.process import LANGUAGES, held_by, refused

PRESETS = ["twitter", "discord", "instagram", "sonyflake", "mastodon", "baidu", "donkeyid", "godruoyi", "tsid"]
PRESETS += ["tiktok", "js53", "wide"]


@pytest.mark.parametrize("node", ["random", 7])
def test_workers_with_identical_settings(start, logs, node):
    workers = [start(language, node=node) for language in LANGUAGES * 2]
    for worker in [worker.record(logs(), 500_000) for worker in workers]:
        worker.receive()
    assert len(ids.unique(logs.paths)) == 3_000_000


def test_a_later_call_gets_a_larger_id_in_any_process(start):
    workers = [start(language) for language in LANGUAGES]
    turns = random.Random(1).choices(workers, k=1500)
    assert ids.is_increasing([worker.next_id() for worker in turns])


@pytest.mark.parametrize("layout", PRESETS)
def test_every_preset_is_unique_ordered_and_within_its_lead(start, logs, layout):
    shape = uniflake.Layout(layout)
    lead_ms = max(50, shape.tick_ms)
    # Each worker alone asks for more than the lead allows.
    count = min(300_000, (lead_ms // shape.tick_ms + 1) * 2 ** shape.fields["sequence"] // 2 * 3 // 2)
    workers = [start(language, layout=layout, max_lead_ms=lead_ms) for language in LANGUAGES]
    watcher = start(layout=layout, max_lead_ms=lead_ms)
    for worker in workers:
        worker.record(logs(), count, chunk=100)
    seen = []
    while ids.count(logs.paths) < 3 * count:
        before = now_ms()
        seen.append(watcher.next_id())
        assert before - shape.tick_ms < uniflake.decode(seen[-1], shape).unix_ms <= now_ms() + lead_ms
    assert ids.duplicates([*ids.unique(logs.paths), *seen]) == 0


def test_a_huge_batch_stays_within_the_lead(start, language):
    process = start(language, layout="instagram", max_lead_ms=20)
    batch = process.next_ids(200_000)
    assert len(batch) == 200_000 and ids.is_increasing(batch)
    assert process.status()["lead_ms"] <= 20


def test_a_batch_returns_no_sooner_than_its_lead_allows(script):
    source = """import time
last = uniflake.next_ids(uniflake.MAX_BATCH)[-1]
print(uniflake.decode(last).unix_ms - time.time_ns() // 10**6)"""
    assert int(script("python", source, UNIFLAKE_LAYOUT="instagram", UNIFLAKE_MAX_LEAD_MS=20)) <= 20


def test_a_new_generator_for_each_call(start, logs, language):
    process = start(language)
    process.record(logs(), 100, "fresh_id").receive()
    before = held_by(process.pid)
    process.record(logs(), 20_000, "fresh_id").receive()
    assert held_by(process.pid) == before
    assert len(ids.unique(logs.paths)) == 20_100


FORKS = {
    "python": """import os
draw = lambda: [uniflake.next_string(), uniflake.uniqid(), uniflake.uuid4(), uniflake.uuid7(), uniflake.object_id()]
draw()
for child in range(4):
    if os.fork() == 0:
        open(f"out{child}", "w").write(" ".join(text for _ in range(5000) for text in draw()))
        os._exit(0)
for _ in range(4):
    assert os.wait()[1] == 0""",
    "php": """$draw = fn () => implode(' ', [
    Uniflake::nextString(), Uniflake::uniqid(), Uniflake::uuid4(), Uniflake::uuid7(), Uniflake::objectId()]);
$draw();
for ($child = 0; $child < 4; $child++) {
    if (pcntl_fork() === 0) {
        file_put_contents("out$child", implode(' ', array_map($draw, range(1, 5000))));
        exit;
    }
}
while (pcntl_wait($status) > 0);""",
    "node": """const cluster = require('node:cluster');
const { Worker, isMainThread, workerData } = require('node:worker_threads');
const draw = () => ['nextString', 'uniqid', 'uuid4', 'uuid7', 'objectId'].map((call) => uniflake[call]()).join(' ');
const write = (child) => require('node:fs').writeFileSync(`out${child}`, Array.from({ length: 5000 }, draw).join(' '));
if (!isMainThread) write(workerData);
else if (cluster.isWorker) { write(cluster.worker.id); cluster.worker.disconnect(); }
else { draw(); for (const name of 'ab') { cluster.fork(); new Worker(__filename, { workerData: name }); } }""",
}


def test_forks_cluster_workers_and_worker_threads(script, tmp_path, language):
    script(language, FORKS[language])
    texts = [text for path in tmp_path.glob("out*") for text in path.read_text().split()]
    assert len(set(texts)) == len(texts) == 4 * 5 * 5000


def test_python_threads(script):
    source = """from concurrent.futures import ThreadPoolExecutor
def draw(_):
    drawn = [id for _ in range(2000) for id in (uniflake.next_id(), *uniflake.next_ids(30))]
    drawn += uniflake.next_ids(20_000)  # This overflows a tick however slow the machine is.
    assert drawn == sorted(drawn)
    return drawn
with ThreadPoolExecutor(8) as pool:
    print(len({id for drawn in pool.map(draw, range(8)) for id in drawn}))"""
    assert int(script("python", source)) == 8 * (2000 * 31 + 20_000)


def test_a_fork_while_other_threads_open_generators(script):
    source = """import os, threading
done = False
def churn():
    while not done:
        uniflake.IdGenerator().next_ids(10), uniflake.object_id()
threads = [threading.Thread(target=churn) for _ in range(3)]
[thread.start() for thread in threads]
for _ in range(100):
    if os.fork() == 0:
        os.write(1, b"%d " % uniflake.IdGenerator().next_id())
        os._exit(0)
    os.wait()
done = True"""
    assert len(set(script("python", source).split())) == 100


def test_callers_paused_at_any_point_get_no_error_and_block_nobody(start, logs):
    workers = [start(language, max_lead_ms=5).record(logs()) for language in LANGUAGES]
    other = start(max_lead_ms=5)
    wait_until(lambda: all(ids.count([path]) for path in logs.paths))
    seen = []
    for worker in random.Random(2).choices(workers, k=60):
        worker.pause()
        time.sleep(0.01)
        seen.append(other.next_id())
        worker.resume()
    sizes = [ids.count([path]) for path in logs.paths]
    wait_until(lambda: all(ids.count([path]) > size for path, size in zip(logs.paths, sizes, strict=True)))
    for worker in workers:
        worker.kill()
    ids.unique(logs.paths)
    assert ids.is_increasing(seen)


def test_killed_processes_are_followed_above_every_earlier_id(start, logs):
    chance = random.Random(3)
    for language in LANGUAGES * scaled(5, 50):
        worker = start(language, node=7, max_lead_ms=200).record(logs(), chunk=50)
        wait_until(lambda: ids.count(logs.paths[-1:]))
        time.sleep(chance.random() / 50)
        worker.kill()
    assert ids.is_increasing(ids.unique(logs.paths))


@pytest.mark.parametrize("shards", [2, 7, 16, 64])
def test_a_slow_stream_reaches_every_shard(start, shards):
    process = start()
    drawn = []
    while len(drawn) < 20 * shards:
        drawn.append(process.next_id())
        time.sleep(0.0012)
    used = Counter(id % shards for id in drawn)
    assert len(used) == shards and max(used.values()) < 60


@pytest.mark.parametrize("more_entropy", [False, True])
def test_uniqid_has_phps_shape_and_does_not_repeat(start, logs, more_entropy):
    before = time.time()
    workers = [start(language).record(logs(), 50_000, "uniqid", "p_", more_entropy) for language in LANGUAGES]
    for worker in workers:
        worker.receive()
    streams = [path.read_text().split() for path in logs.paths]
    shape = re.compile(r"p_[0-9a-f]{13}" + r"\d\.\d{8}" * more_entropy)
    assert all(stream == sorted(stream) and all(map(shape.fullmatch, stream)) for stream in streams)
    assert len({text for stream in streams for text in stream}) == 150_000
    assert before - 0.001 <= uniflake.time_of(streams[0][0]).timestamp() <= time.time() + 1


@pytest.mark.parametrize("more_entropy", [False, True])
def test_uniqid_differs_between_nodes(start, logs, tmp_path, more_entropy):
    workers = [start(node=node, state_dir=tmp_path / str(node), max_lead_ms=100) for node in range(3)]
    for worker in [worker.record(logs(), 500, "uniqid", "", more_entropy) for worker in workers]:
        worker.receive()
    texts = [text for path in logs.paths for text in path.read_text().split()]
    assert len(set(texts)) == 1500


def test_configure_can_be_repeated_and_a_refusal_changes_nothing(start, language):
    process = start(language)
    drawn = [process.next_id()]
    for node in (5, 5, 3, 5):
        process.configure(node=node, max_lead_ms=0 if node == 3 else 10)
        drawn.append(process.next_id())
        assert process.decode(drawn[-1]).node == node
    with refused("state"):
        process.configure(node=6, state_dir="/dev/null/state")
    drawn.append(process.next_id())
    assert process.decode(drawn[-1]).node == 5 and ids.is_increasing(drawn)
    process.configure(layout="discord")
    assert abs(process.decode(process.next_id()).unix_ms - now_ms()) < 60_000


def test_another_lead_for_a_node_in_use_keeps_the_order(start):
    last = start("node", node=7).next_ids(100_000)[-1]
    assert start("php", node=7, max_lead_ms=5).next_id() > last


def test_after_puts_new_ids_past_an_existing_one(start, language):
    existing = (now_ms() + 600_000 - 1288834974657) << 22 | 2**22 - 1
    assert start(language, after=existing).next_id() > existing

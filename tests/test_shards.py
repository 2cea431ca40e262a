"""A field that each call fills, across processes and languages."""

import asyncio

import uniflake
from support import ids, state
from support.process import LANGUAGES

LAYOUT = "epoch=2025-01-01,time:41,node:6,sequence:10,@shard:6"


def test_three_languages_share_one_file_for_all_shards(start, logs, state_dir):
    shards = [5, 5, 63, 0, 5, 0]
    workers = [start(language, layout=LAYOUT) for language in LANGUAGES * 2]
    for worker, shard in zip(workers, shards, strict=True):
        worker.record(logs(), 100_000, "next_id_for", shard)
    for worker in workers:
        worker.receive()
    assert len(ids.unique(logs.paths)) == 600_000
    assert [set(ids.read(path) % 64) for path in logs.paths] == [{shard} for shard in shards]
    assert state.only_file(state_dir).name == "e1735689600000-k1-t41n6s10n0-c6at0.random-lead1000.0.state"


def test_machines_lease_their_nodes(start, store, tmp_path):
    machines = [start(layout=LAYOUT, store=store.url, state_dir=tmp_path / name) for name in "ab"]
    machines[0].init_store(store.url)
    parts = [machine.decode(machine.next_id_for(9)) for machine in machines]
    assert parts[0].node != parts[1].node and [it.fields["shard"] for it in parts] == [9, 9]


def test_waiters_get_their_own_shards(state_dir):
    generator = uniflake.IdGenerator(layout=LAYOUT, node="random", state_dir=state_dir)

    async def draw():
        batches = await asyncio.gather(*(generator.next_ids_for_async(shard % 4, 3) for shard in range(40)))
        return batches, await generator.next_id_for_async(value=7)

    batches, last = asyncio.run(draw())
    assert [{id % 64 for id in batch} for batch in batches] == [{shard % 4} for shard in range(40)]
    assert last % 64 == 7

"""What the release stored opens whole. So does what this build stores, after a rollback."""

import pytest

from support import ids, leases, state
from support.clock import shifted
from support.ids import node_of
from support.process import refused


@pytest.mark.parametrize("choice", ["random", 7, "leased"])
def test_a_state_file_keeps_its_node_and_its_order(versions, settings_for, state_dir, choice):
    settings = settings_for(choice)
    drawn = []
    # With the clock set back, only the file can keep the order.
    for version, shift in zip(versions, (5, 0), strict=True):
        process = version(**settings, **shifted(shift))
        drawn.append((process.next_id(), process.uniqid()))
        process.kill()
    before, after = drawn
    assert after[0] > before[0] and after[1] > before[1] and node_of(after[0]) == node_of(before[0])
    state.only_file(state_dir)


def test_a_state_file_keeps_its_ceiling_through_a_reboot(versions, state_dir):
    before = versions[0](node=7)
    before.next_id()
    path = state.only_file(state_dir)
    stale_last = state.word(path, state.LAST)
    last = before.next_ids(100_000)[-1]
    before.kill()
    state.set_word(path, state.LAST, stale_last)
    state.reboot(path, path.read_bytes())
    assert versions[1](node=7, **shifted(-3600)).next_id() > last


def test_a_counter_keeps_its_block_and_its_row(versions, store, tmp_path):
    before, after = (version() for version in versions)
    before.create_counter(store.url, "orders", start=500)
    assert before.IdCounter(store.url, "orders").next_ids(3) == [500, 501, 502]
    before.kill()
    assert after.IdCounter(store.url, "orders").next_id() == 503
    assert after.IdCounter(store.url, "orders", state_dir=tmp_path / "other").next_id() == 1500


def test_a_store_keeps_its_pool_and_its_leases(versions, store, tmp_path):
    versions[0]().init_store(store.url, nodes=[100, 103])
    # A standby node's lease is too short to wait for a process to start.
    last = versions[1](store=store.url, state_dir=tmp_path / "last")
    last.status()
    nodes = []
    for number, version in enumerate(sorted(versions * 2, key=versions.index)):
        process = version(store=store.url, state_dir=tmp_path / str(number))
        nodes.append(node_of(process.next_id()))
        # From here on, only the store knows that the node is taken.
        process.kill()
    assert sorted(nodes) == sorted(leases.marks(store)) == [100, 101, 102, 103]
    with refused("exhausted", "100 to 103"):
        last.next_id()


@pytest.mark.parametrize(("store", "mode"), [("mysql", "ticket"), ("redis", "incr")], indirect=["store"])
def test_ticket_tables_and_plain_keys_keep_their_stride(versions, store, mode):
    url = f"{store.url}?stride=2&offset=1"
    processes = [version() for version in versions]
    processes[0].create_counter(url, "tickets", start=101, mode=mode)
    counters = [process.IdCounter(url, "tickets", mode=mode) for process in processes]
    assert [counter.next_id() for counter in counters * 2] == [101, 103, 105, 107]
    with refused("config", "was created with"):
        processes[1].IdCounter(store.url, "tickets", mode=mode).next_id()


def test_encrypted_ids_decrypt(start, released, language):
    old, new = released(language), start(language)
    for size, tweak, bits in ((16, b"", 63), (24, b"orders", 53), (32, b"\0", 64)):
        writer, reader = (process.IdCipher(bytes(range(size)), tweak=tweak, bits=bits) for process in (old, new))
        for id in (0, 42, 2**53 - 1):
            public = writer.encrypt(id)
            assert (reader.decrypt(public), reader.encrypt(id)) == (id, public)


def test_ids_and_texts_read_as_they_did(start, released, language):
    old, new = released(language), start(language)
    id = old.next_id()
    assert new.from_base32(old.to_base32(id)) == id and new.decode(id).fields == old.decode(id).fields
    for text in (old.uniqid(), old.uniqid("p_", True), old.uuid7(), old.object_id()):
        assert new.time_of(text) == old.time_of(text)
    assert ids.is_increasing([id, new.next_id()])

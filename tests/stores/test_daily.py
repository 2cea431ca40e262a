"""Daily counters on real servers."""

import asyncio
from datetime import UTC, datetime, timedelta

import uniflake
from support import COMMAND, ids, run
from support.clock import shifted
from support.process import LANGUAGES, refused

DAY = 86_400


def zone_at_noon():
    """An offset in which no test meets midnight, and the date there."""
    now = datetime.now(UTC)
    hours = 12 - now.hour
    return f"{hours:+03}:00", now + timedelta(hours=hours)


def counter_of(process, store):
    return process.DailyCounter(store.url, "orders", tz=zone_at_noon()[0])


def test_machines_count_from_one_with_no_gap(start, store, logs, tmp_path):
    machines = [start(language, state_dir=tmp_path / language) for language in LANGUAGES]
    with refused("store", "create_counter"):
        counter_of(machines[0], store).next_string()
    machines[0].create_counter(store.url, "orders")
    for counter in [counter_of(machine, store) for machine in machines]:
        counter.record(logs(), 100, "next_string")
    for machine in machines:
        machine.receive()
    numbers = sorted(ids.unique_texts(logs.paths))
    assert [number[:-2] for number in numbers] == [f"{zone_at_noon()[1]:%y%m%d}-{n:05}" for n in range(1, 301)]
    assert [uniflake.DailyCounter.parse(number.replace("-", "")) for number in numbers] == numbers


def test_a_new_day_starts_again_and_never_goes_back(start, store, clock, tmp_path):
    today = zone_at_noon()[1]
    clock.shift(-DAY)
    process = start(**clock.env)
    process.create_counter(store.url, "orders")
    counter = counter_of(process, store)
    assert [counter.next_string()[:12] for _ in "ab"][1] == f"{today - timedelta(1):%y%m%d}-00002"
    clock.shift(0)
    assert counter.next_string()[:12] == f"{today:%y%m%d}-00001"
    slow, fast = (start(state_dir=tmp_path / str(days), **shifted(days * DAY)) for days in (-1, 1))
    assert counter_of(slow, store).next_string()[:12] == f"{today:%y%m%d}-00002"
    with refused("clock", "ahead of the store's"):
        counter_of(fast, store).next_string()
    assert counter.next_string()[:12] == f"{today:%y%m%d}-00003"


def test_lost_writes_are_refused_until_the_counter_is_recovered(start, postgres, env):
    process = start()
    process.create_counter(postgres.url, "orders")
    counter = counter_of(process, postgres)
    for _ in range(5):
        counter.next_string()
    postgres.query("UPDATE leaf_alloc SET max_id = max_id - 3")
    day = f"{zone_at_noon()[1]:%Y%m%d}"
    for _ in range(5):
        with refused("store", "lost writes", f"{day}000000005"):
            counter.next_string()
    run(COMMAND, "counter", "recover", "orders", "--past", f"{day}000099999", "--store", postgres.url, env=env)
    assert counter.next_string()[:-2] == f"{day[2:]}-100000"


def test_a_second_zone_is_refused(store, machine):
    uniflake.create_counter(store.url, "orders")
    east, west = (machine("").DailyCounter(store.url, "orders", tz=tz) for tz in ("Pacific/Kiritimati", "-11:00"))
    first = east.next_string()
    with refused("config", "another time zone"):
        west.next_string()
    assert east.next_string() > first


def test_a_counter_that_gives_plain_numbers_is_left_alone(start, redis):
    process = start()
    process.create_counter(redis.url, "orders", block=1)
    plain = process.IdCounter(redis.url, "orders")
    assert plain.next_id() == 1
    with refused("config", "plain numbers"):
        counter_of(process, redis).next_string()
    assert plain.next_id() == 2


def test_waiters_on_an_event_loop_share_trips(redis, state_dir):
    uniflake.create_counter(redis.url, "orders")
    counter = uniflake.DailyCounter(redis.url, "orders", zone_at_noon()[0], state_dir=state_dir)

    async def draw():
        return await asyncio.gather(*(counter.next_string_async() for _ in range(50)))

    assert sorted(int(number[7:12]) for number in asyncio.run(draw())) == list(range(1, 51))

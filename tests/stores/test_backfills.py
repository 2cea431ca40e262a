"""Back-fills that run in fresh containers, and so can rely only on a store or on `after`."""

from datetime import UTC, datetime, timedelta

import pytest

from support import ids
from support.process import LANGUAGES, refused

IN_A_POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
# Ten rows in each second, with times in whole seconds.
TIMES = [datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=row // 10) for row in range(2000)]


@pytest.fixture
def job(machine):
    def job(url, language="python", after=None, **settings):
        process = machine(url, language, **IN_A_POD, **settings)
        return process.Backfill(node=1023, **({} if after is None else {"after": after}))

    return job


def check(drawn, times):
    assert ids.duplicates(drawn) == 0
    assert [((id >> 22) + 1288834974657) // 1000 for id in drawn] == [time.timestamp() for time in times]


def test_tables_and_resumed_jobs_share_no_id(store, job):
    parts = [TIMES, TIMES, TIMES[1000:]]
    jobs = [job(store.url, language, pool="0-999") for language in LANGUAGES]
    check(
        [id for one, part in zip(jobs, parts, strict=True) for id in one.ids_at(part)], [*TIMES, *TIMES, *TIMES[1000:]]
    )


def test_jobs_that_run_at_once_share_no_id(store, job):
    jobs = [job(store.url, pool="0-999") for _ in range(4)]
    running = [one.send("ids_at", TIMES) for one in jobs]
    check([id for one in running for id in one.receive()], TIMES * 4)


def test_a_job_with_neither_a_store_nor_after_is_refused(job, language):
    with refused("config", "UNIFLAKE_STORE", "after"):
        job("", language)
    first = job("", language, after=0).ids_at(TIMES[:1000])
    check(first + job("", language, after=max(first)).ids_at(TIMES[1000:]), TIMES)


def test_a_store_that_is_not_set_up_does_not_count(redis, job):
    with refused("config", "UNIFLAKE_POOL"):
        job(redis.url)

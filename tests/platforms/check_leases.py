"""Two state directories stand for two machines, and lease their nodes from a Redis server on Linux."""

from programs import COMMAND, LANGUAGES, assert_increasing_and_distinct, draw_together_and_kill

from support import run
from support.servers import Redis


def test_each_machine_leases_its_own_node_across_kills(draw, settings):
    with Redis() as redis:
        run(*COMMAND, "store", "init", env=settings(store=redis.url))
        runs = []
        for _ in range(2):
            drawers = [draw(language, state_dir=name, store=redis.url) for name in "ab" for language in LANGUAGES]
            drawn = draw_together_and_kill(drawers, 20_000)
            nodes = [{id >> 12 & 1023 for id in ids} for ids in drawn]
            assert set().union(*nodes[: len(LANGUAGES)]).isdisjoint(set().union(*nodes[len(LANGUAGES) :]))
            runs += drawn
        assert_increasing_and_distinct(runs)

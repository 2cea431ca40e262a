"""The command and the service, where a store exists, is missing or is down, and at the limit of connections."""

import json
import socket
from contextlib import ExitStack


def test_init_if_missing_and_the_reason_without_it(cli, redis):
    init = ("store", "init", "--store", redis.url, "--json")
    missing = json.loads(cli("next", "--store", redis.url, "--json", code=7).err)["error"]
    assert [cli(*init, "--if-missing").json[0]["created"] for _ in range(2)] == [True, False]
    exists = json.loads(cli(*init, code=7).err)["error"]
    assert [(error["kind"], error["reason"]) for error in (missing, exists)] == [
        ("store", "missing"),
        ("store", "exists"),
    ]


def test_healthz_answers_at_the_limit_of_connections(serve):
    service = serve("--max-connections", 2)
    with ExitStack() as stack:
        # More clients that say nothing than the service keeps waiting past its limit.
        for _ in range(200):
            stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
        reply = service.get("/healthz?from=probe")
        assert (reply.status, reply.json) == (200, {"alive": True})
        assert service.get("/healthz", "HEAD").status == 200
        assert service.get("/readyz").status == service.get("/id").status == 503

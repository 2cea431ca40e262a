"""The command, where a store exists or is missing."""

import json


def test_init_if_missing_and_the_reason_without_it(cli, redis):
    init = ("store", "init", "--store", redis.url, "--json")
    missing = json.loads(cli("next", "--store", redis.url, "--json", code=7).err)["error"]
    assert [cli(*init, "--if-missing").json[0]["created"] for _ in range(2)] == [True, False]
    exists = json.loads(cli(*init, code=7).err)["error"]
    assert [(error["kind"], error["reason"]) for error in (missing, exists)] == [
        ("store", "missing"),
        ("store", "exists"),
    ]

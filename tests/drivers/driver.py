"""Makes the calls that support/process.py sends, one JSON line each."""

import json
import logging
import os
import resource
import sys
from array import array
from datetime import datetime
from operator import attrgetter

import uniflake

objects = []
warnings = []
READERS = {
    "$int": int,
    "$float": float,
    "$bytes": bytes.fromhex,
    "$time": datetime.fromisoformat,
    "$object": objects.__getitem__,
}
PROPERTIES = {
    uniflake.Decoded: ("id", "unix_ms", "time", "node", "sequence", "fields"),
    uniflake.Layout: ("name", "epoch_ms", "tick_ms", "fields", "bits", "node_count", "last_unix_ms"),
    uniflake.PublicIds: ("prefix",),
}


def read(value):
    tag = next(iter(value), None)
    return READERS[tag](value[tag]) if tag in READERS else value


def write(value):
    if isinstance(value, datetime):
        return {"$time": value.isoformat()}
    objects.append(value)
    return {"$object": len(objects) - 1} | {name: getattr(value, name) for name in PROPERTIES.get(type(value), ())}


def record(target, path, count, chunk, call, args):
    draw = getattr(target, call)
    with open(path, "ab", buffering=0) as file:
        for done in range(0, count, chunk):
            drawn = [draw(*args) for _ in range(min(chunk, count - done))]
            is_text = isinstance(drawn[0], str)
            file.write("".join(f"{text}\n" for text in drawn).encode() if is_text else array("Q", drawn))


def become(_, user, groups, umask):
    os.setgroups(groups)
    os.setgid(user)
    os.setuid(user)
    os.umask(umask)


class Collector(logging.Handler):
    def emit(self, record):
        warnings.append(record.getMessage())


logging.getLogger("uniflake").addHandler(Collector(logging.WARNING))

HELPERS = {
    "warnings": lambda _: warnings,
    "record": record,
    "text": lambda target: str(target),
    "fresh_id": lambda _: uniflake.IdGenerator().next_id(),
    "become": become,
    "limit_file_size": lambda _, size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1)),
}


class Target:
    def __init__(self, target):
        self.target = target

    def __getattr__(self, name):
        if name in HELPERS:
            return lambda *args: HELPERS[name](self if name == "record" else self.target, *args)
        return attrgetter(name)(self.target)


for line in sys.stdin:
    request = json.loads(line, object_hook=read)
    try:
        call = getattr(Target(request["on"] or uniflake), request["call"])
        reply = {"value": call(*request["args"], **request["options"])}
    except uniflake.UniflakeError as error:
        reply = {"kind": error.kind, "message": str(error)}
    print(json.dumps(reply, default=write), flush=True)

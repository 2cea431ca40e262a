"""A real Python, Node or PHP process, called in Python's spelling: `process.IdGenerator(node=1).next_id()`."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from support import ROOT
from support.clock import reaching_ffi
from support.machine import leave_the_machine

PROGRAMS = {
    "python": os.environ.get("UNIFLAKE_TEST_PYTHON", sys.executable),
    "node": os.environ.get("UNIFLAKE_TEST_NODE", "node"),
    "php": os.environ.get("UNIFLAKE_TEST_PHP", "php"),
}
LANGUAGES = tuple(PROGRAMS)
FOREVER = 1 << 52
_DRIVERS = {"python": "driver.py", "node": "driver.js", "php": "driver.php"}


class Refusal(Exception):
    """The language's UniflakeError."""

    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind, self.message = kind, message


@contextmanager
def refused(kind, *words):
    """Expects an error of this kind that has each of these words."""
    try:
        yield
    except Refusal as refusal:
        assert refusal.kind == kind and all(str(word) in refusal.message for word in words), refusal
    else:
        raise AssertionError(f"no {kind} error")


def attempt(source):
    """An ID, or None while the store is down or has no free node."""
    try:
        return source.next_id()
    except Refusal as refusal:
        assert refusal.kind in ("store", "exhausted"), refusal


def _encode(value):
    match value:
        case bool() | None | str():
            return value
        case int():
            return value if abs(value) < 1 << 53 else {"$int": str(value)}
        case float():
            return {"$float": repr(value)}
        case bytes():
            return {"$bytes": value.hex()}
        case datetime():
            return {"$time": value.isoformat()}
        case Remote():
            return {"$object": value.number}
        case dict():
            return {key: _encode(item) for key, item in value.items()}
        case list() | tuple():
            return [_encode(item) for item in value]
    return str(value)


class Remote:
    """An object in a process. An unknown attribute is one of its methods."""

    def __init__(self, process, number, properties=()):
        self.process, self.number = process, number
        self.properties = dict(properties)

    def send(self, call, *args, **options):
        """Starts a call, whose result `receive` gives."""
        on = None if self.number is None else self
        request = _encode({"on": on, "call": call, "args": args, "options": options})
        self.process.child.stdin.write(json.dumps(request) + "\n")
        self.process.child.stdin.flush()
        return self.process

    def record(self, path, count=FOREVER, call="next_id", *args, chunk=1000):
        """Starts appending `count` results to a file: IDs as 64-bit words, texts as lines."""
        return self.send("record", path, count, chunk, call, args)

    def __getattr__(self, name):
        if name in self.properties:
            return self.properties[name]
        return lambda *args, **options: self.send(name, *args, **options).receive()


class Process(Remote):
    def __init__(self, language, env, cwd=None, is_alone=False):
        super().__init__(self, None)
        self.language = language
        if language == "php" and "LD_PRELOAD" in env:
            env = reaching_ffi(env)
        # On the command line, error_log() writes to standard error.
        self.error_log = tempfile.TemporaryFile("a+") if language == "php" else None  # noqa: SIM115
        self.child = subprocess.Popen(
            [PROGRAMS[language], ROOT / "tests/drivers" / _DRIVERS[language]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.error_log,
            text=True,
            env={"PYTHONPATH": str(ROOT / "python")} | env,
            cwd=cwd,
            preexec_fn=leave_the_machine if is_alone else None,
            # When the shell of a background run exits while one process is paused, the kernel sends SIGHUP to
            # that process's whole group. Node dies of it even under nohup.
            start_new_session=True,
        )
        self.pid = self.child.pid

    def _decode(self, value):
        if "$int" in value:
            return int(value["$int"])
        if "$time" in value:
            return datetime.fromisoformat(value["$time"].replace("Z", "+00:00"))
        value = {re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", key): item for key, item in value.items()}
        # Node's Decoded arrives as its JSON.
        if "$object" in value or "unix_ms" in value:
            return Remote(self, value.pop("$object", None), value)
        return value

    def receive(self):
        line = self.child.stdout.readline()
        assert line.startswith("{"), f"{self.language} ended or crashed: {line}{self.child.stdout.read()}"
        reply = json.loads(line, object_hook=self._decode)
        if "kind" in reply:
            raise Refusal(**reply)
        return reply["value"]

    def warnings(self):
        """The warnings that have come through the language's own channel so far."""
        if not self.error_log:
            return self.send("warnings").receive()
        self.error_log.seek(0)
        return re.findall("^uniflake: (.*)", self.error_log.read(), re.M)

    def pause(self):
        self.child.send_signal(signal.SIGSTOP)

    def resume(self):
        self.child.send_signal(signal.SIGCONT)

    def kill(self):
        if self.child.stdout.closed:
            return
        self.child.kill()
        self.child.wait()
        with suppress(BrokenPipeError):
            self.child.stdin.close()
        self.child.stdout.close()
        if self.error_log:
            with self.error_log:
                self.error_log.seek(0)
                sys.stderr.write(self.error_log.read())
        # What libfaketime would have removed at exit.
        for name in (f"faketime_shm_{self.pid}", f"sem.faketime_sem_{self.pid}"):
            with suppress(OSError):
                Path("/dev/shm", name).unlink()


def held_by(pid):
    """A process's descriptors, and its mappings of files."""
    mappings = [line for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if " /" in line]
    return len(os.listdir(f"/proc/{pid}/fd")), len(mappings)

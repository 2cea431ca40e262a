import csv
import io
import itertools
import json
import subprocess
from contextlib import ExitStack

import pytest

from support import COMMAND, changed
from support.service import Service


class Done:
    def __init__(self, done):
        self.code, self.bytes = done.returncode, done.stdout
        self.out, self.err = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
        self.lines = self.out.splitlines()

    @property
    def notes(self):
        """Standard error's lines, but for the one that names the layout that `decode` assumed."""
        return [line for line in self.err.splitlines() if "assuming the layout" not in line]

    @property
    def json(self):
        return [json.loads(line) for line in self.lines]

    @property
    def cells(self):
        return list(csv.reader(io.StringIO(self.out, newline="")))

    def column(self, name):
        header, *rows = self.cells
        return [row[header.index(name)] for row in rows]

    @property
    def ids(self):
        return [int(line) for line in self.lines]


@pytest.fixture
def cli(env):
    """Runs the command, and expects the exit code `code`. Other keywords are environment variables."""

    def cli(*words, code=0, stdin=b"", **variables):
        done = subprocess.run(
            [COMMAND, *map(str, words)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            env=changed(env, variables),
            timeout=120,
        )
        done = Done(done)
        assert done.code == code, f"{words} ended with {done.code}:\n{done.out[-2000:]}{done.err[-2000:]}"
        return done

    return cli


@pytest.fixture
def serve(env, tmp_path):
    """Starts a service with a state directory of its own. With `store`, its node is leased."""
    numbers = itertools.count()
    with ExitStack() as stack:

        def serve(*options, store=None, **variables):
            number = next(numbers)
            settings = {"UNIFLAKE_STATE_DIR": tmp_path / f"service-{number}"}
            settings |= {"UNIFLAKE_STORE": store, "UNIFLAKE_NODE": ""} if store else {}
            settings = changed(env, settings | variables)
            return stack.enter_context(Service(*options, env=settings, log=tmp_path / f"log-{number}"))

        yield serve

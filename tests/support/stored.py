"""Putting back what earlier releases stored. The folders of tests/stored say how it was made."""

import json
import re
import shlex
import shutil

from support import ROOT
from support.clock import now_ms

DAY_S = 86_400


class Release:
    """The files of one release. `drawn` is what it had handed out when they were saved."""

    def __init__(self, version):
        self.version = version
        self.dir = ROOT / "tests/stored" / version
        self.drawn = json.loads((self.dir / "drawn.json").read_text())

    def restore(self, name, state_dir):
        """Makes a state directory from a stored one, with the private modes that git does not keep."""
        state_dir.mkdir(0o700)
        for path in (self.dir / name).iterdir():
            shutil.copyfile(path, state_dir / path.name).chmod(0o600)

    def load(self, store, keeps_times=False):
        """Loads the dump for this kind of store, and returns what had been drawn from it.

        The store's clock is real, so the times of leases and of the marker are moved as if the dump had just been
        taken. `keeps_times` is for a store whose clock has been set to the time of the dump instead.
        """
        drawn = self.drawn["stores"][store.name]
        text = (self.dir / ("redis.txt" if store.name == "redis" else f"{store.name}.sql")).read_text()
        if not keeps_times:
            text = _moved(text, drawn["dumped_ms"], now_ms())
        if store.name == "redis":
            # Another run ID would tell of a restart, which closes the store until its leases have ended.
            text = re.sub('(?<=run_id ")[0-9a-f]+', store.query("INFO")["run_id"], text)
            for line in text.splitlines():
                store.query(*shlex.split(line))
        else:
            for statement in text.split(";\n")[:-1]:
                store.query(statement)
        return drawn


def _moved(text, from_ms, to_ms):
    """Moves each time in milliseconds that is within a day of `from_ms`."""

    def move(number):
        ms = int(number[0])
        return str(ms + to_ms - from_ms if abs(ms - from_ms) < DAY_S * 1000 else ms)

    return re.sub(r"\b\d{13}\b", move, text)


def seconds_to(unix_ms):
    """The shift that sets a clock to this time."""
    return (unix_ms - now_ms()) / 1000


V0_1, V0_2 = Release("0.1.0"), Release("0.2.0")

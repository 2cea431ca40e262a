"""Clocks for single processes, through libfaketime."""

import glob
import time

from support import ROOT


def now_ms():
    return time.time_ns() // 1_000_000


def _faked(**variables):
    [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": library, "FAKETIME_DONT_FAKE_MONOTONIC": "1", **variables}


def shifted(seconds):
    """The environment of a process whose clock is this far off."""
    return _faked(FAKETIME=f"{seconds:+f}")


def frozen(text):
    """The environment of a process whose clock stands at this time in UTC."""
    return _faked(FAKETIME=text, TZ="UTC")


def reaching_ffi(env):
    """PHP's FFI loads a library with RTLD_DEEPBIND, which would take it past libfaketime to the real clock."""
    library = env.get("UNIFLAKE_LIBRARY", ROOT / "php/lib/libuniflake.so")
    return env | {"LD_PRELOAD": f"{env['LD_PRELOAD']} {library}"}


class Clock:
    """A clock that can be stepped under the processes that run with `env`."""

    def __init__(self, path):
        self.path = path
        self.env = _faked(FAKETIME_TIMESTAMP_FILE=path, FAKETIME_NO_CACHE="1")
        self.shift(0)

    def shift(self, seconds):
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{seconds:+f}\n")
        draft.replace(self.path)

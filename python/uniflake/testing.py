"""Fake IDs for tests."""

from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import wraps
from inspect import isclass, iscoroutinefunction
from typing import Any, TypeVar, cast

from ._native import _begin_fake, _end_fake

__all__ = ["fake_ids"]

_Test = TypeVar("_Test", bound=Callable[..., Any])

# The fakes that are on, the innermost last.
_active: list["fake_ids"] = []


class fake_ids:
    """Gives every generator and counter of the process fake IDs, with no state file, store or node.

    Use it in a `with` statement, or as a decorator of a test function. The IDs are the same in every run, and date
    from 2026-01-01. With `follow_clock`, they carry the time of `datetime.now()`, which freezegun and time-machine set.
    """

    def __init__(self, *, follow_clock: bool = False) -> None:
        self._follows_clock = follow_clock

    def __enter__(self) -> None:
        _active.append(self)
        _begin_fake()

    def __exit__(self, *_: object) -> None:
        _end_fake()
        _active.remove(self)

    def __call__(self, test: _Test) -> _Test:
        if isclass(test):
            raise TypeError("fake_ids() decorates a function; in a class, call self.enterContext(fake_ids()) in setUp")

        def run(*args: Any, **kwargs: Any) -> Any:
            with self:
                return test(*args, **kwargs)

        async def run_async(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await test(*args, **kwargs)

        return cast(_Test, wraps(test)(run_async if iscoroutinefunction(test) else run))


def _now_ms() -> int | None:
    """The native module asks for this before each fake ID. freezegun leaves `time.time()` alone in some threads."""
    # The slice is empty, and no error, if another thread has just ended the last fake.
    if not any(fake._follows_clock for fake in _active[-1:]):
        return None
    return (datetime.now(timezone.utc) - datetime(1970, 1, 1, tzinfo=timezone.utc)) // timedelta(milliseconds=1)

"""The calls for asyncio. All who wait for one generator or counter share a thread, and each trip to the store."""

from ._native import DailyCounter, IdCounter, IdGenerator, _daily_text, _Queue, _try_next_id, _try_next_id_for

# Importing asyncio or typing would cost every program more than importing this package does.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import Future


async def next_id_async() -> int:
    """As `next_id`, but any waiting for the store, the disk or the clock is done off the event loop."""
    return _try_next_id(None) or (await _draw(None, 1))[0]


async def next_ids_async(n: int) -> list[int]:
    """As `next_ids`, but off the event loop."""
    return await _draw(None, n)


async def next_id_for_async(value: int) -> int:
    """As `next_id_for`, but any waiting is done off the event loop."""
    return _try_next_id_for(None, value) or (await _draw(None, 1, value))[0]


async def next_ids_for_async(value: int, n: int) -> list[int]:
    """As `next_ids_for`, but off the event loop."""
    return await _draw(None, n, value)


class _Methods:
    """A native class cannot define a coroutine function, so these are added to it below."""

    async def next_id_async(self: "IdGenerator | IdCounter") -> int:  # type: ignore[misc]
        """As `next_id`, but any waiting for the store, the disk or the clock is done off the event loop."""
        return _try_next_id(self) or (await _draw(self, 1))[0]

    async def next_ids_async(self: "IdGenerator | IdCounter", n: int) -> list[int]:  # type: ignore[misc]
        """As `next_ids`, but off the event loop."""
        return await _draw(self, n)

    async def next_id_for_async(self: IdGenerator, value: int) -> int:  # type: ignore[misc]
        """As `next_id_for`, but any waiting is done off the event loop."""
        return _try_next_id_for(self, value) or (await _draw(self, 1, value))[0]

    async def next_ids_for_async(self: IdGenerator, value: int, n: int) -> list[int]:  # type: ignore[misc]
        """As `next_ids_for`, but off the event loop."""
        return await _draw(self, n, value)

    async def next_string_async(self: DailyCounter) -> str:  # type: ignore[misc]
        """As `next_string`, but off the event loop."""
        return _daily_text((await _draw(self, 1))[0])


async def _draw(source: "IdGenerator | IdCounter | DailyCounter | None", n: int, value: int | None = None) -> list[int]:
    import asyncio
    import threading

    future: Future[list[int]] = asyncio.get_running_loop().create_future()
    queue = _Queue(source, value)
    if queue.join(n, future):
        try:
            threading.Thread(target=_serve, args=[queue], name="uniflake-wait", daemon=True).start()
        except BaseException as error:
            # A queue that nobody serves would hang every later caller. Holding the loop up is the lesser harm.
            _serve(queue)
            if not isinstance(error, RuntimeError):
                raise
    return await future


def _serve(queue: _Queue) -> None:
    while (answers := queue.serve()) is not None:
        for future, ids, error in answers:
            try:
                future.get_loop().call_soon_threadsafe(_settle, future, ids, error)
            except RuntimeError:
                # The caller's loop has been closed.
                continue


def _settle(future: "Future[list[int]]", ids: list[int], error: Exception | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(ids)
    else:
        future.set_exception(error)


for _function in (next_id_async, next_ids_async, next_id_for_async, next_ids_for_async):
    _function.__module__ = "uniflake"

for _class, _names in {
    IdGenerator: ("next_id_async", "next_ids_async", "next_id_for_async", "next_ids_for_async"),
    IdCounter: ("next_id_async", "next_ids_async"),
    DailyCounter: ("next_string_async",),
}.items():
    for _name in _names:
        setattr(_class, _name, getattr(_Methods, _name))

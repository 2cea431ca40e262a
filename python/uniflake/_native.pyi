from asyncio import Future
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Literal, TypeAlias, final

from typing_extensions import Self, Unpack

from ._types import Settings, Status, StoreSettings

__version__: str
MAX_BATCH: int
"""The most IDs that one call returns."""

_Id: TypeAlias = int | str
_Layout: TypeAlias = Layout | str | None
_Mode: TypeAlias = Literal["block", "ticket", "incr"]
_Nodes: TypeAlias = range | tuple[int, int] | str | None
_PickledArguments: TypeAlias = tuple[tuple[object, ...], dict[str, object]]
_Stores: TypeAlias = str | Sequence[str] | None

class UniflakeError(Exception):
    """Any failure. The message names the cause and the fix."""

    kind: Literal["invalid_input", "config", "clock", "state", "node_conflict", "store", "exhausted", "internal"]
    reason: Literal["exists", "missing", "unreachable", "recovering"] | None
    """Which case of a `StoreError` this is, where that is known."""

class InvalidInputError(UniflakeError, ValueError):
    """An argument is malformed or out of range, or an ID has lost digits in a float."""

class ConfigError(UniflakeError):
    """A setting is malformed, or at odds with another or a running process, or missing where replicas are likely."""

class ClockError(UniflakeError):
    """The clock is before the layout's epoch, or too far from the store's."""

class StateError(UniflakeError):
    """The state directory or file cannot be used."""

class NodeConflictError(UniflakeError):
    """The node is in use on this machine through another state file."""

class StoreError(UniflakeError):
    """The store cannot be reached, is not set up, is reopening, or refused. `reason` may say which."""

class ExhaustedError(UniflakeError):
    """A layout, a counter or the pool of nodes has run out."""

class InternalError(UniflakeError):
    """A bug in uniflake."""

@final
class Layout:
    """Which bits of an ID hold what: an epoch, a tick and named fields."""

    def __new__(
        cls,
        text: str = "",
        *,
        epoch_ms: int | None = None,
        tick_ms: int | None = None,
        fields: Mapping[str, int] | Iterable[tuple[str, int]] | None = None,
    ) -> Self:
        """Takes a preset's name, text like `epoch=2025-01-01,time:41,node:10,sequence:12`, or the parts by keyword."""
    @property
    def name(self) -> str | None:
        """The preset's name, if this is one."""
    @property
    def epoch_ms(self) -> int:
        """The start of tick 0, in milliseconds since 1970."""
    @property
    def tick_ms(self) -> int:
        """How long one value of the time field lasts."""
    @property
    def fields(self) -> dict[str, int]:
        """The widths, from the highest bits to the lowest."""
    @property
    def bits(self) -> int:
        """The width of all fields together."""
    @property
    def node_count(self) -> int:
        """How many node numbers there are."""
    @property
    def last_unix_ms(self) -> int:
        """The last millisecond in which it can generate."""

@final
class Decoded:
    """What an ID says under a layout."""

    @property
    def id(self) -> int:
        """The ID itself."""
    @property
    def unix_ms(self) -> int:
        """The start of its tick, in milliseconds since 1970."""
    @property
    def time(self) -> datetime:
        """The start of its tick, in UTC."""
    @property
    def node(self) -> int:
        """All parts of its node as one number."""
    @property
    def sequence(self) -> int:
        """Its place within the tick."""
    @property
    def fields(self) -> dict[str, int]:
        """Every field below the time, by name."""

@final
class IdGenerator:
    """A source of IDs with its own settings. It is cheap to make, and safe in threads and forked children."""

    def __new__(cls, **settings: Unpack[Settings]) -> Self:
        """Checks the settings and opens the state file. A store is first called for the first ID.

        Unless the settings name a node or a store, it takes the default generator's.
        """
    def next_id(self) -> int:
        """An ID: positive, below 2**63, and larger than every earlier one from this machine's stream."""
    def next_ids(self, n: int) -> list[int]:
        """`n` increasing IDs, at most `MAX_BATCH`."""
    def next_id_for(self, value: int) -> int:
        """An ID with `value` in the layout's `@` field, as in `time:41,node:6,sequence:10,@shard:6`."""
    def next_ids_for(self, value: int, n: int) -> list[int]:
        """`n` increasing IDs with `value` in the layout's `@` field."""
    def next_string(self) -> str:
        """An ID in decimal, which is safe in JSON."""
    def next_base32(self) -> str:
        """An ID as 13 sortable characters."""
    def uniqid(self, prefix: str = "", more_entropy: bool = False) -> str:
        """An ID in the format of PHP's `uniqid()`: the prefix, then 13 characters, or 23 with `more_entropy`."""
    def status(self) -> Status:
        """The layout, node, state file and lease. It only reads, and holds no password."""
    async def next_id_async(self) -> int:
        """As `next_id`, but any waiting is done off the event loop."""
    async def next_ids_async(self, n: int) -> list[int]:
        """As `next_ids`, but any waiting is done off the event loop."""
    async def next_id_for_async(self, value: int) -> int:
        """As `next_id_for`, but any waiting is done off the event loop."""
    async def next_ids_for_async(self, value: int, n: int) -> list[int]:
        """As `next_ids_for`, but any waiting is done off the event loop."""
    def decode(self, id: _Id) -> Decoded:
        """Takes an ID apart under this generator's layout."""
    @property
    def layout(self) -> Layout:
        """This generator's layout."""
    def __getnewargs_ex__(self) -> _PickledArguments:
        """The arguments from which pickle and copy make it again."""
    def __getstate__(self) -> int | None:
        """Identifies this machine's state directory, if the arguments set a node."""
    def __setstate__(self, origin: int) -> None:
        """Raises ConfigError if the pickle has brought a set node from another machine."""

@final
class Backfill:
    """Gives unique IDs that carry past times, for the rows that a table already has."""

    def __new__(cls, **settings: Unpack[Settings]) -> Self:
        """`node` is required, and must be one that no generator has ever had. Its progress is kept in the store.

        With neither a store nor `after`, it is refused wherever a random node is.
        """
    def id_at(self, time: datetime | str, value: int | None = None) -> int:
        """An ID for one row. Rows must come in order of time. `value` is for a layout's `@` field."""
    def ids_at(self, times: Iterable[datetime | str], values: Iterable[int] | None = None) -> list[int]:
        """An ID for each time. Any order will do within a batch, but times may not go back between batches."""
    @property
    def layout(self) -> Layout:
        """The layout of its IDs."""

@final
class IdCounter:
    """Small increasing integers, with gaps, from a counter that `create_counter` has set up."""

    def __new__(cls, store: _Stores, name: str, *, mode: _Mode = "block", **settings: Unpack[StoreSettings]) -> Self:
        """`store` is a URL, several for a counter that fails over, or `None` for UNIFLAKE_STORE."""
    def next_id(self) -> int:
        """The next number."""
    def next_ids(self, n: int) -> list[int]:
        """`n` numbers, at most `MAX_BATCH`, or 1,000 from a ticket table."""
    async def next_id_async(self) -> int:
        """As `next_id`, but any waiting is done off the event loop."""
    async def next_ids_async(self, n: int) -> list[int]:
        """As `next_ids`, but any waiting is done off the event loop."""
    def __getnewargs_ex__(self) -> _PickledArguments:
        """The arguments from which pickle and copy make it again."""

@final
class DailyCounter:
    """Order numbers like `261226-00042-3`: the date, that day's count, and a check digit."""

    def __new__(cls, store: str | None, name: str, tz: str | tzinfo = "UTC", **settings: Unpack[StoreSettings]) -> Self:
        """Uses a counter that `create_counter` has set up once. Days begin at midnight in `tz`."""
    def next_string(self) -> str:
        """The next number. Each is a trip to the store."""
    async def next_string_async(self) -> str:
        """As `next_string`, but any waiting is done off the event loop."""
    @staticmethod
    def parse(text: str) -> str:
        """Checks a number that somebody has typed, and gives it as `next_string` wrote it."""
    def __getnewargs_ex__(self) -> _PickledArguments:
        """The arguments from which pickle and copy make it again."""

@final
class PublicIds:
    """Writes IDs as a prefix and 17 characters that reveal neither time nor volume, and reads them back."""

    def __new__(cls, prefix: str, keys: Iterable[bytes | bytearray | str]) -> Self:
        """Each key has 16, 24 or 32 bytes, or is those in hex. The last one encodes. Only ever append keys."""
    def encode(self, id: _Id) -> str:
        """The text for an ID, such as `ord_0…`."""
    def decode(self, text: str) -> int:
        """The ID behind a text. A typo or another type's prefix raises `InvalidInputError`."""
    @property
    def prefix(self) -> str:
        """The prefix, without its underscore."""
    def __getnewargs_ex__(self) -> _PickledArguments:
        """The arguments from which pickle and copy make it again."""

@final
class IdCipher:
    """Maps IDs one-to-one onto others of the same width. It notices no typo; `PublicIds` does."""

    def __new__(cls, key: bytes | bytearray, tweak: bytes | bytearray = b"", bits: int = 63) -> Self:
        """`key` has 16, 24 or 32 raw bytes. `tweak` gives each table its own mapping. `bits` is 20 to 64."""
    @staticmethod
    def from_hex(key: str, tweak: bytes | bytearray = b"", bits: int = 63) -> IdCipher:
        """The same with the key in hex, as the command takes it."""
    def encrypt(self, id: _Id) -> int:
        """The public form of an ID."""
    def decrypt(self, id: _Id) -> int:
        """The ID behind a public one."""
    def __getnewargs_ex__(self) -> _PickledArguments:
        """The arguments from which pickle and copy make it again."""

def configure(**settings: Unpack[Settings]) -> None:
    """Replaces the default generator's settings. If they are refused, the former ones stay.

    The node or store stays unless these name one. Later generators and child processes take it too.
    """

def next_id() -> int:
    """An ID: positive, below 2**63, and larger than every earlier one from this machine's stream."""

def next_ids(n: int) -> list[int]:
    """`n` increasing IDs, at most `MAX_BATCH`."""

def next_id_for(value: int) -> int:
    """An ID with `value` in the layout's `@` field, as in `time:41,node:6,sequence:10,@shard:6`."""

def next_ids_for(value: int, n: int) -> list[int]:
    """`n` increasing IDs with `value` in the layout's `@` field."""

def next_string() -> str:
    """An ID in decimal, which is safe in JSON."""

def next_base32() -> str:
    """An ID as 13 sortable characters."""

def uniqid(prefix: str = "", more_entropy: bool = False) -> str:
    """An ID in the format of PHP's `uniqid()`: the prefix, then 13 characters, or 23 with `more_entropy`."""

def status() -> Status:
    """The layout, node, state file and lease. It only reads, and holds no password."""

def decode(id: _Id, layout: _Layout = None) -> Decoded:
    """Takes an ID apart, under `layout` or else that of the default generator."""

def compose(
    time: datetime | str, node: int | str | Mapping[str, int], sequence: int = 0, layout: _Layout = None
) -> int:
    """The inverse of `decode`. It promises no uniqueness; `Backfill` does."""

def parse_id(text: _Id) -> int:
    """Reads an ID in strict decimal, up to 2**64 - 1. A float is refused, because it has lost digits."""

def to_base32(id: _Id) -> str:
    """An ID as 13 lower-case characters of Crockford's base32, which sort as the IDs do."""

def from_base32(text: str) -> int:
    """The inverse of `to_base32`, in either case."""

def to_dated(id: _Id, tz: str | tzinfo = "UTC", layout: _Layout = None) -> str:
    """An ID as digits that start with its date and time in `tz`, as `YYYYMMDDhhmmss`."""

def from_dated(text: str, tz: str | tzinfo = "UTC", layout: _Layout = None) -> int:
    """The inverse of `to_dated`, given the same zone and layout. Hyphens and spaces are ignored."""

def min_id_at(time: datetime | str, layout: _Layout = None) -> int:
    """The smallest ID at a time, for the start of a range query. The time must have a zone."""

def max_id_at(time: datetime | str, layout: _Layout = None) -> int:
    """The largest ID at a time, for the end of a range query. The time must have a zone."""

def uuid4() -> str:
    """A random UUID."""

def uuid7() -> str:
    """A UUID that starts with the time. Each is larger than this process's last."""

def object_id() -> str:
    """A MongoDB ObjectId, as 24 hex digits."""

def time_of(text: str) -> datetime:
    """The time in a UUIDv7, an ObjectId or a uniqid."""

def init_store(
    store: str | None, nodes: _Nodes = None, *, if_missing: bool = False, **settings: Unpack[StoreSettings]
) -> None:
    """Sets a new store up, once, to lease `nodes`, by default all. With the setting `pool`, no store needs this.

    With `if_missing`, one that is set up is left as it is, and any other opens by stages, as after a failover.
    """

def recover_store(store: str | None, nodes: _Nodes = None, **settings: Unpack[StoreSettings]) -> datetime:
    """Reopens a store that has lost data, and returns the time from which it leases again."""

def store_ddl(store: str) -> str:
    """The SQL that creates the tables, for `"mysql"`, `"postgres"` or a URL."""

def create_counter(
    store: _Stores,
    name: str,
    start: int = 1,
    block: int = 1000,
    *,
    mode: _Mode = "block",
    if_missing: bool = False,
    **settings: Unpack[StoreSettings],
) -> None:
    """Sets a counter up, once. A `block` of 1 gives strict order across machines.

    With `if_missing`, one that exists is left as it is. That is for development and CI: it would hide a loss.
    """

# What the package's other modules are built on.

@final
class _Queue:
    def __new__(cls, source: IdGenerator | IdCounter | DailyCounter | None, value: int | None = None) -> Self: ...
    def join(self, n: int, future: Future[list[int]]) -> bool: ...
    def serve(self) -> list[tuple[Future[list[int]], list[int], UniflakeError | None]] | None: ...

def _try_next_id(source: IdGenerator | IdCounter | None) -> int | None: ...
def _try_next_id_for(source: IdGenerator | None, value: int) -> int | None: ...
def _daily_text(number: int) -> str: ...
def _fill_with_ids(generator: IdGenerator | None, out: object) -> None: ...
def _decode_column(layout: Layout, part: Literal["time", "node"] | int, ids: object, out: object) -> None: ...
def _layout_of(layout: _Layout) -> Layout: ...
def _follow_django(has_database: bool) -> None: ...
def _configurations() -> int: ...
def _generator_for(database: str) -> IdGenerator: ...
def _prepare_store(source: IdGenerator | None) -> None: ...
def _next_spaced_id(source: IdGenerator | None) -> int: ...
def _conversion(engine: str, table: str, reader: object) -> list[str]: ...
def _parse_key(value: object) -> int: ...
def _begin_fake() -> None: ...
def _end_fake() -> None: ...
def _run_command(arguments: list[str]) -> int: ...

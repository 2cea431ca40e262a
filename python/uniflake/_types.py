"""The shapes of settings and of a status, for annotations."""

from collections.abc import Mapping
from os import PathLike
from typing import Literal, TypedDict

from ._native import Layout


class StoreSettings(TypedDict, total=False):
    """The settings of counters and of a store's own calls. One that is `None` counts as not given."""

    state_dir: str | PathLike[str] | None
    """The directory of the state files, through which processes share a stream of IDs."""
    config: str | PathLike[str] | None
    """The settings file, or none when empty. The default is /etc/uniflake.toml."""
    pool: str | range | tuple[int, int] | None
    """The nodes that the store leases, such as `"0-999"`. With it, the store sets itself up."""
    lease_ms: int | None
    """The length that a lease grows to. The default is 10 minutes."""
    store_timeout_ms: int | None
    """How long a call waits for the store. The default is 3000."""
    max_skew_ms: int | None
    """How far the clock may be from the store's. The default and the limit is 30000."""


class Settings(StoreSettings, total=False):
    """A generator's settings. One that is not given comes from its variable, such as UNIFLAKE_NODE, or the file."""

    layout: Layout | str | None
    """A preset's name, the text form or a `Layout`. The default is `twitter`."""
    node: int | str | Mapping[str, int] | None
    """A number that no other machine has, named parts such as `{"datacenter": 1, "worker": 2}`, or `"random"`."""
    store: str | None
    """The URL of the database that leases nodes."""
    max_lead_ms: int | None
    """How far a burst may take IDs' times past the clock. The default is 1000."""
    after: int | str | None
    """An existing ID that every new one must exceed."""
    max_nodes: int | None
    """Accepted, but has no effect."""
    strict: bool | None
    """Refuse a random node, unless `node` asks for one."""


class Status(TypedDict):
    """What a generator is doing, and how far its IDs are assured to be unique."""

    layout: str
    node: int | None
    """`None` until a node has been picked or leased, or if the layout has no node field."""
    node_source: Literal["set", "random", "lease", "none", "fake"]
    assurance: str
    """How far IDs are assured to be unique, in words."""
    state_file: str
    node_table: str | None
    """Where the machine's table of nodes is. Without one, each state directory counts as a machine."""
    lead_ms: int
    """How far the last ID's time is past the clock."""
    max_lead_ms: int
    max_nodes: int | None
    store: str | None
    """The store's URL, without user, password or options."""
    store_id: str | None
    """Names the store, whatever its address. Leased IDs are unique only among those who show the same one."""
    lease_end_ms: int | None
    store_error: str | None
    """Why the last call to the store failed, if it did."""
    last_date: str
    """When the layout runs out."""


Settings.__module__ = Status.__module__ = "uniflake"

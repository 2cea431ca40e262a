//! What a store knows about leases.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use crate::error::{Result, bail, error, quoted};
use crate::format::text::digits;
use crate::time::format_time;

const VERSION: u64 = 1;
pub(super) const ALL_NODES: RangeInclusive<u64> = 0..=super::MAX_ID;

/// Keeps the marker, and a mark for each layout and node.
pub(crate) trait LeaseStore {
    /// The store's clock and marker, and the marks of `layout`.
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot>;
    /// Moves a node's mark to `to_ms` if it is still `from_ms`, or still missing.
    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool>;
    /// Writes the marker, creating what holds it. False if there is one and `replace` is not set.
    fn put_marker(&mut self, marker: &Marker, replace: bool) -> Result<bool>;
}

/// One reading of a store.
#[derive(Default)]
pub(crate) struct LeaseSnapshot {
    pub now_ms: u64,
    pub marker: Option<Marker>,
    /// The server has restarted since the marker was written, and does not keep every write.
    pub may_have_forgotten: bool,
    /// For each node, the time up to which it has been handed out.
    pub marks: BTreeMap<u64, u64>,
}

impl LeaseSnapshot {
    /// From the SQL table's `layout`, `node`, `until_ms` and `marker`.
    pub fn from_rows(now_ms: u64, rows: Vec<(String, i64, i64, Option<String>)>) -> Result<Self> {
        let mut snapshot = Self { now_ms, ..Self::default() };
        for (layout, node, until_ms, marker) in rows {
            if layout == super::ddl::MARKER_ROW {
                snapshot.marker = Some(Marker::parse(&marker.unwrap_or_default())?);
            } else {
                snapshot.marks.insert(node as u64, until_ms as u64);
            }
        }
        Ok(snapshot)
    }

    /// The store read its clock at some time between `asked_ms` and `heard_ms` on ours.
    pub fn check_skew(&self, asked_ms: u64, heard_ms: u64, skew_ms: u64) -> Result<()> {
        if self.now_ms + skew_ms < asked_ms || self.now_ms > heard_ms + skew_ms {
            bail!(
                Clock,
                "this machine's clock ({}) is more than {skew_ms} ms from the store's ({}); set both by NTP",
                format_time(heard_ms),
                format_time(self.now_ms)
            );
        }
        Ok(())
    }

    /// The marker, whose absence is how a store that has lost its data fails closed.
    pub fn marker(&self) -> Result<&Marker> {
        match &self.marker {
            Some(_) if self.may_have_forgotten => bail!(
                Store,
                "this Redis has restarted without an append-only file, so it may have forgotten \
                 leases; set appendonly yes and run recover_store (`uniflake store recover`)"
            ),
            Some(marker) => Ok(marker),
            None => bail!(
                Store,
                "the store is not set up for leases; if it is new, run init_store once (`uniflake \
                 store init`); if it has lost its data, run recover_store (`uniflake store recover`)"
            ),
        }
    }
}

/// What `init_store` leaves. It is kept with the marks, so that it is lost with them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Marker {
    pub nodes: RangeInclusive<u64>,
    /// Every node counts as handed out up to this time.
    pub floor_ms: u64,
    /// Tells this marker from any other that the store has had.
    pub nonce: u64,
}

impl Marker {
    /// The marker that reopens a store `wait_ms` from now.
    pub fn recovered(
        snapshot: &LeaseSnapshot,
        nodes: Option<RangeInclusive<u64>>,
        wait_ms: u64,
        nonce: u64,
    ) -> Self {
        let former = snapshot.marker.as_ref();
        Self {
            nodes: nodes.or(former.map(|former| former.nodes.clone())).unwrap_or(ALL_NODES),
            floor_ms: (snapshot.now_ms + wait_ms).max(former.map_or(0, |former| former.floor_ms)),
            nonce,
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut items = text.split(' ');
        let mut next = |prefix| items.next().and_then(|item| item.strip_prefix(prefix));
        if let Some(version) = next("v").and_then(digits).filter(|&version| version != VERSION) {
            bail!(
                Store,
                "the store's leases have format {version}, from a newer uniflake; upgrade this one"
            );
        }
        let mut read = || {
            let nodes = parse_nodes(next("nodes=")?).ok()?;
            Some(Self {
                nodes,
                floor_ms: digits(next("floor=")?)?,
                nonce: digits(next("nonce=")?)?,
            })
        };
        read().ok_or_else(|| {
            error!(Store, "the store's marker is damaged; delete it and run recover_store")
        })
    }

    pub fn check_open(&self, store_ms: u64) -> Result<()> {
        if store_ms < self.floor_ms {
            bail!(
                Store,
                "the store is recovering, and opens at {}, when every lease that it may have forgotten has ended",
                format_time(self.floor_ms)
            );
        }
        Ok(())
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nodes, floor_ms, nonce } = self;
        write!(
            f,
            "v{VERSION} nodes={}-{} floor={floor_ms} nonce={nonce}",
            nodes.start(),
            nodes.end()
        )
    }
}

/// Reads a range of nodes with both ends included, such as `100-1023`.
pub fn parse_nodes(text: &str) -> Result<RangeInclusive<u64>> {
    let read = || {
        let (first, last) = text.split_once('-')?;
        Some(digits(first.trim())?..=digits(last.trim())?).filter(|nodes| !nodes.is_empty())
    };
    read().ok_or_else(|| {
        error!(
            InvalidInput,
            "nodes is a range from a first node to a last, like 100-1023, not {}",
            quoted(text)
        )
    })
}

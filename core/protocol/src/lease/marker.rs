//! The marker: what setting a store up leaves. It is kept with the marks, so that it is lost with them.

use std::fmt;
use std::ops::RangeInclusive;

use super::Limits;
use crate::MAX_ID;
use uniflake_format::error::{Result, bail, error, quoted};
use uniflake_format::text::digits;

const VERSION: u64 = 1;
/// The pool of a store that was given none.
pub const ALL_NODES: RangeInclusive<u64> = 0..=MAX_ID;

/// A store's pool, and what it has been through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    /// The pool.
    pub nodes: RangeInclusive<u64>,
    /// A recovery counts every node as handed out up to this time.
    pub floor_ms: u64,
    /// Tells this store from every other, and from itself before a recovery.
    pub nonce: u64,
    /// `None` in the oldest markers, until the first lease adds it.
    pub failover: Option<Failover>,
}

/// What is needed to notice a failover, and to carry on after it. See `failover.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failover {
    /// The run of the server on which this marker was written.
    pub server: u64,
    /// When it was written. Each marker's is larger than that of the one before.
    pub written_ms: u64,
    /// Every lease keeps within these. A stored marker may have others than the fixed ones.
    pub limits: Limits,
    /// A forgotten lease on an ordinary node may run until this time.
    pub closed_ms: u64,
    /// The same for the standby nodes.
    pub standby_ms: u64,
}

impl Marker {
    /// Reads a marker as it is stored.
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
            let mut time = |prefix| digits(next(prefix)?).filter(|&ms| ms <= MAX_ID);
            let (floor_ms, nonce) = (time("floor=")?, digits(next("nonce=")?)?);
            let Some(server) = next("server=") else {
                return Some(Self { nodes, floor_ms, nonce, failover: None });
            };
            let mut time = |prefix| digits(next(prefix)?).filter(|&ms| ms < 1 << 60);
            let failover = Failover {
                server: digits(server)?,
                written_ms: time("written=")?,
                limits: Limits { lease_ms: time("lease=")?, skew_ms: time("skew=")? },
                closed_ms: time("closed=")?,
                standby_ms: time("standby=")?,
            };
            Some(Self { nodes, floor_ms, nonce, failover: Some(failover) })
        };
        read().ok_or_else(|| {
            error!(Store, "the store's marker is damaged; delete it and run recover_store")
        })
    }

    /// Orders the markers that a store has had.
    pub fn written_ms(&self) -> u64 {
        self.failover.map_or(self.floor_ms, |failover| failover.written_ms)
    }

    /// The ordinary nodes count as handed out up to this time.
    pub fn closed_ms(&self) -> u64 {
        self.failover.map_or(0, |failover| failover.closed_ms).max(self.floor_ms)
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nodes, floor_ms, nonce, failover } = self;
        let (first, last) = (nodes.start(), nodes.end());
        write!(f, "v{VERSION} nodes={first}-{last} floor={floor_ms} nonce={nonce}")?;
        let Some(failover) = failover else { return Ok(()) };
        let Failover { server, written_ms, limits, closed_ms, standby_ms } = failover;
        let Limits { lease_ms, skew_ms } = limits;
        // Nothing here reads the last item, but version 1 of the marker has it.
        write!(
            f,
            " server={server} written={written_ms} lease={lease_ms} skew={skew_ms} \
             closed={closed_ms} standby={standby_ms} trusted=0"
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
            "a pool is a range from a first node to a last, like 0-999, not {}",
            quoted(text)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_marker_fits_its_column_and_reads_back() {
        let ms = 9_999_999_999_999;
        let failover = Failover {
            server: u64::MAX,
            written_ms: ms,
            limits: Limits { lease_ms: 3_600_000, skew_ms: 30_000 },
            closed_ms: ms - 1,
            standby_ms: ms - 2,
        };
        let nodes = MAX_ID..=MAX_ID;
        let marker = Marker { nodes, floor_ms: ms - 4, nonce: u64::MAX, failover: Some(failover) };
        let text = marker.to_string();
        assert!(text.len() <= 255, "{text}");
        assert_eq!(Marker::parse(&format!("{text} later=1")).unwrap(), marker);
        assert!(Marker::parse(text.split_once(" standby").unwrap().0).is_err());
    }
}

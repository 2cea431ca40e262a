//! Taking a lease from one part of a store's pool: on the machine's own node, or on a free one.

use std::ops::Range;

use crate::error::Result;
use crate::format::layout::Geometry;
use crate::hash::mix;
use crate::store::failover::SERVER_SKEW_MS;
use crate::store::{LeaseSnapshot, LeaseStore};

/// A node is picked among the lowest free ones, which keeps a huge pool's table small.
const CANDIDATES: usize = 1024;
const MAX_RACES: usize = 16;

/// The nodes of this machine's other streams.
pub(crate) struct Neighbours<'a> {
    /// Those that the directory's other streams have had last. They are leased as a last resort.
    pub siblings: Vec<u64>,
    /// Whether a running process holds the node, or a sibling's IDs under it are still ahead of
    /// this stream's. Such a node is never leased.
    pub is_claimed: &'a dyn Fn(u64) -> Result<bool>,
    /// Picks among the nodes that are left.
    pub seed: u64,
}

/// The ordinary nodes or the standby ones, and the lease that may be had on them.
pub(super) struct Offer<'a> {
    pub geometry: &'a Geometry,
    pub snapshot: &'a LeaseSnapshot,
    pub nodes: Range<u64>,
    /// They all count as handed out up to this time, to whom the store may have forgotten.
    pub closed_ms: u64,
    /// The tick at which the lease ends.
    pub end: u64,
    /// The last tick at which a lease on another node may start.
    pub latest_start: u64,
}

pub(super) struct Taken {
    pub node: u64,
    /// The lease's first tick, or 0 where it continues the one before.
    pub start: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NoLease {
    Closed {
        opens_ms: u64,
        wait_ms: u64,
    },
    /// Other machines have every node.
    Full,
    /// Other streams of this machine have every free one.
    Claimed,
    /// Nodes are free, but other machines took each one that was tried.
    Outrun,
}

impl Offer<'_> {
    /// `held` is the machine's node, and the end of its lease.
    pub fn take(
        &self,
        store: &mut dyn LeaseStore,
        held: Option<(u64, u64)>,
        neighbours: &Neighbours,
    ) -> Result<Result<Taken, NoLease>> {
        match held {
            Some((node, end_ms))
                if self.nodes.contains(&node) && self.extend(store, node, end_ms)? =>
            {
                Ok(Ok(Taken { node, start: 0 }))
            }
            _ => self.take_free(store, neighbours),
        }
    }

    fn extend(&self, store: &mut dyn LeaseStore, node: u64, end_ms: u64) -> Result<bool> {
        let mark = self.snapshot.marks.get(&node).copied();
        // No server has given the node to anyone else, since by no server's clock has it ended.
        let is_running = end_ms > self.snapshot.now_ms + SERVER_SKEW_MS;
        if is_running && mark.is_none_or(|mark| mark <= end_ms) {
            return self.move_mark(store, node, mark);
        }
        Ok(end_ms >= self.closed_ms && self.move_mark(store, node, Some(end_ms))?)
    }

    fn take_free(
        &self,
        store: &mut dyn LeaseStore,
        neighbours: &Neighbours,
    ) -> Result<Result<Taken, NoLease>> {
        let geometry = self.geometry;
        let latest_ms =
            geometry.time_of(self.latest_start.min(self.end - 1)).min(self.snapshot.now_ms);
        if self.closed_ms > latest_ms {
            let (opens_ms, wait_ms) = (self.closed_ms, self.closed_ms - latest_ms);
            return Ok(Err(NoLease::Closed { opens_ms, wait_ms }));
        }
        let marks = self.nodes.clone().map(|node| (node, self.snapshot.marks.get(&node).copied()));
        let free = marks.filter(|(_, mark)| mark.is_none_or(|mark| mark <= latest_ms));
        let mut free: Vec<_> = free.take(CANDIDATES).collect();
        free.sort_by_cached_key(|&(node, _)| {
            (neighbours.siblings.contains(&node), mix(neighbours.seed ^ node))
        });
        let mut races = 0;
        for &(node, mark) in &free {
            if races == MAX_RACES {
                return Ok(Err(NoLease::Outrun));
            }
            if (neighbours.is_claimed)(node)? {
                continue;
            }
            if self.move_mark(store, node, mark)? {
                let start_ms = mark.unwrap_or(0).max(self.closed_ms);
                let start = start_ms.saturating_sub(geometry.epoch_ms).div_ceil(geometry.tick_ms);
                return Ok(Ok(Taken { node, start }));
            }
            races += 1;
        }
        Ok(Err(if races == 0 && !free.is_empty() { NoLease::Claimed } else { NoLease::Full }))
    }

    fn move_mark(
        &self,
        store: &mut dyn LeaseStore,
        node: u64,
        from_ms: Option<u64>,
    ) -> Result<bool> {
        store.move_mark(&self.geometry.key(), node, from_ms, self.geometry.time_of(self.end))
    }
}

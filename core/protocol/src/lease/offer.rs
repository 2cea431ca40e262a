//! Taking a lease from one part of a store's pool: on the machine's own node, or on a free one.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use super::failover::SERVER_SKEW_MS;
use super::{LeaseSnapshot, LeaseStore};
use crate::stream::Stream;
use crate::stream::table::is_in_use;
use uniflake_format::error::Result;
use uniflake_format::hash::mix;

/// A node is picked among the lowest free ones, which keeps a huge pool's table small.
const CANDIDATES: usize = 1024;
/// Machines that start together all want the few wide shares first, and most lose those races.
const MAX_RACES: usize = 64;

/// The ordinary nodes or the standby ones, and the lease that may be had on them.
pub(super) struct Offer<'a, S> {
    pub stream: &'a S,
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
    /// Nodes are free, but other machines took each one that was tried.
    Outrun,
}

impl<S: Stream> Offer<'_, S> {
    /// `held` is the machine's node, and the end of its lease.
    pub fn take(
        &self,
        store: &mut dyn LeaseStore,
        held: Option<(u64, u64)>,
    ) -> Result<Result<Taken, NoLease>> {
        if let Some((node, end_ms)) = held
            && self.nodes.contains(&node)
            && !self.has_better_than(node)?
            && self.extend(store, node, end_ms)?
        {
            return Ok(Ok(Taken { node, start: 0 }));
        }
        self.take_free(store)
    }

    /// A lease gives way to another stream of the machine, and moves to a wider share.
    fn has_better_than(&self, node: u64) -> Result<bool> {
        let rules = self.stream.rules();
        let width = if is_in_use(self.stream, node)? { 0 } else { rules.width(node) };
        for (other, _) in self.free().into_iter().filter(|free| rules.width(free.0) > width) {
            if !is_in_use(self.stream, other)? {
                return Ok(true);
            }
        }
        Ok(false)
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

    /// A node is free if it has been handed out no further than this.
    fn latest_ms(&self) -> u64 {
        let geometry = self.stream.rules().geometry();
        geometry.time_of(self.latest_start.min(self.end - 1)).min(self.snapshot.now_ms)
    }

    /// The free nodes with their marks: the widest first, and otherwise at random.
    fn free(&self) -> Vec<(u64, Option<u64>)> {
        let latest_ms = self.latest_ms();
        if self.closed_ms > latest_ms {
            return Vec::new();
        }
        let marks = self.nodes.clone().map(|node| (node, self.snapshot.marks.get(&node).copied()));
        let free = marks.filter(|(_, mark)| mark.is_none_or(|mark| mark <= latest_ms));
        let mut free: Vec<_> = free.take(CANDIDATES).collect();
        let (rules, holder) = (self.stream.rules(), self.stream.holder());
        free.sort_by_cached_key(|&(node, _)| (Reverse(rules.width(node)), mix(holder ^ node)));
        free
    }

    fn take_free(&self, store: &mut dyn LeaseStore) -> Result<Result<Taken, NoLease>> {
        if self.closed_ms > self.latest_ms() {
            let (opens_ms, wait_ms) = (self.closed_ms, self.closed_ms - self.latest_ms());
            return Ok(Err(NoLease::Closed { opens_ms, wait_ms }));
        }
        let geometry = self.stream.rules().geometry();
        let (mut free, mut races) = (VecDeque::from(self.free()), 0);
        let mut unchecked = free.len();
        while let Some((node, mark)) = free.pop_front() {
            // A node that another stream of the machine is using goes last, since they would have
            // to take turns.
            if unchecked > 0 {
                unchecked -= 1;
                if is_in_use(self.stream, node)? {
                    free.push_back((node, mark));
                    continue;
                }
            }
            if self.move_mark(store, node, mark)? {
                let start_ms = mark.unwrap_or(0).max(self.closed_ms);
                let start = start_ms.saturating_sub(geometry.epoch_ms).div_ceil(geometry.tick_ms);
                return Ok(Ok(Taken { node, start }));
            }
            races += 1;
            if races == MAX_RACES {
                return Ok(Err(NoLease::Outrun));
            }
        }
        Ok(Err(NoLease::Full))
    }

    fn move_mark(
        &self,
        store: &mut dyn LeaseStore,
        node: u64,
        from_ms: Option<u64>,
    ) -> Result<bool> {
        let rules = self.stream.rules();
        store.move_mark(&rules.key(), node, from_ms, rules.geometry().time_of(self.end))
    }
}

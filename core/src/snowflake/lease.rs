//! Leases: a node, for a range of time.
//!
//! The store keeps a mark for each node: the time up to which it has been handed out. Whoever
//! moves a mark forward, and hears so, owns the range between. Ranges cannot overlap, so no
//! clock, pause or partition can give two machines the same node at the same tick.

use std::ops::RangeInclusive;

use super::join::warn_out_of_reach;
use super::machine::{Key, Locks, MachineAccess};
use super::{Config, StreamAccess, StreamWord, close_through, recovery, streams};
use crate::error::{Result, bail};
use crate::hash::mix;
use crate::state::{Atomic, refill};
use crate::store::{LeaseSnapshot, LeaseStore, Marker};
use crate::time::format_time;

/// A crash-looping pod holds each node this long, not for the whole of `lease_ms`.
const FIRST_LEASE_MS: u64 = 10_000;
const GROWTH: u64 = 3;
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
}

/// Starts the renewal that is due at `tick`, if no other caller has.
pub(crate) fn renew_ahead(stream: &impl StreamAccess, tick: u64) {
    let config = stream.config();
    // Putting off the next try first spaces out failures, and covers for a caller who is killed.
    let pause = (stream.word(StreamWord::LeaseMs).get() / 16).div_ceil(config.layout.tick_ms());
    let due = stream.word(StreamWord::RenewAt).get();
    if due <= tick && stream.word(StreamWord::RenewAt).replace(due, tick + pause.max(1)) {
        refill::ahead(stream, StreamWord::RefillStartedMs as usize, tick, config.timeout_ms);
    }
}

/// One round of getting a lease that covers `tick`. `waited_us` adds up the rounds.
pub(crate) fn wait_for(stream: &impl StreamAccess, tick: u64, waited_us: &mut u64) -> Result<()> {
    let (config, word) = (stream.config(), |word| stream.word(word).get());
    let is_needed = || {
        tick.max(word(StreamWord::OrderFloor)) >= config.geometry().tick_of(word(StreamWord::Grant))
    };
    let turn = StreamWord::RefillStartedMs as usize;
    refill::wait_for(stream, turn, tick, config.timeout_ms, waited_us, is_needed)
}

/// One trip to the store. It may outlast the caller's claims, so it takes its own.
pub(crate) fn refill(
    stream: &impl MachineAccess,
    store: &mut dyn LeaseStore,
    tick: u64,
) -> Result<()> {
    let config = stream.config();
    // This keeps version 0.1.0 from taking the file over for another store meanwhile. A worker
    // that may no longer open the file has its parent's claim instead.
    let on_file = stream.file_locks().ok().flatten();
    if let Some(locks) = &on_file {
        let settings = config.settings_token(stream.identity());
        locks.hold(Key::Settings, settings)?;
        if locks.is_contested(Key::Settings, settings)? {
            return Ok(());
        }
    }
    let (probe, token) = (stream.machine_locks()?, config.store_hash().unwrap_or(0));
    let (geometry, mut siblings) = (config.geometry(), stream.siblings());
    let used = streams::nodes_of(&siblings, geometry, tick);
    let start = tick.max(stream.word(StreamWord::OrderFloor).get());
    siblings.retain(|sibling| sibling.last_tick(geometry) >= start);
    let still_ahead = streams::nodes_of(&siblings, geometry, tick);
    let is_claimed =
        |node| Ok(still_ahead.contains(&node) || probe.is_contested(Key::Node(node), token)?);
    let neighbours = Neighbours { siblings: used, is_claimed: &is_claimed };
    obtain(stream, store, tick, stream.random()?, &neighbours)
}

/// Extends the machine's lease past `tick`, or takes a new one. `seed` picks the node.
pub(crate) fn obtain(
    stream: &impl StreamAccess,
    store: &mut dyn LeaseStore,
    tick: u64,
    seed: u64,
    neighbours: &Neighbours,
) -> Result<()> {
    let config = stream.config();
    let geometry = config.geometry();
    let key = geometry.key();
    let held = stream.word(StreamWord::Grant).get();
    let (held_node, held_end) = (geometry.node_of(held), geometry.tick_of(held));

    let asked_ms = stream.now_us() / 1000;
    let snapshot = store.leases(Some(&key))?;
    let marker = snapshot.marker()?;
    snapshot.check_skew(asked_ms, stream.now_us() / 1000, config.skew_ms)?;
    marker.check_open(snapshot.now_ms)?;
    let pool = pool_of(config, marker)?;

    let length_ms = match held {
        0 => FIRST_LEASE_MS.max(4 * geometry.tick_ms),
        _ => stream.word(StreamWord::LeaseMs).get().saturating_mul(GROWTH).max(FIRST_LEASE_MS),
    }
    .min(config.lease_ms);
    // `recover_store` counts on no lease ending later than this.
    let horizon_ms = snapshot.now_ms + config.skew_ms + config.lease_ms;
    let tick = tick.max(reachable_floor(stream, geometry.tick_at(horizon_ms)));
    let end_ms = (geometry.time_of(tick).max(snapshot.now_ms) + length_ms).min(horizon_ms);
    let end = geometry.tick_at(end_ms).min(geometry.end_tick());
    if end <= tick {
        bail!(
            Clock,
            "this machine's IDs have reached {}, too far past the store's clock ({}) for a lease; \
             its clock once ran ahead, or after= is set too high; run `uniflake doctor`",
            format_time(geometry.time_of(tick)),
            format_time(snapshot.now_ms)
        );
    }
    if end <= held_end {
        return Ok(());
    }

    let (from_ms, to_ms) = (geometry.time_of(held_end), geometry.time_of(end));
    let may_extend = held != 0 && pool.contains(&held_node) && from_ms >= marker.floor_ms;
    let (node, start) = if may_extend && store.move_mark(&key, held_node, Some(from_ms), to_ms)? {
        (held_node, None)
    } else {
        // Not from further ahead than an ID may be.
        let latest_start = tick.max(geometry.tick_at(stream.now_us() / 1000) + config.lead_ticks);
        let latest_ms = geometry.time_of(latest_start.min(end - 1)).min(snapshot.now_ms);
        let mut free = free_nodes(&snapshot, marker, pool, latest_ms)?;
        free.sort_by_cached_key(|&(node, _)| {
            (neighbours.siblings.contains(&node), mix(seed ^ node))
        });
        let (node, mark) = take_first(config, store, &free, to_ms, neighbours)?;
        let start_ms = mark.unwrap_or(0).max(marker.floor_ms);
        (node, Some(start_ms.saturating_sub(geometry.epoch_ms).div_ceil(geometry.tick_ms)))
    };

    // Had the store been emptied since the first read, the write would have met no resistance.
    if store.leases(None)?.marker()? != marker {
        bail!(Store, "the store was reset while a lease was being taken; try again");
    }
    if !stream.is_ours() {
        return Ok(());
    }
    if held == 0 {
        // A file that is now lost may have had a random node, whose microseconds led the clock.
        recovery::skip_micros(stream, (asked_ms + config.random_micro_lead_ms() + 1) * 1000 - 1);
    }
    if let Some(before_start) = start.and_then(|start| start.checked_sub(1)) {
        close_through(stream, before_start);
    }
    stream.word(StreamWord::LeaseMs).set(length_ms);
    stream.word(StreamWord::RenewAt).set(tick + (length_ms / 4).div_ceil(geometry.tick_ms));
    // The end is in the high bits, so of two leases the one that lasts longer stays.
    stream.word(StreamWord::Grant).raise(geometry.first_in(end) | geometry.place_node(node));
    Ok(())
}

/// The store's nodes that the layout has.
fn pool_of(config: &Config, marker: &Marker) -> Result<RangeInclusive<u64>> {
    let layout = &config.layout;
    let (first, last) =
        (*marker.nodes.start(), *marker.nodes.end().min(&(layout.node_count() - 1)));
    if first > last {
        bail!(
            Config,
            "the store leases nodes from {first} up, and the layout {layout} ends at node {last}"
        );
    }
    config.check_below_max_nodes("the last of the store's pool", last)?;
    Ok(first..=last)
}

/// The tick past the directory's other streams. It is given up if no lease can reach it.
fn reachable_floor(stream: &impl StreamAccess, horizon: u64) -> u64 {
    let floor = stream.word(StreamWord::OrderFloor).get();
    if floor < horizon.min(stream.config().geometry().end_tick()) {
        return floor;
    }
    if stream.word(StreamWord::OrderFloor).replace(floor, 0) {
        warn_out_of_reach(stream.config(), floor - 1);
    }
    0
}

/// The nodes that are free by `latest_ms`, each with its mark.
fn free_nodes(
    snapshot: &LeaseSnapshot,
    marker: &Marker,
    pool: RangeInclusive<u64>,
    latest_ms: u64,
) -> Result<Vec<(u64, Option<u64>)>> {
    if marker.floor_ms > latest_ms {
        bail!(
            Store,
            "the store is recovering, and by this machine's clock opens at {}",
            format_time(marker.floor_ms)
        );
    }
    let (first, last) = (*pool.start(), *pool.end());
    let free: Vec<_> = pool
        .map(|node| (node, snapshot.marks.get(&node).copied()))
        .filter(|(_, mark)| mark.is_none_or(|mark| mark <= latest_ms))
        .take(CANDIDATES)
        .collect();
    if free.is_empty() {
        bail!(
            Exhausted,
            "every node in the store's pool ({first} to {last}) is leased; one comes free when \
             its lease ends, so wait, shorten lease_ms, or use a wider pool"
        );
    }
    Ok(free)
}

/// Moves the mark of the first of these nodes that nobody else takes first.
fn take_first(
    config: &Config,
    store: &mut dyn LeaseStore,
    free: &[(u64, Option<u64>)],
    to_ms: u64,
    neighbours: &Neighbours,
) -> Result<(u64, Option<u64>)> {
    let mut races = 0;
    for &(node, mark) in free {
        if races == MAX_RACES {
            bail!(Store, "other machines took each of {MAX_RACES} free nodes first; try again");
        }
        if !(neighbours.is_claimed)(node)? {
            if store.move_mark(&config.geometry().key(), node, mark, to_ms)? {
                return Ok((node, mark));
            }
            races += 1;
        }
    }
    if races == 0 {
        bail!(
            NodeConflict,
            "every free node of the store's pool is in use on this machine under other settings; \
             keep set nodes out of the pool, or widen it"
        );
    }
    bail!(
        Exhausted,
        "other machines took every node that was free in the store's pool; one comes free when its \
         lease ends, so wait, shorten lease_ms, or use a wider pool"
    )
}

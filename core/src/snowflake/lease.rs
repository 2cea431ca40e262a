//! Leases: a node, for a range of time.
//!
//! The store keeps a mark for each node: the time up to which it has been handed out. Whoever
//! moves a mark forward, and hears so, owns the range between. Ranges cannot overlap, so no
//! clock, pause or partition can give two machines the same node at the same tick.

use super::{StreamAccess, StreamWord, close_through};
use crate::error::{Result, bail};
use crate::hash::mix;
use crate::state::{Atomic, refill};
use crate::store::{LeaseSnapshot, Marker, Store};
use crate::time::format_time;

/// A crash-looping pod holds each node this long, not for the whole of `lease_ms`.
const FIRST_LEASE_MS: u64 = 10_000;
const GROWTH: u64 = 3;
/// A node is picked among the lowest free ones, which keeps a huge pool's table small.
const CANDIDATES: usize = 1024;
const MAX_RACES: u64 = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Terms {
    pub lease_ms: u64,
    pub skew_ms: u64,
    pub timeout_ms: u64,
}

/// Starts the renewal that is due at `tick`, if no other caller has.
pub(crate) fn renew_ahead(stream: &impl StreamAccess, tick: u64) {
    let plan = stream.plan();
    let Some(terms) = &plan.terms else { return };
    // Putting off the next try first spaces out failures, and covers for a caller who is killed.
    let pause = (stream.cell(StreamWord::LeaseMs).get() / 16).div_ceil(plan.layout.tick_ms());
    let due = stream.cell(StreamWord::RenewAt).get();
    if due <= tick && stream.cell(StreamWord::RenewAt).replace(due, tick + pause.max(1)) {
        refill::ahead(stream, StreamWord::RefillStartedMs as usize, tick, terms.timeout_ms);
    }
}

/// Extends the machine's lease past `tick`, or takes a new one. `seed` picks the node.
pub(crate) fn obtain(
    stream: &impl StreamAccess,
    store: &mut dyn Store,
    tick: u64,
    seed: u64,
) -> Result<()> {
    let plan = stream.plan();
    let Some(terms) = &plan.terms else { bail!(Internal, "a lease was wanted without a store") };
    let geometry = plan.geometry();
    let key = geometry.key();
    let held = stream.cell(StreamWord::Grant).get();
    let (held_node, held_end) = (geometry.node_of(held), geometry.tick_of(held));

    let asked_ms = stream.now_us() / 1000;
    let snapshot = store.leases(Some(&key))?;
    let marker = snapshot.marker()?;
    snapshot.check_skew(asked_ms, stream.now_us() / 1000, terms.skew_ms)?;
    marker.check_open(snapshot.now_ms)?;

    let length_ms = match held {
        0 => FIRST_LEASE_MS.max(4 * geometry.tick_ms),
        _ => stream.cell(StreamWord::LeaseMs).get().saturating_mul(GROWTH).max(FIRST_LEASE_MS),
    }
    .min(terms.lease_ms);
    // `recover_store` counts on no lease ending later than this.
    let horizon_ms = snapshot.now_ms + terms.skew_ms + terms.lease_ms;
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
    let may_extend = held != 0 && marker.nodes.contains(&held_node) && from_ms >= marker.floor_ms;
    let (node, start) = if may_extend && store.move_mark(&key, held_node, Some(from_ms), to_ms)? {
        (held_node, None)
    } else {
        // Not from further ahead than an ID may be.
        let latest_start = tick.max(geometry.tick_at(stream.now_us() / 1000) + plan.lead_ticks);
        let latest_ms = geometry.time_of(latest_start.min(end - 1)).min(snapshot.now_ms);
        let (node, start_ms) = take_free(stream, store, &snapshot, marker, latest_ms, to_ms, seed)?;
        (node, Some(start_ms.saturating_sub(geometry.epoch_ms).div_ceil(geometry.tick_ms)))
    };

    // Had the store been emptied since the first read, the write would have met no resistance.
    if store.leases(None)?.marker()? != marker {
        bail!(Store, "the store was reset while a lease was being taken; try again");
    }
    if let Some(before_start) = start.and_then(|start| start.checked_sub(1)) {
        close_through(stream, before_start);
    }
    stream.cell(StreamWord::LeaseMs).set(length_ms);
    stream.cell(StreamWord::RenewAt).set(tick + (length_ms / 4).div_ceil(geometry.tick_ms));
    // The end is in the high bits, so of two leases the one that lasts longer stays.
    stream.cell(StreamWord::Grant).raise(geometry.first_in(end) | geometry.place_node(node));
    Ok(())
}

/// Moves the mark of a node that is free by `latest_ms`. Returns the node and where it started.
fn take_free(
    stream: &impl StreamAccess,
    store: &mut dyn Store,
    snapshot: &LeaseSnapshot,
    marker: &Marker,
    latest_ms: u64,
    to_ms: u64,
    seed: u64,
) -> Result<(u64, u64)> {
    let layout = &stream.plan().layout;
    let (first, last) =
        (*marker.nodes.start(), *marker.nodes.end().min(&(layout.node_count() - 1)));
    if first > last {
        bail!(
            Config,
            "the store leases nodes from {first} up, and the layout {layout} ends at node {last}"
        );
    }
    if marker.floor_ms > latest_ms {
        bail!(
            Store,
            "the store is recovering, and by this machine's clock opens at {}",
            format_time(marker.floor_ms)
        );
    }
    let mut free: Vec<(u64, Option<u64>)> = (first..=last)
        .map(|node| (node, snapshot.marks.get(&node).copied()))
        .filter(|(_, mark)| mark.is_none_or(|mark| mark <= latest_ms))
        .take(CANDIDATES)
        .collect();
    for race in 0..MAX_RACES {
        if free.is_empty() {
            bail!(
                Exhausted,
                "every node in the store's pool ({first} to {last}) is leased; one comes free when \
                 its lease ends, so wait, shorten lease_ms, or use a wider pool"
            );
        }
        let (node, mark) = free.swap_remove(mix(seed.wrapping_add(race)) as usize % free.len());
        if store.move_mark(&layout.geometry.key(), node, mark, to_ms)? {
            return Ok((node, mark.unwrap_or(0).max(marker.floor_ms)));
        }
    }
    bail!(Store, "other machines took each of {MAX_RACES} free nodes first; try again")
}

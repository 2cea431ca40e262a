//! Leases: a node, for a range of time.
//!
//! The store keeps a mark for each node: the time up to which it has been handed out. Whoever
//! moves a mark forward, and hears so, owns the range between. Ranges cannot overlap, so no
//! clock, pause or partition can give two machines the same node at the same tick.

use super::join::warn_out_of_reach;
use super::machine::{Key, Locks, MachineAccess};
use super::offer::{Neighbours, NoLease, Offer, Taken};
use super::{Config, StreamAccess, StreamWord, close_through, recovery, streams};
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::state::{Atomic, refill};
use crate::store::failover::{self, Pool, Remembered, closed_until};
use crate::store::{LeaseStore, Marker};
use crate::time::format_time;
use crate::warning::warn_once;

/// A crash-looping pod holds each node this long, not for the whole of `lease_ms`.
const FIRST_LEASE_MS: u64 = 10_000;
const GROWTH: u64 = 3;
/// A caller who waits for a store to open keeps this much of its timeout for the trip there.
const TRIP_MS: u64 = 100;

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
    let asked_us = stream.now_us();
    match refill::wait_for(stream, turn, tick, config.timeout_ms, waited_us, is_needed) {
        Err(refusal) if refusal.kind() != ErrorKind::Internal => {
            // After a failover the store opens within seconds, which is worth waiting for.
            let now_us = stream.now_us();
            let wait_us =
                word(StreamWord::StoreOpensMs).saturating_mul(1000).saturating_sub(now_us);
            *waited_us = wait_us.saturating_add(*waited_us + now_us.saturating_sub(asked_us));
            if wait_us == 0 || *waited_us / 1000 + TRIP_MS > config.timeout_ms {
                return Err(refusal);
            }
            stream.sleep_us(wait_us)
        }
        other => other,
    }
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
    let neighbours = Neighbours { siblings: used, is_claimed: &is_claimed, seed: stream.random()? };
    obtain(stream, store, tick, &neighbours)
}

/// Extends the machine's lease past `tick`, or takes a new one.
pub(crate) fn obtain(
    stream: &impl StreamAccess,
    store: &mut dyn LeaseStore,
    tick: u64,
    neighbours: &Neighbours,
) -> Result<()> {
    let config = stream.config();
    let geometry = config.geometry();
    // This is written after the grant, so it must be read before it.
    let written_ms = stream.word(StreamWord::MarkerWrittenMs).get();
    let grant = stream.word(StreamWord::Grant).get();
    let held =
        (grant != 0).then(|| (geometry.node_of(grant), geometry.time_of(geometry.tick_of(grant))));

    let asked_ms = stream.now_us() / 1000;
    let snapshot = failover::read_leases(store, geometry, Remembered { written_ms, lease: held })?;
    snapshot.check_skew(asked_ms, stream.now_us() / 1000, config.skew_ms)?;
    let (marker, store_ms) = (snapshot.marker()?, snapshot.now_ms);
    let pool = pool_of(config, marker)?;

    let (longest_ms, skew_ms) = limits(config, marker);
    // Closing the store after a failover counts on no lease ending later than this.
    let horizon_ms = store_ms + skew_ms + longest_ms;
    let tick = tick.max(reachable_floor(stream, geometry.tick_at(horizon_ms)));
    let length_ms = match held {
        None => FIRST_LEASE_MS,
        Some(_) => {
            stream.word(StreamWord::LeaseMs).get().saturating_mul(GROWTH).max(FIRST_LEASE_MS)
        }
    };
    let length_ms = length_ms.min(longest_ms).max(4 * geometry.tick_ms);
    let end_by = |horizon_ms| {
        let end_ms = (geometry.time_of(tick).max(store_ms) + length_ms).min(horizon_ms);
        geometry.tick_at(end_ms).min(geometry.end_tick())
    };
    if end_by(horizon_ms) <= tick {
        bail!(
            Clock,
            "this machine's IDs have reached {}, too far past the store's clock ({}) for a lease; \
             its clock once ran ahead, or after= is set too high; run `uniflake doctor`",
            format_time(geometry.time_of(tick)),
            format_time(store_ms)
        );
    }

    let ordinary = Offer {
        geometry,
        snapshot: &snapshot,
        nodes: pool.ordinary.clone(),
        closed_ms: marker.closed_ms(),
        end: end_by(horizon_ms),
        // Not from further ahead than an ID may be.
        latest_start: tick.max(stream.clock_tick() + config.lead_ticks),
    };
    let standby = Offer {
        nodes: pool.standby.clone(),
        closed_ms: pool.standby_closed_ms(&snapshot, marker),
        end: end_by(horizon_ms.min(store_ms + pool.standby_ms)),
        ..ordinary
    };
    let mut refusals = Vec::new();
    for offer in [ordinary, standby].iter().filter(|it| !it.nodes.is_empty() && it.end > tick) {
        if offer.end <= geometry.tick_of(grant) {
            return Ok(());
        }
        let Taken { node, start } = match offer.take(store, held, neighbours)? {
            Ok(taken) => taken,
            Err(refusal) => {
                refusals.push(refusal);
                continue;
            }
        };
        // Had the store been emptied or replaced since the first read, the write would have met no
        // resistance.
        let again = store.leases(None)?;
        if again.marker()? != marker || again.server != snapshot.server {
            bail!(Store, "the store was reset while a lease was being taken; try again");
        }
        if !stream.is_ours() {
            return Ok(());
        }
        if held.is_none() {
            // A file that is now lost may have had a random node, whose microseconds led the clock.
            recovery::skip_micros(
                stream,
                (asked_ms + config.random_micro_lead_ms() + 1) * 1000 - 1,
            );
        }
        if let Some(before_start) = start.checked_sub(1) {
            close_through(stream, before_start);
        }
        let length_ms = length_ms.min((offer.end - tick) * geometry.tick_ms);
        stream.word(StreamWord::LeaseMs).set(length_ms);
        stream.word(StreamWord::RenewAt).set(tick + (length_ms / 4).div_ceil(geometry.tick_ms));
        // The end is in the high bits, so of two leases the one that lasts longer stays.
        stream
            .word(StreamWord::Grant)
            .raise(geometry.first_in(offer.end) | geometry.place_node(node));
        stream.word(StreamWord::MarkerWrittenMs).raise(marker.written_ms());
        stream.word(StreamWord::StoreId).set(marker.nonce);
        return Ok(());
    }
    Err(explain(stream, &pool, &refusals))
}

/// The longest lease, and the skew on top of it, that both the machine and the store allow.
fn limits(config: &Config, marker: &Marker) -> (u64, u64) {
    let Some(store) = marker.failover else { return (config.lease_ms, config.skew_ms) };
    if config.lease_ms > store.lease_ms {
        warn_once!(
            "lease_ms is {}, but the store was set up to grant at most {} ms, so leases are cut to \
             that; set lease_ms to it",
            config.lease_ms,
            store.lease_ms
        );
    }
    (config.lease_ms.min(store.lease_ms), config.skew_ms.min(store.skew_ms))
}

fn pool_of(config: &Config, marker: &Marker) -> Result<Pool> {
    let (layout, pool) = (&config.layout, Pool::new(marker, config.geometry()));
    if pool.ordinary.is_empty() {
        let (first, last) = (marker.nodes.start(), layout.node_count() - 1);
        bail!(
            Config,
            "the store leases nodes from {first} up, and the layout {layout} ends at node {last}"
        );
    }
    config.check_below_max_nodes("the last of the store's pool", pool.standby.end - 1)?;
    Ok(pool)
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

/// Why neither an ordinary nor a standby node could be had, from the refusals in that order.
fn explain(stream: &impl StreamAccess, pool: &Pool, refusals: &[NoLease]) -> Error {
    let (first, last) = (pool.ordinary.start, pool.standby.end - 1);
    match *refusals {
        [NoLease::Closed { opens_ms, .. }] if !pool.standby.is_empty() => closed_until(opens_ms)
            .context("this machine's IDs are too far past the store's clock for a standby node"),
        [.., NoLease::Closed { opens_ms, wait_ms }] => {
            stream.word(StreamWord::StoreOpensMs).set(stream.now_us() / 1000 + wait_ms + 1);
            closed_until(opens_ms)
        }
        [NoLease::Closed { opens_ms, .. }, _] => error!(
            Exhausted,
            "every standby node ({} to {last}) is leased, and after a failover the others open only \
             at {}; wait, or use a wider pool",
            pool.standby.start,
            format_time(opens_ms)
        ),
        _ if refusals.contains(&NoLease::Outrun) => {
            error!(Store, "other machines took each free node first; try again")
        }
        _ if refusals.contains(&NoLease::Claimed) => error!(
            NodeConflict,
            "every free node of the store's pool is in use on this machine under other settings; \
             keep set nodes out of the pool, or widen it"
        ),
        _ => error!(
            Exhausted,
            "every node in the store's pool ({first} to {last}) is leased; one comes free when \
             its lease ends, so wait, shorten lease_ms, or use a wider pool"
        ),
    }
}

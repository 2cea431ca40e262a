//! Getting a lease for a stream, and renewing it ahead of time.

use super::failover::{self, Pool, Remembered, SEVERAL_SERVERS, closed_until, too_far_for_standby};
use super::offer::{NoLease, Offer, Taken};
use super::{LeaseStore, Marker, Terms};
use crate::stream::permit::PATIENCE_MS;
use crate::stream::{Rules, Source, Stream, Word};
use crate::{Atomic, refill};
use uniflake_format::error::{Error, ErrorKind, Result, bail, error};
use uniflake_format::time::format_time;

/// A crash-looping pod holds each node this long, not for the whole of `lease_ms`.
const FIRST_LEASE_MS: u64 = 10_000;
/// A try fails if it meets others' writes, or a table that is being dropped. The next one will not.
const TRIES: u32 = 4;
const TURN: usize = Word::RefillStartedMs as usize;

/// How long one call has waited so far.
#[derive(Default)]
pub(crate) struct Waited {
    /// For an answer from the store.
    answer_us: u64,
    /// For the store to open, which does not count towards the timeout.
    opening_us: u64,
}

/// The leased node, and the tick up to which a permit may use it. `None` after one round of getting
/// or renewing a lease that covers `tick`.
pub(crate) fn covering(
    stream: &impl Stream,
    terms: Terms,
    tick: u64,
    waited: &mut Waited,
) -> Result<Option<(u64, u64)>> {
    let (rules, geometry) = (stream.rules(), stream.rules().geometry());
    let (lease, due) = (stream.word(Word::Lease).get(), stream.word(Word::RenewAt).get());
    if tick >= geometry.tick_of(lease) {
        wait_for(stream, terms, tick, waited)?;
    } else if tick < due {
        return Ok(Some((geometry.node_of(lease), geometry.tick_of(lease).min(due))));
    } else {
        // Putting off the next try first spaces out failures, and covers for a caller who is killed.
        let pause_ms = length_ms(stream, tick).min(terms.own.lease_ms) / 16;
        let pause = rules.ticks(pause_ms).min((geometry.tick_of(lease) - tick) / 2);
        if stream.word(Word::RenewAt).replace(due, tick + pause + 1) {
            refill::ahead(stream, TURN, tick, terms.timeout_ms);
        }
    }
    Ok(None)
}

fn wait_for(stream: &impl Stream, terms: Terms, tick: u64, waited: &mut Waited) -> Result<()> {
    let is_needed = || tick >= stream.rules().geometry().tick_of(stream.word(Word::Lease).get());
    let (asked_us, answer_us) = (stream.now_us(), &mut waited.answer_us);
    let Err(refusal) = refill::wait_for(stream, TURN, tick, terms.timeout_ms, answer_us, is_needed)
    else {
        return Ok(());
    };
    // After a failover the standby nodes open within seconds, which is worth waiting for.
    let Some(opens_ms) = refusal.until_ms() else { return Err(refusal) };
    let now_us = stream.now_us();
    let wait_us = opens_ms.saturating_mul(1000).saturating_sub(now_us).max(1000);
    if wait_us / 1000 > PATIENCE_MS {
        return Err(refusal);
    }
    let trip_us = now_us.saturating_sub(asked_us).min(terms.timeout_ms * 1000);
    waited.opening_us += std::mem::take(answer_us) + trip_us + wait_us;
    if waited.opening_us / 1000 > PATIENCE_MS {
        return Err(refusal.reworded(format!("the store keeps closing again: {SEVERAL_SERVERS}")));
    }
    stream.sleep_us(wait_us)
}

/// A lease is no longer than its stream has been drawing, so that machines which live for a short
/// while do not fill the pool.
fn length_ms(stream: &impl Stream, tick: u64) -> u64 {
    let (lease, since) = (stream.word(Word::Lease).get(), stream.word(Word::GapEnd).get());
    let age = if lease == 0 || since == 0 { 0 } else { tick.saturating_sub(since) };
    (age * stream.rules().layout.tick_ms()).max(FIRST_LEASE_MS)
}

/// One trip to the store, which extends the stream's lease past `tick` or takes a new one. Returns
/// the number that names the store. `nonce` is a random number.
pub fn obtain(
    stream: &impl Stream,
    store: &mut dyn LeaseStore,
    tick: u64,
    nonce: u64,
) -> Result<u64> {
    let may_pass = |error: &Error| error.kind() == ErrorKind::Store && error.reason().is_none();
    for attempt in 1..TRIES {
        match try_to_obtain(stream, store, tick, nonce.rotate_left(attempt)) {
            Err(error) if may_pass(&error) => {}
            result => return result,
        }
    }
    try_to_obtain(stream, store, tick, nonce)
}

fn try_to_obtain(
    stream: &impl Stream,
    store: &mut dyn LeaseStore,
    tick: u64,
    nonce: u64,
) -> Result<u64> {
    let (rules, geometry) = (stream.rules(), stream.rules().geometry());
    let Source::Leased(terms) = rules.source else {
        bail!(Internal, "a lease was wanted without a store");
    };
    // This is written after the lease, so it must be read before it.
    let written_ms = stream.word(Word::MarkerWrittenMs).get();
    let lease = stream.word(Word::Lease).get();
    let held =
        (lease != 0).then(|| (geometry.node_of(lease), geometry.time_of(geometry.tick_of(lease))));

    let asked_ms = stream.now_us() / 1000;
    let remembered = Remembered { written_ms, lease: held };
    let snapshot = failover::read_leases(store, Some(&rules.key()), terms, remembered, nonce)?;
    snapshot.check_skew(asked_ms, stream.now_us() / 1000, terms.own.skew_ms)?;
    let (marker, store_ms) = (snapshot.marker()?, snapshot.now_ms);
    let pool = pool_of(rules, marker)?;

    let limits = terms.own.within(marker.failover.map_or(terms.fixed, |it| it.limits));
    // Closing the store after a failover counts on no lease ending later than this.
    let horizon_ms = store_ms + limits.skew_ms + limits.lease_ms;
    let length_ms = length_ms(stream, tick).min(limits.lease_ms).max(4 * geometry.tick_ms);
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
        stream,
        snapshot: &snapshot,
        nodes: pool.ordinary.clone(),
        closed_ms: marker.closed_ms(),
        end: end_by(horizon_ms),
        // Not from further ahead than an ID may be.
        latest_start: tick.max(stream.clock_tick() + rules.lead_ticks()),
    };
    let standby = Offer {
        nodes: pool.standby.clone(),
        closed_ms: pool.standby_closed_ms(marker),
        end: end_by(horizon_ms.min(store_ms + pool.standby_ms)),
        ..ordinary
    };
    let mut refusals = Vec::new();
    for offer in [ordinary, standby].iter().filter(|it| !it.nodes.is_empty() && it.end > tick) {
        if offer.end <= geometry.tick_of(lease) {
            return Ok(marker.nonce);
        }
        let Taken { node, start } = match offer.take(store, held)? {
            Ok(taken) => taken,
            Err(refusal) => {
                refusals.push(refusal);
                continue;
            }
        };
        // An emptied store accepts any compare-and-set, so check the marker again.
        let again = store.leases(None)?;
        if again.marker.as_ref() != Some(marker) || again.server != snapshot.server {
            bail!(Store, "the store was reset while a lease was being taken; try again");
        }
        stream.close_below(start);
        let length = (offer.end - tick).min(rules.ticks(length_ms));
        stream.word(Word::RenewAt).set(tick + length.div_ceil(4));
        // The end is in the high bits, so of two leases the one that lasts longer stays.
        stream.word(Word::Lease).raise(geometry.first_in(offer.end) | geometry.place_node(node));
        stream.word(Word::MarkerWrittenMs).raise(marker.written_ms());
        return Ok(marker.nonce);
    }
    Err(explain(stream, &pool, &refusals))
}

fn pool_of(rules: &Rules, marker: &Marker) -> Result<Pool> {
    let (layout, pool) = (&rules.layout, Pool::new(marker, rules.geometry()));
    let (first, last) = (marker.nodes.start(), layout.node_count() - 1);
    match (pool.ordinary.is_empty(), rules.has_shares) {
        (false, _) => Ok(pool),
        (_, false) => bail!(
            Config,
            "the store leases nodes from {first} up, and the layout {layout} ends at node {last}"
        ),
        (_, true) => bail!(
            Config,
            "the store leases nodes from {first} up, and uniqid's 13 characters hold nodes up to \
             {last}; pass more_entropy"
        ),
    }
}

/// Why neither an ordinary nor a standby node could be had, from the refusals in that order.
fn explain(stream: &impl Stream, pool: &Pool, refusals: &[NoLease]) -> Error {
    let (first, last) = (pool.ordinary.start, pool.standby.end - 1);
    match *refusals {
        [NoLease::Closed { opens_ms, .. }] if !pool.standby.is_empty() => {
            too_far_for_standby(opens_ms)
        }
        [.., NoLease::Closed { opens_ms, wait_ms }] => {
            closed_until(opens_ms).until(stream.now_us() / 1000 + wait_ms + 1)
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
        _ => error!(
            Exhausted,
            "every node in the store's pool ({first} to {last}) is leased; one comes free when \
             its lease ends, so wait, shorten lease_ms, or use a wider pool"
        ),
    }
}

//! Drawing IDs: one compare-and-swap, after the checks that a new tick needs.
//!
//! Only a caller who opens a tick checks the grant, the reservation, the ceiling and the lead.
//! Everything else that moves the last ID leaves its tick full. So a tick with room has passed
//! those checks, and its next sequence number is free for the taking.

use super::recovery::planned_wait_us;
use super::reservation::{Request, SHARES};
use super::step::{self, Run};
use super::{Config, StreamAccess, StreamWord};
use crate::state::Atomic;

#[derive(Clone, Copy)]
pub(crate) enum Want {
    /// At least one ID, and at most this many.
    Ids(u64),
    /// One microsecond, for the 13-character uniqid.
    Micro,
}

/// What must happen, by waiting, before an attempt can succeed.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// The lead is used up, and `next` lies past it.
    Clock { next: u64, now_us: u64, wait_us: u64 },
    /// Another caller has skipped ticks, and the clock has yet to catch up with them.
    Resume,
    /// The ceiling must rise past this tick, now or soon.
    Ceiling(u64),
    /// The lease does not cover this tick.
    Lease(u64),
    /// The lease covers this tick, and is due for renewal.
    Renewal(u64),
    /// The ticks below this one must be closed, because another stream has used them.
    Order(u64),
    /// This process must check its claims first.
    Reserve(Request),
    /// The file has been taken over for other settings.
    Rejoin,
    /// This leased node is not below `max_nodes`.
    LowerNode(u64),
    /// The layout has run out.
    End,
}

/// What a call has learnt from its earlier attempts.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    /// An ID may carry the time at which its call began, however slow the disk or the store is.
    pub began_us: u64,
    /// The caller has sat out its wait for this ID, and may pass the lead if it is still the next.
    pub waited_for: Option<u64>,
    /// Whether to stop for work that is due but not yet needed.
    pub does_upkeep: bool,
}

impl Call {
    pub const NEW: Self = Self { began_us: u64::MAX, waited_for: None, does_upkeep: true };
}

/// The next ID of the current tick. The caller must know that the clock has not left that tick.
#[inline]
pub(crate) fn in_open_tick(stream: &impl StreamAccess) -> Option<u64> {
    let last = stream.word(StreamWord::Last).get();
    let next = step::within_tick(stream.config().geometry(), last)?;
    (stream.word(StreamWord::Last).replace(last, next) && stream.is_ours()).then_some(next)
}

/// Draws without waiting. Also returns the clock's reading.
#[inline]
pub(crate) fn attempt(
    stream: &impl StreamAccess,
    want: Want,
    call: Call,
) -> Result<(Run, u64), Need> {
    match want {
        Want::Ids(count) => attempt_ids(stream, count, call),
        Want::Micro => attempt_micro(stream, call),
    }
}

/// The clock and the grant, to be read after the word that will be swapped.
///
/// The order matters. A word that is further past a later reading of the clock than the lead allows
/// proves that the clock was set back. And a lease's start is closed off before its grant appears,
/// so a swap from a word older than the grant fails.
#[inline]
fn clock_and_grant(stream: &impl StreamAccess) -> Result<(u64, u64), Need> {
    let now_us = stream.now_us();
    let grant = stream.word(StreamWord::Grant).get();
    if stream.is_ours() { Ok((now_us, grant)) } else { Err(Need::Rejoin) }
}

#[inline]
fn attempt_ids(stream: &impl StreamAccess, count: u64, call: Call) -> Result<(Run, u64), Need> {
    let word = stream.word(StreamWord::Last);
    loop {
        let last = word.get();
        let (now_us, grant) = clock_and_grant(stream)?;
        let run = propose_ids(stream, last, now_us, grant, count, call)?;
        if word.replace(last, run.last(stream.config().geometry())) {
            return Ok((run, now_us));
        }
    }
}

/// A side stream moves two words: its own, which its ceiling and its leases guard, and the main
/// file's, which keeps the directory's streams off each other's microseconds.
fn attempt_micro(stream: &impl StreamAccess, call: Call) -> Result<(Run, u64), Need> {
    let (config, own_word) = (stream.config(), stream.word(StreamWord::LastMicro));
    let main_word = stream.main_word(StreamWord::LastMicro);
    loop {
        let own = own_word.get();
        let main = main_word.map_or(0, Atomic::get);
        let (now_us, grant) = clock_and_grant(stream)?;
        // No lease could follow a stream whose clock once ran far ahead.
        let reach_us = now_us.max(own) + (config.lease_ms + config.lead_ms) * 1000;
        let follows_main = !config.is_leased() || main <= reach_us;
        let last = if follows_main { main.max(own) } else { own };
        let micro = propose_micro(stream, last, now_us, grant, call)?;
        if own_word.replace(own, micro)
            && main_word.filter(|_| follows_main).is_none_or(|word| word.replace(main, micro))
        {
            return Ok((Run { first: micro, count: 1 }, now_us));
        }
    }
}

#[inline]
fn propose_ids(
    stream: &impl StreamAccess,
    last: u64,
    now_us: u64,
    grant: u64,
    count: u64,
    call: Call,
) -> Result<Run, Need> {
    let config = stream.config();
    let geometry = config.geometry();
    let earliest = geometry.tick_at(now_us.min(call.began_us) / 1000);
    if earliest >= geometry.end_tick() {
        return Err(Need::End);
    }
    let run = step::next_run(geometry, last, earliest, geometry.placed_node(grant), count);
    let (last_tick, tick) = (geometry.tick_of(last), geometry.tick_of(run.first));
    if tick == last_tick {
        return Ok(run);
    }
    let limit = geometry.tick_at(now_us / 1000) + config.lead_ticks;
    if tick > limit {
        // Before admitting it, or the ceiling would go further than `recover` allows for.
        check_resumed(stream, stream.word(StreamWord::ResumeMs), now_us)?;
    }
    admit(stream, tick, grant, call)?;
    if tick <= limit {
        return Ok(run);
    }
    // The clock was set back: go on at one tick for each of its ticks, so the lead does not grow.
    let paced = stream.word(StreamWord::Paced);
    let (before, beat) = (paced.get(), beat_of(config, now_us));
    if call.waited_for == Some(run.first) {
        paced.set(beat);
        return Ok(run);
    }
    if last_tick > limit && before != beat && paced.replace(before, beat) {
        return Ok(run);
    }
    Err(Need::Clock { next: run.first, now_us, wait_us: left_of_tick_us(config, now_us) })
}

fn propose_micro(
    stream: &impl StreamAccess,
    last: u64,
    now_us: u64,
    grant: u64,
    call: Call,
) -> Result<u64, Need> {
    let config = stream.config();
    let geometry = config.geometry();
    let reserved = stream.reservation().share.get();
    let (share, shares) = match config.owns_node() {
        true => (geometry.node_of(grant), config.node_shares()),
        false => (reserved % SHARES, SHARES),
    };
    if share >= shares {
        return Err(Need::LowerNode(share));
    }
    let micro = step::next_micro(last, now_us.min(call.began_us), share, shares);
    let excess = micro.saturating_sub(now_us + config.micro_lead_ms() * 1000);
    if excess > 0 {
        check_resumed(stream, stream.word(StreamWord::ResumeMs), now_us)?;
        check_resumed(stream, stream.directory_word(StreamWord::ResumeMs), now_us)?;
    }
    if excess == 0 || call.waited_for == Some(micro) {
        // Only now, or a share that is seconds away would take the ceiling further than
        // `recover` allows for.
        let unix_ms = micro / 1000;
        admit(stream, geometry.tick_at(unix_ms), grant, call)?;
        let has_share = config.owns_node() || unix_ms < reserved / SHARES;
        return if has_share { Ok(micro) } else { Err(Need::Reserve(Request::Share { unix_ms })) };
    }
    // Where the word is already past the lead, go on at the clock's pace. But closing a tick can
    // leave it up to a tick past, and that much is waited out.
    let limit_us = now_us + config.lead_ms * 1000;
    let is_set_back = last >= limit_us + geometry.tick_ms * 1000;
    let owed_us = if is_set_back { 0 } else { micro.saturating_sub(limit_us) };
    Err(Need::Clock { next: micro, now_us, wait_us: excess.min(micro - last).max(owed_us) })
}

/// Skipped ticks leave a word past the lead too, and must not pass for a clock that was set back.
#[cold]
fn check_resumed<S: StreamAccess>(stream: &S, resume: &S::Atomic, now_us: u64) -> Result<(), Need> {
    let config = stream.config();
    let is_planned = planned_wait_us(config, resume.get(), now_us).is_some();
    // A wait that has ended since `now_us` was read has been cleared.
    let is_stale = beat_of(config, stream.now_us()) != beat_of(config, now_us);
    if is_planned || is_stale { Err(Need::Resume) } else { Ok(()) }
}

/// Whether `tick` may be issued under `grant`.
#[inline]
fn admit(stream: &impl StreamAccess, tick: u64, grant: u64, call: Call) -> Result<(), Need> {
    let config = stream.config();
    let geometry = config.geometry();
    if tick >= geometry.end_tick() {
        return Err(Need::End);
    }
    if config.is_leased() {
        let floor = stream.word(StreamWord::OrderFloor).get();
        if tick.max(floor) >= geometry.tick_of(grant) {
            return Err(Need::Lease(tick));
        } else if tick < floor {
            return Err(Need::Order(floor));
        } else if call.does_upkeep && tick >= stream.word(StreamWord::RenewAt).get() {
            return Err(Need::Renewal(tick));
        }
    }
    let reserved = stream.reservation().node.get();
    if tick >= geometry.tick_of(reserved)
        || geometry.placed_node(reserved) != geometry.placed_node(grant)
    {
        return Err(Need::Reserve(Request::Node { node: geometry.node_of(grant), tick }));
    }
    // The first caller to find the ceiling near raises it, and the others carry on below it.
    let is_near = || {
        call.does_upkeep
            && tick + config.span_ticks / 2 >= stream.word(StreamWord::PendingCeiling).get()
    };
    if tick >= stream.word(StreamWord::DurableCeiling).get() || is_near() {
        return Err(Need::Ceiling(tick));
    }
    Ok(())
}

/// Microseconds counted so that ticks start at whole multiples, before the epoch too.
#[inline]
fn aligned_us(config: &Config, now_us: u64) -> (u64, u64) {
    let (epoch_ms, tick_ms) = (config.layout.epoch_ms(), config.layout.tick_ms());
    (now_us + (tick_ms - epoch_ms % tick_ms) * 1000, tick_ms * 1000)
}

fn beat_of(config: &Config, now_us: u64) -> u64 {
    let (us, tick_us) = aligned_us(config, now_us);
    us / tick_us
}

#[inline]
pub(crate) fn left_of_tick_us(config: &Config, now_us: u64) -> u64 {
    let (us, tick_us) = aligned_us(config, now_us);
    tick_us - us % tick_us
}

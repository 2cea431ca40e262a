//! Drawing IDs: one compare-and-swap, after the checks that a new tick needs.
//!
//! Only a caller who opens a tick checks the ceiling, the grant and the lead. Everything else
//! that moves the last ID leaves its tick full. So a tick with room has passed those checks, and
//! its next sequence number is free for the taking.

use super::step::{self, Run};
use super::{Plan, StreamAccess, StreamWord, lease};
use crate::error::{Result, bail};
use crate::state::{Atomic, refill};

/// How long a caller queues for the clock, on top of a few ticks.
pub(crate) const QUEUE_LIMIT_MS: u64 = 30_000;
/// Each raise makes progress, so this many in one call means that the disk cannot keep up.
const MAX_RAISES: u32 = 16;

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
    /// The ceiling must rise past this tick, now or soon.
    Ceiling(u64),
    /// The lease does not cover this tick.
    Lease(u64),
    /// The lease covers this tick, and is due for renewal.
    Renewal(u64),
    /// Another process has moved the file to a node that this one has not claimed.
    Claim,
    /// The layout has run out.
    End,
}

/// What a call has learnt from its earlier attempts.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    /// An ID may carry the time at which its call began, however slow the disk or the store is.
    began_us: u64,
    /// The caller has sat out its wait for this ID, and may pass the lead if it is still the next.
    waited_for: Option<u64>,
    /// Whether to stop for work that is due but not yet needed.
    does_upkeep: bool,
}

impl Call {
    pub const NEW: Self = Self { began_us: u64::MAX, waited_for: None, does_upkeep: true };
}

/// The next ID of the current tick. The caller must know that the clock has not left that tick.
#[inline]
pub(crate) fn in_open_tick(stream: &impl StreamAccess) -> Option<u64> {
    let last = stream.cell(StreamWord::Last).get();
    let next = step::within_tick(stream.plan().geometry(), last)?;
    stream.cell(StreamWord::Last).replace(last, next).then_some(next)
}

/// Draws without waiting. Also returns the clock's reading.
#[inline]
pub(crate) fn attempt(
    stream: &impl StreamAccess,
    want: Want,
    call: Call,
) -> Result<(Run, u64), Need> {
    let word = stream.cell(match want {
        Want::Ids(_) => StreamWord::Last,
        Want::Micro => StreamWord::LastMicro,
    });
    loop {
        // The order matters. A word that is further past a later reading of the clock than the
        // lead allows proves that the clock was set back. And a lease's start is closed off
        // before its grant appears, so a swap from a word older than the grant fails.
        let last = word.get();
        let now_us = stream.now_us();
        let grant = stream.cell(StreamWord::Grant).get();
        let (run, next) = match want {
            Want::Ids(count) => {
                let run = propose_ids(stream, last, now_us, grant, count, call)?;
                (run, run.last(stream.plan().geometry()))
            }
            Want::Micro => {
                let micro = propose_micro(stream, last, now_us, grant, call)?;
                (Run { first: micro, count: 1 }, micro)
            }
        };
        if word.replace(last, next) {
            return Ok((run, now_us));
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
    let plan = stream.plan();
    let geometry = plan.geometry();
    let earliest = geometry.tick_at(now_us.min(call.began_us) / 1000);
    if earliest >= geometry.end_tick() {
        return Err(Need::End);
    }
    let run = step::next_run(geometry, last, earliest, geometry.placed_node(grant), count);
    let (last_tick, tick) = (geometry.tick_of(last), geometry.tick_of(run.first));
    if tick == last_tick {
        return Ok(run);
    }
    admit(stream, tick, grant, call)?;
    let limit = geometry.tick_at(now_us / 1000) + plan.lead_ticks;
    if tick <= limit {
        return Ok(run);
    }
    // The clock was set back: go on at one tick for each of its ticks, so the lead does not grow.
    let paced = stream.cell(StreamWord::Paced);
    let (before, beat) = (paced.get(), beat_of(plan, now_us));
    if call.waited_for == Some(run.first) {
        paced.set(beat);
        return Ok(run);
    }
    if last_tick > limit && before != beat && paced.replace(before, beat) {
        return Ok(run);
    }
    Err(Need::Clock { next: run.first, now_us, wait_us: left_of_tick_us(plan, now_us) })
}

fn propose_micro(
    stream: &impl StreamAccess,
    last: u64,
    now_us: u64,
    grant: u64,
    call: Call,
) -> Result<u64, Need> {
    let plan = stream.plan();
    let geometry = plan.geometry();
    let (share, shares) = match plan.owns_node {
        true => (geometry.node_of(grant), geometry.node_count()),
        false => (0, 1),
    };
    let micro = step::next_micro(last, now_us.min(call.began_us), share, shares);
    let excess = micro.saturating_sub(now_us + plan.micro_lead_us());
    if excess == 0 || call.waited_for == Some(micro) {
        // Only now, or a share that is seconds away would take the ceiling further than
        // `recover` allows for.
        return admit(stream, geometry.tick_at(micro / 1000), grant, call).map(|()| micro);
    }
    // Where the word is already past the lead, go on at the clock's pace. But closing a tick can
    // leave it up to a tick past, and that much is waited out.
    let limit_us = now_us + plan.lead_ms * 1000;
    let is_set_back = last >= limit_us + geometry.tick_ms * 1000;
    let owed_us = if is_set_back { 0 } else { micro.saturating_sub(limit_us) };
    Err(Need::Clock { next: micro, now_us, wait_us: excess.min(micro - last).max(owed_us) })
}

/// Whether `tick` may be issued under `grant`.
#[inline]
fn admit(stream: &impl StreamAccess, tick: u64, grant: u64, call: Call) -> Result<(), Need> {
    let plan = stream.plan();
    let geometry = plan.geometry();
    if tick >= geometry.end_tick() {
        return Err(Need::End);
    }
    match stream.claimed_node() {
        Some(node) if node != geometry.placed_node(grant) => return Err(Need::Claim),
        Some(_) => {}
        None if tick >= geometry.tick_of(grant) => return Err(Need::Lease(tick)),
        None if call.does_upkeep && tick >= stream.cell(StreamWord::RenewAt).get() => {
            return Err(Need::Renewal(tick));
        }
        None => {}
    }
    // The first caller to find the ceiling near raises it, and the others carry on below it.
    let is_near = || {
        call.does_upkeep
            && tick + plan.span_ticks / 2 >= stream.cell(StreamWord::PendingCeiling).get()
    };
    if tick >= stream.cell(StreamWord::DurableCeiling).get() || is_near() {
        return Err(Need::Ceiling(tick));
    }
    Ok(())
}

/// Microseconds counted so that ticks start at whole multiples, before the epoch too.
#[inline]
fn aligned_us(plan: &Plan, now_us: u64) -> (u64, u64) {
    let (epoch_ms, tick_ms) = (plan.layout.epoch_ms(), plan.layout.tick_ms());
    (now_us + (tick_ms - epoch_ms % tick_ms) * 1000, tick_ms * 1000)
}

fn beat_of(plan: &Plan, now_us: u64) -> u64 {
    let (us, tick_us) = aligned_us(plan, now_us);
    us / tick_us
}

#[inline]
pub(crate) fn left_of_tick_us(plan: &Plan, now_us: u64) -> u64 {
    let (us, tick_us) = aligned_us(plan, now_us);
    tick_us - us % tick_us
}

/// Draws, waiting as needed. `None` means that the process must open the file afresh.
pub(crate) fn draw(stream: &impl StreamAccess, want: Want) -> Result<Option<Run>> {
    let plan = stream.plan();
    let mut call = Call { began_us: stream.now_us(), ..Call::NEW };
    let (mut queued_us, mut store_us, mut raises) = (0, 0, 0);
    loop {
        match attempt(stream, want, call) {
            Ok((run, _)) => return Ok(Some(run)),
            Err(Need::Clock { next, now_us, wait_us }) => {
                if queued_us / 1000 > QUEUE_LIMIT_MS + 4 * plan.layout.tick_ms() {
                    bail!(
                        Exhausted,
                        "other callers took every ID for {} s; this node is asked for more than \
                         the layout {} holds, so use one with a longer sequence",
                        queued_us / 1_000_000,
                        plan.layout
                    );
                }
                // If the clock was set back, what is waited for must not move on with it.
                call.began_us = call.began_us.min(now_us);
                stream.sleep_us(wait_us);
                queued_us += wait_us;
                // Unless the clock is merely on its way there, the wait has been served. If
                // nobody else has moved on meanwhile, even a clock that stands still gives way.
                let is_early = (now_us + 1..now_us + wait_us).contains(&stream.now_us());
                call.waited_for = (!is_early).then_some(next);
            }
            Err(Need::Ceiling(tick)) => {
                raises += 1;
                if raises > MAX_RAISES {
                    bail!(
                        State,
                        "the state file's disk is too slow to keep up; set state_dir to a faster one"
                    );
                }
                if !raise_ceiling(stream, tick)? {
                    return Ok(None);
                }
                call.does_upkeep = false;
            }
            Err(Need::Lease(tick)) => {
                let is_needed =
                    || tick >= plan.geometry().tick_of(stream.cell(StreamWord::Grant).get());
                let timeout_ms = plan.terms.as_ref().map_or(0, |terms| terms.timeout_ms);
                refill::wait_for(
                    stream,
                    StreamWord::RefillStartedMs as usize,
                    tick,
                    timeout_ms,
                    &mut store_us,
                    is_needed,
                )?;
            }
            Err(Need::Renewal(tick)) => {
                lease::renew_ahead(stream, tick);
                call.does_upkeep = false;
            }
            Err(Need::Claim) => return Ok(None),
            Err(Need::End) => return Err(plan.layout.ran_out()),
        }
    }
}

/// Lets `tick` and some seconds after it be issued. False if the file has lost its path.
fn raise_ceiling(stream: &impl StreamAccess, tick: u64) -> Result<bool> {
    let ceiling = tick + 1 + stream.plan().span_ticks;
    stream.cell(StreamWord::PendingCeiling).raise(ceiling);
    if !stream.sync()? {
        // Sends the file's other users to look for themselves at their next tick.
        stream.cell(StreamWord::DurableCeiling).set(0);
        return Ok(false);
    }
    stream.cell(StreamWord::DurableCeiling).raise(ceiling);
    Ok(true)
}

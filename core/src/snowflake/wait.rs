//! Drawing when an attempt is not enough: meeting each of its needs, within a bounded time.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::draw::{Call, Need, Want, attempt};
use super::reservation::{Request, SHARES};
use super::step::Run;
use super::{Config, StreamAccess, StreamWord, close_through, lease, recovery};
use crate::error::{Result, bail};
use crate::state::Atomic;
use crate::warning::warn_once;

/// How long a caller queues for the clock, on top of a few ticks.
pub(crate) const QUEUE_LIMIT_MS: u64 = 30_000;
/// Each raise makes progress, so this many in one call means that the disk cannot keep up.
const MAX_RAISES: u32 = 16;
const MAX_RESERVATIONS: u32 = 64;
/// A new stream's first uniqids wait however few are asked for, and are no reason for a warning.
const QUIET_WAITS: u32 = 8;

/// Extends the process's reservation. See `reservation::reserve`.
pub(crate) type Reserve<'a> = &'a mut dyn FnMut(Request) -> Result<bool>;

/// Draws, waiting as needed. `None` means that the process must join the stream afresh.
pub(crate) fn draw(
    stream: &impl StreamAccess,
    want: Want,
    reserve: Reserve,
) -> Result<Option<Run>> {
    let config = stream.config();
    let mut call = Call { began_us: stream.now_us(), ..Call::NEW };
    let (mut queued_us, mut store_us, mut raises, mut reservations) = (0, 0, 0, 0);
    loop {
        match attempt(stream, want, call) {
            Ok((run, _)) => return Ok(Some(run)),
            Err(Need::Clock { next, now_us, wait_us }) => {
                check_queue(config, want, queued_us)?;
                // If the clock was set back, what is waited for must not move on with it.
                call.began_us = call.began_us.min(now_us);
                stream.sleep_us(wait_us)?;
                queued_us += wait_us;
                // Unless the clock is merely on its way there, the wait has been served. If
                // nobody else has moved on meanwhile, even a clock that stands still gives way.
                let is_early = (now_us + 1..now_us + wait_us).contains(&stream.now_us());
                call.waited_for = (!is_early).then_some(next);
                reservations = 0;
            }
            Err(Need::Resume) => {
                check_queue(config, Want::Ids(1), queued_us)?;
                let main = stream.main_word(StreamWord::ResumeMs);
                for resume in main.into_iter().chain([stream.word(StreamWord::ResumeMs)]) {
                    queued_us += recovery::wait_until(stream, resume)?.max(1);
                }
            }
            Err(Need::Ceiling(tick)) => {
                raises += 1;
                check_progress(raises <= MAX_RAISES)?;
                if !raise_ceiling(stream, tick)? {
                    return Ok(None);
                }
                call.does_upkeep = false;
            }
            Err(Need::Reserve(request)) => {
                check_progress(reservations < MAX_RESERVATIONS)?;
                if !reserve(request.widened(config, reservations))? {
                    return Ok(None);
                }
                reservations += 1;
            }
            Err(Need::Lease(tick)) => lease::wait_for(stream, tick, &mut store_us)?,
            Err(Need::Renewal(tick)) => {
                lease::renew_ahead(stream, tick);
                call.does_upkeep = false;
            }
            Err(Need::Order(floor)) => close_through(stream, floor - 1),
            Err(Need::Rejoin) => return Ok(None),
            Err(Need::LowerNode(node)) => config.check_below_max_nodes("the leased node", node)?,
            Err(Need::End) => return Err(config.layout.ran_out()),
        }
    }
}

/// Ends a wait for the clock that has gone on too long, and says what would shorten others.
fn check_queue(config: &Config, want: Want, queued_us: u64) -> Result<()> {
    static WAITS: AtomicU32 = AtomicU32::new(0);
    if queued_us / 1000 > QUEUE_LIMIT_MS + 4 * config.layout.tick_ms() {
        bail!(
            Exhausted,
            "other callers took every ID for {} s; this node is asked for more than the layout {} \
             holds, so use one with a longer sequence",
            queued_us / 1_000_000,
            config.layout
        );
    }
    let shares = config.node_shares();
    let could_be_faster = config.owns_node() && config.max_nodes.is_none() && shares > SHARES;
    if matches!(want, Want::Micro) && could_be_faster && WAITS.fetch_add(1, Relaxed) >= QUIET_WAITS
    {
        warn_once!(
            "uniqid() had to wait: its 13 characters give each of {shares} possible nodes one \
             microsecond in {shares}. If every node of your fleet is below a smaller number, set \
             max_nodes (UNIFLAKE_MAX_NODES) to it on every machine; or pass more_entropy"
        );
    }
    Ok(())
}

fn check_progress(is_within_limit: bool) -> Result<()> {
    if !is_within_limit {
        bail!(State, "the state file's disk is too slow to keep up; set state_dir to a faster one");
    }
    Ok(())
}

/// Lets `tick` and some seconds after it be issued. False if the file has lost its path.
fn raise_ceiling(stream: &impl StreamAccess, tick: u64) -> Result<bool> {
    let ceiling = tick + 1 + stream.config().span_ticks;
    stream.word(StreamWord::PendingCeiling).raise(ceiling);
    if !stream.sync()? {
        // Sends the file's other users to look for themselves at their next tick.
        stream.word(StreamWord::DurableCeiling).set(0);
        return Ok(false);
    }
    stream.word(StreamWord::DurableCeiling).raise(ceiling);
    Ok(true)
}

//! Extending the permit, and waiting until that can be done.
//!
//! Nothing here takes a lock. Every step only narrows what may be issued, except the last, which
//! publishes a permit that the earlier ones have made safe for ever. So any number of callers may
//! extend at once, and one that is killed or stopped at any point holds nobody up.

use super::draw::{Run, below_permit};
use super::rules::PERMIT_MS;
use super::table::{self, Obstacle};
use super::{Rules, Source, Stream, Word, history};
use crate::{Atomic, lease};
use uniflake_format::error::{Error, Result, error};
use uniflake_format::hash::mix;

/// How long a call waits for the clock or for other streams, on top of a few ticks.
pub const PATIENCE_MS: u64 = 30_000;

/// Draws, waiting as needed. `None` means that the process must open the stream afresh.
pub fn draw(stream: &impl Stream, count: u64) -> Result<Option<Run>> {
    let (rules, geometry) = (stream.rules(), stream.rules().geometry());
    // An ID may carry the time at which its call began, however slow the disk or the store is.
    let mut began = u64::MAX;
    let (mut obstacle, mut waited_for) = (None::<Obstacle>, None);
    let (mut spent_us, mut waited) = (0, lease::Waited::default());
    loop {
        let clock_tick = stream.clock_tick();
        if history::has_clock_returned(stream, rules, clock_tick) {
            return Ok(None);
        }
        began = began.min(clock_tick);
        let free_from = obstacle.as_ref().map_or(0, |obstacle| obstacle.end);
        let tick = match below_permit(stream, count, began.max(stream.start().floor).max(free_from))
        {
            Ok(run) => return Ok(Some(run)),
            Err(tick) => tick,
        };
        if history::is_sealed(stream, rules) || !stream.is_in_place() {
            return Ok(None);
        } else if tick >= geometry.end_tick() {
            return Err(rules.layout.ran_out());
        } else if spent_us / 1000 > PATIENCE_MS + 4 * geometry.tick_ms {
            return Err(obstacle.map_or_else(|| overtaken(rules), |it| it.refusal(stream)));
        }
        // Every round counts for something, so that the call ends even if it never sleeps.
        spent_us += 1000;

        let now_us = stream.now_us();
        let limit = geometry.tick_at(now_us / 1000) + rules.lead_ticks();
        if tick > limit && waited_for != Some(tick) {
            let is_contested =
                obstacle.as_ref().is_some_and(|it| it.end == tick && it.row.is_some());
            let wait_us = wait_us(stream, tick, now_us, is_contested);
            stream.sleep_us(wait_us)?;
            spent_us += wait_us;
            // After one full wait this tick is used, even if the clock is still behind.
            let is_early = (now_us + 1..now_us + wait_us).contains(&stream.now_us());
            waited_for = (!is_early).then_some(tick);
            continue;
        }
        let wanted = limit.min(tick + rules.ticks(PERMIT_MS)).max(tick) + 1;
        let wanted = wanted.min(geometry.end_tick());
        let (node, end) = match rules.source {
            Source::Set(node) => (node, wanted),
            Source::Random => (table::pick_node(stream)?, wanted),
            Source::Leased(terms) => match lease::covering(stream, terms, tick, &mut waited)? {
                Some((node, end)) => (node, wanted.min(end)),
                None => continue,
            },
        };
        obstacle = extend(stream, node, tick, end)?;
    }
}

/// Permits the ticks from `tick` up to `end`, less those that another stream may have used. If
/// that leaves none, it returns what is in the way.
fn extend(stream: &impl Stream, node: u64, tick: u64, end: u64) -> Result<Option<Obstacle>> {
    let (rules, geometry) = (stream.rules(), stream.rules().geometry());
    // A permit has no start of its own. The last ID serves as that.
    stream.close_below(tick);
    history::record_gap(stream, rules, tick)?;
    if let Some(used) = stream.start().used.iter().find(|used| used.start < end && tick < used.end)
    {
        stream.close_below(used.end);
        return Ok(None);
    }

    if stream.word(Word::Synced).get() < end {
        raise_ceiling(stream, end)?;
    }
    let obstacle = table::take(stream, node, tick, end)?;
    if obstacle.end >= end {
        return Ok(Some(obstacle));
    }
    stream.close_below(obstacle.end);
    // The end is in the high bits, so of two permits the one that lasts longer stays.
    stream.word(Word::Permit).raise(geometry.first_in(end) | geometry.place_node(node));

    // One caller syncs early while the others carry on, so that they do not all wait later.
    if stream.word(Word::Ceiling).get() <= end + rules.span_ticks() / 2 {
        raise_ceiling(stream, end)?;
    }
    Ok(None)
}

/// A power cut may lose the last ID, but not the ceiling, and the stream starts again from there.
fn raise_ceiling(stream: &impl Stream, end: u64) -> Result<()> {
    let ceiling = end + stream.rules().span_ticks();
    stream.word(Word::Ceiling).raise(ceiling);
    stream.sync()?;
    stream.word(Word::Synced).raise(ceiling);
    Ok(())
}

/// How long to wait before using `tick`, which lies past the lead.
///
/// Ticks that were skipped are waited out, which keeps the time honest. But a stream that has come
/// this far by itself has had its clock set back. It goes on at one tick for each of the clock's.
fn wait_us(stream: &impl Stream, tick: u64, now_us: u64, is_contested: bool) -> u64 {
    let (rules, geometry) = (stream.rules(), stream.rules().geometry());
    let until_due_us = (geometry.time_of(tick - rules.lead_ticks()) * 1000).saturating_sub(now_us);
    let has_skipped = tick > geometry.tick_of(stream.word(Word::Permit).get());
    let longest_ms = match (is_contested, has_skipped) {
        (true, _) => PATIENCE_MS + 4 * geometry.tick_ms,
        (_, true) => (rules.span_ticks() + 1) * geometry.tick_ms,
        _ => 0,
    };
    let wait_us = match until_due_us <= longest_ms * 1000 {
        true => until_due_us,
        false => geometry.left_of_tick_us(now_us),
    };
    // Two streams that ask for one tick at the same moment both lose it, so one often comes later,
    // by up to half a tick. A fixed delay could be shorter than slow files take to write and read.
    let dice = mix(stream.holder() ^ tick) % 1000;
    wait_us + if is_contested { dice.saturating_sub(500) * geometry.tick_ms } else { 0 }
}

fn overtaken(rules: &Rules) -> Error {
    error!(
        Exhausted,
        "other callers took every ID for too long; this node is asked for more than {}",
        match rules.has_shares {
            true => "its share of short uniqids holds, so pass more_entropy".into(),
            false => format!("the layout {} holds, so use a longer sequence", rules.layout),
        }
    )
}

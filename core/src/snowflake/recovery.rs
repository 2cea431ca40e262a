//! Making a state file fit for use: when new, after a reboot or a copy, or under another lead.
//!
//! [`recover`] runs under the file's set-up lock. Each record is written after the work that it
//! vouches for, so whoever follows a killed process does that work again.

use super::{Config, StreamAccess, StreamWord, close_through};
use crate::error::Result;
use crate::state::{Atomic, FileIdentity};

/// With this many nodes, a random one is unlikely to be the one that a lost file had.
pub(crate) const MANY_NODES: u64 = 1024;

/// False after a reboot, and in a copy.
fn is_current(identity: FileIdentity, word: impl Fn(StreamWord) -> u64) -> bool {
    identity.matches(word(StreamWord::FileIdentity), word(StreamWord::FileBirth))
}

/// Whether the file's node or lease is this process's to use.
pub(crate) fn keeps_grant(stream: &impl StreamAccess) -> bool {
    let word = |word| stream.word(word).get();
    is_current(stream.identity(), word)
        && word(StreamWord::NodeChoice) == stream.config().choice_hash
}

/// Whether [`recover`] has nothing to do.
pub(crate) fn is_set_up(stream: &impl StreamAccess) -> bool {
    let word = |word| stream.word(word).get();
    stream.identity().is_recorded(word(StreamWord::FileIdentity), word(StreamWord::FileBirth))
        && stream.is_ours()
        && word(StreamWord::StoreUser) == stream.config().store_user.0
}

/// Whether the words could have come from these rules.
pub(crate) fn is_plausible(
    config: &Config,
    identity: FileIdentity,
    word: impl Fn(StreamWord) -> u64,
) -> bool {
    let geometry = config.geometry();
    let is_current = is_current(identity, &word);
    let [last, micro, grant, durable, pending] = [
        StreamWord::Last,
        StreamWord::LastMicro,
        StreamWord::Grant,
        StreamWord::DurableCeiling,
        StreamWord::PendingCeiling,
    ]
    .map(word);
    let end = geometry.end_tick();
    let in_range = geometry.tick_of(last) < end
        && micro / 1000 < geometry.time_of(end)
        && geometry.tick_of(grant) <= end
        && durable.max(pending) <= end + config.span_ticks;
    let is_closed = geometry.sequence_of(last) == geometry.max_sequence();
    // After a power cut the words may be from different moments.
    let agree = durable <= pending && (is_closed || geometry.tick_of(last) < pending) && last != 0;
    in_range && (agree || !is_current)
}

/// `node` is the set or random node, which the caller has claimed. `has_predecessor` says that
/// processes still use a file that this one has replaced at its path.
pub(crate) fn recover(stream: &impl StreamAccess, node: Option<u64>, has_predecessor: bool) {
    let (config, identity) = (stream.config(), stream.identity());
    let geometry = config.geometry();
    let word = |word| stream.word(word);
    let now_us = stream.now_us();
    let clock_tick = geometry.tick_at(now_us / 1000);
    let has_moved = !is_current(identity, |which| word(which).get());
    let keeps_grant = keeps_grant(stream);
    if !keeps_grant {
        word(StreamWord::NodeChoice).set(0);
        for dropped in [
            StreamWord::Grant,
            StreamWord::RenewAt,
            StreamWord::RefillStartedMs,
            StreamWord::LeaseMs,
            StreamWord::OrderFloor,
            StreamWord::MarkerWrittenMs,
            StreamWord::StoreId,
        ] {
            word(dropped).set(0);
        }
    }

    let mut closed = geometry.tick_of(word(StreamWord::Last).get());
    if has_moved {
        // The last ID on disk may be stale, but nothing was issued at or past the ceiling.
        closed = closed.max(word(StreamWord::PendingCeiling).get().saturating_sub(1));
        // A power cut may have split a closing, and left only this word to show it.
        closed = closed.max(geometry.tick_at(word(StreamWord::LastMicro).get() / 1000));
        // A copy's ceiling has yet to reach this disk.
        word(StreamWord::DurableCeiling).set(0);
        if has_predecessor {
            // They notice at their next raise of the ceiling, so this is as far as they can go.
            closed = closed.max(clock_tick + config.lead_ticks + config.span_ticks + 1);
        }
    }
    if has_moved || config.lead_ms < word(StreamWord::LeadMs).get() {
        word(StreamWord::ResumeMs).set(0);
        plan_wait(stream, closed);
    }

    // A leased stream takes nothing from the clock here, since the store has yet to check it.
    if let Some(node) = node {
        // A file that is now lost may have led the clock under this node.
        let skips_lead = config.owns_node() || geometry.node_count() < MANY_NODES;
        if !keeps_grant {
            let lead_ms = if skips_lead { config.lead_ms } else { config.random_micro_lead_ms() };
            skip_micros(stream, now_us + lead_ms * 1000);
        }
        let grant = geometry.first_in(geometry.end_tick()) | geometry.place_node(node);
        if grant != word(StreamWord::Grant).get() {
            if skips_lead {
                closed = closed.max(clock_tick + config.lead_ticks);
            }
            close_through(stream, closed);
            word(StreamWord::Grant).set(grant);
        }
    } else if !keeps_grant {
        close_through(stream, closed);
    }

    word(StreamWord::LeadMs).set(config.lead_ms);
    word(StreamWord::StoreUser).set(config.store_user.0);
    word(StreamWord::NodeChoice).set(config.choice_hash);
    word(StreamWord::FileIdentity).set(identity.hash);
    if let Some(birth) = identity.birth {
        word(StreamWord::FileBirth).set(birth.0);
    }
}

/// Microseconds lead by the setting itself, not by whole ticks, so they are skipped separately.
pub(crate) fn skip_micros(stream: &impl StreamAccess, through_us: u64) {
    let last_us = stream.config().layout.last_unix_ms() * 1000 + 999;
    stream.word(StreamWord::LastMicro).raise(last_us.min(through_us));
}

/// Closes the ticks that another stream may have used.
pub(crate) fn skip_through(stream: &impl StreamAccess, tick: u64) {
    plan_wait(stream, tick);
    close_through(stream, tick);
}

/// Records when the clock will be within the lead of `tick`.
pub(crate) fn plan_wait(stream: &impl StreamAccess, tick: u64) {
    let config = stream.config();
    let resume_ms = config.geometry().time_of(tick.saturating_sub(config.lead_ticks));
    stream.word(StreamWord::ResumeMs).raise(resume_ms);
}

/// How long the clock needs to come within the lead of ticks that were skipped. That is a few
/// seconds at most; a clock that is further behind has been set back, and is not waited for.
pub(crate) fn planned_wait_us(config: &Config, resume_ms: u64, now_us: u64) -> Option<u64> {
    let wait_us = resume_ms.saturating_mul(1000).saturating_sub(now_us);
    (1..=(config.span_ticks + 2) * config.layout.tick_ms() * 1000)
        .contains(&wait_us)
        .then_some(wait_us)
}

/// Sits out the wait that has been planned in a file's `ResumeMs`, and returns its length.
pub(crate) fn wait_until<S: StreamAccess>(stream: &S, resume: &S::Atomic) -> Result<u64> {
    let resume_ms = resume.get();
    if resume_ms == 0 {
        return Ok(0);
    }
    let wait_us = planned_wait_us(stream.config(), resume_ms, stream.now_us());
    wait_us.map_or(Ok(()), |us| stream.sleep_us(us))?;
    resume.replace(resume_ms, 0);
    Ok(wait_us.unwrap_or(0))
}

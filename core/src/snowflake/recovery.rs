//! Making a state file fit for use: when new, after a reboot or a copy, or under new settings.
//!
//! [`recover`] runs under the file's set-up lock. Each record is written after the work that it
//! vouches for, so whoever follows a killed process does that work again.

use super::{StreamAccess, StreamWord, close_through};
use crate::state::Atomic;

/// With this many nodes, a random one is unlikely to be the one that a lost file had.
pub(crate) const MANY_NODES: u64 = 1024;

/// Who is opening the file, and where.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// See [`StreamWord::FileIdentity`].
    pub identity: u64,
    /// See [`StreamWord::NodeChoice`].
    pub source: u64,
}

impl Arrival {
    /// Whether the file's node or lease is this process's to use.
    pub fn keeps_grant(self, stream: &impl StreamAccess) -> bool {
        stream.cell(StreamWord::FileIdentity).get() == self.identity
            && stream.cell(StreamWord::NodeChoice).get() == self.source
    }

    pub fn is_settled(self, stream: &impl StreamAccess) -> bool {
        self.keeps_grant(stream) && stream.cell(StreamWord::LeadMs).get() == stream.plan().lead_ms
    }
}

/// Whether the words could have come from this protocol.
pub(crate) fn is_plausible(stream: &impl StreamAccess, identity: u64) -> bool {
    let plan = stream.plan();
    let geometry = plan.geometry();
    let is_current = stream.cell(StreamWord::FileIdentity).get() == identity;
    let [last, micro, grant, usable, wanted] = [
        StreamWord::Last,
        StreamWord::LastMicro,
        StreamWord::Grant,
        StreamWord::DurableCeiling,
        StreamWord::PendingCeiling,
    ]
    .map(|cell| stream.cell(cell).get());
    let end = geometry.end_tick();
    let in_range = geometry.tick_of(last) < end
        && micro / 1000 < geometry.time_of(end)
        && geometry.tick_of(grant) <= end
        && usable.max(wanted) <= end + plan.span_ticks;
    let is_closed = geometry.sequence_of(last) == geometry.max_sequence();
    // After a power cut the words may be from different moments.
    let agree = usable <= wanted && (is_closed || geometry.tick_of(last) < wanted) && last != 0;
    in_range && (agree || !is_current)
}

/// `has_predecessor`: processes still use a file that this one has replaced at its path.
pub(crate) fn recover(stream: &impl StreamAccess, arrival: Arrival, has_predecessor: bool) {
    let plan = stream.plan();
    let geometry = plan.geometry();
    let cell = |cell| stream.cell(cell);
    let now_us = stream.now_us();
    let clock_tick = geometry.tick_at(now_us / 1000);
    let has_moved = cell(StreamWord::FileIdentity).get() != arrival.identity;
    let keeps_grant = arrival.keeps_grant(stream);
    if !keeps_grant {
        cell(StreamWord::NodeChoice).set(0);
        for dropped in [
            StreamWord::Grant,
            StreamWord::RenewAt,
            StreamWord::RefillStartedMs,
            StreamWord::LeaseMs,
        ] {
            cell(dropped).set(0);
        }
    }

    let mut closed = geometry.tick_of(cell(StreamWord::Last).get());
    if has_moved {
        // The last ID on disk may be stale, but nothing was issued at or past the ceiling.
        closed = closed.max(cell(StreamWord::PendingCeiling).get().saturating_sub(1));
        // Of a closing that a power cut split, only this word may be left to wait for.
        closed = closed.max(geometry.tick_at(cell(StreamWord::LastMicro).get() / 1000));
        // A copy's ceiling has yet to reach this disk.
        cell(StreamWord::DurableCeiling).set(0);
        if has_predecessor {
            // They notice at their next raise, so this is as far as they can go.
            closed = closed.max(clock_tick + plan.lead_ticks + plan.span_ticks + 1);
        }
    }
    if has_moved || plan.lead_ms < cell(StreamWord::LeadMs).get() {
        cell(StreamWord::ResumeMs).set(geometry.time_of(closed.saturating_sub(plan.lead_ticks)));
    }

    let node = stream.claimed_node();
    // A file that is now lost may have led the clock under this node.
    let skips_lead = (plan.owns_node && node.is_some()) || geometry.node_count() < MANY_NODES;
    if !keeps_grant {
        // Microseconds lead by the setting itself, not by whole ticks, and with no node they
        // have nothing else to tell them apart.
        let lead_ms = if skips_lead { plan.lead_ms } else { plan.lone_micro_lead_ms() };
        let last_us = geometry.time_of(geometry.end_tick()) * 1000 - 1;
        cell(StreamWord::LastMicro).raise(last_us.min(now_us + lead_ms * 1000));
    }
    let grant = node.map(|node| geometry.first_in(geometry.end_tick()) | node);
    if let Some(grant) = grant.filter(|&grant| grant != cell(StreamWord::Grant).get()) {
        if skips_lead {
            closed = closed.max(clock_tick + plan.lead_ticks);
        }
        close_through(stream, closed);
        cell(StreamWord::Grant).set(grant);
    } else if !keeps_grant {
        close_through(stream, closed);
    }

    cell(StreamWord::LeadMs).set(plan.lead_ms);
    cell(StreamWord::NodeChoice).set(arrival.source);
    cell(StreamWord::FileIdentity).set(arrival.identity);
}

/// Waits for the clock to come within the lead of a skipped ceiling. That is a few seconds at
/// most; a clock that is further behind has been set back, and is not waited for.
pub(crate) fn resume(stream: &impl StreamAccess) {
    let plan = stream.plan();
    let resume_ms = stream.cell(StreamWord::ResumeMs).get();
    let wait_us = resume_ms.saturating_mul(1000).saturating_sub(stream.now_us());
    if (1..=(plan.span_ticks + 2) * plan.layout.tick_ms() * 1000).contains(&wait_us) {
        stream.sleep_us(wait_us);
    }
    if resume_ms != 0 {
        stream.cell(StreamWord::ResumeMs).replace(resume_ms, 0);
    }
}

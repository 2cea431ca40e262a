//! Making a state file fit for use: when new, after a reboot or a copy, or under new settings.
//!
//! [`settle`] runs under the file's set-up lock. Each record is written after the work that it
//! vouches for, so whoever follows a killed process does that work again.

use super::{Cell, Machine, close_through};
use crate::state::Atomic;

/// With this many nodes, a random one is unlikely to be the one that a lost file had.
pub(crate) const MANY_NODES: u64 = 1024;

/// Who is opening the file, and where.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// See [`Cell::Home`].
    pub home: u64,
    /// See [`Cell::Source`].
    pub source: u64,
}

impl Arrival {
    /// Whether the file's node or lease is this process's to use.
    pub fn keeps_grant(self, machine: &impl Machine) -> bool {
        machine.cell(Cell::Home).get() == self.home
            && machine.cell(Cell::Source).get() == self.source
    }

    pub fn is_settled(self, machine: &impl Machine) -> bool {
        self.keeps_grant(machine) && machine.cell(Cell::LeadMs).get() == machine.plan().lead_ms
    }
}

/// Whether the words could have come from this protocol.
pub(crate) fn is_plausible(machine: &impl Machine, home: u64) -> bool {
    let plan = machine.plan();
    let geometry = plan.geometry();
    let is_current = machine.cell(Cell::Home).get() == home;
    let [last, micro, grant, usable, wanted] =
        [Cell::Last, Cell::LastMicro, Cell::Grant, Cell::Usable, Cell::Wanted]
            .map(|cell| machine.cell(cell).get());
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
pub(crate) fn settle(machine: &impl Machine, arrival: Arrival, has_predecessor: bool) {
    let plan = machine.plan();
    let geometry = plan.geometry();
    let cell = |cell| machine.cell(cell);
    let now_us = machine.now_us();
    let clock_tick = geometry.tick_at(now_us / 1000);
    let has_moved = cell(Cell::Home).get() != arrival.home;
    let keeps_grant = arrival.keeps_grant(machine);
    if !keeps_grant {
        cell(Cell::Source).set(0);
        for dropped in [Cell::Grant, Cell::RenewAt, Cell::Turn, Cell::LeaseMs] {
            cell(dropped).set(0);
        }
    }

    let mut closed = geometry.tick_of(cell(Cell::Last).get());
    if has_moved {
        // The last ID on disk may be stale, but nothing was issued at or past the ceiling.
        closed = closed.max(cell(Cell::Wanted).get().saturating_sub(1));
        // Of a closing that a power cut split, only this word may be left to wait for.
        closed = closed.max(geometry.tick_at(cell(Cell::LastMicro).get() / 1000));
        // A copy's ceiling has yet to reach this disk.
        cell(Cell::Usable).set(0);
        if has_predecessor {
            // They notice at their next raise, so this is as far as they can go.
            closed = closed.max(clock_tick + plan.lead_ticks + plan.span_ticks + 1);
        }
    }
    if has_moved || plan.lead_ms < cell(Cell::LeadMs).get() {
        cell(Cell::ResumeMs).set(geometry.time_of(closed.saturating_sub(plan.lead_ticks)));
    }

    let node = machine.claimed_node();
    // A file that is now lost may have led the clock under this node.
    let skips_lead = (plan.owns_node && node.is_some()) || geometry.node_count() < MANY_NODES;
    if !keeps_grant {
        // Microseconds lead by the setting itself, not by whole ticks, and with no node they
        // have nothing else to tell them apart.
        let lead_ms = if skips_lead { plan.lead_ms } else { plan.lone_micro_lead_ms() };
        let last_us = geometry.time_of(geometry.end_tick()) * 1000 - 1;
        cell(Cell::LastMicro).raise(last_us.min(now_us + lead_ms * 1000));
    }
    let grant = node.map(|node| geometry.first_in(geometry.end_tick()) | node);
    if let Some(grant) = grant.filter(|&grant| grant != cell(Cell::Grant).get()) {
        if skips_lead {
            closed = closed.max(clock_tick + plan.lead_ticks);
        }
        close_through(machine, closed);
        cell(Cell::Grant).set(grant);
    } else if !keeps_grant {
        close_through(machine, closed);
    }

    cell(Cell::LeadMs).set(plan.lead_ms);
    cell(Cell::Source).set(arrival.source);
    cell(Cell::Home).set(arrival.home);
}

/// Waits for the clock to come within the lead of a skipped ceiling. That is a few seconds at
/// most; a clock that is further behind has been set back, and is not waited for.
pub(crate) fn resume(machine: &impl Machine) {
    let plan = machine.plan();
    let resume_ms = machine.cell(Cell::ResumeMs).get();
    let wait_us = resume_ms.saturating_mul(1000).saturating_sub(machine.now_us());
    if (1..=(plan.span_ticks + 2) * plan.layout.tick_ms() * 1000).contains(&wait_us) {
        machine.sleep_us(wait_us);
    }
    if resume_ms != 0 {
        machine.cell(Cell::ResumeMs).replace(resume_ms, 0);
    }
}

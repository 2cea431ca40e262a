//! What all the users of a stream agree on. A stream's file is named after these, so they never
//! change.

use super::shares;
use crate::lease::Terms;
use uniflake_format::layout::{Geometry, Layout};

/// The longest permit. Another stream that wants the node has to start this far ahead.
pub(super) const PERMIT_MS: u64 = 1000;
/// How far past a permit's end the ceiling is raised. A reboot costs a wait of at most this long.
const SPAN_MS: u64 = 3000;
pub(super) const DAY_MS: u64 = 86_400_000;

/// Where a stream's node comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// It is set by hand.
    Set(u64),
    /// It is picked among those that are free on this machine.
    Random,
    /// It is leased from a store.
    Leased(Terms),
}

/// A stream's layout, source of nodes and lead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rules {
    /// The layout.
    pub layout: Layout,
    /// Where the node comes from.
    pub source: Source,
    /// How far a burst may take IDs past the clock.
    pub lead_ms: u64,
    /// Whether this is the stream of short uniqids, whose nodes are shares of unequal widths.
    pub has_shares: bool,
}

impl Rules {
    /// The layout's shifts and masks.
    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.layout.geometry
    }

    /// Names the space of IDs in file names and stores.
    pub fn key(&self) -> String {
        if self.has_shares { shares::KEY.into() } else { self.geometry().key() }
    }

    /// How many IDs a node has in each tick.
    #[inline]
    pub fn width(&self, node: u64) -> u64 {
        if self.has_shares { shares::width(node) } else { self.layout.ids_per_tick() }
    }

    /// The whole ticks in this much time.
    pub fn ticks(&self, ms: u64) -> u64 {
        ms / self.layout.tick_ms()
    }

    /// The lead in whole ticks.
    pub fn lead_ticks(&self) -> u64 {
        self.ticks(self.lead_ms)
    }

    pub(super) fn span_ticks(&self) -> u64 {
        SPAN_MS.div_ceil(self.layout.tick_ms())
    }

    /// How far past the clock a ceiling can get without the clock having gone back: the lead, the
    /// permit of a call that was under way when the clock jumped, and the span.
    pub(super) fn reach_ticks(&self) -> u64 {
        self.lead_ticks() + self.ticks(PERMIT_MS) + self.span_ticks() + 1
    }

    /// Whether `tick` is over a day further past `clock_tick` than the lead allows.
    #[inline]
    pub(super) fn is_far(&self, tick: u64, clock_tick: u64) -> bool {
        tick.saturating_sub(clock_tick).saturating_mul(self.layout.tick_ms())
            > DAY_MS + self.lead_ms
    }
}

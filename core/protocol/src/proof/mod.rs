//! Checks that run the protocol's own code on hosts made for the purpose. See `CONTRIBUTING.md`.

mod model;
mod rig;
mod scenarios;
mod sim;
mod store;

use crate::stream::{Rules, Source};
use uniflake_format::layout::Layout;

/// Enough for a stream's file, and for a counter's.
const WORDS: usize = 16;
/// The clock at the start of a check: 2026-01-01.
const START_MS: u64 = 1_767_225_600_000;
const DAY_MS: u64 = 86_400_000;

fn rules(layout: Layout, source: Source, lead_ms: u64) -> Rules {
    Rules { layout, source, lead_ms, has_shares: false }
}

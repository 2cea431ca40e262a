//! Checks that run the protocol's own code on hosts made for the purpose. See `docs/proof.md`.

mod model;
mod rig;
mod scenarios;
mod sim;
mod store;

use crate::snowflake::StreamWord;

/// Enough for a generator's file, which has more than a counter's.
const WORDS: usize = StreamWord::ResumeMs as usize + 1;
/// The clock at the start of a check: 2026-01-01.
const START_MS: u64 = 1_767_225_600_000;

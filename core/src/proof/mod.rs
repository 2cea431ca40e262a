//! Checks that run the protocol's own code on hosts made for the purpose. See `docs/proof.md`.

mod model;
mod rig;
mod scenarios;
mod sim;
mod store;

use std::sync::LazyLock;

use crate::format::layout::Layout;
use crate::settings::Settings;
use crate::snowflake::{Config, NodeChoice, StreamWord};
use crate::state::StateDir;
use crate::store::Endpoint;

/// Enough for a generator's file, which has more than a counter's.
const WORDS: usize = StreamWord::StoreId as usize + 1;
/// The clock at the start of a check: 2026-01-01.
const START_MS: u64 = 1_767_225_600_000;

/// The settings of a store.
#[derive(Clone, Copy, Debug)]
struct Terms {
    lease_ms: u64,
    skew_ms: u64,
    timeout_ms: u64,
}

/// Nothing opens the directory that this names.
fn config(layout: Layout, node: NodeChoice, lead_ms: u64) -> Config {
    static DIR: LazyLock<StateDir> = LazyLock::new(|| {
        StateDir::resolve(&Settings::new().state_dir("unused").resolve().unwrap()).unwrap()
    });
    Config::new(layout, node, lead_ms, DIR.clone())
}

/// Nothing connects to the store that this names.
fn leased_config(layout: Layout, lead_ms: u64, terms: Terms) -> Config {
    static STORE: LazyLock<Endpoint> =
        LazyLock::new(|| Endpoint::parse("redis://store.invalid").unwrap());
    let Terms { lease_ms, skew_ms, timeout_ms } = terms;
    let config = config(layout, NodeChoice::Leased(STORE.clone()), lead_ms);
    Config { lease_ms, skew_ms, timeout_ms, ..config }
}

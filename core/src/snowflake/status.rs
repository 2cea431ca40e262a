//! What a generator reports about itself.

use std::path::PathBuf;

use super::config::Config;
use super::node_choice::NodeChoice;
use super::open::OpenState;
use crate::format::layout::Layout;
use crate::snowflake::{StreamAccess, StreamWord};
use crate::state::Atomic;
use crate::time::{format_time, now_ms};

/// Where a generator's node comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeSource {
    /// The `node` setting.
    Set,
    /// Picked at random, which is safe on one machine only.
    Random,
    /// Leased from the store.
    Lease,
    /// The layout has no node field, which is safe on one machine only.
    None,
}

impl NodeSource {
    /// `set`, `random`, `lease` or `none`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::Random => "random",
            Self::Lease => "lease",
            Self::None => "none",
        }
    }

    /// How far IDs are assured to be unique, in words.
    pub fn assurance(self) -> &'static str {
        match self {
            Self::Set => "unique across machines, as long as no other machine has this node",
            Self::Random => {
                "unique on one machine only: the node is random; set a node or a store for more"
            }
            Self::Lease => "unique across all machines that use this store",
            Self::None => "unique on one machine only: the layout has no node field",
        }
    }
}

/// A generator's state at one moment. It holds no password, and taking it calls no store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The layout.
    pub layout: Layout,
    /// The node; `None` before the first lease, or if the layout has no node field.
    pub node: Option<u64>,
    /// Where the node comes from.
    pub node_source: NodeSource,
    /// The state file.
    pub state_file: PathBuf,
    /// How far the last ID's time is past the clock.
    pub lead_ms: u64,
    /// The setting. A lead beyond it means that the clock has been set back.
    pub max_lead_ms: u64,
    /// The store's URL, without user, password or options.
    pub store: Option<String>,
    /// When the lease ends, in milliseconds since 1970.
    pub lease_end_ms: Option<u64>,
    /// Why this process's last call to the store failed, if it did.
    pub store_error: Option<String>,
}

impl Status {
    pub(super) fn read(config: &Config, state: &OpenState) -> Self {
        let geometry = config.plan.geometry();
        let grant = state.cell(StreamWord::Grant).get();
        let last_ms = geometry.time_of(geometry.tick_of(state.cell(StreamWord::Last).get()));
        let (node_source, store) = match &config.source {
            _ if geometry.node_count() == 1 => (NodeSource::None, None),
            NodeChoice::Set(_) => (NodeSource::Set, None),
            NodeChoice::Random { .. } => (NodeSource::Random, None),
            NodeChoice::Leased(endpoint) => (NodeSource::Lease, Some(endpoint.to_string())),
        };
        let has_node = grant != 0 && node_source != NodeSource::None;
        Self {
            layout: config.plan.layout.clone(),
            node: has_node.then(|| geometry.node_of(grant)),
            node_source,
            state_file: state.file.path().into(),
            lead_ms: last_ms.saturating_sub(now_ms()),
            max_lead_ms: config.plan.lead_ms,
            lease_end_ms: (has_node && store.is_some())
                .then(|| geometry.time_of(geometry.tick_of(grant))),
            store,
            store_error: state.last_store_error(),
        }
    }

    /// One JSON object with the fields above, `assurance`, and the layout's `last_date`.
    pub fn to_json(&self) -> String {
        let json = serde_json::json!({
            "layout": self.layout.to_string(),
            "node": self.node,
            "node_source": self.node_source.as_str(),
            "assurance": self.node_source.assurance(),
            "state_file": self.state_file.to_string_lossy(),
            "lead_ms": self.lead_ms,
            "max_lead_ms": self.max_lead_ms,
            "store": self.store,
            "lease_end_ms": self.lease_end_ms,
            "store_error": self.store_error,
            "last_date": format_time(self.layout.last_unix_ms()),
        });
        json.to_string()
    }
}

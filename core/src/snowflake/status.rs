//! What a generator reports about itself.

use std::path::PathBuf;

use super::machine::MachineAccess;
use super::node_choice::NodeChoice;
use super::open::{OpenState, read_file, read_siblings};
use super::streams::{self, FileName};
use super::{Config, StreamAccess, StreamWord, outage};
use crate::error::Result;
use crate::format::layout::Layout;
use crate::settings::Settings;
use crate::state::{Atomic, Snapshot, StateAccess, StateDir};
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
    /// The node; `None` until it has been leased or picked, or if the layout has no node field.
    pub node: Option<u64>,
    /// Where the node comes from.
    pub node_source: NodeSource,
    /// The state file.
    pub state_file: PathBuf,
    /// How far the last ID's time is past the clock.
    pub lead_ms: u64,
    /// The setting. A lead beyond it means that the clock has been set back.
    pub max_lead_ms: u64,
    /// The setting, rounded up to a power of two.
    pub max_nodes: Option<u64>,
    /// The store's URL, without user, password or options.
    pub store: Option<String>,
    /// A number that names the store, whatever its address; `None` until it is known. Leased IDs
    /// are unique only among generators that show the same one.
    pub store_id: Option<u64>,
    /// When the lease ends, in milliseconds since 1970.
    pub lease_end_ms: Option<u64>,
    /// Why the last call to the store failed, if it did, in whichever process of the stream.
    pub store_error: Option<String>,
}

impl Status {
    pub(super) fn of_open(state: &OpenState) -> Result<Self> {
        let (config, word) = (state.config(), |word| state.word(word).get());
        if !state.is_ours() || state.is_in_place() == Some(false) {
            return Self::of_config(config);
        }
        let last_tick = config.geometry().tick_of(word(StreamWord::Last));
        let status = Self::new(config, state.name(), word(StreamWord::Grant), last_tick);
        Ok(status.with_store(|index| state.word_at(index).get(), state.last_store_error()))
    }

    pub(super) fn of_settings(settings: &Settings) -> Result<Self> {
        Self::of_config(&Config::resolve(settings)?)
    }

    /// Fake IDs are on node 0, and have no state file.
    pub(super) fn of_fakes(layout: Layout) -> Result<Self> {
        let config = Config::new(
            layout,
            NodeChoice::Set(0),
            0,
            StateDir::resolve(&Settings::new().config("").resolve()?)?,
        );
        Ok(Self { state_file: PathBuf::new(), ..Self::new(&config, FileName::Main, 0, 0) })
    }

    fn of_config(config: &Config) -> Result<Self> {
        let (name, file) = streams::locate(config, |name| read_file(config, name))?;
        Ok(Self::of_file(config, name, file.as_ref()))
    }

    /// What a process would find on joining the stream.
    pub(super) fn of_file(config: &Config, name: FileName, file: Option<&Snapshot>) -> Self {
        let geometry = config.geometry();
        let is_kept = |file: &&Snapshot| {
            file.is_current() && file.word(StreamWord::NodeChoice) == config.choice_hash
        };
        let kept = file.filter(is_kept);
        let grant = kept.map_or(0, |file| file.word(StreamWord::Grant));
        let siblings = if config.is_leased() { Vec::new() } else { read_siblings(config, name) };
        let ticks = siblings.iter().chain(file).map(|file| file.last_tick(geometry));
        let ticks = ticks.chain(config.after.map(|after| geometry.tick_of(after)));
        let last_tick = ticks.filter(|&tick| tick < geometry.end_tick()).max();
        let status = Self::new(config, name, grant, last_tick.unwrap_or(0));
        match kept {
            Some(file) => status.with_store(|index| file.words[index], None),
            None => status,
        }
    }

    /// Adds what a state file's words say about the store.
    fn with_store(self, word: impl Fn(usize) -> u64, own_error: Option<String>) -> Self {
        if self.store.is_none() {
            return self;
        }
        let store_id = Some(word(StreamWord::StoreId as usize)).filter(|&id| id != 0);
        Self { store_id, store_error: outage::read(word, own_error), ..self }
    }

    fn new(config: &Config, name: FileName, grant: u64, last_tick: u64) -> Self {
        let geometry = config.geometry();
        let granted = (grant != 0).then(|| geometry.node_of(grant));
        let (node_source, node, store) = match &config.node {
            _ if geometry.node_count() == 1 => (NodeSource::None, None, None),
            NodeChoice::Set(node) => (NodeSource::Set, Some(*node), None),
            NodeChoice::Random { .. } => (NodeSource::Random, granted, None),
            NodeChoice::Leased(store) => (NodeSource::Lease, granted, Some(store.to_string())),
        };
        Self {
            layout: config.layout.clone(),
            node,
            node_source,
            state_file: config.dir.path().join(name.text(&geometry.key())),
            lead_ms: geometry.time_of(last_tick).saturating_sub(now_ms()),
            max_lead_ms: config.lead_ms,
            max_nodes: config.max_nodes,
            lease_end_ms: (node.is_some() && store.is_some())
                .then(|| geometry.time_of(geometry.tick_of(grant))),
            store,
            store_id: None,
            store_error: None,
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
            "max_nodes": self.max_nodes,
            "store": self.store,
            "store_id": self.store_id.map(|id| format!("{id:016x}")),
            "lease_end_ms": self.lease_end_ms,
            "store_error": self.store_error,
            "last_date": format_time(self.layout.last_unix_ms()),
        });
        json.to_string()
    }
}

//! What a generator reports about itself.

use std::path::PathBuf;

use super::directory::StreamDirectory;
use super::node_choice::NodeChoice;
use super::open::OpenStream;
use super::table::NodeTable;
use super::{Config, outage};
use crate::clock::now_ms;
use crate::error::Result;
use crate::format::layout::Layout;
use crate::protocol::Atomic;
use crate::protocol::stream::{Stream, StreamFile, Word, history};
use crate::time::format_time;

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
    /// Fake IDs are on, as in a test.
    Fake,
}

impl NodeSource {
    /// `set`, `random`, `lease`, `none` or `fake`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::Random => "random",
            Self::Lease => "lease",
            Self::None => "none",
            Self::Fake => "fake",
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
            Self::Fake => "fake: they are for tests, and repeat in every process",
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
    /// The directory that holds the machine's table of nodes. `None` where there is none to write
    /// to, and then each state directory counts as a machine.
    pub node_table: Option<PathBuf>,
    /// How far the last ID's time is past the clock.
    pub lead_ms: u64,
    /// The setting. A lead beyond it means that the clock has been set back.
    pub max_lead_ms: u64,
    /// The setting, which has no effect.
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
    pub(super) fn of_open(stream: &OpenStream) -> Result<Self> {
        let (config, rules) = (&stream.config, &stream.config.rules);
        if !stream.is_in_place() || history::is_over(stream, rules, stream.clock_tick()) {
            return Self::of_config(config);
        }
        let (used, _) = history::used_ticks(stream, rules, stream.clock_tick());
        let status = Self::new(config, stream.path().into(), used.max(stream.start().floor));
        Ok(status.with_file(stream, stream.last_store_error()))
    }

    /// What a process would find on opening the stream.
    pub(super) fn of_config(config: &Config) -> Result<Self> {
        let (rules, key) = (&config.rules, config.rules.key());
        let (dir, clock_tick) =
            (StreamDirectory::new(&config.dir, &key), config.geometry().tick_at(now_ms()));
        let (path, own) = dir.find(rules, &config.stream_name(), clock_tick)?;
        let others =
            if matches!(config.node, NodeChoice::Leased(_)) { Vec::new() } else { dir.snapshots() };
        let sound = others.iter().chain(&own).filter(|&file| history::is_plausible(file, rules));
        let ends = sound.map(|file| history::used_ticks(file, rules, clock_tick).0);
        let status = Self::new(config, path, ends.fold(config.floor, u64::max));
        Ok(match own.filter(history::is_current) {
            Some(file) => status.with_file(&file, None),
            None => status,
        })
    }

    /// Fake IDs are on node 0, and have no state file.
    pub(super) fn of_fakes(layout: Layout) -> Self {
        Self {
            node: (layout.node_count() > 1).then_some(0),
            layout,
            node_source: NodeSource::Fake,
            state_file: PathBuf::new(),
            node_table: None,
            lead_ms: 0,
            max_lead_ms: 0,
            max_nodes: None,
            store: None,
            store_id: None,
            lease_end_ms: None,
            store_error: None,
        }
    }

    /// `next_tick` is the first that the stream has not used.
    fn new(config: &Config, state_file: PathBuf, next_tick: u64) -> Self {
        let (node_source, store) = match &config.node {
            _ if config.rules.layout.node_count() == 1 => (NodeSource::None, None),
            NodeChoice::Set(_) => (NodeSource::Set, None),
            NodeChoice::Random { .. } => (NodeSource::Random, None),
            NodeChoice::Leased(store) => (NodeSource::Lease, Some(store.to_string())),
        };
        let last_ms = config.geometry().time_of(next_tick.saturating_sub(1));
        Self {
            node: config.set_node(),
            node_source,
            state_file,
            node_table: NodeTable::machine_dir(),
            lead_ms: last_ms.saturating_sub(now_ms()),
            max_lead_ms: config.rules.lead_ms,
            max_nodes: config.max_nodes,
            store,
            ..Self::of_fakes(config.rules.layout.clone())
        }
    }

    /// Adds what the stream's file says about its node and its store.
    fn with_file(mut self, file: &impl StreamFile, own_error: Option<String>) -> Self {
        let geometry = self.layout.geometry;
        let word = |word| Some(file.word(word).get()).filter(|&value| value != 0);
        if self.node_source == NodeSource::Random {
            self.node = word(Word::Permit).map(|permit| geometry.node_of(permit));
        } else if self.node_source == NodeSource::Lease {
            let lease = word(Word::Lease);
            self.node = lease.map(|lease| geometry.node_of(lease));
            self.lease_end_ms = lease.map(|lease| geometry.time_of(geometry.tick_of(lease)));
            self.store_id = lease.map(|_| outage::store_id(file).get()).filter(|&id| id != 0);
            self.store_error = outage::read(file, own_error);
        }
        self
    }

    /// How far IDs are assured to be unique, in words.
    pub fn assurance(&self) -> String {
        let assurance = self.node_source.assurance();
        match (self.node_source, &self.node_table) {
            (NodeSource::Fake | NodeSource::Lease, _) | (_, Some(_)) => assurance.into(),
            _ => format!(
                "{assurance}; there is no table of nodes here, so each state directory counts as a \
                 machine"
            ),
        }
    }

    /// One JSON object with the fields above, `assurance`, and the layout's `last_date`.
    pub fn to_json(&self) -> String {
        let json = serde_json::json!({
            "layout": self.layout.to_string(),
            "node": self.node,
            "node_source": self.node_source.as_str(),
            "assurance": self.assurance(),
            "state_file": self.state_file.to_string_lossy(),
            "node_table": self.node_table.as_ref().map(|dir| dir.to_string_lossy()),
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

//! Setting a store up, recovering it, and looking into it.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::leases::ALL_NODES;
use super::{Endpoint, Marker, StoreClient};
use crate::error::{ErrorReason, Result, bail, error};
use crate::format::layout::Layout;
use crate::hash::random;
use crate::settings::{MAX_LEASE_MS, Name, Settings, Values};
use crate::time::{from_unix_ms, now_ms};

/// The operator's side of a store.
pub struct StoreAdmin {
    client: StoreClient,
    values: Values,
}

/// A node that has been leased.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeLease {
    /// The node.
    pub node: u64,
    /// When its latest lease ends or ended, in milliseconds since 1970.
    pub until_ms: u64,
}

/// The state of a store that is set up for leases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoreReport {
    /// The store's clock, in milliseconds since 1970.
    pub now_ms: u64,
    /// The layout's nodes that may be leased.
    pub nodes: RangeInclusive<u64>,
    /// Every node of the layout that has been leased, in order.
    pub leases: Vec<NodeLease>,
    /// Why this machine could not lease now: its clock is too far off, or a recovery is under way.
    pub refusal: Option<crate::Error>,
}

/// A block counter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CounterInfo {
    /// Its name.
    pub name: String,
    /// The first ID that no machine has taken yet.
    pub next: i64,
    /// Its smallest block.
    pub block: i64,
}

impl StoreAdmin {
    /// Uses the settings `store` and `store_timeout_ms`. It does not connect yet.
    pub fn new(settings: &Settings) -> Result<Self> {
        let values = settings.resolve()?;
        let Ok([endpoint]) = <[Endpoint; 1]>::try_from(Endpoint::parse_list(&values)?) else {
            bail!(Config, "give one store's URL; only a counter takes several");
        };
        Ok(Self {
            client: StoreClient::new(endpoint, values.number(Name::StoreTimeoutMs)?),
            values,
        })
    }

    /// Sets a new store up to lease `nodes`, by default all.
    ///
    /// It fails on a store that is already set up, which keeps it out of deploy scripts: there it
    /// would reopen a store that had lost its data while old leases still ran.
    pub fn init(&self, nodes: Option<RangeInclusive<u64>>) -> Result<()> {
        let marker =
            Marker { nodes: checked(nodes)?.unwrap_or(ALL_NODES), floor_ms: 0, nonce: random()? };
        self.client.once(move |store| {
            if !store.put_marker(&marker, false)? {
                let error =
                    error!(Store, "the store is already set up; init_store is run once, by hand");
                return Err(error.because(ErrorReason::Exists));
            }
            Ok(())
        })
    }

    /// Reopens a store that has lost data or was restored. Returns at once, with the time from
    /// which it leases again: when every lease that it may have forgotten has ended.
    ///
    /// That is `lease_ms` plus `max_skew_ms` away. Each is taken at its upper limit unless it is
    /// set; set it only to the largest value that any machine has. `nodes` defaults to the range
    /// that the store remembers, else to all.
    pub fn recover(&self, nodes: Option<RangeInclusive<u64>>) -> Result<SystemTime> {
        let nodes = checked(nodes)?;
        let wait_ms = self.values.optional_number(Name::LeaseMs)?.unwrap_or(MAX_LEASE_MS)
            + self.values.number(Name::MaxSkewMs)?;
        self.client.once(move |store| {
            let snapshot = store.leases(None)?;
            let marker = Marker::recovered(&snapshot, nodes, wait_ms, random()?);
            store.put_marker(&marker, true)?;
            Ok(from_unix_ms(marker.floor_ms))
        })
    }

    /// The leases of `layout`. Fails if the store is not set up for them.
    pub fn report(&self, layout: &Layout) -> Result<StoreReport> {
        let (key, last_node) = (layout.geometry.key(), layout.node_count() - 1);
        let skew_ms = self.values.number(Name::MaxSkewMs)?;
        self.client.once(move |store| {
            let asked_ms = now_ms();
            let snapshot = store.leases(Some(&key))?;
            let marker = snapshot.marker()?;
            let usable = snapshot.check_skew(asked_ms, now_ms(), skew_ms);
            Ok(StoreReport {
                now_ms: snapshot.now_ms,
                nodes: *marker.nodes.start()..=last_node.min(*marker.nodes.end()),
                leases: snapshot
                    .marks
                    .iter()
                    .map(|(&node, &until_ms)| NodeLease { node, until_ms })
                    .collect(),
                refusal: usable.and_then(|()| marker.check_open(snapshot.now_ms)).err(),
            })
        })
    }

    /// The server's settings under which a crash can lose acknowledged writes, each with its fix.
    pub fn durability_risks(&self) -> Result<Vec<String>> {
        self.client.once(|store| store.durability_risks())
    }

    /// Every block counter, by name.
    pub fn counters(&self) -> Result<Vec<CounterInfo>> {
        let mut rows = self.client.once(|store| store.counters(None))?;
        rows.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(rows
            .into_iter()
            .map(|row| CounterInfo { name: row.name, next: row.max_id, block: row.step })
            .collect())
    }
}

fn checked(nodes: Option<RangeInclusive<u64>>) -> Result<Option<RangeInclusive<u64>>> {
    nodes.map(|nodes| super::parse_nodes(&format!("{}-{}", nodes.start(), nodes.end()))).transpose()
}

/// Sets a new store up to lease `nodes`, by default all. See [`StoreAdmin::init`].
pub fn init_store(store: &str, nodes: Option<RangeInclusive<u64>>) -> Result<()> {
    StoreAdmin::new(&Settings::new().store(store))?.init(nodes)
}

/// Reopens a store that has lost data. See [`StoreAdmin::recover`], which also takes the nodes.
pub fn recover_store(store: &str) -> Result<SystemTime> {
    StoreAdmin::new(&Settings::new().store(store))?.recover(None)
}

//! Setting a store up, recovering it, and looking into it.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::{Endpoint, StoreClient};
use crate::clock::now_ms;
use crate::entropy::random;
use crate::error::{ErrorReason, Result, bail, error};
use crate::format::layout::Layout;
use crate::protocol::lease::failover::{Pool, Remembered, closed_until};
use crate::protocol::lease::{ALL_NODES, Failover, MAX_LEASE_MS, Marker, parse_nodes};
use crate::settings::{Name, Settings, Values};
use crate::time::from_unix_ms;

/// The operator's side of a store.
pub struct StoreAdmin {
    pub(super) client: StoreClient,
    pub(super) values: Values,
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
    /// After a failover or a recovery: until when new machines get only standby nodes, in
    /// milliseconds since 1970.
    pub standby_only_until_ms: Option<u64>,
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

    /// Sets a new store up to lease `nodes`, by default all. The settings `lease_ms` and
    /// `max_skew_ms` become the longest lease that it grants to any machine.
    ///
    /// It fails on a store that is already set up, which keeps it out of deploy scripts: there it
    /// would reopen a store that had lost its data while old leases still ran.
    pub fn init(&self, nodes: Option<RangeInclusive<u64>>) -> Result<()> {
        if !self.init_if_missing(nodes)? {
            let error =
                error!(Store, "the store is already set up; init_store is run once, by hand");
            return Err(error.because(ErrorReason::Exists));
        }
        Ok(())
    }

    /// [`Self::init`], except that it returns false for a store that is already set up. This is for
    /// development and CI: in production it would reopen a store that had lost its data.
    pub fn init_if_missing(&self, nodes: Option<RangeInclusive<u64>>) -> Result<bool> {
        let (nodes, nonce) = (checked(nodes)?.unwrap_or(ALL_NODES), random()?);
        let (lease_ms, skew_ms) =
            (self.values.number(Name::LeaseMs)?, self.values.number(Name::MaxSkewMs)?);
        self.client.once(move |store| {
            let failover = Some(Failover::new(&store.leases(None)?, lease_ms, skew_ms));
            store.put_marker(&Marker { nodes, floor_ms: 0, nonce, failover }, false)
        })
    }

    /// Reopens a store that has lost data or was restored. Returns at once, with the time from
    /// which it leases again: when every lease that it may have forgotten has ended.
    ///
    /// That is `lease_ms` plus `max_skew_ms` away. Each is taken at its upper limit unless it is
    /// set; set it only to the largest value that any machine has. `nodes` defaults to the range
    /// that the store remembers, else to all. If it is given, and the store remembers no other,
    /// new machines get standby nodes after a few seconds, and that is the time returned.
    pub fn recover(&self, nodes: Option<RangeInclusive<u64>>) -> Result<SystemTime> {
        let nodes = checked(nodes)?;
        let lease_ms = self.values.optional_number(Name::LeaseMs)?.unwrap_or(MAX_LEASE_MS);
        let longest = (lease_ms, self.values.number(Name::MaxSkewMs)?);
        self.client.once(move |store| {
            let snapshot = store.leases(None)?;
            let marker = Marker::recovered(&snapshot, nodes, longest, random()?);
            store.put_marker(&marker, true)?;
            let standby = marker.failover.filter(|_| marker.nodes.start() < marker.nodes.end());
            Ok(from_unix_ms(standby.map_or(u64::MAX, |it| it.standby_ms).min(marker.floor_ms)))
        })
    }

    /// The leases of `layout`. Fails if the store is not set up for them.
    pub fn report(&self, layout: &Layout) -> Result<StoreReport> {
        let (geometry, last_node) = (layout.geometry, layout.node_count() - 1);
        let skew_ms = self.values.number(Name::MaxSkewMs)?;
        self.client.once(move |store| {
            let asked_ms = now_ms();
            let snapshot = store.leases(Some(&geometry.key()))?;
            let marker = snapshot.marker()?;
            // This also shows a failover that no machine has noticed yet.
            let successor = marker.successor(&snapshot, Remembered::default());
            let closed_ms = successor.as_ref().unwrap_or(marker).closed_ms();
            let opens_ms = Pool::new(marker, &geometry).standby_closed_ms(marker);
            let closed = (opens_ms > snapshot.now_ms).then(|| closed_until(opens_ms));
            Ok(StoreReport {
                now_ms: snapshot.now_ms,
                nodes: *marker.nodes.start()..=last_node.min(*marker.nodes.end()),
                leases: snapshot
                    .marks
                    .iter()
                    .map(|(&node, &until_ms)| NodeLease { node, until_ms })
                    .collect(),
                standby_only_until_ms: Some(closed_ms).filter(|&ms| ms > snapshot.now_ms),
                refusal: snapshot.check_skew(asked_ms, now_ms(), skew_ms).err().or(closed),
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
    nodes.map(|nodes| parse_nodes(&format!("{}-{}", nodes.start(), nodes.end()))).transpose()
}

/// Sets a new store up to lease `nodes`, by default all. See [`StoreAdmin::init`].
pub fn init_store(store: &str, nodes: Option<RangeInclusive<u64>>) -> Result<()> {
    StoreAdmin::new(&Settings::new().store(store))?.init(nodes)
}

/// Reopens a store that has lost data. See [`StoreAdmin::recover`], which also takes the nodes.
pub fn recover_store(store: &str) -> Result<SystemTime> {
    StoreAdmin::new(&Settings::new().store(store))?.recover(None)
}

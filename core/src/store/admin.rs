//! Setting a store up, recovering it, and looking into it.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use super::{Endpoint, StoreClient};
use crate::clock::now_ms;
use crate::entropy::random;
use crate::error::{ErrorReason, Result, bail, error};
use crate::format::layout::Layout;
use crate::protocol::lease::failover::{self, Pool, Remembered, closed_until, too_far_for_standby};
use crate::protocol::lease::{ALL_NODES, Limits, Marker, Terms, parse_nodes};
use crate::protocol::stream::permit::PATIENCE_MS;
use crate::settings::Settings;
use crate::time::from_unix_ms;

const MAX_TRIES: u32 = 8;

/// The operator's side of a store.
pub struct StoreAdmin {
    client: StoreClient,
    endpoint: Endpoint,
    terms: Terms,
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
    /// Why this machine could not lease now: its clock is too far off, a recovery is under way, or
    /// its login lacks a right.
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
    /// Uses the settings `store`, `pool` and `store_timeout_ms`. It does not connect yet.
    pub fn new(settings: &Settings) -> Result<Self> {
        let values = settings.resolve()?;
        let Ok([endpoint]) = <[Endpoint; 1]>::try_from(Endpoint::parse_list(&values)?) else {
            bail!(Config, "give one store's URL; only a counter takes several");
        };
        Ok(Self::of(endpoint, values.terms()?))
    }

    pub(crate) fn of(endpoint: Endpoint, terms: Terms) -> Self {
        Self { client: StoreClient::new(endpoint.clone(), terms.timeout_ms), endpoint, terms }
    }

    /// `nodes`, or else the setting `pool`.
    fn pool(&self, nodes: Option<RangeInclusive<u64>>) -> Result<Option<RangeInclusive<u64>>> {
        let ends = nodes.map(RangeInclusive::into_inner).or(self.terms.pool);
        ends.map(|(first, last)| parse_nodes(&format!("{first}-{last}"))).transpose()
    }

    /// Sets a new store up to lease `nodes`: by default the setting `pool`, or else all.
    ///
    /// It opens every node at once, so it is only for a store that has never leased. It fails on
    /// one that is set up, which keeps it out of deploy scripts.
    pub fn init(&self, nodes: Option<RangeInclusive<u64>>) -> Result<()> {
        let nodes = self.pool(nodes)?.unwrap_or(ALL_NODES);
        self.client.once(move |store| {
            if store.is_partly_lost()? {
                bail!(
                    Store,
                    "some of the store's data has been lost or replaced; run recover_store (`uniflake \
                     store recover`)"
                );
            }
            let marker = Marker::new(&store.leases(None)?, nodes, Limits::FIXED, random()?);
            let exists = || error!(Store, "the store is already set up; init_store is run once, by hand");
            store.add_marker(&marker)?.then_some(()).ok_or_else(|| exists().because(ErrorReason::Exists))
        })
    }

    /// Sets the store up as a machine with a `pool` does, and returns false if it was set up already.
    ///
    /// This is safe in every deploy. The store may have been emptied, so new machines get standby
    /// nodes after a few seconds, and the others after ten minutes. A store with another pool is
    /// refused, since the same call would give it the wrong standby nodes once it was emptied.
    pub fn init_if_missing(&self, nodes: Option<RangeInclusive<u64>>) -> Result<bool> {
        let pool = Some(self.pool(nodes)?.unwrap_or(ALL_NODES).into_inner());
        set_up_if_missing(self.endpoint.clone(), Terms { pool, ..self.terms })
    }

    /// Reopens a store that has lost data or was restored. Returns at once, with the time from
    /// which it leases again: when every lease that it may have forgotten has ended.
    ///
    /// That is ten and a half minutes away. `nodes` defaults to the setting `pool`, else to the range
    /// that the store remembers, else to all. If it is given or set, and the store remembers no
    /// other, new machines get standby nodes after a few seconds, and that is the time returned.
    pub fn recover(&self, nodes: Option<RangeInclusive<u64>>) -> Result<SystemTime> {
        let nodes = self.pool(nodes)?;
        self.client.once(move |store| {
            let (nonce, mut snapshot) = (random()?, store.leases(None)?);
            for _ in 0..MAX_TRIES {
                let marker = Marker::recovered(&snapshot, nodes.clone(), Limits::FIXED, nonce);
                match snapshot.marker {
                    Some(_) => store.swap_marker(&snapshot.marker_text, &marker)?,
                    None => drop(store.add_marker(&marker)?),
                }
                snapshot = store.leases(None)?;
                if snapshot.marker.as_ref().is_some_and(|found| found.nonce == nonce) {
                    let standby =
                        marker.failover.filter(|_| marker.nodes.start() < marker.nodes.end());
                    let standby_ms = standby.map_or(u64::MAX, |it| it.standby_ms);
                    return Ok(from_unix_ms(standby_ms.min(marker.floor_ms)));
                }
            }
            bail!(Store, "others kept changing the store's marker; try again")
        })
    }

    /// The leases of `layout`. Fails if the store is not set up for them, and no `pool` is set.
    pub fn report(&self, layout: &Layout) -> Result<StoreReport> {
        let (geometry, terms) = (layout.geometry, self.terms);
        self.client.once(move |store| {
            let asked_ms = now_ms();
            let snapshot = store.leases(Some(&geometry.key()))?;
            let skew = snapshot.check_skew(asked_ms, now_ms(), terms.own.skew_ms);
            let lead_ms = asked_ms.saturating_sub(snapshot.now_ms + snapshot.clock_step_ms);
            // A report writes nothing, so it works out the marker that the next machine would write.
            let found = match (&snapshot.marker, terms.pool) {
                (None, Some((first, last))) => {
                    Marker::unconfirmed(&snapshot, first..=last, terms.fixed, 0)
                }
                _ => snapshot.marker()?.clone(),
            };
            let marker =
                found.successor(&snapshot, Remembered::default(), terms.fixed).unwrap_or(found);
            let (pool, closed_ms) = (Pool::new(&marker, &geometry), marker.closed_ms());
            let closed = match pool.standby_closed_ms(&marker) {
                opens_ms if opens_ms > snapshot.now_ms + PATIENCE_MS => Err(closed_until(opens_ms)),
                _ if closed_ms > snapshot.now_ms && lead_ms >= pool.standby_ms => {
                    Err(too_far_for_standby(closed_ms))
                }
                _ => Ok(()),
            };
            let usable = marker.check_pool(terms.pool).and(skew).and(closed);
            let (&first, last) = (marker.nodes.start(), pool.standby.end.saturating_sub(1));
            Ok(StoreReport {
                now_ms: snapshot.now_ms,
                nodes: first..=last,
                leases: snapshot
                    .marks
                    .iter()
                    .map(|(&node, &until_ms)| NodeLease { node, until_ms })
                    .collect(),
                standby_only_until_ms: Some(closed_ms).filter(|&ms| ms > snapshot.now_ms),
                refusal: usable.and_then(|()| store.check_rights()).err(),
            })
        })
    }

    /// The server's settings under which a crash can lose acknowledged writes, each with its fix.
    pub fn durability_risks(&self) -> Result<Vec<String>> {
        self.client.once(|store| store.durability_risks())
    }

    /// Whether the server refuses writes, as a replica does.
    pub fn is_read_only(&self) -> Result<bool> {
        self.client.once(|store| store.is_read_only())
    }

    /// What the server's replicas mean for counters, with the fix: that a failover stops
    /// them, or that the URL's `replicas` cannot be met. `None` if there is nothing to mend.
    pub fn replication_risk(&self) -> Result<Option<String>> {
        let (replicas, timeout) =
            (self.endpoint.replicas, Duration::from_millis(self.terms.timeout_ms));
        self.client.once(move |store| {
            if replicas > 0 {
                let refusal = store.confirm(replicas, timeout).err();
                return Ok(refusal.map(|error| format!("counters will refuse to draw: {error}")));
            }
            let count = store.asynchronous_replicas()?;
            Ok((count > 0).then(|| {
                format!(
                    "replication is asynchronous to {count} of the server's replicas, so a failover \
                     stops counters until they are recovered; if you use counters, add ?replicas={count} to their URL"
                )
            }))
        })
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

/// True if the store had no marker. `terms` must have a pool.
pub(crate) fn set_up_if_missing(endpoint: Endpoint, terms: Terms) -> Result<bool> {
    StoreClient::new(endpoint, terms.timeout_ms).once(move |store| {
        let is_missing = store.leases(None)?.marker.is_none();
        failover::read_leases(store, None, terms, Remembered::default(), random()?)
            .map(|_| is_missing)
    })
}

/// Sets a new store up to lease `nodes`, by default all. See [`StoreAdmin::init`].
pub fn init_store(store: &str, nodes: Option<RangeInclusive<u64>>) -> Result<()> {
    StoreAdmin::new(&Settings::new().store(store))?.init(nodes)
}

/// Reopens a store that has lost data. See [`StoreAdmin::recover`], which also takes the nodes.
pub fn recover_store(store: &str) -> Result<SystemTime> {
    StoreAdmin::new(&Settings::new().store(store))?.recover(None)
}

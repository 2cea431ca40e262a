//! A store in memory, behind a link that can delay or lose what it carries.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::START_MS;
use crate::MAX_ID;
use crate::counter::{CounterRow, CounterStore, DatabaseCopy, Guard};
use crate::lease::{LeaseSnapshot, LeaseStore, Limits, Marker};
use uniflake_format::error::Result;

/// The one counter, with the default URL.
pub(super) const COUNTER: Guard = Guard {
    name: "orders",
    is_direct: false,
    is_vouched_for: false,
    replicas: 0,
    zone: 0,
    timeout: Duration::ZERO,
    nonce: 0,
};

/// The leases of one layout, and one counter.
#[derive(Clone, Default)]
pub(super) struct Tables {
    pub marker: Option<Marker>,
    pub marks: BTreeMap<u64, u64>,
    /// The run of the server that holds them.
    pub server: u64,
    pub recoveries: u64,
    pub counter: Counter,
    pub step: u64,
    /// How the server describes itself, where that does not follow from `server`.
    pub copy: Option<DatabaseCopy>,
}

#[derive(Clone, Default)]
pub(super) struct Counter {
    pub max_id: u64,
    pub record: Option<String>,
    pub recovered_past: u64,
}

#[derive(Clone, Debug)]
pub(super) enum Write {
    Mark { node: u64, from_ms: Option<u64>, to_ms: u64 },
    Add(u64),
    NewMarker(Marker),
}

impl Tables {
    /// The new value, unless the write's condition fails.
    pub fn apply(&mut self, write: Write) -> Option<u64> {
        match write {
            Write::Mark { node, from_ms, to_ms } => (self.marks.get(&node).copied() == from_ms)
                .then(|| {
                    self.marks.insert(node, to_ms);
                    to_ms
                }),
            Write::Add(amount) => {
                let max_id = &mut self.counter.max_id;
                *max_id = max_id.checked_add(amount).filter(|&sum| sum <= MAX_ID)?;
                Some(*max_id)
            }
            Write::NewMarker(marker) => {
                self.marker.is_none().then(|| self.marker.insert(marker).nonce)
            }
        }
    }

    pub fn snapshot(&self, now_ms: u64) -> LeaseSnapshot {
        let marker_text = self.marker.as_ref().map(Marker::to_string).unwrap_or_default();
        let (marker, server) = (self.marker.clone(), self.server);
        LeaseSnapshot { now_ms, marker, marker_text, server, ..LeaseSnapshot::default() }
    }

    /// What `init_store` does.
    pub fn init(&mut self, nodes: RangeInclusive<u64>, limits: Limits) {
        self.marker = Some(Marker::new(&self.snapshot(START_MS), nodes, limits, 0));
    }

    /// What `recover_store` does. With no pool, it takes the marker's or else all nodes.
    pub fn recover(&mut self, pool: Option<RangeInclusive<u64>>, now_ms: u64, fixed: Limits) {
        self.recoveries += 1;
        self.marker = Some(Marker::recovered(&self.snapshot(now_ms), pool, fixed, self.recoveries));
    }
}

/// The way to the store and back.
pub(super) trait Link {
    /// Carries a request there, and gives the store's tables and clock as it finds them.
    fn request(&self, write: Option<Write>) -> Result<(RefMut<'_, Tables>, u64)>;
    fn reply(&self) -> Result<()>;
    /// Gives the replica all that the store has.
    fn replicate(&self, _: &Tables) -> Result<()> {
        Ok(())
    }
}

pub(super) struct Connection<'a>(&'a dyn Link);

impl<'a> Connection<'a> {
    pub fn over(link: &'a dyn Link) -> Self {
        Self(link)
    }

    fn read<T>(&self, read: impl FnOnce(&Tables, u64) -> T) -> Result<T> {
        let answer = self.0.request(None).map(|(tables, now_ms)| read(&tables, now_ms))?;
        self.0.reply().map(|()| answer)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Tables) -> T) -> Result<T> {
        let answer = self.0.request(None).map(|(mut tables, _)| change(&mut tables))?;
        self.0.reply().map(|()| answer)
    }

    /// Unlike a `change`, this may arrive after its sender has given up.
    fn write(&self, write: Write) -> Result<Option<u64>> {
        let answer = self.0.request(Some(write.clone()))?.0.apply(write);
        self.0.reply().map(|()| answer)
    }
}

impl LeaseStore for Connection<'_> {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        self.read(|tables, now_ms| LeaseSnapshot {
            marks: layout.map(|_| tables.marks.clone()).unwrap_or_default(),
            ..tables.snapshot(now_ms)
        })
    }

    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()> {
        self.change(|tables| {
            if tables.marker.as_ref().is_some_and(|marker| marker.to_string() == from_text) {
                tables.marker = Some(to.clone());
            }
        })
    }

    fn move_mark(&mut self, _: &str, node: u64, from_ms: Option<u64>, to_ms: u64) -> Result<bool> {
        Ok(self.write(Write::Mark { node, from_ms, to_ms })?.is_some())
    }

    fn add_marker(&mut self, marker: &Marker) -> Result<bool> {
        Ok(self.write(Write::NewMarker(marker.clone()))?.is_some())
    }
}

impl CounterStore for Connection<'_> {
    fn counters(&mut self, _: Option<&str>) -> Result<Vec<CounterRow>> {
        self.read(|tables, _| {
            let (max_id, step) = (tables.counter.max_id as i64, tables.step as i64);
            vec![CounterRow { name: COUNTER.name.into(), max_id, step }]
        })
    }

    fn add(&mut self, _: &str, amount: u64) -> Result<Option<u64>> {
        self.write(Write::Add(amount))
    }

    fn create_blocks(&mut self, _: &str, start: u64, step: u64) -> Result<bool> {
        self.change(|tables| (tables.counter.max_id, tables.step) = (start, step)).map(|()| true)
    }

    fn copy(&mut self, _: Option<&str>) -> Result<DatabaseCopy> {
        self.read(|tables, _| {
            let (id, run) = (tables.server + 1, tables.server + 1);
            tables.copy.unwrap_or(DatabaseCopy { id, run, is_synced: true, ..Default::default() })
        })
    }

    fn record(&mut self, _: &str) -> Result<Option<String>> {
        self.read(|tables, _| tables.counter.record.clone())
    }

    fn swap_record(&mut self, _: &str, from: Option<&str>, to: &str) -> Result<bool> {
        self.change(|tables| {
            let is_unchanged = tables.counter.record.as_deref() == from;
            is_unchanged.then(|| tables.counter.record = Some(to.into())).is_some()
        })
    }

    fn wait_for_replicas(&mut self, _: u64, _: Duration) -> Result<()> {
        self.read(|tables, _| self.0.replicate(tables))?
    }

    fn raise(&mut self, _: &str, max_id: u64) -> Result<()> {
        self.change(|tables| tables.counter.max_id = tables.counter.max_id.max(max_id))
    }

    fn record_recovery(&mut self, _: &str, past: u64) -> Result<()> {
        self.change(|tables| {
            tables.counter.recovered_past = tables.counter.recovered_past.max(past)
        })
    }

    fn recovered_past(&mut self, _: &str) -> Result<u64> {
        self.read(|tables, _| tables.counter.recovered_past)
    }
}

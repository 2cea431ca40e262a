//! A store in memory, behind a link that can delay or lose what it carries.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::START_MS;
use crate::MAX_ID;
use crate::counter::{CounterRow, CounterStore};
use crate::lease::{Failover, LeaseSnapshot, LeaseStore, Marker};
use crate::stream::Terms;
use uniflake_format::error::Result;

pub(super) const COUNTER: &str = "orders";

/// The leases of one layout, and one counter.
#[derive(Clone, Default)]
pub(super) struct Tables {
    pub marker: Option<Marker>,
    pub marks: BTreeMap<u64, u64>,
    /// The run of the server that holds them.
    pub server: u64,
    pub recoveries: u64,
    pub max_id: u64,
    pub step: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Write {
    Mark { node: u64, from_ms: Option<u64>, to_ms: u64 },
    Add(u64),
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
                self.max_id = self.max_id.checked_add(amount).filter(|&sum| sum <= MAX_ID)?;
                Some(self.max_id)
            }
        }
    }

    pub fn snapshot(&self, now_ms: u64) -> LeaseSnapshot {
        let marker_text = self.marker.as_ref().map(Marker::to_string).unwrap_or_default();
        let (marker, server) = (self.marker.clone(), self.server);
        LeaseSnapshot { now_ms, marker, marker_text, server, ..LeaseSnapshot::default() }
    }

    /// What `init_store` does.
    pub fn init(&mut self, nodes: RangeInclusive<u64>, terms: Terms) {
        let failover = Failover::new(&self.snapshot(START_MS), terms.lease_ms, terms.skew_ms);
        self.marker = Some(Marker { nodes, floor_ms: 0, nonce: 0, failover: Some(failover) });
    }

    /// What `recover_store` does. With no pool, it takes the marker's or else all nodes.
    pub fn recover(&mut self, pool: Option<RangeInclusive<u64>>, now_ms: u64, terms: Terms) {
        let longest = (terms.lease_ms, terms.skew_ms);
        self.recoveries += 1;
        self.marker =
            Some(Marker::recovered(&self.snapshot(now_ms), pool, longest, self.recoveries));
    }
}

/// The way to the store and back.
pub(super) trait Link {
    /// Carries a request there, and gives the store's tables and clock as it finds them.
    fn request(&self, write: Option<Write>) -> Result<(RefMut<'_, Tables>, u64)>;
    fn reply(&self) -> Result<()>;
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

    fn write(&self, write: Write) -> Result<Option<u64>> {
        let answer = self.0.request(Some(write))?.0.apply(write);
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
        let (mut tables, _) = self.0.request(None)?;
        if tables.marker.as_ref().is_some_and(|marker| marker.to_string() == from_text) {
            tables.marker = Some(to.clone());
        }
        drop(tables);
        self.0.reply()
    }

    fn move_mark(&mut self, _: &str, node: u64, from_ms: Option<u64>, to_ms: u64) -> Result<bool> {
        Ok(self.write(Write::Mark { node, from_ms, to_ms })?.is_some())
    }

    fn put_marker(&mut self, _: &Marker, _: bool) -> Result<bool> {
        unreachable!("only an operator writes the marker")
    }
}

impl CounterStore for Connection<'_> {
    fn counters(&mut self, _: Option<&str>) -> Result<Vec<CounterRow>> {
        self.read(|tables, _| {
            let (max_id, step) = (tables.max_id as i64, tables.step as i64);
            vec![CounterRow { name: COUNTER.into(), max_id, step }]
        })
    }

    fn add(&mut self, _: &str, amount: u64) -> Result<Option<u64>> {
        self.write(Write::Add(amount))
    }

    fn create_blocks(&mut self, _: &str, _: u64, _: u64) -> Result<bool> {
        unreachable!("only an operator creates a counter")
    }
}

//! A back-fill's marks in the store, where a job on another machine or in a new container finds them.

use super::lanes::Marks;
use crate::error::{ErrorReason, Result};
use crate::format::layout::Layout;
use crate::settings::{Name, Values};
use crate::store::{Endpoint, StoreAdmin, StoreClient, StoreReport, set_up_if_missing};

/// They lie among the leases, under a key of their own, with a lane in each node's place.
pub(super) struct SharedMarks {
    client: StoreClient,
    key: String,
}

impl SharedMarks {
    /// The marks, and a report of the leases of `layout`. `None` if no store is set up for leases.
    pub fn find(
        values: &Values,
        layout: &Layout,
        node: u64,
    ) -> Result<Option<(Self, StoreReport)>> {
        let endpoint = match (values.text(Name::Store), values.database()) {
            // A list of several servers is a counter's, and leases nothing.
            (Some(url), _) if !url.contains(char::is_whitespace) => Endpoint::parse(&url)?,
            (None, Some(database)) => Endpoint::of_framework(database)?,
            _ => return Ok(None),
        };
        let terms = values.terms()?;
        let report = match StoreAdmin::of(endpoint.clone(), terms).report(layout) {
            Err(error) if error.reason() == Some(ErrorReason::Missing) => return Ok(None),
            other => other
                .map_err(|error| error.context("cannot check that the node is never leased"))?,
        };
        if terms.pool.is_some() {
            set_up_if_missing(endpoint.clone(), terms)?;
        }
        let key = format!("b{node}-{}", layout.geometry.key());
        Ok(Some((Self { client: StoreClient::new(endpoint, terms.timeout_ms), key }, report)))
    }

    /// For each lane, how far any job has been given it.
    pub fn read(&self) -> Result<Marks> {
        let key = self.key.clone();
        let snapshot = self.client.call(move |store| store.leases(Some(&key)))?;
        snapshot.marker()?;
        Ok(std::array::from_fn(|lane| *snapshot.marks.get(&(lane as u64)).unwrap_or(&0)))
    }

    /// Takes a lane's places from `from` up to `to`, unless another job has taken any first.
    pub fn take(&self, lane: usize, from: u64, to: u64) -> Result<bool> {
        let (key, from) = (self.key.clone(), Some(from).filter(|&mark| mark != 0));
        self.client.call(move |store| store.move_mark(&key, lane as u64, from, to))
    }
}

//! Refusing a node that can be seen in live use.

use super::super::machine::{Key, Locks};
use super::super::open::{FileLocks, read_streams};
use super::super::{Config, StreamWord};
use crate::error::{ErrorReason, Result, bail};
use crate::settings::{Name, Settings};
use crate::state::{Snapshot, claim, handover};
use crate::store::StoreAdmin;
use crate::time::now_ms;

pub(super) fn check_unused(config: &Config, node: u64, settings: &Settings) -> Result<()> {
    let found = match seen_on_machine(config, node, settings)? {
        None => seen_in_store(config, node, settings)?,
        found => found,
    };
    match found {
        None => Ok(()),
        Some(place) => bail!(
            NodeConflict,
            "node {node} {place}, so its old times may already be in IDs; back-fill on a node that \
             no generator has ever had, or ever will"
        ),
    }
}

fn seen_on_machine(config: &Config, node: u64, settings: &Settings) -> Result<Option<String>> {
    let (layout, geometry) = (&config.layout, config.geometry());
    let machines_own = settings.without(Name::Node).resolve()?.text(Name::Node);
    if machines_own.is_some_and(|text| layout.parse_node(&text).is_ok_and(|it| it == node)) {
        return Ok(Some("is this machine's own, by UNIFLAKE_NODE or the settings file".into()));
    }
    let has_node = |stream: &Snapshot| {
        let grant = stream.word(StreamWord::Grant);
        grant != 0 && geometry.node_of(grant) == node
    };
    if read_streams(config, |_| true).iter().any(has_node) {
        return Ok(Some(format!("belongs to a live stream in {}", config.dir.path().display())));
    }
    // No holder has the token 0 but by a chance of 2^-28, and then its note still shows it.
    let is_held =
        FileLocks::new(config, claim::machine_wide()?).is_contested(Key::Node(node), 0)?;
    let is_reserved = handover::read(&geometry.key(), node).until_ms > now_ms();
    Ok((is_held || is_reserved).then(|| "is in use by a generator on this machine".into()))
}

fn seen_in_store(config: &Config, node: u64, settings: &Settings) -> Result<Option<String>> {
    // A list of several servers is a counter's, and leases nothing.
    let store = settings.resolve()?.text(Name::Store);
    if store.is_none_or(|urls| urls.contains(char::is_whitespace)) {
        return Ok(None);
    }
    let report = match StoreAdmin::new(settings)?.report(&config.layout) {
        Err(error) if error.reason() == Some(ErrorReason::Missing) => return Ok(None),
        other => {
            other.map_err(|error| error.context("cannot check that the node is never leased"))?
        }
    };
    Ok(if report.leases.iter().any(|lease| lease.node == node) {
        Some("has been leased from the store".into())
    } else if report.nodes.contains(&node) {
        let (first, last) = report.nodes.into_inner();
        Some(format!(
            "is in the store's pool, {first}-{last} (`uniflake store recover --nodes` sets a \
             smaller one)"
        ))
    } else {
        None
    })
}

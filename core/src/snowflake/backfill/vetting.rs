//! Refusing a node that can be seen in live use.

use super::super::directory::StreamDirectory;
use super::super::migration;
use super::super::table::NodeTable;
use crate::clock::now_ms;
use crate::error::{Result, bail};
use crate::format::layout::Layout;
use crate::protocol::Atomic;
use crate::protocol::stream::{StreamFile, Word};
use crate::settings::{Name, Values};
use crate::state::StateDir;
use crate::store::StoreReport;

pub(super) fn check_unused(
    dir: &StateDir,
    layout: &Layout,
    node: u64,
    live: &Values,
    report: Option<&StoreReport>,
) -> Result<()> {
    let on_machine = seen_on_machine(dir, layout, node, live)?;
    if let Some(place) = on_machine.or_else(|| seen_in_store(node, report?)) {
        bail!(
            NodeConflict,
            "node {node} {place}, so its old times may already be in IDs; back-fill on a node that \
             no generator has ever had, or ever will"
        );
    }
    Ok(())
}

fn seen_on_machine(
    dir: &StateDir,
    layout: &Layout,
    node: u64,
    live: &Values,
) -> Result<Option<String>> {
    if live.text(Name::Node).is_some_and(|text| layout.parse_node(&text).is_ok_and(|it| it == node))
    {
        return Ok(Some(
            "is this machine's own, by configure(), UNIFLAKE_NODE or the settings file".into(),
        ));
    }
    let (geometry, key) = (&layout.geometry, layout.geometry.key());
    let streams = StreamDirectory::new(dir, &key).snapshots();
    let permits = streams.iter().map(|stream| stream.word(Word::Permit).get());
    let mut permits = permits.chain(migration::permits(dir, &key));
    if permits.any(|permit| permit != 0 && geometry.node_of(permit) == node) {
        return Ok(Some(format!("belongs to a live stream in {}", dir.path().display())));
    }
    let rows = NodeTable::new(dir, &key).read(node, 0)?.rows;
    Ok(rows
        .iter()
        .any(|row| row.is_live(now_ms()))
        .then(|| "is in use by a generator on this machine".into()))
}

fn seen_in_store(node: u64, report: &StoreReport) -> Option<String> {
    if report.leases.iter().any(|lease| lease.node == node) {
        return Some("has been leased from the store".into());
    }
    let (first, last) = (report.nodes.start(), report.nodes.end());
    report.nodes.contains(&node).then(|| {
        format!("is in the store's pool, {first}-{last} (`uniflake store recover --nodes` sets a smaller one)")
    })
}

//! The node on which a database draws IDs. No machine may ever lease it.

use std::ops::{Range, RangeInclusive};

use crate::error::{ErrorReason, Result, bail};
use crate::format::layout::Layout;
use crate::protocol::MAX_ID;
use crate::protocol::lease::Marker;
use crate::protocol::lease::failover::Pool;
use crate::settings::{FRAMEWORK_POOL, Name, Settings};
use crate::snowflake::Config;
use crate::store::StoreAdmin;

/// The configuration for the node that is given as an argument. A node from a variable or the
/// settings file is ignored: it is the machine's own, which the database must not share.
pub(super) fn given(settings: &Settings) -> Result<Config> {
    let values = settings.resolve()?;
    let layout = values.layout()?;
    match values.argument(Name::Node) {
        Some(text) => outside(settings, layout.parse_node(&text)?, known_pool(settings, &layout)?),
        None if layout.node_count() == 1 => {
            Config::resolve(&settings.clone().store("").node("random"))
        }
        None => bail!(
            Config,
            "give --shard (or --node) a number that no other database or generator has"
        ),
    }
}

/// Like [`given`], but the node defaults to the first one past the pool. If the pool is not known,
/// it is taken to be the one that the frameworks use.
pub(super) fn given_or_spare(settings: &Settings) -> Result<Config> {
    let values = settings.resolve()?;
    let layout = values.layout()?;
    let (first, last) = FRAMEWORK_POOL;
    let pool = known_pool(settings, &layout)?.unwrap_or_else(|| leased(first..=last, &layout));
    let machines_own = values.text(Name::Node).and_then(|text| layout.parse_node(&text).ok());
    let mut spare = (pool.end..layout.node_count()).chain(0..pool.start.min(layout.node_count()));
    let node = match (values.argument(Name::Node), spare.find(|&it| Some(it) != machines_own)) {
        (Some(text), _) => layout.parse_node(&text)?,
        (None, Some(node)) => node,
        (None, None) => bail!(
            Config,
            "the pool has every node of the layout {layout}, and the database needs one of its own; \
             narrow it with `uniflake store recover --nodes`"
        ),
    };
    outside(settings, node, Some(pool))
}

fn outside(settings: &Settings, node: u64, pool: Option<Range<u64>>) -> Result<Config> {
    if let Some(Range { start, end }) = pool.filter(|pool| pool.contains(&node)) {
        bail!(
            Config,
            "node {node} is in the pool, {start}-{}, so a machine may lease it; give --node one outside it",
            end - 1
        );
    }
    Config::resolve(&settings.clone().store("").node(node))
}

/// The layout's nodes that machines may lease, by the setting `pool` or else by the store.
fn known_pool(settings: &Settings, layout: &Layout) -> Result<Option<Range<u64>>> {
    let settings = settings.without(Name::Node);
    let values = settings.resolve()?;
    if let Some((first, last)) = values.terms()?.pool {
        return Ok(Some(leased(first..=last, layout)));
    } else if values.text(Name::Store).is_none() {
        return Ok(None);
    }
    match StoreAdmin::new(&settings)?.report(layout) {
        Err(error) if error.reason() == Some(ErrorReason::Missing) => Ok(None),
        report => report.map(|it| Some(*it.nodes.start()..it.nodes.end() + 1)),
    }
}

/// The last node that is leased from a pool which reaches past the layout's nodes.
pub(super) fn last_of_a_large_pool(layout: &Layout) -> u64 {
    leased(0..=MAX_ID - 1, layout).end - 1
}

fn leased(nodes: RangeInclusive<u64>, layout: &Layout) -> Range<u64> {
    let pool =
        Pool::new(&Marker { nodes, floor_ms: 0, nonce: 0, failover: None }, &layout.geometry);
    pool.ordinary.start..pool.standby.end
}

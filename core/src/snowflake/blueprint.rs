//! Settings as plain numbers, for a generator that runs elsewhere, such as inside a database.

use super::config::Config;
use super::node_choice::NodeChoice;
use crate::error::Result;
use crate::format::layout::Layout;
use crate::settings::Settings;

/// Checked as a generator's settings are, without opening a state file.
pub struct Blueprint {
    /// The layout.
    pub layout: Layout,
    /// The node, if it is set by hand.
    pub node: Option<u64>,
    /// The node's bits in their places.
    pub placed_node: u64,
    /// The first tick that may be issued, which follows that of `after`.
    pub first_tick: u64,
    /// The first tick that the layout cannot issue.
    pub end_tick: u64,
    /// How far a burst may go past the clock.
    pub lead_ticks: u64,
}

impl Blueprint {
    /// Fails where [`IdGenerator::new`](super::IdGenerator::new) would refuse the settings.
    pub fn resolve(settings: &Settings) -> Result<Self> {
        let config = Config::resolve(settings)?;
        config.check_epoch()?;
        let geometry = config.plan.geometry();
        let node = if let NodeChoice::Set(node) = config.source { Some(node) } else { None };
        Ok(Self {
            layout: config.plan.layout.clone(),
            node,
            placed_node: geometry.place_node(node.unwrap_or(0)),
            first_tick: config.after.map_or(0, |after| geometry.tick_of(after) + 1),
            end_tick: geometry.end_tick(),
            lead_ticks: config.plan.lead_ticks,
        })
    }
}

//! Finding out, by reading alone, whether settings would give an ID on this machine.

use super::directory::StreamDirectory;
use super::table::NodeTable;
use super::{Config, Status, migration};
use crate::clock::now_ms;
use crate::error::{Result, bail};
use crate::protocol::Atomic;
use crate::protocol::stream::{Source, StreamFile, Word};
use crate::settings::Settings;
use crate::warning::warn;

/// The status of these settings' stream, or the error that drawing from it would meet.
pub fn diagnose(settings: &Settings) -> Result<Status> {
    let config = &Config::resolve(settings)?;
    let (key, clock_tick) = (config.rules.key(), config.geometry().tick_at(now_ms()));
    migration::check(&config.dir, &key)?;
    let streams = StreamDirectory::new(&config.dir, &key);
    let (path, file) = streams.find(&config.rules, &config.stream_name(), clock_tick)?;
    config.dir.check_writable(&path)?;
    if file.as_ref().is_none_or(|file| file.word(Word::Ceiling).get() == 0) {
        config.check_epoch(now_ms())?;
    }

    let status = Status::of_config(config)?;
    let lead_ms =
        status.lead_ms.max(config.geometry().time_of(config.floor).saturating_sub(now_ms()));
    if let Source::Leased(terms) = config.rules.source
        && lead_ms >= terms.own.skew_ms + terms.own.lease_ms
    {
        bail!(
            Clock,
            "IDs must lead the clock by {lead_ms} ms, which is further than a lease reaches: it \
             was set back, or once ran ahead, or after= is set too high; set the clock, or wait"
        );
    }
    if let Some(node) = status.node.or((config.rules.layout.node_count() == 1).then_some(0)) {
        let table = NodeTable::new(&config.dir, &key);
        table.check_writable(node)?;
        let rows = table.read(node, file.map_or(0, |file| file.holder()))?.rows;
        if rows.iter().any(|row| row.is_live(now_ms())) {
            warn(format!(
                "another stream on this machine is using node {node} (see {}), so the two take \
                 turns, and their IDs are not in order; give its users the same state_dir, which \
                 `uniflake setup --group` makes, and the same max_lead_ms",
                table.path(node).display()
            ));
        }
    }
    Ok(status)
}

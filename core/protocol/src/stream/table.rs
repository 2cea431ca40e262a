//! The machine's table of nodes, which keeps two streams off the same ticks of one node.
//!
//! A stream writes its own row, then reads the others', and starts past their ends. Of two streams
//! that do so at once, at least one sees the other's row, so their permits cannot overlap.

use std::cmp::Reverse;

use super::permit::PATIENCE_MS;
use super::rules::DAY_MS;
use super::{Source, Stream, Word};
use crate::Atomic;
use uniflake_format::error::{Error, Result, error};

/// The system dates a change to a file by a coarse clock, which may be this far behind.
pub const STAMP_LAG_MS: u64 = 20;
/// With this many nodes, one that is picked at random is hardly ever another stream's.
const MANY_NODES: u64 = 1024;

/// What the machine knows of one node.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// Its rows.
    pub rows: Vec<Row>,
    /// When a row last came or went. A row that has been lost was lost no later than this.
    pub changed_ms: u64,
}

/// A stream's record that it may use a node up to some time.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The stream, by [`StreamFile::holder`](super::StreamFile::holder).
    pub holder: u64,
    /// None of its permits for the node ends later. 0 in a row that is spoilt.
    pub end_ms: u64,
    /// The stream's lead.
    pub lead_ms: u64,
    /// When the row was last written.
    pub changed_ms: u64,
    /// Whether it lies in this stream's own directory, where no stranger can have written it.
    pub is_local: bool,
}

impl Row {
    /// Whether it has yet to end. One from a clock that was far ahead does not count.
    pub fn is_live(&self, now_ms: u64) -> bool {
        (now_ms + 1..now_ms + self.lead_ms + DAY_MS).contains(&self.end_ms)
    }
}

/// What keeps a stream from a node, and up to which tick.
pub(super) struct Obstacle {
    pub end: u64,
    node: u64,
    /// `None` for a row that may have been lost.
    pub row: Option<Row>,
}

impl Obstacle {
    pub fn refusal(&self, stream: &impl Stream) -> Error {
        let place = stream.describe(self.node, self.row.as_ref());
        let what = if stream.rules().has_shares { "uniqid's share" } else { "node" };
        match self.row {
            None => error!(State, "{place} keeps changing; stop whatever deletes its files"),
            Some(_) => error!(
                NodeConflict,
                "{what} {} is in use on this machine by another stream, which leaves this one no \
                 turn (see {place}); give its users the same state_dir, which `uniflake setup \
                 --group` makes, and the same max_lead_ms, or give each its own node",
                self.node
            ),
        }
    }
}

/// Records that the stream wants `node` from `tick` up to `end`, and finds how much of that other
/// streams may have.
pub(super) fn take(stream: &impl Stream, node: u64, tick: u64, end: u64) -> Result<Obstacle> {
    let (rules, geometry, holder) = (stream.rules(), stream.rules().geometry(), stream.holder());
    stream.write_row(node, holder, geometry.time_of(end))?;
    let Table { rows, mut changed_ms } = stream.read_table(node)?;
    let now_ms = stream.now_us() / 1000;
    let own_ms = geometry.time_of(tick).max(now_ms + rules.lead_ms) + geometry.tick_ms;

    let mut obstacle = Obstacle { end: 0, node, row: None };
    for row in rows.into_iter().filter(|row| row.holder != holder) {
        let row_end = geometry.tick_at(row.end_ms.saturating_sub(1)) + 1;
        let must_wait = row.end_ms <= own_ms + PATIENCE_MS || (row.is_local && row.is_live(now_ms));
        if row.end_ms == 0 || (!must_wait && row.end_ms > now_ms + row.lead_ms + geometry.tick_ms) {
            // It is spoilt, forged or from a wrong clock, and so tells no more than a lost row.
            changed_ms = changed_ms.max(row.changed_ms);
        } else if !must_wait {
            return Err(Obstacle { end: row_end, node, row: Some(row) }.refusal(stream));
        } else if row_end > obstacle.end {
            obstacle = Obstacle { end: row_end, node, row: Some(row) };
        }
    }

    // A row never reaches past the clock plus the lead, so that is as far as a lost one can have
    // gone. A change that is dated in the future says nothing, since the clock has been set back.
    if changed_ms <= now_ms && !is_own_arrival(stream, node, changed_ms) {
        let lost_ms = now_ms.min(changed_ms + STAMP_LAG_MS);
        let lost_end = geometry.tick_at(lost_ms) + rules.lead_ticks() + 1;
        if lost_end > obstacle.end {
            obstacle = Obstacle { end: lost_end, node, row: None };
        }
    }
    Ok(obstacle)
}

/// A new stream's own row is a change too, and would date its first IDs a whole lead ahead. It is
/// spared that where its node was a free choice among many.
fn is_own_arrival(stream: &impl Stream, node: u64, changed_ms: u64) -> bool {
    let (rules, geometry) = (stream.rules(), stream.rules().geometry());
    let is_free_choice = match rules.source {
        Source::Set(_) => false,
        Source::Random => node == stream.holder() % geometry.node_count(),
        Source::Leased(_) => true,
    };
    let arrived_ms = geometry.time_of(stream.word(Word::GapEnd).get() + 1);
    is_free_choice
        && !rules.has_shares
        && geometry.node_count() >= MANY_NODES
        && changed_ms <= arrived_ms + 1000
}

/// Whether another stream's row for `node` has yet to end.
pub fn is_in_use(stream: &impl Stream, node: u64) -> Result<bool> {
    let (rows, now_ms) = (stream.read_table(node)?.rows, stream.now_us() / 1000);
    Ok(rows.iter().any(|row| row.holder != stream.holder() && row.is_live(now_ms)))
}

/// The widest node that is free. Each stream tries the nodes in an order of its own, so it keeps
/// its node until another stream wants that. If none is free, it takes turns on its first choice.
pub(super) fn pick_node(stream: &impl Stream) -> Result<u64> {
    let (rules, count) = (stream.rules(), stream.rules().layout.node_count());
    let first = stream.holder() % count;
    let mut nodes: Vec<u64> = (first..first + count.min(MANY_NODES)).map(|at| at % count).collect();
    if rules.has_shares {
        nodes.sort_unstable_by_key(|&node| (Reverse(rules.width(node)), node ^ first));
    }
    for &node in &nodes {
        if !is_in_use(stream, node)? {
            return Ok(node);
        }
    }
    Ok(nodes[0])
}

//! [`Backfill`]: IDs for rows that were made before the table had snowflakes.

mod lanes;
mod marks;
mod shared;
mod vetting;

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::time::SystemTime;

use marks::MarksFile;
use shared::SharedMarks;

use super::config::resolve_after;
use crate::clock::now_ms;
use crate::error::{Result, bail, error};
use crate::format::layout::Layout;
use crate::format::text::batch_size;
use crate::protocol::Atomic;
use crate::protocol::lease::Limits;
use crate::settings::{Name, Settings};
use crate::state::StateDir;
use crate::time::{format_time, unix_ms};

/// Gives unique IDs that carry past times, on a node that no generator has ever had.
///
/// Pass the rows in order of time, in batches of any size; within a batch any order will do. An
/// ID's time is less than a second after its row's. A job that is killed may start again from any
/// earlier row, with a new `Backfill` and the same store or state directory.
///
/// ```
/// # let dir = tempfile::tempdir().unwrap();
/// use uniflake::{Backfill, Settings, parse_time};
/// let backfill = Backfill::new(&Settings::new().node(1023).state_dir(dir.path()))?;
/// let created_at = parse_time("2019-03-01T12:00:00Z")?;
/// let id = backfill.id_at(created_at)?;
/// assert_eq!(backfill.layout().decode(id)?.time(), created_at);
/// # Ok::<(), uniflake::Error>(())
/// ```
pub struct Backfill {
    layout: Layout,
    node: u64,
    marks: MarksFile,
    /// The latest time of this object's batches.
    reached_ms: AtomicU64,
}

impl Backfill {
    /// `node` must be among the arguments: the variable and the file name the machine's live node.
    /// One that is in live use on this machine, or in the pool of `store`, is refused.
    ///
    /// `after`, which also counts only as an argument, is for a job with no store that has lost its
    /// state directory. It is the largest back-filled ID that has been stored.
    pub fn new(settings: &Settings) -> Result<Self> {
        let values = settings.resolve()?;
        let layout = values.layout()?;
        let Some(node) = values.argument(Name::Node) else {
            bail!(
                Config,
                "a back-fill needs the argument node: one that no generator has ever had"
            );
        };
        let node = layout.parse_node(&node)?;
        let after = values.argument(Name::After).map(|text| resolve_after(&text, &layout));
        let after = after.transpose()?;
        // The node and the store that a generator with these settings would otherwise have.
        let live = settings.without(Name::Node).resolve()?;
        let (shared, report) = SharedMarks::find(&live, &layout, node)?.unzip();
        let dir = match shared {
            Some(_) => StateDir::resolve_for_store(&values)?,
            None => StateDir::resolve(&values)?,
        };
        vetting::check_unused(&dir, &layout, node, &live, report.as_ref())?;
        let may_repeat = shared.is_none() && after.is_none() && !live.is_testing();
        if let Some(place) = settings.platform().filter(|_| may_repeat) {
            bail!(
                Config,
                "{place}, a back-fill's state does not outlast its container, so the next run could \
                 repeat its IDs; set UNIFLAKE_STORE and UNIFLAKE_POOL=0-999, or pass `after`: the \
                 largest ID that has been back-filled on this node, or 0 for none"
            );
        }
        let marks = MarksFile::open(&dir, layout.geometry, node, after, shared)?;
        Ok(Self { layout, node, marks, reached_ms: AtomicU64::new(0) })
    }

    /// The layout of its IDs.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The node of its IDs.
    pub fn node(&self) -> u64 {
        self.node
    }

    /// An ID for one row. This is a batch of one, so rows must come in order of time.
    pub fn id_at(&self, time: SystemTime) -> Result<u64> {
        Ok(self.ids_at(&[time])?[0])
    }

    /// [`Self::id_at`] for a layout with a field like `@shard:6`, which gets `value`.
    pub fn id_at_for(&self, time: SystemTime, value: u64) -> Result<u64> {
        Ok(self.ids_at_for(&[time], &[value])?[0])
    }

    /// An ID for each of up to [`MAX_BATCH`](crate::MAX_BATCH) times, in their order. None may lie
    /// in an earlier second than a time of an earlier batch. A batch that is refused uses nothing up.
    pub fn ids_at(&self, times: &[SystemTime]) -> Result<Vec<u64>> {
        self.layout.check_call_value(None)?;
        self.assign(times)
    }

    /// [`Self::ids_at`] for a layout with a field like `@shard:6`, with a value for each time.
    pub fn ids_at_for(&self, times: &[SystemTime], values: &[u64]) -> Result<Vec<u64>> {
        if times.len() != values.len() {
            bail!(InvalidInput, "there are {} times, but {} values", times.len(), values.len());
        }
        values.iter().try_for_each(|&value| self.layout.check_call_value(Some(value)))?;
        let ids = self.assign(times)?.into_iter().zip(values);
        Ok(ids.map(|(id, &value)| self.layout.geometry.with_call_value(id, value)).collect())
    }

    /// Fails for a time that no ID can carry: one before the layout's epoch, or in the future.
    pub fn check_time(&self, time: SystemTime) -> Result<()> {
        self.past_ms(time, now_ms()).map(drop)
    }

    fn past_ms(&self, time: SystemTime, now_ms: u64) -> Result<u64> {
        let time_ms = unix_ms(time);
        if time_ms < self.layout.epoch_ms() as i64 {
            bail!(
                InvalidInput,
                "a time lies before the epoch of the layout {}, {}; use a layout with an earlier \
                 epoch, or give such rows that time",
                self.layout,
                format_time(self.layout.epoch_ms())
            );
        }
        // The database's clock may be a little ahead of this machine's.
        if time_ms as u64 > now_ms + Limits::FIXED.skew_ms {
            let time = format_time(time_ms as u64);
            bail!(InvalidInput, "{time} is in the future; check the time's zone and its unit");
        }
        self.layout.tick_holding(time_ms).map(|_| time_ms as u64)
    }

    fn assign(&self, times: &[SystemTime]) -> Result<Vec<u64>> {
        let (mut ids, now_ms) = (vec![0; batch_size(times.len() as i128)?], now_ms());
        let rows = times.iter().zip(0..).map(|(&time, at)| Ok((self.past_ms(time, now_ms)?, at)));
        let mut rows: Vec<(u64, usize)> = rows.collect::<Result<_>>()?;
        rows.sort_unstable();
        let (Some(&(first_ms, _)), Some(&(last_ms, _))) = (rows.first(), rows.last()) else {
            return Ok(ids);
        };
        // Unsorted rows would use up the lanes, which are there for a job that is resumed.
        let reached_ms = self.reached_ms.get();
        if first_ms / 1000 < reached_ms / 1000 {
            bail!(
                InvalidInput,
                "times may not go back between batches, but {} comes after {}; sort the rows by \
                 time (ORDER BY created_at), and make a new Backfill for each table",
                format_time(first_ms),
                format_time(reached_ms)
            );
        }
        let geometry = &self.layout.geometry;
        let node = geometry.place_node(self.node);
        self.marks.advance(|marks| {
            rows.iter().try_for_each(|&(time_ms, at)| {
                let id = lanes::place(geometry, marks, time_ms);
                ids[at] = id.ok_or_else(|| self.has_no_room(time_ms))? | node;
                Ok(())
            })
        })?;
        self.reached_ms.raise(last_ms);
        Ok(ids)
    }

    fn has_no_room(&self, time_ms: u64) -> crate::Error {
        error!(
            Exhausted,
            "node {} has no ID left at {}: that second has more rows than the layout holds, or \
             back-fills have passed it too often; go on with another node that was never used",
            self.node,
            format_time(time_ms)
        )
    }
}

impl fmt::Debug for Backfill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = format_args!("{}", self.layout);
        f.debug_struct("Backfill").field("layout", &layout).field("node", &self.node).finish()
    }
}

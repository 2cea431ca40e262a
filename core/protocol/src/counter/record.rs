//! What the store remembers of a counter besides its value: above all, which copy of the database
//! has been writing it. Another copy may lack some of those writes, and nobody can tell how many.

use std::fmt;

use uniflake_format::error::{Result, error};
use uniflake_format::text::digits;

/// The copy of the database that answers: a primary, or a replica that has been promoted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DatabaseCopy {
    /// Outlasts a restart, but not a promotion. 0 on a Redis that shows no promotion.
    pub id: u64,
    /// Changes at each restart. Never 0.
    pub run: u64,
    /// Whether each write is on disk before it is acknowledged.
    pub is_synced: bool,
    /// Whether it has a replica that `id` could not tell from itself after a restart.
    pub has_lookalike: bool,
    /// Whether the server itself makes each commit wait for all its replicas.
    pub waits_for_replicas: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Record {
    /// A random number, which differs once the counter has been created again.
    pub born: u64,
    /// The counter's first number, or 0 if that is not known.
    pub start: u64,
    /// The copy that writes the counter, with `waits_for_replicas` for the counter's own writes.
    /// Its `run` is 0 until there is one.
    pub copy: DatabaseCopy,
    /// Names the time zone of a daily counter, or is 0.
    pub zone: u64,
    /// One more than the highest ID that a machine was given and the store has lost, or 0.
    pub lost: u64,
}

impl Record {
    fn is_other(&self, copy: DatabaseCopy) -> bool {
        copy.id != 0 && copy.id != self.copy.id
    }

    /// Whether `copy` must have every write that the counter has made.
    pub fn is_whole_on(&self, copy: DatabaseCopy) -> bool {
        let former = self.copy;
        let may_be_replica = former.has_lookalike || copy.has_lookalike;
        if former.run == 0 {
            return true;
        } else if self.is_other(copy) {
            return former.waits_for_replicas;
        }
        let outlasts_restart =
            former.is_synced && copy.is_synced && (former.waits_for_replicas || !may_be_replica);
        copy.run == former.run || outlasts_restart
    }

    /// The record once `copy` writes the counter. `waits` says that this writer waits for replicas.
    ///
    /// Once one writer has waited, all on that copy must. A replica that is cut off would never
    /// hear that they had stopped.
    pub fn written_on(self, copy: DatabaseCopy, waits: bool) -> Self {
        let former = if self.is_other(copy) { DatabaseCopy::default() } else { self.copy };
        let waits_for_replicas = waits || copy.waits_for_replicas || former.waits_for_replicas;
        let has_lookalike = copy.has_lookalike || former.has_lookalike;
        Self { copy: DatabaseCopy { waits_for_replicas, has_lookalike, ..copy }, ..self }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut items = text.strip_prefix("v1 ").unwrap_or_default().split(' ');
        let mut next = |prefix| digits(items.next()?.strip_prefix(prefix)?);
        let mut read = || {
            let (born, start) = (next("born=")?, next("start=")?);
            let copy = DatabaseCopy {
                id: next("copy=")?,
                run: next("run=")?,
                is_synced: next("synced=")? == 1,
                has_lookalike: next("lookalike=")? == 1,
                waits_for_replicas: next("waits=")? == 1,
            };
            Some(Self { born, start, copy, zone: next("zone=")?, lost: next("lost=")? })
        };
        read().ok_or_else(|| {
            error!(
                Store,
                "the counter's record is damaged, or from a newer uniflake; upgrade this one"
            )
        })
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { born, start, copy, zone, lost } = self;
        let [synced, lookalike, waits] =
            [copy.is_synced, copy.has_lookalike, copy.waits_for_replicas].map(u8::from);
        write!(
            f,
            "v1 born={born} start={start} copy={} run={} synced={synced} lookalike={lookalike} \
             waits={waits} zone={zone} lost={lost}",
            copy.id, copy.run
        )
    }
}

//! Refusing a counter whose store may have lost writes, until it is recovered.
//!
//! There are two signs. The counter's [`Record`] names another copy of the database than the one
//! that answers. Or a machine is offered an ID that it has had before, which it then writes into
//! the record for all to see. Nobody knows how much was lost, so it cannot be skipped. Nor does it
//! help that others push the counter on, since they do so by repeating IDs.

use std::time::Duration;

use super::record::{DatabaseCopy, Record};
use super::{CounterStore, unknown_counter};
use crate::Atomic;
use uniflake_format::error::{Error, ErrorReason, Result, bail, error, quoted};
use uniflake_format::hash::fingerprint;

const MAX_TRIES: u32 = 16;

/// What a machine knows of one counter on one server. The words outlast a reboot.
pub struct History<'a, A> {
    /// One more than the highest ID that the server has given this machine, or 0.
    pub seen: &'a A,
    /// The record's `lost`, kept here too in case the store cannot be told.
    pub lost: &'a A,
    /// The record's `born` when this machine last read it, or 0.
    pub born: &'a A,
}

impl<A: Atomic> History<'_, A> {
    /// Whether the machine refuses to draw.
    #[inline]
    pub fn has_loss(&self) -> bool {
        self.lost.get() != 0
    }

    /// Starts the refusal. `seen` must have been read before the call that found the server behind
    /// it, since the answers to concurrent calls arrive in any order.
    pub fn found_behind(&self, name: &str, seen: u64) -> Error {
        self.lost.raise(seen);
        lost_writes(name, seen)
    }
}

/// One counter on one server, as one machine uses it.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    /// The counter's name.
    pub name: &'a str,
    /// Whether it is a ticket table or a Redis key, and not a block counter.
    pub is_direct: bool,
    /// Whether the user vouches that every copy of the database has every write.
    pub is_vouched_for: bool,
    /// How many replicas must have a write before it counts.
    pub replicas: u64,
    /// Names the time zone of a daily counter, or is 0.
    pub zone: u64,
    /// How long a call waits for the store.
    pub timeout: Duration,
    /// A random number.
    pub nonce: u64,
}

impl Guard<'_> {
    /// Runs `take`, whose IDs may be used only if this returns them. `drop_held` makes the machine
    /// forget the IDs that it holds, which others may have been given since a loss.
    pub fn run<T>(
        &self,
        store: &mut dyn CounterStore,
        history: &History<impl Atomic>,
        drop_held: impl Fn(),
        take: impl FnOnce(&mut dyn CounterStore) -> Result<T>,
    ) -> Result<T> {
        let (seen, had_loss) = (history.seen.get(), history.has_loss());
        let taken = self.admit(store, history, &drop_held).and_then(|(record, copy)| {
            let taken = take(store)?;
            self.confirm(store, record, copy).map(|()| taken)
        });
        taken.map_err(|error| {
            let error = self.if_gone(history, seen, error);
            if history.has_loss() && !had_loss {
                // This tells the store. If it fails, the machine's next call tries again.
                let _ = self.admit(store, history, &drop_held);
            }
            error
        })
    }

    /// Brings the record up to date, and fails unless the counter may be drawn from.
    fn admit(
        &self,
        store: &mut dyn CounterStore,
        history: &History<impl Atomic>,
        drop_held: &impl Fn(),
    ) -> Result<(Record, Option<DatabaseCopy>)> {
        for _ in 0..MAX_TRIES {
            // In this order, `seen` is never from a later birth than `born`, nor that than the record.
            let (seen, born) = (history.seen.get(), history.born.get());
            let Some(stored) = self.read(store)? else {
                // A misspelt name should leave no record behind.
                if !history.has_loss() {
                    self.recovered_past(store)?;
                }
                self.write(store, None, self.new_record(0))?;
                continue;
            };
            if born != stored.born {
                history.lost.raise(if born == 0 { 0 } else { seen });
                history.born.replace(born, stored.born);
            }
            history.lost.raise(stored.lost);
            let lost = history.lost.get();
            let loss =
                if lost == 0 { Ok(()) } else { self.check_loss(store, &stored, lost, drop_held) };

            let mut record = Record { lost: if loss.is_ok() { 0 } else { lost }, ..stored };
            let copy = if loss.is_ok() { self.copy(store)? } else { None };
            if let Some(copy) = copy {
                if !stored.is_whole_on(copy) {
                    return Err(other_copy(self.name, seen));
                }
                record = record.written_on(copy, self.replicas > 0);
            }
            if record.copy.waits_for_replicas
                && !stored.copy.waits_for_replicas
                && self.replicas > 0
            {
                // Otherwise a URL that asks for the impossible would stop every machine.
                store.confirm(self.replicas, self.timeout)?;
            }
            record.zone = if stored.zone == 0 { self.zone } else { stored.zone };
            if record != stored && !self.write(store, Some(stored), record)? {
                continue;
            }
            loss?;
            history.lost.replace(lost, 0);
            if ![0, record.zone].contains(&self.zone) {
                return Err(other_zone(self.name));
            }
            return Ok((record, copy));
        }
        bail!(Store, "the record of the counter {} keeps changing; try again", quoted(self.name))
    }

    /// Fails unless the counter has been recovered, or created again, past the IDs that were lost.
    ///
    /// A recovery from before the loss cannot pass for a new one. A server that holds it is at
    /// least that far on, so it is behind what the machine had seen too.
    fn check_loss(
        &self,
        store: &mut dyn CounterStore,
        record: &Record,
        lost: u64,
        drop_held: &impl Fn(),
    ) -> Result<()> {
        drop_held();
        let first_new = (self.recovered_past(store)? + 1).max(record.start);
        if first_new < lost { Err(lost_writes(self.name, lost)) } else { Ok(()) }
    }

    /// Waits for the replicas, and checks that no pooler has changed the server since `admit`.
    fn confirm(
        &self,
        store: &mut dyn CounterStore,
        record: Record,
        before: Option<DatabaseCopy>,
    ) -> Result<()> {
        store.confirm(self.replicas, self.timeout)?;
        let (Some(before), Some(after)) = (before, self.copy(store)?) else { return Ok(()) };
        if (before.id, before.run) != (after.id, after.run) {
            bail!(Store, "another server took over during the call; try again");
        }
        let has_waited =
            self.replicas > 0 || (before.waits_for_replicas && after.waits_for_replicas);
        if record.copy.waits_for_replicas && !has_waited {
            let why = "this counter's writes have waited for replicas, so they must go on doing so \
                       until `uniflake counter recover` is run";
            store.confirm(1, self.timeout).map_err(|error| error.context(why))?;
        }
        Ok(())
    }

    /// A counter that has gone missing is a loss too, so that creating it again from its first ID
    /// does not end the refusal.
    fn if_gone(&self, history: &History<impl Atomic>, seen: u64, error: Error) -> Error {
        if seen == 0 || error.reason() != Some(ErrorReason::Missing) {
            return error;
        }
        history.lost.raise(seen);
        let message = format!("{error}; this machine was given IDs up to {}", seen - 1);
        error.reworded(message)
    }

    /// Creates the counter with its record. False if it exists.
    pub fn create(&self, store: &mut dyn CounterStore, start: u64, step: u64) -> Result<bool> {
        let former = self.read(store)?;
        let is_new = match self.is_direct {
            true => store.create_direct(self.name, start)?,
            false => store.create_blocks(self.name, start, step)?,
        };
        if is_new {
            let (copy, lost) =
                (self.copy(store)?.unwrap_or_default(), former.map_or(0, |it| it.lost));
            // If this loses, a machine has drawn from the counter already, and has made its record.
            self.write(store, former, Record { copy, lost, ..self.new_record(start) })?;
        }
        Ok(is_new)
    }

    /// Moves the counter past the ID `past`, and makes this copy of the database its writer.
    pub fn recover(&self, store: &mut dyn CounterStore, past: u64) -> Result<()> {
        match self.is_direct {
            true => store.recover_direct(self.name, past)?,
            false => store.recover_blocks(self.name, past)?,
        }
        store.confirm(self.replicas, self.timeout)?;
        for _ in 0..MAX_TRIES {
            let (former, copy) = (self.read(store)?, self.copy(store)?.unwrap_or_default());
            let record = Record { copy, zone: 0, ..former.unwrap_or(self.new_record(0)) };
            if former == Some(record) || self.write(store, former, record)? {
                return Ok(());
            }
        }
        bail!(Store, "the record of the counter {} keeps changing; try again", quoted(self.name))
    }

    fn new_record(&self, start: u64) -> Record {
        Record { born: self.nonce | 1, start, ..Record::default() }
    }

    /// Fails if there is no such counter.
    fn recovered_past(&self, store: &mut dyn CounterStore) -> Result<u64> {
        if self.is_direct {
            return store.direct_recovered_past(self.name);
        }
        store.counters(Some(self.name))?.pop().ok_or_else(|| unknown_counter(self.name))?;
        store.recovered_past(self.name)
    }

    fn copy(&self, store: &mut dyn CounterStore) -> Result<Option<DatabaseCopy>> {
        (!self.is_vouched_for).then(|| store.copy(self.is_direct.then_some(self.name))).transpose()
    }

    /// A block counter and a direct one may have the same name.
    fn key(&self) -> String {
        format!("uniflake record\t{:016x}", fingerprint(self.name) ^ u64::from(self.is_direct))
    }

    fn read(&self, store: &mut dyn CounterStore) -> Result<Option<Record>> {
        store.record(&self.key())?.as_deref().map(Record::parse).transpose()
    }

    fn write(
        &self,
        store: &mut dyn CounterStore,
        from: Option<Record>,
        to: Record,
    ) -> Result<bool> {
        let from = from.map(|record| record.to_string());
        store.swap_record(&self.key(), from.as_deref(), &to.to_string())
    }
}

fn lost_writes(name: &str, seen: u64) -> Error {
    error!(
        Store,
        "the store has lost writes: the counter {} was found behind {}, which a machine had already \
         been given, so IDs may repeat. Run `uniflake counter recover NAME --past N`, with N at \
         least that, and past every ID that any machine has used or holds",
        quoted(name),
        seen - 1
    )
}

fn other_copy(name: &str, seen: u64) -> Error {
    let own = if seen == 0 { String::new() } else { format!(" (this one has had {})", seen - 1) };
    error!(
        Store,
        "the store may have lost writes: the counter {} was written on another copy of the database, \
         or before a restart of one that does not sync every write. Run `uniflake counter recover \
         NAME --past N`, with N past every ID that any machine has used or holds{own}. To carry on \
         by itself next time, it needs ?replicas=N in its URL, or ?durable=true if the database can \
         never lose a write",
        quoted(name)
    )
}

fn other_zone(name: &str) -> Error {
    error!(
        Config,
        "the daily counter {} is used in another time zone, and has only one date for all; give \
         every user the same tz, or create a counter for each zone",
        quoted(name)
    )
}

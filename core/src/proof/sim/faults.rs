//! Everything that goes wrong.

use std::rc::Rc;

use super::schedule::Process;
use super::world::{Computer, Directory, File, Kind, Settings, Source, World};
use crate::proof::WORDS;
use crate::proof::store::Tables;
use crate::snowflake::StreamWord;
use crate::snowflake::recovery::MANY_NODES;
use crate::snowflake::streams::FileName;
use crate::store::failover::{Remembered, SERVER_SKEW_MS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Kill,
    Stop,
    /// Each word is left as it was last synced or written back, or as it is now.
    PowerLoss,
    DiskFailure,
    ClockAhead,
    ClockBack,
    DeletedFile,
    /// A copy of any machine's file, not yet on disk, takes the path.
    CopiedFile,
    NewSettings,
    /// For a while, requests and replies are lost or late.
    FlakyStore,
    /// The marks and the marker go, and the operator recovers the store some time later.
    FlushedStore,
    /// The marks go back to a backup's, and the operator recovers the store before it serves.
    RestoredStore,
    /// A replica that may be behind is promoted, and nobody is told.
    Failover,
    StoreClockAhead,
    NewCounterStep,
}

impl Fault {
    pub const ALL: [Self; 15] = [
        Self::Kill,
        Self::Stop,
        Self::PowerLoss,
        Self::DiskFailure,
        Self::ClockAhead,
        Self::ClockBack,
        Self::DeletedFile,
        Self::CopiedFile,
        Self::NewSettings,
        Self::FlakyStore,
        Self::FlushedStore,
        Self::RestoredStore,
        Self::Failover,
        Self::StoreClockAhead,
        Self::NewCounterStep,
    ];

    pub fn calls_for_recovery(self) -> bool {
        matches!(self, Self::PowerLoss | Self::DeletedFile | Self::CopiedFile)
    }
}

/// Strikes `process`, its machine or the store. `kill` ends the processes that it is shown.
pub(super) fn strike(
    world: &World,
    process: &Process,
    kill: impl FnOnce(&dyn Fn(&Process) -> bool),
) {
    if world.faults.is_empty() {
        return;
    }
    let (dice, server) = (&world.dice, &world.server);
    let computer = &world.computers[process.computer];
    let fault = dice.pick(&world.faults);
    let while_us = world.some_while_us();
    let until_us = world.now_us.get() + while_us;
    let kind = dice.pick(world.kinds);
    let is_neighbour = |other: &Process| other.computer == process.computer;
    match fault {
        Fault::Kill => kill(&|other| other.id == process.id),
        Fault::Stop => process.stopped_until_us.set(until_us),
        Fault::PowerLoss => {
            if computer.relies_on_notes() {
                // The notes are lost, so the reboot must outlast the lead and the skew.
                computer.boots_at_us.set(world.now_us.get() + 16 * world.tick_us() + 200_000);
            }
            kill(&is_neighbour);
            let counter_file = computer.counter_file.borrow().clone();
            for file in computer.stream_files().into_iter().chain(counter_file) {
                lose_power(world, &file);
            }
            computer.notes.take();
        }
        Fault::DiskFailure => computer.disk_fails_until_us.set(until_us),
        Fault::ClockAhead => computer.clock_offset_us.update(|us| us + while_us as i64),
        Fault::ClockBack if may_fall_behind(computer) => {
            let back_us = if dice.one_in(16) { 3_600_000_000 } else { while_us };
            computer.clock_offset_us.update(|us| us - back_us as i64);
            computer.setbacks.update(|count| count + 1);
        }
        Fault::DeletedFile if may_lose(world, computer, kind) => {
            let dir = any_dir(world, computer);
            match (kind, any_stream(world, dir)) {
                (Kind::Counter, _) => drop(computer.counter_file.take()),
                (_, Some((name, _))) if dice.one_in(2) => dir.remove(name),
                _ => drop(dir.streams.take()),
            }
        }
        Fault::CopiedFile if may_lose(world, computer, kind) => {
            // Another machine's file may be far ahead, which neither a note nor version 0.1.0
            // passes on to other streams.
            let is_exposed = computer.dirs.len() > 1 || computer.runs_release;
            let from = match is_exposed && !computer.always_leases {
                true => process.computer,
                false => dice.roll(0..=world.computers.len() as u64 - 1) as usize,
            };
            let original = match kind {
                Kind::Generator => any_stream(world, any_dir(world, &world.computers[from])),
                Kind::Counter => world.computers[from]
                    .counter_file
                    .borrow()
                    .clone()
                    .map(|it| (FileName::Main, it)),
            };
            let Some((name, original)) = original else { return };
            let copy = world.new_file(kind);
            (0..WORDS).for_each(|at| copy.words[at].set(original.words[at].get()));
            match kind {
                Kind::Generator => any_dir(world, computer).put(name, copy),
                Kind::Counter => drop(computer.counter_file.replace(Some(copy))),
            }
            if from != process.computer {
                // The ceiling comes from another clock.
                computer.setbacks.update(|count| count + 1);
            }
        }
        Fault::NewSettings if !computer.keeps_settings => {
            if dice.one_in(2) {
                kill(&is_neighbour);
            }
            change_settings(world, computer);
        }
        Fault::FlakyStore => server.flaky_until_us.set(until_us),
        // Each of these two closes the store for a whole lease.
        Fault::FlushedStore if dice.one_in(4) => {
            let mut tables = server.tables.borrow_mut();
            tables.marker = None;
            tables.marks.clear();
            server.recovery_us.set(until_us);
        }
        Fault::RestoredStore if dice.one_in(4) => {
            let newer = server.tables.borrow().clone();
            let backup = server.backup.replace(newer);
            server.tables.borrow_mut().marks = backup.marks;
            server.tables.borrow_mut().marker = backup.marker;
            world.recover_store();
        }
        // A store from version 0.1.0 is watched only once a newer one has written to its marker.
        Fault::Failover if dice.one_in(2) && is_watched(&server.replica.borrow()) => {
            let mut tables = server.tables.borrow_mut();
            let replica = server.replica.replace(tables.clone());
            (tables.marker, tables.marks, tables.server) =
                (replica.marker, replica.marks, world.serial());
            let lags_us = [0, 0, world.terms.skew_ms * 1000, SERVER_SKEW_MS * 1000];
            server.lag_us.set(dice.pick(&lags_us).min(SERVER_SKEW_MS * 1000));
        }
        Fault::StoreClockAhead => {
            server.clock_offset_us.update(|us| us + while_us % world.tick_us())
        }
        Fault::NewCounterStep if kind == Kind::Counter => {
            server.tables.borrow_mut().step = dice.pick(&[1, 2, 10]);
            server.has_changed_step.set(true);
        }
        _ => return,
    }
    trace!(world, "m{} p{} {fault:?} ({while_us} us, {kind:?})", process.computer, process.id);
    world.oracle.count_fault(fault);
}

fn is_watched(tables: &Tables) -> bool {
    tables.marker.as_ref().is_none_or(|marker| marker.failover.is_some())
}

fn lose_power(world: &World, file: &Rc<File>) {
    let written_back = world.dice.pick(&[0, world.dice.roll(0..=u64::MAX)]);
    for (at, (word, disk)) in file.words.iter().zip(&file.disk).enumerate() {
        if written_back >> at & 1 == 1 {
            disk.set(word.get());
        }
        word.set(disk.get());
    }
    file.boot.set(world.serial());
}

fn any_dir<'a>(world: &World, computer: &'a Computer) -> &'a Directory {
    &computer.dirs[world.dice.roll(0..=computer.dirs.len() as u64 - 1) as usize]
}

fn any_stream(world: &World, dir: &Directory) -> Option<(FileName, Rc<File>)> {
    let streams = dir.streams.borrow();
    let last = streams.len().checked_sub(1)?;
    Some(streams[world.dice.roll(0..=last as u64) as usize].clone())
}

/// New processes get other settings: all of them, or half as in a rolling change.
fn change_settings(world: &World, computer: &Computer) {
    let [former, _] = computer.settings.get();
    let new = world.pick_settings(computer.nodes, computer.always_leases, computer.runs_release);
    // IDs that led by the former setting are now too far ahead, as if the clock had gone back.
    let lead_ms = if may_fall_behind(computer) { new.lead_ms } else { former.lead_ms };
    if lead_ms != former.lead_ms {
        computer.setbacks.update(|count| count + 1);
    }
    let new = Settings { lead_ms, ..new };
    computer.settings.set([new, world.dice.pick(&[new, former])]);
}

/// State lost and the clock set back together are outside the promises, except under a lease.
fn may_fall_behind(computer: &Computer) -> bool {
    computer.always_leases || !(computer.may_lose_state || computer.mixes_release_and_side_files())
}

fn may_lose(world: &World, computer: &Computer, kind: Kind) -> bool {
    // Among many nodes a random one relies on chance, which two nodes to pick from do not give.
    let relies_on_chance = world.layout.node_count() >= MANY_NODES
        && (computer.settings.get().iter().any(|it| it.source == Source::Random)
            || world.faults.contains(&Fault::NewSettings));
    kind == Kind::Counter
        || computer.always_leases
        || (computer.may_lose_state
            && computer.setbacks.get() == 0
            && !relies_on_chance
            && !computer.mixes_release_and_side_files())
}

/// Ends every fault, sets the clocks right, and lets time pass all that has been handed out.
pub(super) fn heal(world: &World) {
    world.is_calm.set(true);
    let (server, geometry) = (&world.server, &world.layout.geometry);
    server.in_flight.take();
    if server.tables.borrow().marker.is_none() {
        world.recover_store();
    }
    server.lag_us.set(0);
    let mut tables = server.tables.borrow_mut();
    // This stands for the first machine to notice whatever the store has lost.
    let files = world.computers.iter().flat_map(Computer::stream_files);
    let seen = files.map(|file| file.words[StreamWord::MarkerWrittenMs as usize].get());
    let remembered = Remembered { written_ms: seen.max().unwrap_or(0), lease: None };
    tables.server = world.serial();
    let (snapshot, marker) = (tables.snapshot(world.store_ms()), tables.marker.as_mut().unwrap());
    *marker = marker.successor(&snapshot, geometry, remembered).unwrap();
    let floor_ms = marker.closed_ms();
    let mut past_ms = tables.marks.values().fold(floor_ms.max(world.store_ms()), |a, &b| a.max(b));
    for computer in &world.computers {
        past_ms = past_ms.max(world.clock_us(computer) / 1000);
        past_ms = computer.notes.borrow().iter().fold(past_ms, |ms, it| ms.max(it.1.until_ms));
        computer.boots_at_us.set(0);
        for file in computer.stream_files() {
            let word = |cell: StreamWord| file.words[cell as usize].get();
            let tick =
                geometry.tick_of(word(StreamWord::Last)).max(word(StreamWord::PendingCeiling));
            past_ms = past_ms.max(geometry.time_of(tick)).max(word(StreamWord::LastMicro) / 1000);
        }
        computer.clock_offset_us.set(0);
        computer.disk_fails_until_us.set(0);
    }
    server.clock_offset_us.set(0);
    server.flaky_until_us.set(0);
    world.now_us.set((past_ms + world.terms.timeout_ms) * 1000 + 2 * world.tick_us());
}

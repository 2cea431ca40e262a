//! Everything that goes wrong.

use std::rc::Rc;

use super::machine::{Directory, File};
use super::schedule::Process;
use super::world::{Computer, Kind, Settings, World};
use crate::lease::failover::{Remembered, SERVER_SKEW_MS};
use crate::proof::store::Tables;
use crate::proof::{DAY_MS, START_MS, WORDS};
use crate::stream::open::FileName;
use crate::stream::table::Row;
use crate::stream::{Source, Word};

/// Where a clock that jumps far ahead lands, so that a second jump meets the ticks of the first.
const FAR_US: u64 = (START_MS + 3 * DAY_MS) * 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Kill,
    Stop,
    /// Each word is left as it was last synced or written back, or as it is now.
    PowerLoss,
    DiskFailure,
    ClockAhead,
    ClockBack,
    /// The clock jumps days ahead, or returns from there.
    ClockJump,
    /// A cleaner removes some of the table's rows.
    LostRows,
    /// A row is emptied or overwritten.
    SpoiltRow,
    /// Another user adds a row.
    ForgedRow,
    DeletedFile,
    /// A copy of any machine's file takes the path.
    CopiedFile,
    NewSettings,
    /// For a while, requests and replies are lost or late.
    FlakyStore,
    /// The marks and the marker go. Unless the machines know the pool, the operator recovers the
    /// store some time later.
    FlushedStore,
    /// The marks go back to a backup's, and the operator recovers the store before it serves.
    RestoredStore,
    /// A replica that may be behind is promoted, and nobody is told.
    Failover,
    StoreClockAhead,
    NewCounterStep,
}

impl Fault {
    pub const ALL: [Self; 19] = [
        Self::Kill,
        Self::Stop,
        Self::PowerLoss,
        Self::DiskFailure,
        Self::ClockAhead,
        Self::ClockBack,
        Self::ClockJump,
        Self::LostRows,
        Self::SpoiltRow,
        Self::ForgedRow,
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
            if !may_lose(world, computer, Kind::Generator) && computer.dirs.len() > 1 {
                // The table is lost, so the reboot must outlast every lead.
                computer.boots_at_us.set(world.now_us.get() + 16 * world.tick_us() + 200_000);
            }
            kill(&is_neighbour);
            let counter_file = computer.counter_file.borrow().clone();
            for file in computer.stream_files().into_iter().chain(counter_file) {
                lose_power(world, &file);
            }
            computer.tables().for_each(|table| table.clear());
        }
        Fault::DiskFailure => computer.disk_fails_until_us.set(until_us),
        Fault::ClockAhead => computer.clock_offset_us.update(|us| us + while_us as i64),
        Fault::ClockBack if may_fall_behind(computer) => {
            let back_us = if dice.one_in(16) { 3_600_000_000 } else { while_us };
            computer.clock_offset_us.update(|us| us - back_us as i64);
            computer.setbacks.update(|count| count + 1);
        }
        Fault::ClockJump if may_jump(world, computer) => {
            let clock_us = world.clock_us(computer);
            let jump_us = match computer.jump_us.get() {
                0 => (FAR_US + while_us - clock_us) as i64,
                _ => 0,
            };
            let former_us = computer.jump_us.replace(jump_us);
            computer.clock_offset_us.update(|us| us + jump_us - former_us);
            computer.jumps.update(|count| count + 1);
            computer.setbacks.update(|count| count + u64::from(jump_us == 0));
        }
        Fault::LostRows | Fault::SpoiltRow if may_lose(world, computer, Kind::Generator) => {
            // A table that keeps changing stops every call, so the faults would never end.
            world.calls_left.update(|left| left - 1);
            let now_ms = world.clock_us(computer) / 1000;
            for table in computer.tables() {
                match fault {
                    Fault::LostRows => table.remove_rows(now_ms, |_| dice.one_in(2)),
                    _ => table.spoil_rows(now_ms, || dice.pick(&[None, Some(0), Some(u64::MAX)])),
                }
            }
        }
        Fault::ForgedRow if computer.setbacks.get() == 0 && !may_fall_behind(computer) => {
            let (Some(table), now_ms) = (&computer.table, world.clock_us(computer) / 1000) else {
                return;
            };
            let end_ms = now_ms + dice.pick(&[while_us / 1000, 60_000, DAY_MS / 2, 400 * DAY_MS]);
            let lead_ms = dice.pick(&[0, DAY_MS]);
            let node = dice.pick(&[computer.nodes[0], dice.roll(0..=15)]);
            table.add(
                node,
                now_ms,
                Row { holder: world.serial(), end_ms, lead_ms, ..Row::default() },
            );
        }
        Fault::DeletedFile if may_lose(world, computer, kind) => {
            let dir = any_dir(world, computer);
            match (kind, any_stream(world, dir)) {
                (Kind::Counter, _) => drop(computer.counter_file.take()),
                (_, Some((name, _))) if dice.one_in(2) => dir.remove(&name),
                _ => {
                    dir.files.take();
                    dir.table.clear();
                }
            }
        }
        Fault::CopiedFile if may_lose(world, computer, kind) => {
            // Another machine's file may be far ahead, which is like setting the clock back.
            let from = match computer.dirs.len() > 1 && !computer.always_leases {
                true => process.computer,
                false => dice.roll(0..=world.computers.len() as u64 - 1) as usize,
            };
            let original = match kind {
                Kind::Generator => any_stream(world, any_dir(world, &world.computers[from])),
                Kind::Counter => world.computers[from]
                    .counter_file
                    .borrow()
                    .clone()
                    .map(|it| (FileName::newest(&[], ""), it)),
            };
            let Some((name, original)) = original else { return };
            if world.computers[from].jumps.get() > 0 {
                return;
            }
            let copy = world.new_file(kind);
            for at in 0..WORDS {
                copy.words[at].set(original.words[at].get());
                copy.disk[at].set(original.words[at].get());
            }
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
        // One of the oldest stores is watched only once its marker has been brought up to date.
        Fault::Failover if dice.one_in(2) && is_watched(&server.replica.borrow()) => {
            server.former_max_id.set(world.max_id());
            server.counter_recovery_us.set((world.guard.replicas == 0).then_some(until_us));
            let mut tables = server.tables.borrow_mut();
            let replica = server.replica.replace(tables.clone());
            (tables.marker, tables.marks, tables.counter, tables.server) =
                (replica.marker, replica.marks, replica.counter, world.serial());
            let lags_us = [0, 0, world.terms.own.skew_ms * 1000, SERVER_SKEW_MS * 1000];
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
    let streams = dir.files.borrow();
    let last = streams.len().checked_sub(1)?;
    Some(streams[world.dice.roll(0..=last as u64) as usize].clone())
}

/// New processes get other settings: all of them, or half as in a rolling change.
fn change_settings(world: &World, computer: &Computer) {
    let [former, _] = computer.settings.get();
    let new = world.pick_settings(computer.nodes, computer.always_leases);
    // IDs that led by the former setting are now too far ahead, as if the clock had gone back.
    let may_change_lead = computer.always_leases || !computer.may_lose_state;
    let lead_ms = if may_change_lead { new.lead_ms } else { former.lead_ms };
    if lead_ms != former.lead_ms {
        computer.setbacks.update(|count| count + 1);
    }
    let new = Settings { lead_ms, ..new };
    computer.settings.set([new, world.dice.pick(&[new, former])]);
}

/// Setting the clock back is outside the promises together with lost state, or with a node that two
/// directories share, except under a lease.
fn may_fall_behind(computer: &Computer) -> bool {
    computer.always_leases || (!computer.may_lose_state && computer.dirs.len() == 1)
}

/// Going back by days is outside them for two streams on one node, even in one directory.
fn may_jump(world: &World, computer: &Computer) -> bool {
    may_fall_behind(computer)
        && computer.keeps_streams_apart()
        && world.layout.last_unix_ms() > 2 * FAR_US / 1000 - START_MS
}

fn may_lose(world: &World, computer: &Computer, kind: Kind) -> bool {
    // A new stream that picks among many nodes relies on chance.
    let is_set = |settings: &Settings| matches!(settings.source, Source::Set(_));
    let relies_on_chance = world.layout.node_count() >= 1024
        && !world.has_shares
        && !(computer.keeps_settings && computer.settings.get().iter().all(is_set));
    kind == Kind::Counter
        || computer.always_leases
        || (computer.may_lose_state && computer.setbacks.get() == 0 && !relies_on_chance)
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
    let seen = files.map(|file| file.words[Word::MarkerWrittenMs as usize].get());
    let remembered = Remembered { written_ms: seen.max().unwrap_or(0), lease: None };
    tables.server = world.serial();
    let (snapshot, marker) = (tables.snapshot(world.store_ms()), tables.marker.as_mut().unwrap());
    *marker = marker.successor(&snapshot, remembered, world.terms.fixed).unwrap();
    let floor_ms = marker.closed_ms();
    let mut past_ms = tables.marks.values().fold(floor_ms.max(world.store_ms()), |a, &b| a.max(b));
    let (far_ms, mut furthest_ms) = (FAR_US / 1000 - DAY_MS, 0);
    for computer in &world.computers {
        // What a single jump has left far ahead stays there, and must not hold the stream back.
        let mut pass = |ms: u64| {
            furthest_ms = furthest_ms.max(ms);
            if ms < far_ms || !computer.has_only_jumped_once() {
                past_ms = past_ms.max(ms);
            }
        };
        pass(world.clock_us(computer) / 1000);
        computer.table.iter().for_each(|table| table.clear());
        computer
            .dirs
            .iter()
            .flat_map(|dir| dir.table.ends())
            .filter(|&ms| ms != u64::MAX)
            .for_each(&mut pass);
        for file in computer.stream_files() {
            let word = |word: Word| file.words[word as usize].get();
            let last =
                Some(geometry.tick_of(word(Word::Last))).filter(|&it| it < geometry.end_tick());
            let ticks = [last.unwrap_or(0), word(Word::Ceiling), word(Word::GapStart)];
            ticks.map(|tick| geometry.time_of(tick)).into_iter().for_each(&mut pass);
        }
        computer.boots_at_us.set(0);
        computer.clock_offset_us.set(0);
        computer.jump_us.set(0);
        computer.disk_fails_until_us.set(0);
    }
    // If time goes there for another machine's sake, it must pass that too.
    if past_ms >= far_ms {
        past_ms = past_ms.max(furthest_ms);
    }
    drop(tables);
    world.recover_counter();
    server.clock_offset_us.set(0);
    server.flaky_until_us.set(0);
    world.now_us.set((past_ms + world.terms.timeout_ms) * 1000 + 2 * world.tick_us());
}

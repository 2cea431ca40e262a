//! What a seed builds: a layout, some machines and a store.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::rc::{Rc, Weak};

use fastrand::Rng;

use super::faults::Fault;
use super::machine::Held;
use super::oracle::Oracle;
use super::schedule::Job;
use crate::format::layout::Layout;
use crate::hash::mix;
use crate::proof::store::{Tables, Write};
use crate::proof::{self, START_MS, Terms, WORDS};
use crate::snowflake::machine::Key;
use crate::snowflake::streams::FileName;
use crate::snowflake::{Config, NodeChoice};
use crate::state::handover::Note;
use crate::state::{FileIdentity, Snapshot};
use crate::store::{MAX_ID, Marker};

/// How many calls a seed makes while faults strike.
const CALLS: u64 = 120;

pub(super) struct Dice(RefCell<Rng>);

impl Dice {
    pub fn roll(&self, range: RangeInclusive<u64>) -> u64 {
        self.0.borrow_mut().u64(range)
    }

    pub fn one_in(&self, odds: u64) -> bool {
        self.roll(1..=odds) == 1
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.roll(0..=choices.len() as u64 - 1) as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Generator,
    Counter,
}

/// Each machine has two nodes that are its own, to set by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Set(u64),
    Random,
    Leased,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Settings {
    pub source: Source,
    pub lead_ms: u64,
}

#[derive(Default)]
pub(super) struct File {
    pub inode: u64,
    /// Changes with each reboot.
    pub boot: Cell<u64>,
    pub words: [Cell<u64>; WORDS],
    pub disk: [Cell<u64>; WORDS],
    pub setup_lock: RefCell<Weak<()>>,
    /// The largest ID, and the largest microsecond, that a call has returned.
    pub returned: [Cell<u64>; 2],
}

impl File {
    pub fn identity(&self) -> FileIdentity {
        FileIdentity { hash: mix(self.boot.get() << 32 | self.inode), birth: None }
    }

    pub fn snapshot(&self) -> Snapshot {
        let words = std::array::from_fn(|at| self.words.get(at).map_or(0, Cell::get));
        Snapshot { words, identity: self.identity() }
    }
}

/// A state directory.
#[derive(Default)]
pub(super) struct Directory {
    pub streams: RefCell<Vec<(FileName, Rc<File>)>>,
}

impl Directory {
    pub fn find(&self, name: FileName) -> Option<Rc<File>> {
        self.streams.borrow().iter().find(|(other, _)| *other == name).map(|it| Rc::clone(&it.1))
    }

    pub fn holds(&self, name: FileName, file: &Rc<File>) -> bool {
        self.streams.borrow().iter().any(|it| it.0 == name && Rc::ptr_eq(&it.1, file))
    }

    pub fn remove(&self, name: FileName) {
        self.streams.borrow_mut().retain(|(other, _)| *other != name);
    }

    pub fn put(&self, name: FileName, file: Rc<File>) {
        self.remove(name);
        self.streams.borrow_mut().push((name, file));
    }
}

pub(super) struct Computer {
    pub nodes: [u64; 2],
    /// A new process takes either. They are often equal.
    pub settings: Cell<[Settings; 2]>,
    /// One, or two as when two users each have their own.
    pub dirs: Vec<Directory>,
    pub counter_file: RefCell<Option<Rc<File>>>,
    pub locks: RefCell<Vec<Held>>,
    pub notes: RefCell<Vec<(Key, Note)>>,
    /// Whether half of its processes are of version 0.1.0. They all have set nodes.
    pub runs_release: bool,
    pub released_settings: Settings,
    /// Whether all its processes have the same settings, for good.
    pub keeps_settings: bool,
    pub boots_at_us: Cell<u64>,
    pub clock_offset_us: Cell<i64>,
    pub disk_fails_until_us: Cell<u64>,
    /// How often its IDs have been left ahead of its clock, as by setting that back.
    pub setbacks: Cell<u64>,
    /// A machine that always leases may both lose its state and have its clock set back.
    pub always_leases: bool,
    /// Any other suffers one or the other.
    pub may_lose_state: bool,
}

impl Computer {
    pub fn stream_files(&self) -> Vec<Rc<File>> {
        let streams = self.dirs.iter().flat_map(|dir| dir.streams.borrow().clone());
        streams.map(|(_, file)| file).collect()
    }

    /// Version 0.1.0 cannot see side files. Only the lead that it skips keeps it off their IDs.
    pub fn mixes_release_and_side_files(&self) -> bool {
        self.runs_release && !self.keeps_settings
    }

    /// Whether streams may meet on a node or a share that no file in their directory shows.
    pub fn relies_on_notes(&self) -> bool {
        let may_lease_a_random_node = !self.keeps_settings || self.may_lose_state;
        self.dirs.len() > 1
            || (may_lease_a_random_node && !self.always_leases && !self.runs_release)
    }
}

#[derive(Default)]
pub(super) struct Server {
    pub tables: RefCell<Tables>,
    pub backup: RefCell<Tables>,
    /// It has the primary's tables as they were at some time, or an earlier primary's.
    pub replica: RefCell<Tables>,
    /// How far this server's clock is behind that of the one furthest ahead.
    pub lag_us: Cell<u64>,
    /// Writes whose senders have given up, and which may yet arrive.
    pub in_flight: RefCell<Vec<Write>>,
    pub clock_offset_us: Cell<u64>,
    pub flaky_until_us: Cell<u64>,
    pub recovery_us: Cell<u64>,
    pub has_changed_step: Cell<bool>,
}

pub(super) struct World {
    pub dice: Dice,
    pub is_traced: bool,
    /// True time, which no machine knows.
    pub now_us: Cell<u64>,
    pub calls_left: Cell<u64>,
    /// The faults are over, and every call must succeed.
    pub is_calm: Cell<bool>,
    pub layout: Layout,
    pub terms: Terms,
    pub first_marker: Marker,
    pub computers: Vec<Computer>,
    pub server: Server,
    /// The kinds of process that run. One is picked for each.
    pub kinds: &'static [Kind],
    pub micro_odds: u64,
    pub switch_odds: u64,
    pub fault_odds: u64,
    pub lost_claim_odds: u64,
    /// What a state file records when its node is leased.
    pub leased_choice: u64,
    /// Leaving faults out at random lets the others go deeper.
    pub faults: Vec<Fault>,
    pub new_jobs: RefCell<Vec<Job>>,
    pub oracle: Oracle,
    serial: Cell<u64>,
}

impl World {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let dice = Dice(RefCell::new(Rng::with_seed(seed)));
        let layout = pick_layout(&dice);
        let tick_ms = layout.tick_ms();
        let terms = Terms {
            lease_ms: tick_ms * dice.pick(&[4, 6, 12, 40]),
            skew_ms: tick_ms * dice.pick(&[4, 10]),
            timeout_ms: dice.pick(&[4, 20]),
        };
        // Node 0 is sometimes leased and sometimes set.
        let (own, pool) = dice.pick(&[(0, 8), (8, 0)]);
        let nodes = pool..=pool + dice.roll(0..=3);
        let step = dice.pick(&[1, 2, 3, 10, 10]);
        let max_id = dice.pick(&[0, 1, 1, 1000, MAX_ID - 200]);
        let mut tables = Tables { max_id, step, ..Tables::default() };
        tables.init(nodes, terms);
        let first_marker = tables.marker.clone().unwrap();
        if dice.one_in(8) {
            // As version 0.1.0 sets a store up.
            tables.marker = Some(Marker { failover: None, ..first_marker.clone() });
        }
        let mut world = Self {
            is_traced,
            now_us: Cell::new(START_MS * 1000 + dice.roll(0..=tick_ms * 1000)),
            calls_left: Cell::new(CALLS),
            is_calm: Cell::new(false),
            leased_choice: proof::leased_config(layout.clone(), 0, terms).choice_hash,
            layout,
            terms,
            first_marker,
            computers: Vec::new(),
            server: Server {
                backup: tables.clone().into(),
                replica: tables.clone().into(),
                tables: tables.into(),
                ..Server::default()
            },
            kinds: match dice.roll(0..=7) {
                0 => &[Kind::Counter],
                1 => &[Kind::Counter, Kind::Generator],
                _ => &[Kind::Generator],
            },
            micro_odds: dice.pick(&[1, 3, 1000]),
            switch_odds: dice.pick(&[2, 8, 32]),
            fault_odds: dice.pick(&[10, 30, 100]),
            lost_claim_odds: dice.pick(&[2, 10, 1000]),
            faults: Fault::ALL.into_iter().filter(|_| dice.one_in(2)).collect(),
            new_jobs: RefCell::default(),
            oracle: Oracle::default(),
            serial: Cell::new(0),
            dice,
        };
        let has_nodes = world.layout.node_count() > 1;
        let all_lease = has_nodes && world.dice.one_in(2);
        for at in 0..if has_nodes { world.dice.roll(1..=4) } else { 1 } {
            let nodes = if has_nodes { [own + 2 * at, own + 2 * at + 1] } else { [0, 0] };
            let skew_us = world.dice.pick(&[0, world.terms.skew_ms * 1000]);
            let runs_release = has_nodes && !all_lease && world.dice.one_in(6);
            let has_two_dirs = !runs_release && world.dice.one_in(3);
            let settings = world.pick_settings(nodes, all_lease, runs_release);
            let other = world.pick_settings(nodes, all_lease, runs_release);
            let keeps_settings = world.dice.one_in(if runs_release { 2 } else { 4 });
            let other = match keeps_settings || world.dice.one_in(3) {
                true => settings,
                false => Settings { lead_ms: settings.lead_ms, ..other },
            };
            world.computers.push(Computer {
                nodes,
                settings: Cell::new([settings, other]),
                dirs: (0..=usize::from(has_two_dirs)).map(|_| Directory::default()).collect(),
                counter_file: RefCell::default(),
                locks: RefCell::default(),
                notes: RefCell::default(),
                runs_release,
                released_settings: settings,
                keeps_settings,
                boots_at_us: Cell::new(0),
                clock_offset_us: Cell::new(
                    world.dice.roll(0..=2 * skew_us) as i64 - skew_us as i64,
                ),
                disk_fails_until_us: Cell::new(0),
                setbacks: Cell::new(0),
                always_leases: all_lease,
                may_lose_state: has_two_dirs || world.dice.one_in(2),
            });
        }
        trace!(
            world,
            "{} {:?} {} {:?}", world.layout, world.terms, world.first_marker, world.faults
        );
        world
    }

    pub fn pick_settings(
        &self,
        nodes: [u64; 2],
        always_leases: bool,
        runs_release: bool,
    ) -> Settings {
        let [one, other] = nodes.map(Source::Set);
        let source = match self.layout.node_count() {
            1 => Source::Random,
            _ if always_leases => Source::Leased,
            _ if runs_release => self.dice.pick(&[one, other]),
            _ => self.dice.pick(&[one, other, Source::Random, Source::Leased]),
        };
        let half_ticks = self.dice.pick(&[0, 1, 2, 3, 8]);
        // A lead that ends within a tick lets a side stream reserve one more than 0.1.0 skips.
        let half_ticks = if runs_release { half_ticks / 2 * 2 } else { half_ticks };
        Settings { source, lead_ms: self.layout.tick_ms() * half_ticks / 2 }
    }

    pub fn config(&self, settings: Settings) -> Config {
        let (layout, lead_ms) = (self.layout.clone(), settings.lead_ms);
        match settings.source {
            Source::Set(node) => proof::config(layout, NodeChoice::Set(node), lead_ms),
            Source::Random => proof::config(layout, NodeChoice::Random { is_asked: true }, lead_ms),
            Source::Leased => proof::leased_config(layout, lead_ms, self.terms),
        }
    }

    /// A number that has not been given before.
    pub fn serial(&self) -> u64 {
        self.serial.update(|last| last + 1);
        self.serial.get()
    }

    pub fn new_file(&self, kind: Kind) -> Rc<File> {
        let file = Rc::new(File { inode: self.serial(), ..File::default() });
        if kind == Kind::Generator {
            self.oracle.watch(&file);
        }
        file
    }

    pub fn clock_us(&self, computer: &Computer) -> u64 {
        self.now_us.get().saturating_add_signed(computer.clock_offset_us.get())
    }

    pub fn store_ms(&self) -> u64 {
        (self.now_us.get() + self.server.clock_offset_us.get() - self.server.lag_us.get()) / 1000
    }

    pub fn tick_us(&self) -> u64 {
        self.layout.tick_ms() * 1000
    }

    /// A time on any of the protocol's scales, from a swap to a lease.
    pub fn some_while_us(&self) -> u64 {
        let lease_us = self.terms.lease_ms * 1000;
        let scales = [100, self.tick_us(), 4 * self.tick_us(), lease_us, 3 * lease_us, 5_000_000];
        self.dice.roll(1..=self.dice.pick(&scales))
    }

    /// Reopens the store as an operator would.
    pub fn recover_store(&self) {
        // By the clock of the server that is furthest ahead.
        let now_ms = self.store_ms() + self.server.lag_us.get().div_ceil(1000);
        let mut tables = self.server.tables.borrow_mut();
        tables.recover(&self.first_marker, now_ms, self.terms, self.dice.one_in(2));
    }
}

/// Mostly one so small that its ticks overflow all the time, and now and then about to run out.
fn pick_layout(dice: &Dice) -> Layout {
    if dice.one_in(8) {
        let presets: Vec<Layout> = Layout::presets().collect();
        return presets[dice.roll(0..=presets.len() as u64 - 1) as usize].clone();
    }
    let tick_ms = dice.pick(&[1, 10, 250, 1000, 1000, 2500]);
    let (time_bits, age_ticks) = if dice.one_in(16) { (8, 200) } else { (30, 1 << 24) };
    let (time, sequence) = (("time", time_bits), ("sequence", dice.roll(1..=3) as u32));
    let fields: &[_] = match dice.roll(0..=2) {
        0 => &[time, ("node", 4), sequence],
        1 => &[time, sequence, ("node", 4)],
        _ => &[time, ("rack", 2), sequence, ("host", 2)],
    };
    let epoch_ms = START_MS - age_ticks * tick_ms - dice.pick(&[0, tick_ms / 3]);
    Layout::new(epoch_ms, tick_ms, fields).unwrap()
}

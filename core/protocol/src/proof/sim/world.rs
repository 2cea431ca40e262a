//! What a seed builds: a layout, some machines and a store.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::RangeInclusive;
use std::rc::Rc;

use fastrand::Rng;

use super::faults::Fault;
use super::machine::{Directory, File, NodeTable};
use super::oracle::Oracle;
use super::schedule::Job;
use crate::MAX_ID;
use crate::counter::Guard;
use crate::lease::{Limits, Marker, Terms};
use crate::proof::store::{COUNTER, Connection, Link, Tables, Write};
use crate::proof::{self, START_MS};
use crate::stream::{Rules, Source, shares};
use uniflake_format::error::Result;
use uniflake_format::layout::Layout;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Settings {
    pub source: Source,
    pub lead_ms: u64,
}

impl Settings {
    pub fn stream_name(self) -> String {
        format!("{self:?}")
    }
}

pub(super) struct Computer {
    /// Two nodes that are its own, to set by hand.
    pub nodes: [u64; 2],
    /// A new process takes either. They are often equal.
    pub settings: Cell<[Settings; 2]>,
    /// Whether those stay as they are.
    pub keeps_settings: bool,
    /// One, or two as when two users each have their own.
    pub dirs: Vec<Directory>,
    /// The table that all its users share. Some machines have none.
    pub table: Option<NodeTable>,
    pub counter_file: RefCell<Option<Rc<File>>>,
    pub boots_at_us: Cell<u64>,
    pub clock_offset_us: Cell<i64>,
    /// How much of that offset is a jump of days, which may be undone.
    pub jump_us: Cell<i64>,
    pub jumps: Cell<u64>,
    pub disk_fails_until_us: Cell<u64>,
    /// How often its IDs have been left ahead of its clock, as by setting that back.
    pub setbacks: Cell<u64>,
    /// A machine that always leases may both lose its state and have its clock set back.
    pub always_leases: bool,
    /// Any other suffers one or the other, and one that may lose its state has a single lead.
    pub may_lose_state: bool,
}

impl Computer {
    pub fn stream_files(&self) -> Vec<Rc<File>> {
        let streams = self.dirs.iter().flat_map(|dir| dir.files.borrow().clone());
        streams.map(|(_, file)| file).collect()
    }

    pub fn tables(&self) -> impl Iterator<Item = &NodeTable> {
        self.table.iter().chain(self.dirs.iter().map(|dir| &dir.table))
    }

    /// Whether its clock has jumped days ahead once, and has not gone back except to return.
    pub fn has_only_jumped_once(&self) -> bool {
        matches!((self.jumps.get(), self.setbacks.get()), (1, 0) | (2, 1))
    }

    /// Whether it has no two streams that could want one node.
    pub fn keeps_streams_apart(&self) -> bool {
        let [one, other] = self.settings.get();
        let are_two_set_nodes =
            matches!((one.source, other.source), (Source::Set(a), Source::Set(b)) if a != b);
        self.keeps_settings && self.dirs.len() == 1 && (one == other || are_two_set_nodes)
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
    /// The furthest that the counter had gone on any former primary.
    pub former_max_id: Cell<u64>,
    /// When the operator recovers the counter, after a failover.
    pub counter_recovery_us: Cell<Option<u64>>,
}

/// A way to the store that takes no time and loses nothing.
struct Operator<'a>(&'a RefCell<Tables>);

impl Link for Operator<'_> {
    fn request(&self, _: Option<Write>) -> Result<(RefMut<'_, Tables>, u64)> {
        Ok((self.0.borrow_mut(), 0))
    }

    fn reply(&self) -> Result<()> {
        Ok(())
    }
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
    /// Whether the layout is that of short uniqids.
    pub has_shares: bool,
    pub terms: Terms,
    pub first_marker: Marker,
    pub guard: Guard<'static>,
    pub computers: Vec<Computer>,
    pub server: Server,
    /// The kinds of process that run. One is picked for each.
    pub kinds: &'static [Kind],
    pub switch_odds: u64,
    pub fault_odds: u64,
    /// Leaving faults out at random lets the others go deeper.
    pub faults: Vec<Fault>,
    pub new_jobs: RefCell<Vec<Job>>,
    pub oracle: Oracle,
    serial: Cell<u64>,
}

impl World {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let dice = Dice(RefCell::new(Rng::with_seed(seed)));
        let has_shares = dice.one_in(6);
        let layout = if has_shares { uniqid_layout() } else { pick_layout(&dice) };
        let tick_ms = layout.tick_ms();
        let limits = Limits {
            lease_ms: tick_ms * dice.pick(&[4, 6, 12, 40]),
            skew_ms: tick_ms * dice.pick(&[4, 10]),
        };
        // Node 0 is sometimes leased and sometimes set, and shares of two widths are leased.
        let (own, pool) = dice.pick(&[
            (0, 8),
            (8, 0),
            (if has_shares { 40 } else { 0 }, 6 + 2 * u64::from(!has_shares)),
        ]);
        let nodes = pool..=pool + dice.roll(0..=3);
        let terms = Terms {
            own: limits,
            fixed: Limits { lease_ms: limits.lease_ms * dice.pick(&[1, 1, 2]), ..limits },
            timeout_ms: dice.pick(&[4, 20]),
            pool: dice.one_in(2).then(|| nodes.clone().into_inner()),
        };
        let step = dice.pick(&[1, 2, 3, 10, 10]);
        let max_id = dice.pick(&[0, 1, 1, 1000, MAX_ID - 200]);
        let tables = RefCell::default();
        COUNTER.create(&mut Connection::over(&Operator(&tables)), max_id, step).unwrap();
        let mut tables = tables.into_inner();
        tables.init(nodes, dice.pick(&[terms.fixed, terms.own]));
        let first_marker = tables.marker.clone().unwrap();
        if dice.one_in(8) {
            // The oldest stores have such a marker.
            tables.marker = Some(Marker { failover: None, ..first_marker.clone() });
        } else if terms.pool.is_some() && dice.one_in(3) {
            tables.marker = None;
        }
        let mut world = Self {
            is_traced,
            now_us: Cell::new(START_MS * 1000 + dice.roll(0..=tick_ms * 1000)),
            calls_left: Cell::new(CALLS),
            is_calm: Cell::new(false),
            layout,
            has_shares,
            terms,
            first_marker,
            guard: Guard { replicas: dice.roll(0..=1), ..COUNTER },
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
            switch_odds: dice.pick(&[2, 8, 32]),
            fault_odds: dice.pick(&[10, 30, 100]),
            faults: Fault::ALL.into_iter().filter(|_| dice.one_in(2)).collect(),
            new_jobs: RefCell::default(),
            oracle: Oracle::default(),
            serial: Cell::new(0),
            dice,
        };
        let has_nodes = world.layout.node_count() > 1;
        let all_lease = has_nodes && world.dice.one_in(3);
        for at in 0..if has_nodes { world.dice.roll(1..=4) } else { 1 } {
            let nodes = if has_nodes { [own + 2 * at, own + 2 * at + 1] } else { [0, 0] };
            let skew_us = world.dice.pick(&[0, world.terms.own.skew_ms * 1000]);
            let has_two_dirs = world.dice.one_in(3);
            let may_lose_state = world.dice.one_in(2);
            let settings = world.pick_settings(nodes, all_lease);
            let other = match (world.dice.one_in(3), world.pick_settings(nodes, all_lease)) {
                (true, _) => settings,
                (_, other) if may_lose_state || world.dice.one_in(2) => {
                    Settings { lead_ms: settings.lead_ms, ..other }
                }
                (_, other) => other,
            };
            world.computers.push(Computer {
                nodes,
                settings: Cell::new([settings, other]),
                keeps_settings: world.dice.one_in(2),
                dirs: (0..=usize::from(has_two_dirs)).map(|_| Directory::default()).collect(),
                table: (has_two_dirs || !world.dice.one_in(4)).then(NodeTable::default),
                counter_file: RefCell::default(),
                boots_at_us: Cell::new(0),
                clock_offset_us: Cell::new(
                    world.dice.roll(0..=2 * skew_us) as i64 - skew_us as i64,
                ),
                jump_us: Cell::new(0),
                jumps: Cell::new(0),
                disk_fails_until_us: Cell::new(0),
                // A stream starts past its siblings, however far they lead.
                setbacks: Cell::new(u64::from(settings.lead_ms != other.lead_ms)),
                always_leases: all_lease,
                may_lose_state,
            });
        }
        trace!(
            world,
            "{} {:?} {} {:?}", world.layout, world.terms, world.first_marker, world.faults
        );
        world
    }

    pub fn pick_settings(&self, nodes: [u64; 2], always_leases: bool) -> Settings {
        let ([one, other], leased) = (nodes.map(Source::Set), Source::Leased(self.terms));
        let source = match self.layout.node_count() {
            1 => Source::Random,
            _ if always_leases => leased,
            _ => self.dice.pick(&[one, one, other, Source::Random, Source::Random, leased]),
        };
        Settings { source, lead_ms: self.layout.tick_ms() * self.dice.pick(&[0, 1, 2, 3, 8]) / 2 }
    }

    pub fn rules(&self, Settings { source, lead_ms }: Settings) -> Rules {
        Rules { has_shares: self.has_shares, ..proof::rules(self.layout.clone(), source, lead_ms) }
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
        let lease_us = self.terms.own.lease_ms * 1000;
        let scales = [100, self.tick_us(), 4 * self.tick_us(), lease_us, 3 * lease_us, 5_000_000];
        self.dice.roll(1..=self.dice.pick(&scales))
    }

    /// Reopens the store as an operator would.
    pub fn recover_store(&self) {
        // By the clock of the server that is furthest ahead.
        let now_ms = self.store_ms() + self.server.lag_us.get().div_ceil(1000);
        let mut tables = self.server.tables.borrow_mut();
        let names_pool = tables.marker.is_none() || self.dice.one_in(2);
        tables.recover(
            names_pool.then(|| self.first_marker.nodes.clone()),
            now_ms,
            self.terms.fixed,
        );
    }

    /// How far the counter has gone on any server.
    pub fn max_id(&self) -> u64 {
        self.server.tables.borrow().counter.max_id.max(self.server.former_max_id.get())
    }

    /// Moves the counter past all that it has handed out, as an operator would.
    pub fn recover_counter(&self) {
        let (past, link) = (self.max_id().saturating_sub(1), Operator(&self.server.tables));
        self.server.counter_recovery_us.set(None);
        COUNTER.recover(&mut Connection::over(&link), past).unwrap();
    }
}

fn uniqid_layout() -> Layout {
    shares::rules(&proof::rules(Layout::default(), Source::Random, 0)).unwrap().layout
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

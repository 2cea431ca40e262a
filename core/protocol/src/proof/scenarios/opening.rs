//! Opening a stream beside the other files of its directory.

use std::cell::RefCell;

use super::{Caller, DEFAULT_TERMS, assert_refused, next_tick};
use crate::proof::rig::{START_TICK, layout};
use crate::proof::{DAY_MS, rules};
use crate::stream::open::{Directory, FileName, open};
use crate::stream::{Source, StreamFile, Word, history};
use crate::{Atomic, StateAccess};
use uniflake_format::error::{Error, ErrorKind, Result, error};

const DAY_TICKS: u64 = DAY_MS / 1000;

/// Ticks last a second. The clock is that of `host`, which uses no file here.
struct Files {
    host: Caller,
    files: RefCell<Vec<(FileName, Caller)>>,
    /// A name that is listed, though it has no file.
    vanished: Option<FileName>,
}

impl Files {
    fn new() -> Self {
        Self {
            host: Caller::with_node(layout(1000), 0, 0),
            files: RefCell::default(),
            vanished: None,
        }
    }

    fn set_clock(&self, ticks: u64) {
        self.host.clock_us.set(self.host.rules.geometry().time_of(START_TICK + ticks) * 1000);
    }

    fn try_open(&self, source: Source, former: Option<&Caller>) -> Result<Option<Caller>> {
        let rules = rules(layout(1000), source, 0);
        let opened = open(self, &rules, &format!("{source:?}"), former)?;
        Ok(opened.map(|(file, start)| Caller {
            rules,
            start,
            clock_us: self.host.clock_us.clone(),
            ..file
        }))
    }

    fn on_node(&self, node: u64) -> Caller {
        (0..2).find_map(|_| self.try_open(Source::Set(node), None).unwrap()).unwrap()
    }

    /// The tick of the next ID on a node, counted from the start.
    fn draw(&self, node: u64) -> u64 {
        next_tick(&self.on_node(node)) - START_TICK
    }

    fn names(&self) -> Vec<String> {
        self.list().unwrap().iter().map(|it| format!("{}.{}", it.stream, it.generation)).collect()
    }
}

impl Directory for Files {
    type File = Caller;

    fn list(&self) -> Result<Vec<FileName>> {
        Ok(self.files.borrow().iter().map(|it| it.0.clone()).chain(self.vanished.clone()).collect())
    }

    fn open(&self, name: &FileName) -> Result<Option<Caller>> {
        Ok(self.files.borrow().iter().find(|it| it.0 == *name).map(|it| it.1.neighbour(0)))
    }

    fn create(&self, name: &FileName) -> Result<Caller> {
        if self.open(name)?.is_none() {
            let file = Caller {
                file: Default::default(),
                machine: Default::default(),
                ..self.host.neighbour(0)
            };
            self.files.borrow_mut().push((name.clone(), file));
        }
        Ok(self.open(name)?.unwrap())
    }

    fn remove(&self, name: &FileName) {
        self.files.borrow_mut().retain(|it| it.0 != *name);
    }

    fn damaged(&self, name: &FileName) -> Error {
        error!(State, "{} is damaged", name.stream)
    }

    fn now_us(&self) -> u64 {
        self.host.now_us()
    }

    fn random(&self) -> Result<u64> {
        Ok(1)
    }
}

#[test]
fn a_stream_starts_past_its_siblings_each_time_it_is_opened() {
    let dir = Files::new();
    dir.set_clock(600);
    assert_eq!(dir.draw(1), 600);
    dir.set_clock(0);
    assert_eq!([dir.draw(2), dir.draw(2), dir.draw(1)], [601, 601, 602]);
    // After a reboot, only a sibling's ceiling is known.
    dir.on_node(1).file.boot.set(1);
    assert_eq!(dir.draw(3), 606);
}

#[test]
fn a_process_starts_past_the_deleted_file_that_it_has_used() {
    let (dir, former) = (Files::new(), Caller::with_node(layout(1000), 0, 1));
    former.neighbour(600).next_id().unwrap();
    let caller = dir.try_open(Source::Set(1), Some(&former)).unwrap().unwrap();
    assert_eq!(next_tick(&caller), START_TICK + 601);
}

#[test]
fn a_damaged_file_stops_only_its_own_stream() {
    let dir = Files::new();
    dir.on_node(1).word(Word::GapStart).set(u64::MAX);
    assert_eq!(dir.draw(2), 0);
    assert_refused(
        dir.try_open(Source::Set(1), None).map(drop),
        ErrorKind::State,
        "Set(1) is damaged",
    );
}

#[test]
fn a_file_that_vanishes_during_the_opening_calls_for_another() {
    let dir = Files { vanished: Some(FileName::newest(&[], "gone")), ..Files::new() };
    assert!(dir.try_open(Source::Set(1), None).unwrap().is_none());
}

#[test]
fn streams_return_to_a_clock_that_was_far_ahead_and_skip_what_they_used_there() {
    let (dir, far) = (Files::new(), 400 * DAY_TICKS);
    dir.draw(1);
    dir.set_clock(far);
    assert_eq!(dir.draw(1), far);
    dir.set_clock(10);
    assert_eq!([dir.draw(2), dir.draw(1)], [10, 11]);
    assert_eq!(dir.names(), ["Set(1).0", "Set(2).0", "Set(1).1"]);
    dir.set_clock(far - 2);
    assert_eq!(dir.draw(1), far - 2);
    dir.set_clock(far);
    assert_eq!(dir.draw(1), far + 4);
}

#[test]
fn a_stream_that_follows_a_sibling_far_ahead_stays_there() {
    let dir = Files::new();
    for day in 10..=14 {
        dir.set_clock(day * DAY_TICKS);
        dir.draw(1);
    }
    dir.set_clock(11 * DAY_TICKS);
    assert_eq!([dir.draw(2), dir.draw(2)], [14 * DAY_TICKS + 1; 2]);
    assert_eq!(dir.names(), ["Set(1).0", "Set(2).0"]);
}

#[test]
fn a_leased_stream_gives_up_a_floor_that_no_lease_reaches() {
    for (ahead, floor, out_of_reach) in
        [(599, START_TICK + 600, None), (600, 0, Some(START_TICK + 601))]
    {
        let dir = Files::new();
        dir.set_clock(ahead);
        dir.draw(1);
        dir.set_clock(0);
        let start = dir.try_open(Source::Leased(DEFAULT_TERMS), None).unwrap().unwrap().start;
        assert_eq!((start.floor, start.out_of_reach), (floor, out_of_reach));
    }
}

#[test]
fn a_file_that_has_been_idle_for_a_day_is_removed_and_its_ticks_stay_used() {
    let dir = Files::new();
    let (idle, _unused) = (dir.on_node(1), dir.on_node(3));
    idle.next_id().unwrap();
    dir.set_clock(DAY_TICKS + 4);
    dir.on_node(2);
    assert_eq!(dir.names().len(), 3);
    dir.set_clock(DAY_TICKS + 5);
    let heir = dir.on_node(2);
    assert_eq!(dir.names(), ["Set(3).0", "Set(2).0"]);
    assert!(history::is_sealed(&idle, &idle.rules));
    assert_eq!(heir.file.disk.get()[Word::GapStart as usize], START_TICK + 4);
    dir.set_clock(0);
    assert_eq!(dir.draw(1), 4);
}

#[test]
fn a_file_that_was_never_drawn_from_is_removed_a_day_after_it_was_made() {
    let dir = Files::new();
    dir.on_node(1).file.birth_ns.set(Some(dir.now_us() * 1000));
    for (ticks, files) in [(DAY_TICKS, 2), (DAY_TICKS + 1, 1)] {
        dir.set_clock(ticks);
        dir.on_node(2);
        assert_eq!(dir.names().len(), files);
    }
}

#[test]
fn a_stream_keeps_the_order_of_a_file_that_it_took_over_before_its_first_id() {
    let dir = Files::new();
    dir.set_clock(600);
    dir.draw(1);
    dir.set_clock(2 * DAY_TICKS);
    dir.on_node(2);
    dir.set_clock(0);
    assert_eq!((dir.draw(2), dir.names()), (604, vec!["Set(2).0".into()]));
}

#[test]
fn opening_a_later_file_of_a_stream_ends_the_use_of_an_earlier_one() {
    let dir = Files::new();
    let earlier = dir.on_node(1);
    earlier.next_id().unwrap();
    // A process that has been stopped since it found a former file sealed carries on.
    dir.create(&FileName { stream: "Set(1)".into(), generation: 1 }).unwrap();
    assert!(dir.draw(1) > 0 && history::is_sealed(&earlier, &earlier.rules));
}

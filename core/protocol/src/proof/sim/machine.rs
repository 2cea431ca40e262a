//! The simulated machine around a stream: its files, its directories and its table of nodes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::host::Mapped;
use super::oracle::Event;
use super::schedule::Thread;
use super::world::Kind;
use crate::FileIdentity;
use crate::proof::{DAY_MS, WORDS};
use crate::stream::open::{self, FileName};
use crate::stream::table::{Row, STAMP_LAG_MS, Table};
use uniflake_format::error::{Error, Result};
use uniflake_format::hash::mix;

#[derive(Default)]
pub(super) struct File {
    pub inode: u64,
    /// Changes with each reboot.
    pub boot: Cell<u64>,
    pub words: [Cell<u64>; WORDS],
    pub disk: [Cell<u64>; WORDS],
    /// The largest ID that a call has returned.
    pub returned: Cell<u64>,
}

impl File {
    pub fn identity(&self) -> FileIdentity {
        FileIdentity { place: mix(self.boot.get() << 32 | self.inode), birth_ns: None }
    }
}

/// A state directory.
#[derive(Default)]
pub(super) struct Directory {
    pub files: RefCell<Vec<(FileName, Rc<File>)>>,
    pub table: NodeTable,
}

impl Directory {
    fn find(&self, name: &FileName) -> Option<Rc<File>> {
        self.files.borrow().iter().find(|(other, _)| other == name).map(|it| Rc::clone(&it.1))
    }

    pub fn remove(&self, name: &FileName) {
        self.files.borrow_mut().retain(|(other, _)| other != name);
    }

    pub fn put(&self, name: FileName, file: Rc<File>) {
        self.remove(&name);
        self.files.borrow_mut().push((name, file));
    }
}

/// One thread's way to a directory.
pub(super) struct Visit<'a>(pub &'a Thread<'a>, pub &'a Directory);

impl<'a> open::Directory for Visit<'a> {
    type File = Mapped<'a>;

    fn list(&self) -> Result<Vec<FileName>> {
        self.0.may_switch(4);
        Ok(self.1.files.borrow().iter().map(|(name, _)| name.clone()).collect())
    }

    fn open(&self, name: &FileName) -> Result<Option<Mapped<'a>>> {
        self.0.may_switch(4);
        Ok(self.1.find(name).map(|file| Mapped::new(self.0, &file)))
    }

    fn create(&self, name: &FileName) -> Result<Mapped<'a>> {
        self.0.may_switch(4);
        let file = self.1.find(name).unwrap_or_else(|| {
            self.0.world.oracle.count(Event::Returns, name.generation > 0);
            let file = self.0.world.new_file(Kind::Generator);
            self.1.put(name.clone(), Rc::clone(&file));
            file
        });
        Ok(Mapped::new(self.0, &file))
    }

    fn remove(&self, name: &FileName) {
        self.0.may_switch(2);
        self.0.world.oracle.count(Event::Removals, true);
        self.1.remove(name);
    }

    fn damaged(&self, name: &FileName) -> Error {
        panic!("promise 4: the sound file {name:?} passes for damaged")
    }

    fn now_us(&self) -> u64 {
        self.0.may_switch(4);
        self.0.clock_us()
    }

    fn random(&self) -> Result<u64> {
        Ok(self.0.world.dice.roll(1..=u64::MAX))
    }
}

/// A row stays writable through a handle after it has been removed, as a file does.
type Handle = Rc<RefCell<Row>>;

/// For each node, its rows and when one last came or went.
#[derive(Default)]
pub(super) struct NodeTable(RefCell<BTreeMap<u64, (Vec<Handle>, u64)>>);

impl NodeTable {
    fn rows(&self, node: u64) -> Vec<Handle> {
        self.0.borrow().get(&node).map(|(rows, _)| rows.clone()).unwrap_or_default()
    }

    pub fn ends(&self) -> Vec<u64> {
        self.0.borrow().values().flat_map(|(rows, _)| rows).map(|row| row.borrow().end_ms).collect()
    }

    pub fn clear(&self) {
        self.0.take();
    }

    pub fn add(&self, node: u64, changed_ms: u64, row: Row) {
        let mut nodes = self.0.borrow_mut();
        let (rows, changed) = nodes.entry(node).or_default();
        rows.push(Rc::new(Row { changed_ms, ..row }.into()));
        *changed = changed_ms;
    }

    pub fn remove_rows(&self, now_ms: u64, mut is_doomed: impl FnMut(&Handle) -> bool) {
        for (rows, changed_ms) in self.0.borrow_mut().values_mut() {
            if rows.extract_if(.., |row| is_doomed(row)).count() > 0 {
                *changed_ms = now_ms - STAMP_LAG_MS / 2;
            }
        }
    }

    pub fn spoil_rows(&self, now_ms: u64, garbage: impl Fn() -> Option<u64>) {
        for row in self.0.borrow().values().flat_map(|(rows, _)| rows) {
            if let Some(end_ms) = garbage() {
                let mut row = row.borrow_mut();
                (row.end_ms, row.changed_ms) = (end_ms, now_ms - STAMP_LAG_MS / 2);
            }
        }
    }

    pub fn write(&self, thread: &Thread, node: u64, new: Row) {
        loop {
            thread.may_switch(2);
            let now_ms = thread.clock_us() / 1000;
            let Some(row) =
                self.rows(node).into_iter().find(|row| row.borrow().holder == new.holder)
            else {
                let is_far = |row: &Row| row.end_ms >= now_ms + DAY_MS + row.lead_ms;
                let of_node = self.rows(node);
                self.remove_rows(now_ms, |row| {
                    of_node.iter().any(|it| Rc::ptr_eq(it, row)) && is_far(&row.borrow())
                });
                return self.add(
                    node,
                    now_ms - thread.world.dice.pick(&[0, STAMP_LAG_MS / 2]),
                    new,
                );
            };
            thread.may_switch(2);
            let former_ms = row.borrow().end_ms;
            row.borrow_mut().end_ms = former_ms.max(new.end_ms);
            if (1..new.end_ms + DAY_MS).contains(&former_ms) {
                return;
            }
            self.remove_rows(thread.clock_us() / 1000, |other| Rc::ptr_eq(other, &row));
        }
    }

    pub fn read(&self, thread: &Thread, node: u64, is_local: bool, found: &mut Table) {
        thread.may_switch(thread.world.switch_odds);
        for row in self.rows(node) {
            thread.may_switch(thread.world.switch_odds);
            if self.rows(node).iter().any(|other| Rc::ptr_eq(other, &row)) {
                found.rows.push(Row { is_local, ..row.borrow().clone() });
            }
        }
        thread.may_switch(thread.world.switch_odds);
        let changed_ms = self.0.borrow().get(&node).map_or(thread.clock_us() / 1000, |it| it.1);
        found.changed_ms = found.changed_ms.max(changed_ms);
    }
}

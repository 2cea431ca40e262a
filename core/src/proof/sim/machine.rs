//! The simulated machine around a stream: its directory, its locks and its handover notes.

use std::cell::RefCell;
use std::path::Path;
use std::rc::{Rc, Weak};

use super::host::View;
use super::schedule::Thread;
use super::world::File;
use crate::error::Result;
use crate::hash::mix;
use crate::snowflake::machine::{Key, Locks, MachineAccess};
use crate::snowflake::streams::FileName;
use crate::state::Snapshot;
use crate::state::handover::Note;

/// Where the claims among all of a machine's processes are held. No file has this number.
const MACHINE_WIDE: u64 = 0;

/// One key, held through one descriptor.
pub(super) struct Held {
    descriptor: Weak<()>,
    inode: u64,
    key: Key,
    token: u64,
}

pub(super) struct Descriptor<'a> {
    thread: &'a Thread<'a>,
    inode: u64,
    /// `None` once the host has closed it.
    open: RefCell<Option<Rc<()>>>,
}

impl<'a> Descriptor<'a> {
    fn new(thread: &'a Thread<'a>, inode: u64) -> Self {
        Self { thread, inode, open: Some(Rc::new(())).into() }
    }

    pub fn close(&self) {
        self.open.take();
    }

    fn downgrade(&self) -> Weak<()> {
        self.open.borrow().as_ref().map_or(Weak::new(), Rc::downgrade)
    }

    /// As in the kernel, a descriptor does not see its own locks.
    fn finds(&self, key: Key, is_wanted: impl Fn(u64) -> bool) -> Result<bool> {
        self.thread.may_switch(4);
        let own = self.downgrade();
        Ok(self.thread.computer().locks.borrow().iter().any(|held| {
            (held.inode, held.key) == (self.inode, key)
                && is_wanted(held.token)
                && held.descriptor.strong_count() > 0
                && !held.descriptor.ptr_eq(&own)
        }))
    }
}

impl Locks for Descriptor<'_> {
    fn hold(&self, key: Key, token: u64) -> Result<()> {
        self.thread.may_switch(4);
        let mut locks = self.thread.computer().locks.borrow_mut();
        locks.retain(|held| held.descriptor.strong_count() > 0);
        locks.push(Held { descriptor: self.downgrade(), inode: self.inode, key, token });
        Ok(())
    }

    fn is_contested(&self, key: Key, token: u64) -> Result<bool> {
        self.finds(key, |other| other != token)
    }

    fn is_held(&self, key: Key, token: u64) -> Result<bool> {
        self.finds(key, |other| other == token)
    }

    fn is_open(&self) -> bool {
        self.open.borrow().is_some()
    }
}

/// Waits for the file's set-up lock, which lasts as long as the result.
pub(super) fn lock_setup<'a>(thread: &'a Thread<'a>, file: &File) -> Descriptor<'a> {
    let mut wait_us = 16;
    while file.setup_lock.borrow().strong_count() > 0 {
        thread.pause(wait_us);
        wait_us *= 2;
    }
    let descriptor = Descriptor::new(thread, file.inode);
    file.setup_lock.replace(descriptor.downgrade());
    descriptor
}

impl<'a> MachineAccess for View<'a> {
    type Locks = Descriptor<'a>;

    fn name(&self) -> FileName {
        self.opened.name
    }

    fn path(&self) -> &Path {
        Path::new("the state file")
    }

    fn main_identity(&self) -> u64 {
        self.opened.main_file().identity().hash
    }

    fn dir_identity(&self) -> Result<u64> {
        Ok(mix((2 * self.thread.process.computer + self.opened.dir + 1) as u64))
    }

    fn is_in_place(&self) -> Option<bool> {
        self.thread.may_switch(4);
        Some(self.opened.is_in_place(self.thread.computer()))
    }

    fn siblings(&self) -> Vec<Snapshot> {
        self.thread.may_switch(4);
        let files = self.dir().streams.borrow();
        let others = files.iter().filter(|(name, _)| *name != self.opened.name);
        others.map(|(_, file)| file.snapshot()).collect()
    }

    /// Mostly points at a node that another stream is likely to want.
    fn random(&self) -> Result<u64> {
        let (world, [one, other]) = (self.thread.world, self.thread.computer().nodes);
        let leased = *world.first_marker.nodes.start();
        Ok(world.dice.pick(&[one, other, leased, world.dice.roll(0..=u64::MAX)]))
    }

    fn file_locks(&self) -> Result<Option<Descriptor<'a>>> {
        self.thread.may_switch(4);
        Ok(self.has_path().then(|| Descriptor::new(self.thread, self.opened.file.inode)))
    }

    fn lock_setup(&self) -> Result<Option<Descriptor<'a>>> {
        Ok(self.has_path().then(|| lock_setup(self.thread, &self.opened.file)))
    }

    fn machine_locks(&self) -> Result<Descriptor<'a>> {
        Ok(Descriptor::new(self.thread, MACHINE_WIDE))
    }

    fn read_note(&self, key: Key) -> Note {
        self.thread.may_switch(self.thread.world.switch_odds);
        let notes = self.thread.computer().notes.borrow();
        notes.iter().find(|(other, _)| *other == key).map_or(Note::default(), |&(_, note)| note)
    }

    fn write_note(&self, key: Key, note: Note) {
        self.thread.may_switch(2);
        let mut notes = self.thread.computer().notes.borrow_mut();
        notes.retain(|(other, _)| *other != key);
        notes.push((key, note));
    }
}

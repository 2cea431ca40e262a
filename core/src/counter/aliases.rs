//! Keeping a machine's IDs in order while it reaches one block counter under several host names.
//!
//! Each address has a state file of its own, and they never share a block: a name may come to mean
//! another database. Instead, whoever takes a block drops the earlier blocks in the other files.
//! That only leaves a gap, and it is all done when a block is fetched, so drawing costs no more.

use std::sync::atomic::AtomicU64;

use super::Config;
use crate::error::Result;
use crate::hash::fingerprint;
use crate::protocol::Atomic;
use crate::protocol::counter::blocks::CounterWord::{
    self, Lost, Next, Seen, Server, SpareEnd, SpareStart, Step,
};
use crate::state::{Header, StateFile};

/// The name of the state file whose subject has this hash.
pub(super) fn file_name(subject_hash: u64) -> String {
    format!("counter-{subject_hash:016x}.state")
}

fn word(file: &StateFile, which: CounterWord) -> &AtomicU64 {
    &file.words()[which as usize]
}

/// One fetch's view of the state files that may be for the same counter as `own`.
pub(super) struct Aliases<'a> {
    config: &'a Config,
    own: &'a StateFile,
    own_hash: u64,
    /// Its words are the subject hashes of the counters that differ only in host and port.
    list: StateFile,
    /// Whether `own` has not fetched from this run of the server before.
    is_first_contact: bool,
    /// The highest loss that was taken over from another file.
    inherited_loss: u64,
}

impl<'a> Aliases<'a> {
    /// Adds `own` to the list. `server` is what the store's `counter_home` has just said.
    pub fn join(
        config: &'a Config,
        own: &'a StateFile,
        own_hash: u64,
        server: &str,
    ) -> Result<Self> {
        let endpoint = &config.servers[0];
        let (engine, database, user) = (endpoint.engine.name(), &endpoint.database, &endpoint.user);
        let subject = format!("counter addresses {engine} {database:?} {user}\n{}", config.name);
        let name = format!("counter-{:016x}.addresses", fingerprint(&subject));
        let list = StateFile::open(&config.dir, &name, &Header::new(1, &subject))?;
        let slots = list.words();
        if !slots.iter().any(|slot| slot.replace(0, own_hash) || slot.get() == own_hash) {
            slots[own_hash as usize % slots.len()].set(own_hash);
        }
        let server = fingerprint(server);
        let is_first_contact = word(own, Server).get() != server;
        word(own, Server).set(server);
        Ok(Self { config, own, own_hash, list, is_first_contact, inherited_loss: 0 })
    }

    /// Takes over what the other names know of the server, and drops their blocks.
    pub fn before_fetch(&mut self) {
        let mut lost = 0;
        for other in self.others().filter(|other| self.is_same_server(other)) {
            word(self.own, Seen).raise(word(&other, Seen).get());
            lost = lost.max(word(&other, Lost).get());
            drop_blocks(&other);
        }
        word(self.own, Lost).raise(lost);
        self.inherited_loss = lost;
    }

    /// Leaves only the latest block in use, even if another name was fetching at the same time.
    pub fn after_fetch(&self) {
        for other in self.others() {
            let is_earlier = word(&other, SpareEnd).get() <= word(self.own, SpareStart).get();
            if self.is_same_server(&other) {
                // The fetch succeeded, so the counter has been recovered from that loss.
                let lost = word(&other, Lost).get();
                if lost <= self.inherited_loss {
                    word(&other, Lost).replace(lost, 0);
                }
                drop_blocks(if is_earlier { &other } else { self.own });
            } else if is_earlier && self.is_first_contact {
                // It may be the same counter, as it was before a restart or a move.
                drop_blocks(&other);
            }
        }
    }

    fn is_same_server(&self, other: &StateFile) -> bool {
        word(other, Server).get() == word(self.own, Server).get()
    }

    /// The other listed files that can still be opened.
    fn others(&self) -> impl Iterator<Item = StateFile> {
        let hashes = self.list.words().iter().map(Atomic::get);
        hashes.filter(|&hash| hash != 0 && hash != self.own_hash).filter_map(|hash| {
            let (dir, name) = (&self.config.dir, file_name(hash));
            // The header is a line with the format, then the subject and a newline, then zeros.
            let contents = std::fs::read(dir.path().join(&name)).ok()?;
            let text = String::from_utf8_lossy(&contents);
            let (subject, _) = text.split_once('\n')?.1.split_once("\n\0")?;
            StateFile::open(dir, &name, &Header::new(1, subject)).ok()
        })
    }
}

fn drop_blocks(file: &StateFile) {
    word(file, Next).raise(word(file, SpareEnd).get());
    // Blocks that were dropped did not run out, so the next one should not be larger.
    word(file, Step).set(0);
}

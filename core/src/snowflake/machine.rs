//! What a stream needs from its machine in order to keep other streams off its node.

use std::path::Path;
use std::sync::Arc;

use super::StreamAccess;
use super::streams::FileName;
use crate::error::Result;
use crate::state::Snapshot;
use crate::state::handover::Note;

/// What can be claimed. Any number of processes may hold a key, if they all give the same token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    /// Among the users of one file: their settings, which are the token.
    Settings,
    /// Among the users of one file: held by those who have finished joining.
    Joined,
    /// The position of a state file. A rival is the user of a file that was or is at that path.
    Position(u64),
    /// Held by every process that has a set or leased node.
    Configured,
    Node(u64),
    /// A share of the microseconds, for the 13-character uniqid of a random node.
    Share(u64),
}

/// Holds claims until it is dropped.
pub(crate) trait Locks {
    fn hold(&self, key: Key, token: u64) -> Result<()>;
    /// Whether anyone holds the key with another token.
    fn is_contested(&self, key: Key, token: u64) -> Result<bool>;
    /// Whether anyone holds the key with this token. Ask before holding it.
    fn is_held(&self, key: Key, token: u64) -> Result<bool>;
    /// False if the claims were lost because the host closed the descriptor.
    fn is_open(&self) -> bool;
}

pub(crate) trait MachineAccess: StreamAccess {
    type Locks: Locks;

    fn name(&self) -> FileName;
    fn path(&self) -> &Path;
    /// The hash in the identity of the directory's main file.
    fn main_identity(&self) -> u64;
    fn dir_identity(&self) -> Result<u64>;
    /// Whether the paths of this file and the main one still lead to them. `None` if this process
    /// may not look.
    fn is_in_place(&self) -> Option<bool>;
    /// The layout's other streams in the directory, as far as they can be read.
    fn siblings(&self) -> Vec<Snapshot>;
    fn random(&self) -> Result<u64>;

    /// For claims among this file's users. `None` if its path no longer leads to it.
    fn file_locks(&self) -> Result<Option<Self::Locks>>;
    /// The same, after waiting until no other process is setting the file up.
    fn lock_setup(&self) -> Result<Option<Self::Locks>>;
    /// For claims among all the machine's processes.
    fn machine_locks(&self) -> Result<Self::Locks>;

    /// Only nodes and shares have handover notes.
    fn read_note(&self, key: Key) -> Note;
    fn write_note(&self, key: Key, note: Note);

    /// Claims a node or a share. `None` if another stream has it.
    fn claim(&self, key: Key, token: u64) -> Result<Option<Claim<Self::Locks>>> {
        let locks = self.machine_locks()?;
        locks.hold(key, token)?;
        Ok((!locks.is_contested(key, token)?).then(|| Claim { key, locks: Arc::new(locks) }))
    }
}

/// A node or a share that this process holds.
pub(crate) struct Claim<L> {
    pub key: Key,
    pub locks: Arc<L>,
}

/// All that a process holds while it uses a stream.
pub(crate) struct Claims<L> {
    pub on_file: Arc<L>,
    pub on_machine: Arc<L>,
    /// The hash under which `Key::Position` is held.
    pub position: u64,
    /// A leased node is claimed when it is first used.
    pub node: Option<Claim<L>>,
    /// Claimed for the first 13-character uniqid.
    pub share: Option<Claim<L>>,
}

impl<L> Claims<L> {
    pub fn locks(&self) -> impl Iterator<Item = &L> {
        let claims = self.node.iter().chain(&self.share).map(|claim| &claim.locks);
        [&self.on_file, &self.on_machine].into_iter().chain(claims).map(Arc::as_ref)
    }
}

// Deriving these would ask for `L: Clone`.
impl<L> Clone for Claim<L> {
    fn clone(&self) -> Self {
        Self { locks: Arc::clone(&self.locks), ..*self }
    }
}

impl<L> Clone for Claims<L> {
    fn clone(&self) -> Self {
        Self {
            on_file: Arc::clone(&self.on_file),
            on_machine: Arc::clone(&self.on_machine),
            position: self.position,
            node: self.node.clone(),
            share: self.share.clone(),
        }
    }
}

//! An open stream: the real files, locks, clock and store under the rules.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use super::draw::{self, Call, Want};
use super::machine::{Key, Locks, MachineAccess};
use super::node_choice::NodeChoice;
use super::outage::Recorder;
use super::recovery::is_plausible;
use super::streams::FileName;
use super::words::Reservation;
use super::{Config, StreamAccess, StreamWord, lease};
use crate::error::{Result, bail};
use crate::hash::random;
use crate::os::{self, Freshness, LockFile};
use crate::state::handover::{self, Note};
use crate::state::refill::Refill;
use crate::state::{self, Atomic, FileIdentity, Snapshot, StateAccess, StateFile, claim};
use crate::store::StoreClient;
use crate::time::now_us;

/// It holds mappings, but no descriptor and no claim, so keeping one is harmless.
pub(super) struct OpenState {
    config: Config,
    file: StateFile,
    /// The main file, if `file` is a side file.
    main: Option<StateFile>,
    name: FileName,
    reservation: Reservation,
    /// Whether a handover note could not be written, as where there is no `/dev/shm`.
    lacks_notes: AtomicBool,
    freshness: Freshness,
    client: Option<StoreClient>,
    this: Weak<Self>,
}

fn subject(layout_key: &str) -> String {
    format!("layout {layout_key}")
}

pub(super) fn read_file(config: &Config, name: FileName) -> Result<Option<Snapshot>> {
    let key = config.geometry().key();
    Snapshot::read(&config.dir, &name.text(&key), &subject(&key))
}

/// The layout's streams other than `own`.
pub(super) fn read_siblings(config: &Config, own: FileName) -> Vec<Snapshot> {
    read_streams(config, |&name| name != own)
}

/// Streams of the layout. A damaged one is left to its own users to report.
pub(super) fn read_streams(
    config: &Config,
    is_wanted: impl Fn(&FileName) -> bool,
) -> Vec<Snapshot> {
    let key = config.geometry().key();
    let names = config.dir.file_names().filter_map(|name| FileName::parse(&name, &key));
    names.filter(is_wanted).filter_map(|name| read_file(config, name).ok().flatten()).collect()
}

impl OpenState {
    pub fn open(config: &Config, name: FileName) -> Result<Arc<Self>> {
        let key = config.geometry().key();
        let open = |name: FileName| StateFile::open(&config.dir, &name.text(&key), &subject(&key));
        let main = (name != FileName::Main).then(|| open(FileName::Main)).transpose()?;
        // A side stream shares some of the main file's words, so damage there stops it too.
        if let Some(main) = &main
            && !is_plausible(config, main.identity(), |word| main.words()[word as usize].get())
        {
            return Err(state::damaged(main.path()));
        }
        let file = open(name)?;
        let client = match &config.node {
            NodeChoice::Leased(store) => Some(StoreClient::new(store.clone(), config.timeout_ms)),
            _ => None,
        };
        Ok(Arc::new_cyclic(|this| Self {
            config: config.clone(),
            file,
            main,
            name,
            reservation: Reservation::default(),
            lacks_notes: AtomicBool::new(false),
            freshness: Freshness::new(),
            client,
            this: this.clone(),
        }))
    }

    /// The ordinary call: no lock, no allocation and no system call.
    #[inline]
    pub fn try_next_id(&self) -> Option<u64> {
        match self.freshness.expired() {
            None => draw::in_open_tick(self).or_else(|| self.try_by_clock(None)),
            cycles => self.try_by_clock(cycles),
        }
    }

    #[inline(never)]
    fn try_by_clock(&self, cycles: Option<u64>) -> Option<u64> {
        let (run, now_us) = draw::attempt(self, Want::Ids(1), Call::NEW).ok()?;
        if let Some(cycles) = cycles {
            self.freshness.renew(cycles, || draw::left_of_tick_us(&self.config, now_us));
        }
        Some(run.first)
    }

    /// Whether IDs can be drawn now without any claim.
    pub fn is_reserved(&self) -> bool {
        let end = self.config.geometry().tick_of(self.reservation.node.get());
        self.clock_tick() < end && self.is_ours()
    }

    /// Without a handover note, only the claim kept others off what was reserved.
    pub fn claims_ended(&self) {
        if self.lacks_notes.load(SeqCst) {
            self.reservation.node.set(0);
            self.reservation.share.set(0);
        }
    }

    pub fn last_store_error(&self) -> Option<String> {
        self.client.as_ref()?.last_error()
    }

    /// The file and the slot of a handover note. Shares belong to no layout.
    fn note_place(&self, key: Key) -> (String, u64) {
        match key {
            Key::Node(node) => (self.config.geometry().key(), node),
            Key::Share(share) => ("uniqid".into(), share),
            _ => unreachable!("only nodes and shares have notes"),
        }
    }
}

impl StateAccess for OpenState {
    type Atomic = AtomicU64;

    #[inline]
    fn word_at(&self, index: usize) -> &AtomicU64 {
        &self.file.words()[index]
    }

    #[inline]
    fn now_us(&self) -> u64 {
        now_us()
    }

    fn sleep_us(&self, us: u64) -> Result<()> {
        os::sleep_us(us)
    }

    fn refill(&self, refill: Refill) -> Result<()> {
        let (Some(client), Some(this)) = (&self.client, self.this.upgrade()) else {
            bail!(Internal, "a lease was wanted without a store");
        };
        let recorder = Arc::new(Recorder::new(Arc::clone(&this)));
        client.send_observed(recorder, refill.wait_ms, move |endpoint, timeout| {
            let result = endpoint
                .connect(timeout)
                .and_then(|mut store| lease::refill(&*this, &mut *store, refill.need));
            refill.finish(&*this);
            result
        })
    }

    fn recent_failure(&self) -> Result<()> {
        self.client.as_ref().map_or(Ok(()), StoreClient::recent_failure)
    }
}

impl StreamAccess for OpenState {
    #[inline]
    fn config(&self) -> &Config {
        &self.config
    }

    fn identity(&self) -> FileIdentity {
        self.file.identity()
    }

    #[inline]
    fn reservation(&self) -> &Reservation {
        &self.reservation
    }

    #[inline]
    fn main_word(&self, word: StreamWord) -> Option<&AtomicU64> {
        self.main.as_ref().map(|main| &main.words()[word as usize])
    }

    fn sync(&self) -> Result<bool> {
        self.file.sync()?;
        Ok(self.file.is_in_place() != Some(false))
    }
}

impl MachineAccess for OpenState {
    type Locks = FileLocks;

    fn name(&self) -> FileName {
        self.name
    }

    fn path(&self) -> &Path {
        self.file.path()
    }

    fn main_identity(&self) -> u64 {
        self.main.as_ref().unwrap_or(&self.file).identity().hash
    }

    fn dir_identity(&self) -> Result<u64> {
        self.config.dir.identity()
    }

    fn is_in_place(&self) -> Option<bool> {
        let has_main = self.main.as_ref().map_or(Some(true), StateFile::is_in_place)?;
        Some(has_main && self.file.is_in_place()?)
    }

    fn siblings(&self) -> Vec<Snapshot> {
        read_siblings(&self.config, self.name)
    }

    fn random(&self) -> Result<u64> {
        random()
    }

    fn file_locks(&self) -> Result<Option<FileLocks>> {
        Ok(self.file.lock_file()?.map(|file| FileLocks::new(&self.config, file)))
    }

    fn lock_setup(&self) -> Result<Option<FileLocks>> {
        Ok(self.file.lock_setup()?.map(|file| FileLocks::new(&self.config, file)))
    }

    fn machine_locks(&self) -> Result<FileLocks> {
        Ok(FileLocks::new(&self.config, claim::machine_wide()?))
    }

    fn read_note(&self, key: Key) -> Note {
        let (subject, slot) = self.note_place(key);
        handover::read(&subject, slot)
    }

    fn write_note(&self, key: Key, note: Note) {
        let (subject, slot) = self.note_place(key);
        self.lacks_notes.fetch_or(handover::write(&subject, slot, note).is_err(), SeqCst);
    }
}

pub(super) struct FileLocks {
    pub file: LockFile,
    layout_key: String,
}

impl FileLocks {
    pub fn new(config: &Config, file: LockFile) -> Self {
        Self { file, layout_key: config.geometry().key() }
    }

    /// Other versions lock the same bytes, so these texts must never change.
    fn text(&self, key: Key) -> String {
        let layout = &self.layout_key;
        match key {
            Key::Settings => "settings".into(),
            Key::Joined => "joined".into(),
            Key::Position(position) => format!("{layout} place {position}"),
            Key::Configured => format!("{layout} configured"),
            Key::Node(node) => format!("{layout} node {node}"),
            Key::Share(share) => format!("uniqid share {share}"),
        }
    }
}

impl Locks for FileLocks {
    fn hold(&self, key: Key, token: u64) -> Result<()> {
        claim::hold(&self.file, &self.text(key), token)
    }

    fn is_contested(&self, key: Key, token: u64) -> Result<bool> {
        claim::is_contested(&self.file, &self.text(key), token)
    }

    fn is_held(&self, key: Key, token: u64) -> Result<bool> {
        claim::is_held(&self.file, &self.text(key), token)
    }

    fn is_open(&self) -> bool {
        self.file.is_open()
    }
}

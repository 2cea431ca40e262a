//! The table of nodes, as files.
//!
//! Each node has a directory, and each row is a file of 8 bytes in it that only its user can write.
//! The system dates every change to a directory, which is how a lost row is noticed. The table is
//! kept twice: in a place that all users share, and in the state directory, which containers that
//! cannot see each other's tables may share.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::clock::now_ms;
use crate::error::{Error, Result, error};
use crate::format::text::digits;
use crate::os;
use crate::protocol::stream::table::{Row, Table};
use crate::state::{StateDir, file_names, unusable};

const DAY_MS: u64 = 86_400_000;
/// How long a row that has ended is kept beside a new one, in the place that all users share.
const KEPT_MS: u64 = 10_000;
/// No machine has this many streams on one node.
const MAX_ROWS: usize = 4096;
const WRITE_TRIES: u32 = 8;

/// One layout's part of the table.
pub(super) struct NodeTable {
    state_dir: PathBuf,
    machine_dir: Option<PathBuf>,
    prefix: String,
}

impl NodeTable {
    /// `key` names the layout.
    pub fn new(dir: &StateDir, key: &str) -> Self {
        let (state_dir, prefix) = (dir.path().into(), format!("uniflake-{key}-node"));
        Self { state_dir, machine_dir: Self::machine_dir(), prefix }
    }

    /// The place that all users share, if there is one that can be written.
    pub fn machine_dir() -> Option<PathBuf> {
        os::machine_dir().filter(|dir| os::check_writable(dir).is_ok())
    }

    /// The directory of a node, in the place that others are most likely to meddle with.
    pub fn path(&self, node: u64) -> PathBuf {
        self.machine_dir.as_ref().unwrap_or(&self.state_dir).join(format!("{}{node}", self.prefix))
    }

    /// Runs `work` on both of a node's directories, and tells it which is in the state directory.
    fn each(&self, node: u64, mut work: impl FnMut(&Path, bool) -> io::Result<()>) -> Result<()> {
        if self.machine_dir.is_some() {
            work(&self.path(node), false).map_err(|cause| refusal(&self.path(node), cause))?;
        }
        let local = self.state_dir.join(format!("{}{node}", self.prefix));
        // A worker that has dropped its parent's privileges has only the machine's table.
        let is_shut_out =
            || self.machine_dir.is_some() && os::check_writable(&self.state_dir).is_err();
        match work(&local, true) {
            Err(cause) if !is_shut_out() => Err(unusable("directory", &local, cause)),
            _ => Ok(()),
        }
    }

    /// Raises a row's end, creating the row if it is missing. `stream` is the stream's name.
    pub fn write(&self, node: u64, holder: u64, stream: &str, end_ms: u64) -> Result<()> {
        let name = format!("{holder:016x}.{stream}.{}", os::user());
        self.each(node, |dir, is_local| {
            for _ in 0..WRITE_TRIES {
                if raise_row(&dir.join(&name), end_ms)? {
                    return Ok(());
                }
                // Any change to the directory makes the node's streams skip ahead. Adding the row
                // does that anyway, so removing old ones now costs nothing more.
                tidy(dir, if is_local { DAY_MS } else { KEPT_MS });
                self.sweep(dir.parent().unwrap_or(dir));
                match create_row(dir, &name, end_ms) {
                    Err(cause)
                        if matches!(
                            cause.kind(),
                            ErrorKind::NotFound | ErrorKind::AlreadyExists
                        ) => {}
                    created => return created,
                }
            }
            Err(io::Error::other("its files keep being deleted"))
        })
    }

    /// The rows of a node, other than those of the holder `own`.
    pub fn read(&self, node: u64, own: u64) -> Result<Table> {
        let mut table = Table::default();
        self.each(node, |dir, is_local| {
            table
                .rows
                .extend(read_rows(dir, own)?.into_iter().map(|(_, row)| Row { is_local, ..row }));
            // This comes last, so that it covers a row that went while the others were read.
            let changed_ms = find_dir(dir)?.map_or_else(now_ms, |found| os::changed_ms(&found));
            table.changed_ms = table.changed_ms.max(changed_ms);
            Ok(())
        })?;
        Ok(table)
    }

    /// Checks that a row could be added, without adding one.
    pub fn check_writable(&self, node: u64) -> Result<()> {
        self.each(node, |dir, _| if dir.exists() { os::check_writable(dir) } else { Ok(()) })
    }

    /// The names of other users' streams that have a permit now, on any node of the machine.
    pub fn streams_of_other_users(&self) -> Vec<String> {
        let dirs = self.machine_dir.iter().flat_map(|root| self.node_dirs(root));
        let rows = dirs.flat_map(|dir| read_rows(&dir, 0).unwrap_or_default());
        let own = format!(".{}", os::user());
        let live = rows.filter(|(name, row)| row.is_live(now_ms()) && !name.ends_with(&own));
        live.filter_map(|(name, _)| Some(name.split('.').nth(1)?.into())).collect()
    }

    fn node_dirs(&self, root: &Path) -> Vec<PathBuf> {
        let names = file_names(root).unwrap_or_default().into_iter();
        names.filter(|name| name.starts_with(&self.prefix)).map(|name| root.join(name)).collect()
    }

    /// Removes the directories of nodes that have been out of use for a day.
    fn sweep(&self, root: &Path) {
        let is_old = |found: fs::Metadata| os::changed_ms(&found) + DAY_MS < now_ms();
        for dir in self.node_dirs(root) {
            if find_dir(&dir).ok().flatten().is_some_and(is_old) {
                tidy(&dir, DAY_MS);
                let _ = fs::remove_dir(dir);
            }
        }
    }
}

/// `None` if it is missing. Another user may have left a link in its place, which is refused.
fn find_dir(dir: &Path) -> io::Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(dir) {
        Ok(found) if found.is_dir() => Ok(Some(found)),
        Ok(_) => Err(ErrorKind::NotADirectory.into()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cause),
    }
}

/// False if the row is missing or damaged. A damaged one is removed, and that change to the
/// directory makes the node's other streams skip whatever it covered.
fn raise_row(path: &Path, end_ms: u64) -> io::Result<bool> {
    let file = match os::open_state(path, true) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(false),
        opened => opened?,
    };
    let metadata = file.metadata()?;
    if !os::is_own_file(&metadata) {
        return Err(io::Error::other("another user has made a file there in this user's name"));
    }
    let is_sound =
        metadata.len() == 8 && (1..end_ms + DAY_MS).contains(&os::raise_word(&file, end_ms)?);
    if !is_sound {
        let _ = fs::remove_file(path);
    }
    Ok(is_sound)
}

/// The directory and the row get their names only once they are whole, and open to other users.
fn create_row(dir: &Path, name: &str, end_ms: u64) -> io::Result<()> {
    let (root, mut drafts) = (dir.parent().unwrap_or(dir), tempfile::Builder::new());
    drafts.prefix(".new-");
    if find_dir(dir)?.is_none() {
        let draft = drafts.tempdir_in(root)?;
        os::share_like_parent(draft.path(), root)?;
        // This fails if another process has made it meanwhile.
        let _ = fs::rename(draft.path(), dir);
    }
    let mut draft = drafts.tempfile_in(dir)?;
    os::publish(draft.as_file())?;
    draft.write_all(&end_ms.to_ne_bytes())?;
    draft.persist_noclobber(dir.join(name)).map(drop).map_err(|lost| lost.error)
}

/// The rows in a node's directory, with their files' names.
fn read_rows(dir: &Path, own: u64) -> io::Result<Vec<(String, Row)>> {
    let parse = |name: &str| {
        let (holder, rest) = name.split_once('.')?;
        let lead_ms = digits(rest.split_once("-lead")?.1.split_once('.')?.0)?.min(DAY_MS);
        Some((u64::from_str_radix(holder, 16).ok().filter(|&it| it != own)?, lead_ms))
    };
    let (names, mut rows) = (file_names(dir)?, Vec::new());
    if names.len() > MAX_ROWS {
        return Err(io::Error::other(format!("it holds over {MAX_ROWS} files")));
    }
    for name in names {
        let Some((holder, lead_ms)) = parse(&name) else { continue };
        let file = match os::open_state(&dir.join(&name), false) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
            opened => opened?,
        };
        let end_ms = read_end(&file).unwrap_or(0);
        let changed_ms = os::changed_ms(&file.metadata()?);
        rows.push((name, Row { holder, end_ms, lead_ms, changed_ms, is_local: false }));
    }
    Ok(rows)
}

/// Another user's file is never mapped, since emptying it would then crash this process. But a
/// read may mix two values, so it takes the larger of two.
fn read_end(mut file: &File) -> io::Result<u64> {
    let mut read = || {
        let mut bytes = [0; 8];
        file.rewind().and_then(|()| file.read_exact(&mut bytes)).map(|()| u64::from_ne_bytes(bytes))
    };
    Ok(read()?.max(read()?))
}

/// Removes the rows that ended over `kept_ms` ago, and those from a clock that was far ahead.
fn tidy(dir: &Path, kept_ms: u64) {
    for (name, row) in read_rows(dir, 0).unwrap_or_default() {
        if !row.is_live(now_ms()) && !row.is_live(now_ms().saturating_sub(kept_ms)) {
            let _ = fs::remove_file(dir.join(name));
        }
    }
}

fn refusal(dir: &Path, cause: io::Error) -> Error {
    let fix = os::shortage(&cause).unwrap_or(
        "It keeps this machine's streams off each other's nodes. Make room there, or remove it as \
         root, and it is made again",
    );
    error!(State, "cannot use the table of nodes {}: {cause}. {fix}", dir.display())
        .caused_by(cause)
}

//! The files of one layout's streams in a state directory.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::format::text::digits;
use crate::protocol::stream::open::{Directory, FileName};
use crate::protocol::stream::{Rules, history};
use crate::state::{self, Header, Snapshot, StateDir, StateFile};

/// The version of the format of a stream's file.
pub(super) const VERSION: u64 = 2;

pub(super) fn header(version: u64, key: &str) -> Header {
    Header::new(version, &format!("layout {key}"))
}

pub(super) struct StreamDirectory<'a> {
    dir: &'a StateDir,
    key: &'a str,
    header: Header,
}

impl<'a> StreamDirectory<'a> {
    /// `key` names the layout.
    pub fn new(dir: &'a StateDir, key: &'a str) -> Self {
        Self { dir, key, header: header(VERSION, key) }
    }

    fn text(&self, name: &FileName) -> String {
        format!("{}.{}.{}.state", self.key, name.stream, name.generation)
    }

    fn parse(&self, text: &str) -> Option<FileName> {
        let middle = text.strip_prefix(self.key)?.strip_prefix('.')?.strip_suffix(".state")?;
        let (stream, generation) = middle.split_once('.')?;
        let name = FileName { stream: stream.into(), generation: digits(generation)? };
        (self.text(&name) == text).then_some(name)
    }

    fn path(&self, name: &FileName) -> PathBuf {
        self.dir.path().join(self.text(name))
    }

    /// Copies of the files that can be read.
    pub fn snapshots(&self) -> Vec<Snapshot> {
        let read = |name| Snapshot::read(self.dir, &self.text(name), &self.header).ok().flatten();
        self.list().unwrap_or_default().iter().filter_map(read).collect()
    }

    /// The path of the file that opening a stream would lead to, and a copy if it exists.
    pub fn find(
        &self,
        rules: &Rules,
        stream: &str,
        clock_tick: u64,
    ) -> Result<(PathBuf, Option<Snapshot>)> {
        let name = FileName::newest(&self.list()?, stream);
        Ok(match Snapshot::read(self.dir, &self.text(&name), &self.header)? {
            Some(file) if !history::is_plausible(&file, rules) => return Err(self.damaged(&name)),
            Some(file) if history::is_over(&file, rules, clock_tick) => {
                (self.path(&name.next()), None)
            }
            file => (self.path(&name), file),
        })
    }
}

impl Directory for StreamDirectory<'_> {
    type File = StateFile;

    fn list(&self) -> Result<Vec<FileName>> {
        Ok(self.dir.file_names()?.iter().filter_map(|text| self.parse(text)).collect())
    }

    fn open(&self, name: &FileName) -> Result<Option<StateFile>> {
        StateFile::open_existing(self.dir, &self.text(name), &self.header)
    }

    fn create(&self, name: &FileName) -> Result<StateFile> {
        StateFile::open(self.dir, &self.text(name), &self.header)
    }

    fn remove(&self, name: &FileName) {
        let _ = std::fs::remove_file(self.path(name));
    }

    fn damaged(&self, name: &FileName) -> Error {
        state::damaged(&self.path(name))
    }

    fn now_us(&self) -> u64 {
        crate::clock::now_us()
    }

    fn random(&self) -> Result<u64> {
        crate::entropy::random()
    }
}

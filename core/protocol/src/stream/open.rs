//! Opening a stream: finding its file, and starting past the directory's other streams.

use super::history::{self, has_clock_returned, is_sealed, seal, used_ticks};
use super::rules::DAY_MS;
use super::{Rules, Source, Start, StreamFile, Word};
use crate::Atomic;
use uniflake_format::error::{Error, Result};

/// The name of a stream's file, within its layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileName {
    /// The source of nodes and the lead.
    pub stream: String,
    /// Counts the stream's files that were sealed before this one.
    pub generation: u64,
}

impl FileName {
    /// The latest of these names that is the stream's, or else its first.
    pub fn newest(names: &[Self], stream: &str) -> Self {
        let generations = names.iter().filter(|name| name.stream == stream).map(|it| it.generation);
        Self { stream: stream.into(), generation: generations.max().unwrap_or(0) }
    }

    /// The name of the file that carries the stream on.
    pub fn next(self) -> Self {
        Self { generation: self.generation + 1, ..self }
    }
}

/// The files of one layout in a state directory.
pub trait Directory {
    /// An open file.
    type File: StreamFile;

    /// The names of its files.
    fn list(&self) -> Result<Vec<FileName>>;
    /// `None` if the file is missing.
    fn open(&self, name: &FileName) -> Result<Option<Self::File>>;
    /// Opens a file, which is created first if it is missing.
    fn create(&self, name: &FileName) -> Result<Self::File>;
    /// Deletes a file, if it can.
    fn remove(&self, name: &FileName);
    /// The error for a file whose words cannot be right.
    fn damaged(&self, name: &FileName) -> Error;
    /// The wall clock.
    fn now_us(&self) -> u64;
    /// A random number.
    fn random(&self) -> Result<u64>;
}

/// Opens the stream with this name. `former` is the file that the process has used so far, which
/// keeps the order if it has been deleted. `None` means that the directory changed meanwhile.
pub fn open<D: Directory>(
    dir: &D,
    rules: &Rules,
    stream: &str,
    former: Option<&D::File>,
) -> Result<Option<(D::File, Start)>> {
    let name = FileName::newest(&dir.list()?, stream);
    let own = dir.create(&name)?;
    // A file that has meanwhile been succeeded and removed must not come back into use.
    let names = dir.list()?;
    if FileName::newest(&names, stream) != name {
        return Ok(None);
    } else if !history::is_plausible(&own, rules) {
        return Err(dir.damaged(&name));
    }
    let mut siblings = Vec::new();
    for other in names.into_iter().filter(|other| *other != name) {
        match dir.open(&other) {
            Ok(Some(file)) if history::is_plausible(&file, rules) => siblings.push((other, file)),
            // What it knew has been handed to a file that may have been read too early.
            Ok(None) => return Ok(None),
            // A damaged file is left for its own users to report.
            _ => {}
        }
    }

    let clock_tick = rules.geometry().tick_at(dir.now_us() / 1000);
    let others = || siblings.iter().map(|(_, file)| file).chain(former);
    for file in others().chain([&own]).filter(|&it| has_clock_returned(it, rules, clock_tick)) {
        seal(file, rules);
    }
    // A stream has one file in use, even if a stalled process has brought an earlier name back.
    siblings.iter().filter(|(name, _)| name.stream == stream).for_each(|it| seal(&it.1, rules));
    if is_sealed(&own, rules) {
        dir.create(&name.next())?;
        return Ok(None);
    }
    history::recover(&own, rules, dir.random()?);

    let mut start = Start { floor: own.word(Word::GapStart).get(), ..Start::default() };
    for (below, range) in others().map(|file| used_ticks(file, rules, clock_tick)) {
        start.floor = start.floor.max(below);
        start.used.extend((!range.is_empty()).then_some(range));
    }
    if let Source::Leased(terms) = rules.source
        && start.floor > clock_tick + rules.ticks(terms.own.lease_ms)
    {
        start.out_of_reach = Some(std::mem::take(&mut start.floor));
    } else if rules.is_far(start.floor, clock_tick) {
        // Otherwise the jump to there would pass for that of a wrong clock, and be undone.
        own.word(Word::GapStart).raise(start.floor);
    }
    for (name, file) in &siblings {
        if absorb(&own, file, rules, clock_tick)? {
            dir.remove(name);
        }
    }
    Ok(Some((own, start)))
}

/// Takes over what an idle stream's file knows, so that it can be removed. True if it can.
fn absorb<F: StreamFile>(own: &F, idle: &F, rules: &Rules, clock_tick: u64) -> Result<bool> {
    let end = || idle.word(Word::Ceiling).get().max(idle.word(Word::GapStart).get());
    let known_end = end();
    let born = idle.identity().birth_ns.map(|ns| rules.geometry().tick_at(ns / 1_000_000));
    let idle_since = if known_end == 0 { born } else { Some(known_end) };
    if idle_since.is_none_or(|tick| tick + rules.ticks(DAY_MS) >= clock_tick) {
        return Ok(false);
    }
    seal(idle, rules);
    // If it has just woken up, its last ticks may be a wrong clock's, which only its file can tell.
    if end() != known_end {
        return Ok(false);
    }
    own.word(Word::GapStart).raise(known_end);
    own.sync()?;
    // Two streams may absorb each other at once, and then neither may go.
    Ok(!is_sealed(own, rules))
}

//! Reading version 1 of the streams' files, once.
//!
//! A layout had a main file, `<key>.state`, and side files, `<key>.<16 hex digits>.state`. What they
//! had reached moves into one sealed file of the present version, which every stream starts past.
//! The main file's name then holds a bare header of that version. Every release looks there first,
//! and refuses a newer format, so no process that cannot see our files draws beside us.

use std::{fs, io};

use super::directory::{StreamDirectory, VERSION, header};
use crate::error::Result;
use crate::protocol::stream::open::{Directory, FileName};
use crate::protocol::stream::{Rules, Source, StreamFile, Word, history, shares};
use crate::protocol::{Atomic, Words};
use crate::state::{self, Header, Snapshot, StateDir, StateFile, unusable};

// The words of version 1 that matter here.
const LAST: usize = 0;
const LAST_MICROSECOND: usize = 1;
const PERMIT: usize = 2;
const CEILING: usize = 4;
/// Processes that still use the file stop drawing as soon as this changes.
const SETTINGS: usize = 10;

/// Ends the name of a file that is out of its users' reach, and has yet to be read.
const SET_ASIDE: &str = ".v1";

fn is_side_file(name: &str, key: &str) -> bool {
    let hash = name.strip_prefix(key).and_then(|it| it.strip_prefix('.')?.strip_suffix(".state"));
    hash.is_some_and(|hash| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok())
}

enum Main {
    Missing,
    Old(Box<Snapshot>),
    Migrated,
}

/// Fails for a main file from a newer release, or for a damaged one that may hold IDs.
fn read_main(dir: &StateDir, key: &str) -> Result<Main> {
    let name = format!("{key}.state");
    if let Ok(Some(old)) = Snapshot::read(dir, &name, &header(1, key)) {
        return Ok(Main::Old(old.into()));
    }
    Snapshot::read(dir, &name, &header(VERSION, key))
        .map(|file| if file.is_some() { Main::Migrated } else { Main::Missing })
        .or_else(|error| {
            let version =
                fs::read(dir.path().join(name)).ok().and_then(|it| Header::version_of(&it));
            let was_bare = version < Some(1) && !StreamDirectory::new(dir, key).list()?.is_empty();
            if was_bare { Ok(Main::Migrated) } else { Err(error) }
        })
}

/// The error that [`run`] would meet at the main file.
pub(super) fn check(dir: &StateDir, key: &str) -> Result<()> {
    read_main(dir, key).map(drop)
}

/// The permits of the files that are still of version 1.
pub(super) fn permits(dir: &StateDir, key: &str) -> Vec<u64> {
    let read = |name: &String| Snapshot::read(dir, name, &header(1, key)).ok().flatten();
    let names = dir.file_names().unwrap_or_default();
    let files = names.iter().filter(|name| name.starts_with(key)).filter_map(read);
    files.map(|file| file.word_at(PERMIT).get()).collect()
}

/// Migrates a layout's files. Any number of processes may do so at once, or be killed half way.
pub(super) fn run(dir: &StateDir, rules: &Rules) -> Result<()> {
    let key = rules.key();
    let (main, path) = (format!("{key}.state"), |name: &str| dir.path().join(name));
    // Another process may have done any of these steps already.
    let step = |name: &str, result: io::Result<()>| match result.as_ref().map_err(io::Error::kind) {
        Err(io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists) => Ok(()),
        _ => result.map_err(|cause| unusable("file", &path(name), cause)),
    };
    dir.ensure()?;
    let mut found = read_main(dir, &key)?;
    if let Main::Missing = found {
        state::create(dir, &main, &header(VERSION, &key), false)?;
        found = read_main(dir, &key)?;
    }
    if let Main::Old(old) = found {
        let aside = format!("{main}.{:016x}{SET_ASIDE}", old.identity().place);
        step(&main, fs::hard_link(path(&main), path(&aside)))?;
        state::create(dir, &main, &header(VERSION, &key), true)?;
    }
    for name in dir.file_names()?.iter().filter(|name| is_side_file(name, &key)) {
        step(name, fs::rename(path(name), path(&format!("{name}{SET_ASIDE}"))))?;
    }

    let is_set_aside = |name: &&String| {
        name.strip_prefix(&key).is_some_and(|it| it.starts_with('.') && it.ends_with(SET_ASIDE))
    };
    for name in dir.file_names()?.iter().filter(is_set_aside) {
        // A slow process may have set the main file aside after another had replaced it. That one
        // is a bare header, with nothing to carry over.
        if Snapshot::read(dir, name, &header(VERSION, &key)).is_err()
            && let Some(old) = StateFile::open_existing(dir, name, &header(1, &key))?
        {
            carry_over(dir, rules, &old)?;
        }
        step(name, fs::remove_file(path(name)))?;
    }
    Ok(())
}

/// The file has lost its path, so its users can no longer raise its ceiling.
fn carry_over(dir: &StateDir, rules: &Rules, old: &StateFile) -> Result<()> {
    old.word_at(SETTINGS).set(0);
    let (geometry, word) = (rules.geometry(), |index| old.word_at(index).get());
    let end = word(CEILING).max(geometry.tick_of(word(LAST)) + 1);
    let end_ms = geometry.time_of(end.min(geometry.end_tick()));
    let end_ms = end_ms.max(word(LAST_MICROSECOND) / 1000 + 1);
    if end > 2 * geometry.end_tick() || end_ms > geometry.time_of(geometry.end_tick()) {
        return Err(state::damaged(old.path()));
    }
    let uniqids = shares::rules(&Rules { source: Source::Random, ..rules.clone() })?;
    for rules in [rules, &uniqids] {
        let name = FileName { stream: "migrated".into(), generation: 0 };
        let file = StreamDirectory::new(dir, &rules.key()).create(&name)?;
        let end = rules.geometry().tick_at(end_ms - 1) + 1;
        file.word(Word::GapStart).raise(end.min(rules.geometry().end_tick()));
        history::seal(&file, rules);
        file.sync()?;
    }
    Ok(())
}

//! The streams of one layout in one directory: which file is whose, and what each has issued.
//!
//! The first choice of node to arrive gets the main file, which is the only one that version 0.1.0
//! knows. Every other choice gets a side file, named for it.

use super::{Config, StreamWord};
use crate::error::Result;
use crate::format::layout::Geometry;
use crate::state::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileName {
    Main,
    /// With its stream's `Config::stream_hash`.
    Side(u64),
}

impl FileName {
    pub fn text(self, layout_key: &str) -> String {
        match self {
            Self::Main => format!("{layout_key}.state"),
            Self::Side(hash) => format!("{layout_key}.{hash:016x}.state"),
        }
    }

    pub fn parse(text: &str, layout_key: &str) -> Option<Self> {
        match text.strip_prefix(layout_key)?.strip_suffix(".state")? {
            "" => Some(Self::Main),
            hash => u64::from_str_radix(hash.strip_prefix('.')?, 16).ok().map(Self::Side),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Nobody,
    ThisStream,
    AnotherStream,
}

/// Whose the main file with these words is.
pub(crate) fn owner(config: &Config, word: impl Fn(StreamWord) -> u64) -> Owner {
    let choice = word(StreamWord::NodeChoice);
    // A node that is not fixed need not be shared, so another lead makes another stream.
    let has_our_lead = config.fixed_node().is_some() || word(StreamWord::LeadMs) == config.lead_ms;
    let has_our_user = !config.store_user.contradicts(word(StreamWord::StoreUser));
    match choice {
        0 => Owner::Nobody,
        _ if choice == config.choice_hash && has_our_lead && has_our_user => Owner::ThisStream,
        _ => Owner::AnotherStream,
    }
}

/// The file in which these settings' stream lives or will live, and its words if it exists.
pub(crate) fn locate(
    config: &Config,
    read: impl Fn(FileName) -> Result<Option<Snapshot>>,
) -> Result<(FileName, Option<Snapshot>)> {
    let main = read(FileName::Main)?;
    let owner = main.as_ref().map_or(Owner::Nobody, |main| owner(config, |word| main.word(word)));
    if owner == Owner::ThisStream {
        return Ok((FileName::Main, main));
    }
    let side = FileName::Side(config.stream_hash());
    Ok(match read(side)? {
        None if owner == Owner::Nobody => (FileName::Main, main),
        words => (side, words),
    })
}

impl Snapshot {
    pub fn word(&self, word: StreamWord) -> u64 {
        self.words[word as usize]
    }

    /// False after a reboot and in a copy, until the file has been recovered.
    pub fn is_current(&self) -> bool {
        self.identity.matches(self.word(StreamWord::FileIdentity), self.word(StreamWord::FileBirth))
    }

    /// The last tick that the stream may have used.
    pub fn last_tick(&self, geometry: &Geometry) -> u64 {
        let ceiling = if self.is_current() { 0 } else { self.word(StreamWord::PendingCeiling) };
        geometry.tick_of(self.word(StreamWord::Last)).max(ceiling.saturating_sub(1))
    }
}

/// The nodes that these streams have at `tick`.
pub(crate) fn nodes_of(streams: &[Snapshot], geometry: &Geometry, tick: u64) -> Vec<u64> {
    let grants = streams.iter().map(|stream| stream.word(StreamWord::Grant));
    let current = grants.filter(|&grant| geometry.tick_of(grant) > tick);
    current.map(|grant| geometry.node_of(grant)).collect()
}

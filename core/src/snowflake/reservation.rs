//! Reservations: what a process may issue before it checks its claims again.
//!
//! While it holds the claim on a node, a process reserves about a second of that node's time, and
//! says so in the node's handover note. Whoever claims the node next starts past the note. So a
//! reservation stays safe after its claim has ended, whether the process exited, dropped its
//! generator, or had its descriptors closed. Shares of microseconds work in the same way.

use super::machine::{Claim, Claims, Key, Locks, MachineAccess};
use super::recovery::skip_through;
use super::{Config, StreamWord};
use crate::error::{Result, bail};
use crate::state::Atomic;
use crate::state::handover::Note;

/// How many state directories with a random node can use the 13-character uniqid at once.
pub(crate) const SHARES: u64 = 16;
/// A share is reserved this far ahead, so its next holder's times are at most this much late.
const SHARE_WINDOW_MS: u64 = 100;

/// What a caller needs reserved.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Node { node: u64, tick: u64 },
    Share { unix_ms: u64 },
}

impl Request {
    /// A caller whom others have overtaken `times` during its reservations asks for more and more.
    pub fn widened(self, config: &Config, times: u32) -> Self {
        let more_ms = ((1 << times.min(32)) / 4).min(config.span_ms() / 2);
        match self {
            Self::Node { node, tick } => {
                Self::Node { node, tick: tick + more_ms / config.layout.tick_ms() }
            }
            Self::Share { unix_ms } => Self::Share { unix_ms: unix_ms + more_ms },
        }
    }
}

/// Extends the process's reservation, and updates `claims` where that takes another claim.
/// False if the process must join the stream afresh.
pub(crate) fn reserve<S: MachineAccess>(
    stream: &S,
    claims: &mut Claims<S::Locks>,
    request: Request,
) -> Result<bool> {
    if !claims.locks().all(Locks::is_open) {
        return Ok(false);
    }
    let is_in_place = match stream.is_in_place() {
        Some(is_in_place) => is_in_place,
        // The users of a successor would claim the same position for another file.
        None => !claims
            .on_machine
            .is_contested(Key::Position(claims.position), stream.identity().hash)?,
    };
    match request {
        _ if !is_in_place => Ok(false),
        Request::Node { node, tick } => reserve_node(stream, claims, node, tick),
        Request::Share { unix_ms } => reserve_share(stream, claims, unix_ms).map(|()| true),
    }
}

fn reserve_node<S: MachineAccess>(
    stream: &S,
    claims: &mut Claims<S::Locks>,
    node: u64,
    tick: u64,
) -> Result<bool> {
    let (config, key) = (stream.config(), Key::Node(node));
    let geometry = config.geometry();
    if claims.node.as_ref().is_none_or(|claim| claim.key != key) {
        let Some(store) = config.store_hash() else { return Ok(false) };
        claims.node = stream.claim(key, store)?;
        if claims.node.is_none() {
            give_up_lease(stream, node);
            return Ok(true);
        }
    }
    take_from_main_file(stream, node);

    // A store keeps its own leaseholders apart, so they all count as one holder.
    let holder = config.store_hash().unwrap_or(stream.identity().hash);
    let note = stream.read_note(key);
    let lead_limit = stream.clock_tick() + config.lead_ticks;
    if note.holder != holder && note.until_ms > 0 {
        // A writer that is killed at the wrong moment leaves the note too low. Streams do not
        // avoid a set node as they avoid others, so there the whole lead is skipped to be sure.
        let least = if config.fixed_node().is_some() { lead_limit } else { 0 };
        let used = geometry.tick_at(note.until_ms - 1).max(least);
        if used <= lead_limit + config.span_ticks {
            skip_through(stream, used);
        } else if !is_confirmed(stream, note) {
            // It comes from a wrong clock, or from a user who means harm.
            skip_through(stream, lead_limit);
        } else if config.is_leased() {
            // No lease may reach that far.
            give_up_lease(stream, node);
            return Ok(true);
        } else {
            skip_through(stream, used);
        }
    }
    // Never past the lead by choice, because that is as far as a new state file skips.
    let end = lead_limit.min(tick + config.span_ticks).max(tick) + 1;
    let end = end.min(geometry.end_tick());
    write_note(stream, key, holder, stream.word(StreamWord::NodeReservedMs), geometry.time_of(end));
    stream.reservation().node.set(geometry.first_in(end) | geometry.place_node(node));
    Ok(true)
}

/// Whether another stream of this directory has reserved as far as the note says.
fn is_confirmed(stream: &impl MachineAccess, note: Note) -> bool {
    stream.siblings().iter().any(|it| it.word(StreamWord::NodeReservedMs) >= note.until_ms)
}

/// Leaves the node to another stream of this machine. The next attempt takes a new lease.
fn give_up_lease(stream: &impl MachineAccess, node: u64) {
    let grant = stream.word(StreamWord::Grant).get();
    if stream.config().geometry().node_of(grant) == node {
        stream.word(StreamWord::Grant).replace(grant, 0);
    }
}

/// Version 0.1.0 claims no node that it leases, so the main file may have leased ours. Dropping
/// that lease makes its users take another.
fn take_from_main_file(stream: &impl MachineAccess, node: u64) {
    let Some(word) = stream.main_word(StreamWord::Grant) else { return };
    let (geometry, grant) = (stream.config().geometry(), word.get());
    let main = |word| stream.directory_word(word).get();
    let has_leased_it = (1..geometry.end_tick()).contains(&geometry.tick_of(grant))
        && geometry.node_of(grant) == node
        && main(StreamWord::NodeChoice) != stream.config().choice_hash;
    if has_leased_it && word.replace(grant, 0) {
        skip_through(stream, geometry.tick_of(main(StreamWord::Last)));
    }
}

fn reserve_share<S: MachineAccess>(
    stream: &S,
    claims: &mut Claims<S::Locks>,
    unix_ms: u64,
) -> Result<()> {
    let (config, holder) = (stream.config(), stream.main_identity());
    let claim = match claims.share.take() {
        Some(claim) => claim,
        None => claim_share(stream, holder)?,
    };
    let key = claims.share.insert(claim).key;
    let Key::Share(share) = key else { bail!(Internal, "a node was claimed in place of a share") };

    let note = stream.read_note(key);
    let lead_limit_ms = stream.now_us() / 1000 + config.lead_ms;
    if note.holder != holder && note.until_ms > 0 {
        let is_credible = note.until_ms <= lead_limit_ms + config.span_ms();
        let used_ms = if is_credible { note.until_ms } else { lead_limit_ms + 1 };
        let used_ms = used_ms.min(config.layout.last_unix_ms() + 1);
        stream.directory_word(StreamWord::ResumeMs).raise(used_ms.saturating_sub(config.lead_ms));
        stream.directory_word(StreamWord::LastMicro).raise(used_ms * 1000 - 1);
    }
    let end_ms = lead_limit_ms.min(unix_ms + SHARE_WINDOW_MS).max(unix_ms) + 1;
    write_note(stream, key, holder, stream.directory_word(StreamWord::ShareReservedMs), end_ms);
    stream.reservation().share.set(end_ms * SHARES + share);
    Ok(())
}

/// The share that this directory had last, or else the one that has been unused for longest.
fn claim_share<S: MachineAccess>(stream: &S, holder: u64) -> Result<Claim<S::Locks>> {
    let probe = stream.machine_locks()?;
    let mut shares = Vec::new();
    for share in 0..SHARES {
        let (note, is_held) =
            (stream.read_note(Key::Share(share)), probe.is_held(Key::Share(share), holder)?);
        // The last item sends directories that start together to different shares.
        let order = (!is_held, note.holder != holder, note.until_ms, (share ^ holder) % SHARES);
        shares.push((order, share));
    }
    shares.sort_unstable();
    for (_, share) in shares {
        if let Some(claim) = stream.claim(Key::Share(share), holder)? {
            return Ok(claim);
        }
    }
    bail!(
        NodeConflict,
        "{SHARES} other state directories on this machine already use the 13-character uniqid \
         with a random node, and it has no room for more; share one directory (`uniflake setup`), \
         or pass more_entropy"
    )
}

/// Writers take no lock, so a slow one could lower the note. Each therefore writes the largest
/// time that any has asked for, until that has not changed under it.
fn write_note<S: MachineAccess>(stream: &S, key: Key, holder: u64, latest: &S::Atomic, ms: u64) {
    latest.raise(ms);
    let mut written_ms = 0;
    while let Some(until_ms) = Some(latest.get()).filter(|&ms| ms != written_ms) {
        stream.write_note(key, Note { holder, until_ms });
        written_ms = until_ms;
    }
}

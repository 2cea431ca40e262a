//! Joining a stream: agreeing on settings with its users, claiming its node, and starting past
//! the directory's other streams.

use std::path::Path;
use std::sync::Arc;

use super::machine::{Claim, Claims, Key, Locks, MachineAccess};
use super::node_choice::NodeChoice;
use super::recovery::{self, is_plausible, is_set_up, keeps_grant, recover, skip_through};
use super::streams::{self, FileName, Owner};
use super::{Config, StreamAccess, StreamWord, close_through};
use crate::error::{Error, Result, error};
use crate::hash::mix;
use crate::state::{self, Atomic, Snapshot};
use crate::warning::warn_once;

/// How many random nodes are tried. In a layout with no more than this, that is all of them.
const MAX_PICKS: u64 = 1024;

/// Why joining failed, where trying again may help.
pub(crate) enum JoinFailure {
    /// Another process is in the way, perhaps only in passing.
    Contested(Error),
    /// The file has lost its path, or has become another stream's.
    WrongFile,
}

type Joined<S> = Result<Claims<<S as MachineAccess>::Locks>, JoinFailure>;

/// `is_first_use`: the process is coming from another stream, or from none.
pub(crate) fn join<S: MachineAccess>(stream: &S, is_first_use: bool) -> Result<Joined<S>> {
    let mut joined = Err(JoinFailure::WrongFile);
    if is_set_up(stream) {
        joined = try_join(stream, is_first_use, false)?;
    }
    if joined.is_err()
        && let Some(_setup_lock) = stream.lock_setup()?
    {
        joined = try_join(stream, true, true)?;
    }
    if joined.is_ok() {
        recovery::wait_until(stream, stream.word(StreamWord::ResumeMs))?;
    }
    Ok(joined)
}

fn try_join<S: MachineAccess>(
    stream: &S,
    is_first_use: bool,
    has_setup_lock: bool,
) -> Result<Joined<S>> {
    let (config, identity) = (stream.config(), stream.identity());
    let word = |word| stream.word(word).get();
    // This comes before any claim, so that another stream's users are not disturbed.
    if stream.name() == FileName::Main && streams::owner(config, word) == Owner::AnotherStream {
        return Ok(Err(JoinFailure::WrongFile));
    }
    let Some(on_file) = stream.file_locks()? else { return Ok(Err(JoinFailure::WrongFile)) };
    let settings = config.settings_token(identity);
    let has_users = on_file.is_held(Key::Settings, settings)?;
    on_file.hold(Key::Settings, settings)?;
    if on_file.is_contested(Key::Settings, settings)? {
        let error = other_settings(config, stream.path(), identity.hash, word);
        return Ok(Err(JoinFailure::Contested(error)));
    }
    if !has_setup_lock && !is_set_up(stream) {
        return Ok(Err(JoinFailure::WrongFile));
    }
    if !is_plausible(config, identity, word) {
        return Err(state::damaged(stream.path()));
    }
    if word(StreamWord::PendingCeiling) == 0 {
        config.check_epoch(stream.now_us() / 1000)?;
    }

    // All users go by the recorded position, whichever path or mount led them here.
    if word(StreamWord::FileIdentity) != identity.hash || !has_users {
        stream.word(StreamWord::DirIdentity).set(position(stream.name(), stream.dir_identity()?));
    }
    let position = word(StreamWord::DirIdentity);
    let on_machine = stream.machine_locks()?;
    on_machine.hold(Key::Position(position), identity.hash)?;

    let siblings = if is_first_use { stream.siblings() } else { Vec::new() };
    let node = match config.is_leased() {
        true => None,
        false => match claim_node(stream, position, &siblings, has_setup_lock)? {
            None => return Ok(Err(JoinFailure::Contested(node_in_use(config, stream.path())))),
            claimed => claimed,
        },
    };
    if has_setup_lock {
        let has_predecessor = on_machine.is_contested(Key::Position(position), identity.hash)?;
        recover(stream, node.as_ref().map(|(node, _)| *node), has_predecessor);
    }
    // A successor that came before our claim on the position has not allowed for us.
    if stream.is_in_place() == Some(false) {
        return Ok(Err(JoinFailure::WrongFile));
    }

    if !on_file.is_held(Key::Joined, 0)? {
        pass_siblings(stream, &siblings);
    }
    on_file.hold(Key::Joined, 0)?;
    if let Some(after) = config.after.filter(|&after| after > word(StreamWord::Last)) {
        close_through(stream, config.geometry().tick_of(after));
    }
    if config.owns_node() {
        on_machine.hold(Key::Configured, 0)?;
    } else if is_first_use {
        warn_if_alone_in_random(config, &siblings, on_machine.is_held(Key::Configured, 0)?);
    }
    let (on_file, on_machine) = (Arc::new(on_file), Arc::new(on_machine));
    let node = node.map(|(_, claim)| claim);
    Ok(Ok(Claims { on_file, on_machine, position, node, share: None }))
}

/// The token of a stream's claim on its node. For the main file it is the same as in version 0.1.0.
pub(super) fn position(name: FileName, dir_identity: u64) -> u64 {
    match name {
        FileName::Main => dir_identity,
        FileName::Side(hash) => mix(dir_identity ^ hash),
    }
}

/// Claims the set node or the stream's random one, or, if `may_pick`, a new random one.
fn claim_node<S: MachineAccess>(
    stream: &S,
    position: u64,
    siblings: &[Snapshot],
    may_pick: bool,
) -> Result<Option<(u64, Claim<S::Locks>)>> {
    let (config, geometry) = (stream.config(), stream.config().geometry());
    let claim = |node| Ok(stream.claim(Key::Node(node), position)?.map(|claim| (node, claim)));
    if let Some(node) = config.fixed_node() {
        return claim(node);
    }
    let taken = streams::nodes_of(siblings, geometry, stream.clock_tick());
    let kept = geometry.node_of(stream.word(StreamWord::Grant).get());
    if keeps_grant(stream)
        && !taken.contains(&kept)
        && let Some(claimed) = claim(kept)?
    {
        return Ok(Some(claimed));
    }
    let (start, count, now_ms) = (stream.random()?, geometry.node_count(), stream.now_us() / 1000);
    let tries = if may_pick { count.min(MAX_PICKS) } else { 0 };
    let picks = (0..tries).map(|pick| start.wrapping_add(pick) % count);
    let free = picks.clone().filter(|node| !taken.contains(node));
    let unused = free.clone().filter(|&node| stream.read_note(Key::Node(node)).until_ms <= now_ms);
    // A node that another stream has used is safe once it is claimed, so it is the last resort.
    unused.chain(free).chain(picks).find_map(|node| claim(node).transpose()).transpose()
}

/// Keeps IDs in order across a change of settings.
fn pass_siblings(stream: &impl StreamAccess, siblings: &[Snapshot]) {
    let (config, geometry) = (stream.config(), stream.config().geometry());
    let theirs = siblings.iter().map(|sibling| sibling.last_tick(geometry));
    // A tick past any ceiling comes from a damaged file.
    let theirs = theirs.filter(|&tick| tick <= geometry.end_tick() + config.span_ticks);
    let Some(theirs) = theirs.max() else { return };
    let own = geometry.tick_of(stream.word(StreamWord::Last).get());
    if theirs < own {
        return;
    }
    if !config.is_leased() {
        return skip_through(stream, theirs);
    }
    // Closing ticks cannot be undone, and only the store can tell whether a lease reaches them.
    if geometry.time_of(theirs) > stream.now_us() / 1000 + config.lease_ms + 2 * config.skew_ms {
        return warn_out_of_reach(config, theirs);
    }
    recovery::plan_wait(stream, theirs);
    stream.word(StreamWord::OrderFloor).raise(theirs + 1);
    close_through(stream, own);
}

pub(super) fn warn_out_of_reach(config: &Config, tick: u64) {
    warn_once!(
        "IDs from other settings in {} have reached {}, further ahead than a lease can go, so the \
         leased IDs start from the clock and sort before them; run `uniflake doctor` with those \
         settings",
        config.dir.path().display(),
        crate::time::format_time(config.geometry().time_of(tick))
    );
}

/// A process that lacks the settings of its neighbours has probably lost them on the way.
fn warn_if_alone_in_random(config: &Config, siblings: &[Snapshot], is_anyone_configured: bool) {
    let is_configured = |sibling: &Snapshot| {
        ![0, config.choice_hash].contains(&sibling.word(StreamWord::NodeChoice))
    };
    if config.node == (NodeChoice::Random { is_asked: false })
        && (is_anyone_configured || siblings.iter().any(is_configured))
    {
        warn_once!(
            "this process has a random node, while others on this machine have a set node or a \
             store; its IDs could equal another machine's. Cron jobs and spawned workers get \
             neither an application's variables nor its configure() call, so put the setting in \
             /etc/uniflake.toml (`uniflake setup`), or set UNIFLAKE_NODE=random if this is meant"
        );
    }
}

pub(super) fn other_settings(
    config: &Config,
    path: &Path,
    identity_hash: u64,
    word: impl Fn(StreamWord) -> u64,
) -> Error {
    let path = path.display();
    if ![0, identity_hash].contains(&word(StreamWord::FileIdentity)) {
        return error!(
            State,
            "{path} is in use on another machine; give each its own state_dir, on a local disk"
        );
    }
    error!(
        Config,
        "{path} is in use for {} with max_lead_ms={}, but this generator asks for max_lead_ms={}; \
         one node has one lead, so give all its users the same, as /etc/uniflake.toml does, or \
         stop the others first",
        config.node.describe(),
        word(StreamWord::LeadMs),
        config.lead_ms
    )
}

pub(super) fn node_in_use(config: &Config, path: &Path) -> Error {
    let (taken, alternative) = match config.node {
        NodeChoice::Set(node) => (format!("node {node}"), ", or give each its own node"),
        _ => ("every node".into(), ""),
    };
    error!(
        NodeConflict,
        "{taken} of the layout {} is in use on this machine through a state file other than {} \
         (another user, another state_dir, a private /tmp, or a random or leased node that happens \
         to be the same); set state_dir (UNIFLAKE_STATE_DIR) in all of them to one shared \
         directory, which `uniflake setup --group` makes{alternative}",
        config.layout,
        path.display()
    )
}

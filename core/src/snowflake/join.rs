//! Joining the users of a state file: agreeing on settings, and claiming the node.

use super::config::Config;
use super::node_choice::NodeChoice;
use super::open::OpenState;
use crate::error::{Error, Result, error};
use crate::hash::{fingerprint, random};
use crate::snowflake::recovery::{Arrival, is_plausible, recover};
use crate::snowflake::{StreamAccess, StreamWord, close_through};
use crate::state::Atomic;
use crate::state::Claim;

/// How many random nodes are tried. In a layout with no more than this, that is all of them.
const MAX_PICKS: u64 = 1024;

/// Why joining failed, where trying again may help.
pub(super) enum JoinFailure {
    /// Someone is in the way: perhaps an idle generator of this process, or a passing rival.
    Contested(Error),
    /// The file lost its path meanwhile.
    Replaced,
}

pub(super) type Joined = Result<Vec<Claim>, JoinFailure>;

/// `may_move`: a random node that turns out to be claimed elsewhere may be given up for another.
pub(super) fn join(config: &Config, state: &OpenState, may_move: bool) -> Result<Joined> {
    let file = &state.file;
    let key = config.plan.geometry().key();
    let arrival = Arrival { identity: file.identity(), source: config.source.fingerprint() };

    let agreed =
        fingerprint(&format!("{} {} {}", arrival.identity, arrival.source, config.plan.lead_ms));
    let users = Claim::on(file.reopen()?, "settings", agreed)?;
    if users.is_contested()? {
        return Ok(Err(JoinFailure::Contested(other_settings(config, state, arrival))));
    }
    if !is_plausible(state, arrival.identity) {
        return Err(file.damaged());
    }
    if state.cell(StreamWord::PendingCeiling).get() == 0 {
        config.check_epoch()?;
    }

    // All users go by the recorded place, whichever path or mount led them here.
    let recorded = state.cell(StreamWord::DirIdentity);
    if state.cell(StreamWord::FileIdentity).get() != arrival.identity || !users.is_shared()? {
        recorded.set(config.dir.place()?);
    }
    let place = recorded.get();
    let at_place = Claim::machine_wide(&format!("{key} place {place}"), arrival.identity)?;

    let claim = |node: u64| {
        let claim = Claim::machine_wide(&format!("{key} node {node}"), place)?;
        if claim.is_contested()? {
            return Ok(None);
        }
        state.set_node(config.plan.geometry().place_node(node));
        Ok(Some(vec![claim]))
    };
    let kept_node = || config.plan.geometry().node_of(state.cell(StreamWord::Grant).get());
    let claim_as_is = || match config.source {
        NodeChoice::Set(node) => claim(node),
        NodeChoice::Random { .. } if arrival.keeps_grant(state) => claim(kept_node()),
        NodeChoice::Random { .. } => Ok(None),
        NodeChoice::Leased(_) => Ok(Some(Vec::new())),
    };

    let mut claims = if arrival.is_settled(state) { claim_as_is()? } else { None };
    if claims.is_none() {
        claims = file.exclusively(|| {
            let mut claims = claim_as_is()?;
            if matches!(config.source, NodeChoice::Random { .. })
                && (may_move || !arrival.keeps_grant(state))
            {
                let (start, nodes) = (random()?, config.plan.layout.node_count());
                for pick in 0..nodes.min(MAX_PICKS) {
                    if claims.is_some() {
                        break;
                    }
                    claims = claim(start.wrapping_add(pick) % nodes)?;
                }
            }
            if claims.is_some() {
                recover(state, arrival, at_place.is_contested()?);
            }
            Ok(claims)
        })?;
    }
    let Some(mut claims) = claims else {
        return Ok(Err(JoinFailure::Contested(node_in_use(config, state))));
    };
    // A successor that came before our claim on the place has not allowed for us.
    if !file.is_in_place()? {
        return Ok(Err(JoinFailure::Replaced));
    }
    if let Some(after) = config.after.filter(|&after| after > state.cell(StreamWord::Last).get()) {
        close_through(state, config.plan.geometry().tick_of(after));
    }
    claims.extend([users, at_place]);
    Ok(Ok(claims))
}

fn other_settings(config: &Config, state: &OpenState, arrival: Arrival) -> Error {
    let cell = |cell| state.cell(cell).get();
    let path = state.file.path().display();
    if ![0, arrival.identity].contains(&cell(StreamWord::FileIdentity)) {
        return error!(
            State,
            "{path} is in use on another machine; give each its own state_dir, on a local disk"
        );
    }
    let node = config.plan.geometry().node_of(cell(StreamWord::Grant));
    let known =
        [config.source.clone(), NodeChoice::Set(node), NodeChoice::Random { is_asked: false }];
    let theirs = known.iter().find(|source| source.fingerprint() == cell(StreamWord::NodeChoice));
    error!(
        Config,
        "{path} is in use with {} and max_lead_ms={}, but this generator asks for {} and \
         max_lead_ms={}; give all its users the same settings, stop the others first, or set \
         another state_dir",
        theirs.map_or("a lease from another store".into(), NodeChoice::describe),
        cell(StreamWord::LeadMs),
        config.source.describe(),
        config.plan.lead_ms
    )
}

fn node_in_use(config: &Config, state: &OpenState) -> Error {
    let (taken, alternative) = match config.source {
        NodeChoice::Set(node) => (format!("node {node}"), ", or give each its own node"),
        _ => ("every node".into(), ""),
    };
    error!(
        NodeConflict,
        "{taken} of the layout {} is in use on this machine through a state file other than {} \
         (another user, another state_dir or a private /tmp); set state_dir (UNIFLAKE_STATE_DIR) \
         in all of them to one shared directory, such as /var/lib/uniflake, that their group can \
         write{alternative}",
        config.plan.layout,
        state.file.path().display()
    )
}

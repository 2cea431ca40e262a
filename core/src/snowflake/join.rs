//! Joining the users of a state file: agreeing on settings, and claiming the node.

use super::config::{Config, Source};
use super::open::Attachment;
use crate::error::{Error, Result, error};
use crate::hash::{fingerprint, random};
use crate::snowflake::recovery::{Arrival, is_plausible, settle};
use crate::snowflake::{Cell, Machine, close_through};
use crate::state::Atomic;
use crate::state::Claim;

/// How many random nodes are tried. In a layout with no more than this, that is all of them.
const MAX_PICKS: u64 = 1024;

/// Why joining failed, where trying again may help.
pub(super) enum Refusal {
    /// Someone is in the way: perhaps an idle generator of this process, or a passing rival.
    Contested(Error),
    /// The file lost its path meanwhile.
    Replaced,
}

pub(super) type Joined = Result<Vec<Claim>, Refusal>;

/// `may_move`: a random node that turns out to be claimed elsewhere may be given up for another.
pub(super) fn join(config: &Config, attachment: &Attachment, may_move: bool) -> Result<Joined> {
    let file = &attachment.file;
    let key = config.plan.geometry().key();
    let arrival = Arrival { home: file.home(), source: config.source.fingerprint() };

    let agreed =
        fingerprint(&format!("{} {} {}", arrival.home, arrival.source, config.plan.lead_ms));
    let users = Claim::on(file.reopen()?, "settings", agreed)?;
    if users.is_contested()? {
        return Ok(Err(Refusal::Contested(other_settings(config, attachment, arrival))));
    }
    if !is_plausible(attachment, arrival.home) {
        return Err(file.damaged());
    }
    if attachment.cell(Cell::Wanted).get() == 0 {
        config.check_epoch()?;
    }

    // All users go by the recorded place, whichever path or mount led them here.
    let recorded = attachment.cell(Cell::Place);
    if attachment.cell(Cell::Home).get() != arrival.home || !users.is_shared()? {
        recorded.set(config.dir.place()?);
    }
    let place = recorded.get();
    let at_place = Claim::machine_wide(&format!("{key} place {place}"), arrival.home)?;

    let claim = |node: u64| {
        let claim = Claim::machine_wide(&format!("{key} node {node}"), place)?;
        if claim.is_contested()? {
            return Ok(None);
        }
        attachment.set_node(config.plan.geometry().place_node(node));
        Ok(Some(vec![claim]))
    };
    let kept_node = || config.plan.geometry().node_of(attachment.cell(Cell::Grant).get());
    let claim_as_is = || match config.source {
        Source::Set(node) => claim(node),
        Source::Random if arrival.keeps_grant(attachment) => claim(kept_node()),
        Source::Random => Ok(None),
        Source::Leased(_) => Ok(Some(Vec::new())),
    };

    let mut claims = if arrival.is_settled(attachment) { claim_as_is()? } else { None };
    if claims.is_none() {
        claims = file.exclusively(|| {
            let mut claims = claim_as_is()?;
            if config.source == Source::Random && (may_move || !arrival.keeps_grant(attachment)) {
                let (start, nodes) = (random()?, config.plan.layout.node_count());
                for pick in 0..nodes.min(MAX_PICKS) {
                    if claims.is_some() {
                        break;
                    }
                    claims = claim(start.wrapping_add(pick) % nodes)?;
                }
            }
            if claims.is_some() {
                settle(attachment, arrival, at_place.is_contested()?);
            }
            Ok(claims)
        })?;
    }
    let Some(mut claims) = claims else {
        return Ok(Err(Refusal::Contested(node_in_use(config, attachment))));
    };
    // A successor that came before our claim on the place has not allowed for us.
    if !file.is_in_place()? {
        return Ok(Err(Refusal::Replaced));
    }
    if let Some(after) = config.after.filter(|&after| after > attachment.cell(Cell::Last).get()) {
        close_through(attachment, config.plan.geometry().tick_of(after));
    }
    claims.extend([users, at_place]);
    Ok(Ok(claims))
}

fn other_settings(config: &Config, attachment: &Attachment, arrival: Arrival) -> Error {
    let cell = |cell| attachment.cell(cell).get();
    let path = attachment.file.path().display();
    if ![0, arrival.home].contains(&cell(Cell::Home)) {
        return error!(
            State,
            "{path} is in use on another machine; give each its own state_dir, on a local disk"
        );
    }
    let node = config.plan.geometry().node_of(cell(Cell::Grant));
    let known = [config.source.clone(), Source::Set(node), Source::Random];
    let theirs = known.iter().find(|source| source.fingerprint() == cell(Cell::Source));
    error!(
        Config,
        "{path} is in use with {} and max_lead_ms={}, but this generator asks for {} and \
         max_lead_ms={}; give all its users the same settings, stop the others first, or set \
         another state_dir",
        theirs.map_or("a lease from another store".into(), Source::describe),
        cell(Cell::LeadMs),
        config.source.describe(),
        config.plan.lead_ms
    )
}

fn node_in_use(config: &Config, attachment: &Attachment) -> Error {
    let (taken, alternative) = match config.source {
        Source::Set(node) => (format!("node {node}"), ", or give each its own node"),
        _ => ("every node".into(), ""),
    };
    error!(
        NodeConflict,
        "{taken} of the layout {} is in use on this machine through a state file other than {} \
         (another user, another state_dir or a private /tmp); set state_dir (UNIFLAKE_STATE_DIR) \
         in all of them to one shared directory, such as /var/lib/uniflake, that their group can \
         write{alternative}",
        config.plan.layout,
        attachment.file.path().display()
    )
}

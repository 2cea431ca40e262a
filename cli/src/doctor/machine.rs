//! The doctor's checks of this machine.

use std::fs;
use std::path::Path;

use uniflake::internal::{Name, SETTINGS, Values, format_time};
use uniflake::{NodeSource, Status};

use super::{Finding, Level};
use crate::clock::{DAY_MS, now_ms, span};

const YEAR_MS: u64 = 365 * DAY_MS;
/// The clock soon catches up with IDs that are less far ahead than this, so they are only a warning.
const FAR_AHEAD_MS: u64 = 60_000;

pub(super) fn settings_file(values: &Values) -> Finding {
    let Some(file) = values.file() else {
        let message = "none is read, so settings come only from flags and variables";
        return Finding::new("file", Level::Ok, message);
    };
    let taken = SETTINGS.iter().filter(|setting| values.is_from_file(setting.id));
    // The file's node is not in force when a flag or a variable gives a store, and the reverse.
    let unchosen = match values.node_or_store() {
        Ok(Some(Name::Node)) => Some(Name::Store),
        Ok(Some(_)) => Some(Name::Node),
        _ => None,
    };
    let names: Vec<_> = taken.filter(|it| Some(it.id) != unchosen).map(|it| it.name).collect();
    let names = if names.is_empty() { "nothing that is in force".into() } else { names.join(", ") };
    let is_node_unshared = cfg!(unix)
        && unchosen == Some(Name::Store)
        && values.is_from_file(Name::Node)
        && values.state_dir().is_ok_and(|dir| dir.is_none());
    let limit = match is_node_unshared {
        true => {
            "; users take turns on that node, out of order, until uniflake setup --group is run"
        }
        false => "",
    };
    Finding::new("file", Level::Ok, format!("{} sets {names}{limit}", file.display()))
}

pub(super) fn layout(status: &Status) -> Finding {
    let layout = &status.layout;
    let lasts = format!("{layout} lasts until {}", format_time(layout.last_unix_ms()));
    match layout.last_unix_ms().saturating_sub(now_ms()) {
        ..YEAR_MS => {
            Finding::new("layout", Level::Warning, format!("{lasts}; move to another before then"))
        }
        _ => Finding::new("layout", Level::Ok, lasts),
    }
}

pub(super) fn state(status: &Status) -> Finding {
    let file = status.state_file.display();
    let fault = match file_system_of(&status.state_file).as_deref() {
        Some("tmpfs" | "ramfs") if status.node_source != NodeSource::Lease => {
            "is in memory, so a reboot loses it, and IDs can repeat if the clock is then behind"
        }
        Some("nfs" | "nfs4" | "cifs" | "smb3" | "ceph" | "fuse.glusterfs" | "fuse.sshfs") => {
            "is on a network file system, where machines do not see each other's IDs"
        }
        _ if status.node_table.is_none() && status.node_source != NodeSource::Lease => {
            let message = format!(
                "there is no /dev/shm to write to, so {file} cannot see other state directories; \
                 give all of this machine's processes the same state_dir"
            );
            return Finding::new("state", Level::Warning, message);
        }
        _ if !status.state_file.exists() => {
            return Finding::new("state", Level::Ok, format!("the first ID will create {file}"));
        }
        _ => return Finding::new("state", Level::Ok, format!("{file} is sound and writable")),
    };
    let message = format!("{file} {fault}; set state_dir to a directory on a local disk");
    Finding::new("state", Level::Warning, message)
}

/// The type of the innermost mount that holds `path` or will hold it, where the system lists its mounts.
fn file_system_of(path: &Path) -> Option<String> {
    let path = path.ancestors().find_map(|path| fs::canonicalize(path).ok())?;
    let mounts = fs::read_to_string("/proc/mounts").ok()?;
    let holding = mounts.lines().filter_map(|mount| {
        let mut words = mount.split(' ').skip(1);
        let (point, kind) = (words.next()?.replace("\\040", " "), words.next()?);
        path.starts_with(&point).then_some((point.len(), kind))
    });
    holding.max_by_key(|&(depth, _)| depth).map(|(_, kind)| kind.into())
}

pub(super) fn node(status: &Status) -> Finding {
    let node = status.node.unwrap_or(0);
    let picked = match status.node {
        Some(_) => format!("{node}, picked at random"),
        None => "the first ID will pick one at random".into(),
    };
    let store = status.store.as_deref().unwrap_or_default();
    let (level, message) = match (status.node_source, status.lease_end_ms) {
        (NodeSource::Set, _) => (Level::Ok, format!("{node}, set by hand")),
        (NodeSource::Lease, Some(end_ms)) if end_ms > now_ms() => {
            (Level::Ok, format!("{node}, leased from {store} until {}", format_time(end_ms)))
        }
        (NodeSource::Lease, _) => (Level::Ok, format!("the next ID will lease one from {store}")),
        (NodeSource::Random, _) => (
            Level::Warning,
            format!(
                "{picked}; before a second machine draws IDs, give all the same \
                 UNIFLAKE_STORE and UNIFLAKE_POOL, or each its own UNIFLAKE_NODE"
            ),
        ),
        _ => (
            Level::Warning,
            "the layout has no node field; for a second machine, use one that has".into(),
        ),
    };
    Finding::new("node", level, message)
}

pub(super) fn clock(status: &Status) -> Finding {
    let (lead, now_ms) = (span(status.lead_ms), now_ms());
    let excess_ms = status.lead_ms.saturating_sub(status.max_lead_ms + status.layout.tick_ms());
    if excess_ms == 0 {
        let message = format!("IDs lead it by {lead}, within max_lead_ms ({})", status.max_lead_ms);
        return Finding::new("clock", Level::Ok, message);
    }
    // This is the first whole second after the last ID's tick.
    let reach =
        format_time((now_ms + status.lead_ms + status.layout.tick_ms()) / 1000 * 1000 + 1000);
    let cause = format!(
        "IDs lead it by {lead}: it was set back, or once ran ahead, or after= is set. No ID repeats, \
         but their times are too late until {reach}"
    );
    if excess_ms < FAR_AHEAD_MS {
        return Finding::new("clock", Level::Warning, format!("{cause}; just wait"));
    }
    let message = format!(
        "{cause}. It reads {}; if that is wrong, set it. If it is right, carry on and keep the state \
         files, which are what keeps those times from being used again",
        format_time(now_ms)
    );
    Finding { stops_ids: false, ..Finding::new("clock", Level::Problem, message) }
}

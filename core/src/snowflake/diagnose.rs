//! Finding out, by reading alone, whether settings would give an ID on this machine.

use super::join::{node_in_use, other_settings, position};
use super::machine::{Key, Locks};
use super::open::{FileLocks, read_file};
use super::streams::{self, FileName};
use super::{Config, Status, StreamWord, recovery};
use crate::error::Result;
use crate::settings::Settings;
use crate::state::{self, Snapshot, claim};
use crate::time::now_ms;

/// The status of these settings' stream, or the error that joining it would meet.
pub fn diagnose(settings: &Settings) -> Result<Status> {
    let config = &Config::resolve(settings)?;
    let (name, file) = streams::locate(config, |name| read_file(config, name))?;
    let status = Status::of_file(config, name, file.as_ref());
    let path = &status.state_file;
    for needed in [FileName::Main, name] {
        config.dir.check_writable(&needed.text(&config.geometry().key()))?;
    }
    if let Some(main) = read_file(config, FileName::Main)?
        && !recovery::is_plausible(config, main.identity, |word| main.word(word))
    {
        let main_name = FileName::Main.text(&config.geometry().key());
        return Err(state::damaged(&config.dir.path().join(main_name)));
    }
    if let Some(file) = &file {
        let word = |word| file.word(word);
        let probe = FileLocks::new(config, state::open_probe(path)?);
        if probe.is_contested(Key::Settings, config.settings_token(file.identity))? {
            return Err(other_settings(config, path, file.identity.hash, word));
        }
        if !recovery::is_plausible(config, file.identity, word) {
            return Err(state::damaged(path));
        }
    }
    if file.as_ref().is_none_or(|file| file.word(StreamWord::PendingCeiling) == 0) {
        config.check_epoch(now_ms())?;
    }
    if is_node_elsewhere(config, name, file.as_ref())? {
        return Err(node_in_use(config, path));
    }
    Ok(status)
}

/// Whether a fixed node is held through another state file.
fn is_node_elsewhere(config: &Config, name: FileName, file: Option<&Snapshot>) -> Result<bool> {
    let Some(node) = config.fixed_node() else { return Ok(false) };
    let probe = FileLocks::new(config, claim::machine_wide()?);
    // A missing directory has no position, and then any holder is a rival.
    let here = config.dir.identity().map_or(0, |identity| position(name, identity));
    let current = file.filter(|file| file.is_current());
    let recorded = current.map_or(here, |file| file.word(StreamWord::DirIdentity));
    Ok(probe.is_contested(Key::Node(node), here)?
        && probe.is_contested(Key::Node(node), recorded)?)
}

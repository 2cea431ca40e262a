//! The state directory.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, error};
use crate::hash::fingerprint;
use crate::os;
use crate::settings::Values;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StateDir {
    path: PathBuf,
    is_default: bool,
}

impl StateDir {
    pub fn resolve(values: &Values) -> Result<Self> {
        let named = values.state_dir()?;
        Ok(Self { is_default: named.is_none(), path: named.unwrap_or_else(os::default_state_dir) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates the directory if it is missing.
    pub fn ensure(&self) -> Result<()> {
        let made = match self.is_default {
            true => os::ensure_private_dir(&self.path),
            false => fs::create_dir_all(&self.path),
        };
        made.map_err(|cause| unusable("directory", &self.path, cause))
    }

    /// A hash of the directory's parent and name. It stays the same when the directory is
    /// deleted and made again, and differs inside a private `/tmp`.
    pub fn place(&self) -> Result<u64> {
        let place = fs::canonicalize(&self.path).and_then(|path| {
            let parent = os::id_of_path(path.parent().unwrap_or(&path))?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            Ok(fingerprint(&format!("{} {} {name}", parent.device, parent.inode)))
        });
        place.map_err(|cause| unusable("directory", &self.path, cause))
    }
}

pub(super) fn unusable(what: &str, path: &Path, cause: impl Display) -> Error {
    error!(
        State,
        "cannot use the state {what} {}: {cause}. Fix that, or set state_dir (UNIFLAKE_STATE_DIR) \
         to a writable directory on a local disk with free space",
        path.display()
    )
}

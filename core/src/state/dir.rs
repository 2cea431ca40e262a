//! The state directory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::{Error, Result, error};
use crate::os::{self, ForkSafe};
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

    /// For what a store keeps unique, which needs no file that lasts. Where the default directory
    /// cannot be written, as under a read-only root, it takes the same name in one that can.
    pub fn resolve_for_store(values: &Values) -> Result<Self> {
        static IS_READ_ONLY: ForkSafe<Option<bool>> = ForkSafe::new(None);
        let usual = Self::resolve(values)?;
        let is_read_only = || usual.check_writable(&usual.path).is_err();
        if !usual.is_default || !*IS_READ_ONLY.lock().get_or_insert_with(is_read_only) {
            return Ok(usual);
        }
        let name = usual.path.file_name().unwrap_or_default();
        let parents = ["/tmp".into(), std::env::temp_dir(), "/dev/shm".into()];
        let others = parents.map(|parent| Self { path: parent.join(name), is_default: true });
        Ok(others.into_iter().find(|it| it.check_writable(&it.path).is_ok()).unwrap_or(usual))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates the directory if it is missing.
    pub fn ensure(&self) -> Result<()> {
        // The default directory must come out private even when it is asked for by name.
        let made = match self.is_default || self.path == os::default_state_dir() {
            true => os::create_private_dir(&self.path),
            false => fs::create_dir_all(&self.path),
        };
        made.map_err(|cause| unusable("directory", &self.path, cause))?;
        self.check_private()
    }

    /// The default directory lies where any user could have made it first.
    pub fn check_private(&self) -> Result<()> {
        match self.is_default.then(|| os::check_private_dir(&self.path)) {
            Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => {
                Err(unusable("directory", &self.path, cause))
            }
            _ => Ok(()),
        }
    }

    /// Checks that a file in it could be written, or else created, without doing either.
    pub fn check_writable(&self, path: &Path) -> Result<()> {
        let nearest = path.ancestors().find(|path| path.exists()).unwrap_or(path);
        os::check_writable(nearest).map_err(|cause| unusable("directory", &self.path, cause))
    }

    /// The names of the files in it, of which a missing directory has none.
    pub fn file_names(&self) -> Result<Vec<String>> {
        self.check_private()?;
        file_names(&self.path).map_err(|cause| unusable("directory", &self.path, cause))
    }
}

pub(crate) fn unusable(what: &str, path: &Path, cause: io::Error) -> Error {
    let dir = path.ancestors().find(|dir| dir.is_dir());
    let fix = match dir.and_then(os::sharing_group) {
        // With another directory, this user's IDs would not be in order with the group's.
        Some(group) if cause.kind() == io::ErrorKind::PermissionDenied => &format!(
            "The directory is shared by a group; add this user to it with `usermod -aG {group} \
             USER`, and have the user log in again"
        ),
        _ => os::shortage(&cause).unwrap_or(
            "Fix that, or set state_dir (UNIFLAKE_STATE_DIR) to a writable directory on a local \
             disk with free space",
        ),
    };
    error!(State, "cannot use the state {what} {}: {cause}. {fix}", path.display()).caused_by(cause)
}

/// The names in a directory, of which a missing one has none. No file of ours has a name that is
/// not text.
pub(crate) fn file_names(dir: &Path) -> io::Result<Vec<String>> {
    match fs::read_dir(dir) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect(),
    }
}

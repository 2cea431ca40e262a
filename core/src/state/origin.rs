//! Noticing that a node has been carried to another machine, as in a Python pickle.

use std::path::Path;
use std::{fs, io};

use crate::error::{Result, bail, error};
use crate::hash::fingerprint;
use crate::os;

/// What a copy of a generator with a set node takes along, for [`check_origin`].
///
/// Two generators with one node are safe only if they share the state directory, so this
/// identifies that directory during this boot. The boot ID alone would not tell two containers
/// apart, and the directory alone would not tell two clones of a disk apart.
pub fn origin(state_dir: &Path) -> Result<u64> {
    identify(state_dir).map_err(|cause| {
        let path = state_dir.display();
        error!(State, "cannot use the state directory {path}: {cause}").caused_by(cause)
    })
}

/// Refuses a copy that would not share its original's state directory.
pub fn check_origin(state_dir: &Path, carried: u64) -> Result<()> {
    if origin(state_dir)? != carried {
        bail!(
            Config,
            "this generator has a set node, and was pickled on another machine, in another \
             container, with another state directory or before a reboot, so its IDs could \
             repeat; leave the node out of its arguments, and give each machine its own \
             UNIFLAKE_NODE, or use a store"
        );
    }
    Ok(())
}

fn identify(dir: &Path) -> io::Result<u64> {
    let dir = fs::canonicalize(dir)?;
    let (boot, id) = (os::boot_id()?, os::id_of_path(&dir)?);
    // Containers that start in turn can get the same device and inode, but not the same birth time.
    let born = os::birth_time(&fs::metadata(&dir)?);
    Ok(fingerprint(&format!("{boot} {} {} {born:?}", id.device, id.inode)))
}

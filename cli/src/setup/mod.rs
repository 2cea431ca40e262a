//! `uniflake setup`: writes the machine's settings file, and makes the directory that its users
//! share. Programs may be running, so each of the two appears whole, and the directory first.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod access;
mod document;
mod plan;
mod report;

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use uniflake::{Error, ErrorKind, Result};

use plan::Plan;

use crate::failure::Outcome;
use crate::output::Output;
use crate::settings::Flags;

const SUMMARY: &str = "\
The settings that are given as flags are written, and the file's others are kept. An empty flag
removes its key. `--store -` reads the URL from standard input, where other users cannot see it.";
const DETAILS: &str = "\
The file is /etc/uniflake.toml, or the one that --config or UNIFLAKE_CONFIG names. Its comments
stay. --node replaces a store and --store a node, and neither may be empty.

Modes:
  2770  the state directory, which gets the group
  0660  state files that are already in it, which get the group
  0644  a settings file with no password
  0640  one with a password, even in a comment, which gets the group; with no group, 0600

It is safe to run twice, and while programs run. Nothing changes if a setting is wrong, or if the
directory belongs to another program. A store that is down gives only a warning.

Windows has no default file and no --group. Give --config and --state-dir, and grant access with
icacls.";

#[derive(clap::Args)]
#[command(after_help = SUMMARY, after_long_help = format!("{SUMMARY}\n\n{DETAILS}"))]
pub struct Args {
    /// The group whose users share the state directory [default: as before]
    ///
    /// The directory is made if it is missing. It is /var/lib/uniflake, unless --state-dir or the
    /// file names another. Every user who draws IDs must be in the group, or their calls fail. On a
    /// machine in use, add them first (usermod -aG GROUP USER), and restart their programs.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
}

/// What a run changed. A second run with the same flags changes neither.
struct Changed {
    state_dir: bool,
    file: bool,
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    let plan = Plan::new(args.group.as_deref(), flags)?;
    let changed = apply(&plan)?;
    report::print(&plan, &changed, out)
}

fn apply(plan: &Plan) -> Result<Changed> {
    let unwritable = |cause| failed(ErrorKind::Config, "write", &plan.file, &cause);
    let folder = plan.file.parent().unwrap_or(&plan.file);
    let is_current =
        !plan.is_text_new && access::has_access(&plan.file, plan.mode, plan.readers.as_ref());
    // Drafted first, so that a user who may not write the file changes nothing.
    let draft = (!is_current).then(|| draft(plan, folder)).transpose().map_err(unwritable)?;

    let mut changed = Changed { state_dir: false, file: !is_current };
    if let Some(dir) = plan.values.state_dir()? {
        let made = match &plan.group {
            Some(group) => access::share_dir(&dir, group),
            None if dir.is_dir() => Ok(false),
            None => access::create_dirs(&dir).map(|()| true),
        };
        changed.state_dir =
            made.map_err(|cause| failed(ErrorKind::State, "set up the directory", &dir, &cause))?;
    }
    if let Some(draft) = draft {
        draft.persist(&plan.file).map_err(|lost| unwritable(lost.error))?;
        access::sync_dir(folder).map_err(unwritable)?;
    }
    Ok(changed)
}

fn draft(plan: &Plan, folder: &Path) -> io::Result<NamedTempFile> {
    access::create_dirs(folder)?;
    let mut draft = tempfile::Builder::new().prefix(".uniflake-").tempfile_in(folder)?;
    draft.write_all(plan.text.as_bytes())?;
    access::set_access(draft.as_file(), plan.mode, plan.readers.as_ref())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn failed(kind: ErrorKind, action: &str, path: &Path, cause: &io::Error) -> Error {
    let path = path.display();
    let message = match cause.kind() {
        io::ErrorKind::PermissionDenied => {
            format!("no permission to {action} {path}; run this as root, with sudo")
        }
        _ => format!("cannot {action} {path}: {cause}"),
    };
    Error::new(kind, message)
}

//! What `uniflake setup` is going to write, worked out and checked before anything changes.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use uniflake::internal::{self, DEFAULT_FILE, Name, Values, has_password};
use uniflake::{ErrorKind, Result, Settings};

use super::access::Group;
use super::document::Document;
use super::failed;
use crate::failure::{invalid, misconfigured};
use crate::settings::Flags;

const DEFAULT_STATE_DIR: &str = "/var/lib/uniflake";
const NEW_FILE: &str =
    "# This machine's uniflake settings. Arguments and variables override them.\n";

pub struct Plan {
    pub file: PathBuf,
    pub text: String,
    pub is_text_new: bool,
    pub mode: u32,
    /// Who may read a file that holds a password.
    pub readers: Option<Group>,
    /// Who shares the state directory.
    pub group: Option<Group>,
    /// What a process with no settings of its own will find.
    pub settings: Settings,
    pub values: Values,
}

impl Plan {
    pub fn new(group: Option<&str>, flags: &Flags) -> Result<Self> {
        let file = locate(flags)?;
        let former = match fs::read_to_string(&file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.map_err(|cause| failed(ErrorKind::Config, "read", &file, &cause))?),
        };
        let changes: Vec<_> = flags.given().filter(|(name, _)| *name != Name::Config).collect();
        if former.is_none() && changes.is_empty() && group.is_none() {
            return Err(invalid("give --node or --store, and --group for the users who draw IDs"));
        }
        let text = former.as_deref().unwrap_or(NEW_FILE);
        let Some(mut document) = Document::parse(text) else {
            // The library says where the fault is.
            internal::parse_file(&file, text)?;
            return Err(misconfigured(format!("{} is not valid TOML", file.display())));
        };

        let kept = document.text(Name::StateDir).and_then(|dir| Group::of_shared_dir(dir.as_ref()));
        let given = group.map(Group::find).transpose()?;
        edit(&mut document, &changes)?;
        if given.is_some() && document.text(Name::StateDir).is_none() {
            document.set(Name::StateDir, DEFAULT_STATE_DIR, None);
        }
        let (text, group) = (document.render(), given.or(kept));

        let (mode, readers) = match group.clone().or_else(|| Group::of_private_file(&file)) {
            _ if !has_password(&text) => (0o644, None),
            Some(group) => (0o640, Some(group)),
            None => (0o600, None),
        };
        let settings = internal::parse_file(&file, &text)?;
        let values = internal::resolve(&settings)?;
        let is_text_new = former.as_ref() != Some(&text);
        let plan = Self { file, text, is_text_new, mode, readers, group, settings, values };
        plan.check()?;
        Ok(plan)
    }

    /// Running programs read the file too, so it must not hold what would make their calls fail.
    fn check(&self) -> Result<()> {
        let settings = match self.values.node_or_store()? {
            Some(_) => self.settings.clone(),
            // Each program may bring its own.
            None => self.settings.clone().node("random"),
        };
        let Err(error) = internal::diagnose(&settings) else { return Ok(()) };
        match error.kind() {
            // The directory has yet to be made or shared.
            ErrorKind::State => Ok(()),
            _ => Err(error),
        }
    }
}

/// The file to write. Where that is a link, it is the file behind it, so that the link stays.
fn locate(flags: &Flags) -> Result<PathBuf> {
    let named = flags.get(Name::Config).cloned();
    let named = named.or_else(|| env::var_os(Name::Config.setting().variable));
    let Some(path) = named.or(DEFAULT_FILE.map(Into::into)).filter(|path| !path.is_empty()) else {
        return Err(invalid("config (UNIFLAKE_CONFIG) names no file to write; give --config FILE"));
    };
    let path = Path::new(&path);
    let found = if path.is_symlink() { fs::canonicalize(path) } else { std::path::absolute(path) };
    let found = found.map_err(|cause| failed(ErrorKind::Config, "find", path, &cause))?;
    if found.exists() && !found.is_file() {
        return Err(misconfigured(format!("{} is not a regular file", found.display())));
    }
    Ok(found)
}

fn edit(document: &mut Document, changes: &[(Name, &OsStr)]) -> Result<()> {
    let is_set = |name| changes.iter().any(|&(it, value)| it == name && !value.is_empty());
    if is_set(Name::Node) && is_set(Name::Store) {
        return Err(misconfigured("give --node or --store, not both"));
    }
    for &(name, value) in changes {
        let text = text_for(name, value)?;
        match name {
            // In a script, this is an unset variable. Removing the key would leave a random node.
            Name::Node | Name::Store if text.is_empty() => {
                return Err(misconfigured(format!(
                    "--{} is empty; for a random node, give --node random",
                    name.setting().name
                )));
            }
            _ if text.is_empty() => document.remove(name),
            Name::Node => document.set(name, &text, Some(Name::Store)),
            Name::Store => document.set(name, &text, Some(Name::Node)),
            _ => document.set(name, &text, None),
        }
    }
    Ok(())
}

fn text_for(name: Name, value: &OsStr) -> Result<String> {
    let unusable = |cause| invalid(format!("cannot read {}: {cause}", name.setting().name));
    let value = match name {
        // Other users can see a flag, and so its password.
        Name::Store if value == "-" => io::read_to_string(io::stdin()).map_err(unusable)?.into(),
        Name::StateDir if !value.is_empty() => {
            std::path::absolute(value).map_err(unusable)?.into_os_string()
        }
        _ => value.to_owned(),
    };
    let text = value.to_str().ok_or_else(|| unusable(io::Error::other("it is not UTF-8")))?;
    Ok(text.trim().into())
}

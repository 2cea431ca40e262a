//! The machine's settings file.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::de::{DeInteger, DeTable, DeValue};

use super::Settings;
use super::table::{Name, SETTINGS};
use super::value::Value;
use crate::clock::now_ms;
use crate::error::{Error, Result, bail, error};
use crate::os::ForkSafe;
use crate::time::unix_ms;

/// The file that is read unless `config` names another. Windows has none, since any user there
/// could create it.
pub const DEFAULT_FILE: Option<&str> = if cfg!(unix) { Some("/etc/uniflake.toml") } else { None };

const MAX_BYTES: u64 = 1 << 20;
/// A file's times move in steps, so one that is newer than this could change again unnoticed.
const MIN_CACHED_AGE_MS: u128 = 50;

/// The last file that was read. php-fpm resolves its settings again for every request.
static CACHED: ForkSafe<Option<(Version, Arc<SettingsFile>)>> = ForkSafe::new(None);

pub(super) struct SettingsFile {
    pub path: PathBuf,
    pub values: [Option<OsString>; SETTINGS.len()],
}

/// Changes whenever a file is edited or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    bytes: u64,
    modified: Option<std::time::SystemTime>,
    #[cfg(unix)]
    inode: (u64, u64, i64, i64),
}

impl Version {
    fn of(found: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            bytes: found.len(),
            modified: found.modified().ok(),
            #[cfg(unix)]
            inode: (found.dev(), found.ino(), found.ctime(), found.ctime_nsec()),
        }
    }

    fn can_be_cached(self) -> bool {
        let age_ms = |modified| (unix_ms(modified) as i128).abs_diff(now_ms().into());
        self.modified.is_some_and(|modified| age_ms(modified) >= MIN_CACHED_AGE_MS)
    }
}

impl SettingsFile {
    /// The file that the setting `config` chooses, if any. Whether the file is missing or
    /// unchanged, this costs one system call.
    pub fn find(config: Option<OsString>) -> Result<Option<Arc<Self>>> {
        let path = match (&config, DEFAULT_FILE) {
            (Some(named), _) if !named.is_empty() => Path::new(named),
            (None, Some(default)) => Path::new(default),
            _ => return Ok(None),
        };
        let cached = CACHED.lock().clone();
        if let Some((version, file)) = cached.filter(|(_, file)| file.path == path) {
            if fs::metadata(path).is_ok_and(|found| Version::of(&found) == version) {
                return Ok(Some(file));
            }
            *CACHED.lock() = None;
        }
        // A link that leads nowhere counts as a file that cannot be read.
        let is_missing = |cause: io::Error| {
            matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        };
        if config.is_none() && fs::symlink_metadata(path).is_err_and(is_missing) {
            return Ok(None);
        }
        let (version, text) = read(path).map_err(|cause| unreadable(path, cause))?;
        let file = Arc::new(Self::parse(path, &text)?);
        if version.can_be_cached() {
            *CACHED.lock() = Some((version, Arc::clone(&file)));
        }
        Ok(Some(file))
    }

    /// No error repeats a line of the file, which may hold a password.
    fn parse(path: &Path, text: &str) -> Result<Self> {
        let at_line = |offset: usize, fault: &dyn Display| {
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            error!(Config, "{}, line {line}: {fault}", path.display())
        };
        let table = DeTable::parse(text).map_err(|cause| {
            let offset = cause.span().map_or(0, |span| span.start);
            at_line(offset, &format_args!("this is not valid TOML ({})", cause.message()))
        })?;
        let mut file = Self { path: path.into(), values: Default::default() };
        for (key, value) in table.get_ref() {
            file.set(key.get_ref(), value.get_ref())
                .map_err(|fault| at_line(key.span().start, &fault))?;
        }
        Ok(file)
    }

    fn set(&mut self, key: &str, value: &DeValue<'_>) -> Result<()> {
        let name = Name::parse(key)?;
        if name == Name::Config {
            bail!(Config, "config chooses the settings file, so it cannot be set in one");
        }
        let text = typed(value).into_text(name)?;
        if name == Name::StateDir && !text.is_empty() && Path::new(&text).is_relative() {
            bail!(
                Config,
                "state_dir must be an absolute path here, since processes start in different \
                 directories"
            );
        }
        self.values[name as usize] = Some(text);
        Ok(())
    }
}

/// The settings that a process would have from `text` alone, were it the file at `path`.
pub fn parse_file(path: &Path, text: &str) -> Result<Settings> {
    let given = SettingsFile::parse(path, text)?.values;
    Ok(Settings { given, is_isolated: true, ..Settings::new() }.config(""))
}

fn read(path: &Path) -> io::Result<(Version, String)> {
    let file = File::open(path)?;
    let version = Version::of(&file.metadata()?);
    let mut text = String::new();
    if file.take(MAX_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    Ok((version, text))
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    let fix = match cause.kind() {
        io::ErrorKind::PermissionDenied => "Add this user to the file's group",
        io::ErrorKind::InvalidData => "Save it as UTF-8",
        _ => "Fix that",
    };
    error!(
        Config,
        "cannot read the settings file {}: {cause}. {fix}, or set config (UNIFLAKE_CONFIG) to \
         another file, or to nothing for none",
        path.display()
    )
    .caused_by(cause)
}

fn typed(value: &DeValue<'_>) -> Value {
    let typed = match value {
        DeValue::String(text) => Some(Value::Text(text.as_ref().into())),
        DeValue::Integer(number) => Some(Value::Integer(decimal(number))),
        DeValue::Boolean(flag) => Some(Value::Boolean(*flag)),
        DeValue::Array(items) => {
            let texts = items.iter().map(|item| item.get_ref().as_str().map(String::from));
            texts.collect::<Option<_>>().map(Value::List)
        }
        DeValue::Table(parts) if !parts.is_empty() => {
            let parts = parts.iter().map(|(name, part)| {
                Some(format!("{}={}", name.get_ref(), decimal(part.get_ref().as_integer()?)))
            });
            parts.collect::<Option<Vec<_>>>().map(|parts| Value::Parts(parts.join(",")))
        }
        _ => None,
    };
    typed.unwrap_or_else(|| Value::Other(value.type_str().into()))
}

/// TOML also writes integers in hexadecimal, octal and binary.
fn decimal(number: &DeInteger<'_>) -> String {
    i128::from_str_radix(number.as_str(), number.radix())
        .map_or_else(|_| number.to_string(), |number| number.to_string())
}

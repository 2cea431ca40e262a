//! Settings as users give them: in arguments, in environment variables and in the machine's file.

mod configured;
mod file;
mod framework;
mod layers;
mod password;
mod platform;
mod table;
mod value;

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

pub use configured::VARIABLE as CONFIGURED_VARIABLE;
pub(crate) use configured::WITHHELD;
pub use file::{DEFAULT_FILE, parse_file};
pub use framework::VARIABLE as DATABASE_VARIABLE;
pub(crate) use framework::{POOL as FRAMEWORK_POOL, set_database};
pub use layers::{Values, resolve};
pub use password::has_password;
pub(crate) use password::has_password_option;
pub use table::{Name, SETTINGS, Setting, Type, VARIABLES};
pub use value::{Value, set_value};

use crate::error::Result;

/// Settings for a generator, a counter or a store. They are checked where they are used.
///
/// One that is not given comes from its environment variable, `UNIFLAKE_LAYOUT` and so on, or
/// else from the file `/etc/uniflake.toml`. An empty value hides the variable, but not the file.
/// `node` and `store` count as one choice. It is made by the first to set either, of these
/// settings, those given to [`configure`](crate::configure), the variables and the file.
///
/// ```
/// let settings = uniflake::Settings::new().layout("sonyflake").node(7).max_lead_ms(500);
/// ```
#[derive(Clone, Default)]
pub struct Settings {
    given: [Option<OsString>; SETTINGS.len()],
    /// Variables that a language keeps apart from the process's environment.
    variables: Vec<(String, String)>,
    /// What `configure` was given, where a language keeps that for each request.
    of_request: Option<Arc<Self>>,
    /// Whether the process's variables and configured settings are ignored.
    is_isolated: bool,
}

impl Settings {
    /// No settings of its own.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, name: Name, value: impl Display) -> Self {
        self.given[name as usize] = Some(value.to_string().into());
        self
    }

    /// A [`Layout`](crate::Layout), a preset's name or the text form. The default is `twitter`.
    pub fn layout(self, layout: impl Display) -> Self {
        self.with(Name::Layout, layout)
    }

    /// A number, named parts such as `"datacenter=1,worker=2"`, or `"random"`.
    pub fn node(self, node: impl Display) -> Self {
        self.with(Name::Node, node)
    }

    /// The URL of the database that leases nodes or holds counters.
    pub fn store(self, url: &str) -> Self {
        self.with(Name::Store, url)
    }

    /// The nodes that the store leases, such as `0..=999`. With them, the store sets itself up.
    pub fn pool(self, nodes: std::ops::RangeInclusive<u64>) -> Self {
        self.with(Name::Pool, format_args!("{}-{}", nodes.start(), nodes.end()))
    }

    /// The directory of the state files, through which processes share a stream of IDs.
    pub fn state_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.given[Name::StateDir as usize] = Some(path.as_ref().into());
        self
    }

    /// How far a burst may take IDs' times past the clock. The default is 1000.
    pub fn max_lead_ms(self, ms: u64) -> Self {
        self.with(Name::MaxLeadMs, ms)
    }

    /// The length that a lease grows to. The default is 10 minutes, and no lease is longer.
    pub fn lease_ms(self, ms: u64) -> Self {
        self.with(Name::LeaseMs, ms)
    }

    /// How long a call waits for the store. The default is 3000.
    pub fn store_timeout_ms(self, ms: u64) -> Self {
        self.with(Name::StoreTimeoutMs, ms)
    }

    /// How far the clock may be from the store's. The default and the limit is 30000.
    pub fn max_skew_ms(self, ms: u64) -> Self {
        self.with(Name::MaxSkewMs, ms)
    }

    /// An existing ID that every new one must exceed.
    pub fn after(self, id: u64) -> Self {
        self.with(Name::After, id)
    }

    /// Has no effect. Settings files may hold it, so it is accepted.
    pub fn max_nodes(self, count: u64) -> Self {
        self.with(Name::MaxNodes, count)
    }

    /// Whether to refuse a random node, unless `node` asks for one. The default is false.
    pub fn strict(self, is_strict: bool) -> Self {
        self.with(Name::Strict, is_strict)
    }

    /// The settings file, or none if the path is empty. The default is `/etc/uniflake.toml`.
    pub fn config(mut self, path: impl AsRef<Path>) -> Self {
        self.given[Name::Config as usize] = Some(path.as_ref().into());
        self
    }

    /// Sets any of the above by its name, from text.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> Result<()> {
        set_value(self, name, Value::Text(value.into()))
    }

    /// The same, with one setting left to its variable and the file.
    pub(crate) fn without(&self, name: Name) -> Self {
        let mut settings = self.clone();
        settings.given[name as usize] = None;
        settings
    }

    fn variable(&self, variable: &str) -> Option<OsString> {
        let own = self.variables.iter().find(|(name, _)| name == variable);
        let of_process = || std::env::var_os(variable).filter(|_| !self.is_isolated);
        own.map(|(_, value)| value.into()).or_else(of_process)
    }
}

/// Makes `settings` see an environment variable that only the calling language knows of.
pub fn set_variable(settings: &mut Settings, name: &str, value: &str) {
    settings.variables.push((name.into(), value.into()));
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Settings");
        for (Setting { id, name, .. }, value) in SETTINGS.iter().zip(&self.given) {
            match value {
                // The URL may hold a password.
                Some(_) if *id == Name::Store => shown.field(name, &"..."),
                Some(value) => shown.field(name, value),
                None => continue,
            };
        }
        shown.finish()
    }
}

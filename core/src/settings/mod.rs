//! Settings as users give them: arguments, else environment variables.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::error::{Result, bail, error, quoted};
use crate::format::layout::Layout;
use crate::format::text::digits;

#[derive(Clone, Copy)]
pub(crate) enum Name {
    Layout,
    Node,
    Store,
    StateDir,
    MaxLeadMs,
    LeaseMs,
    StoreTimeoutMs,
    MaxSkewMs,
    After,
}

/// In the order of [`Name`].
const NAMES: [&str; 9] = [
    "layout",
    "node",
    "store",
    "state_dir",
    "max_lead_ms",
    "lease_ms",
    "store_timeout_ms",
    "max_skew_ms",
    "after",
];

/// Every environment variable that is read: one for each of [`NAMES`], then those by which an
/// orchestrator shows itself.
pub const VARIABLES: [&str; 15] = [
    "UNIFLAKE_LAYOUT",
    "UNIFLAKE_NODE",
    "UNIFLAKE_STORE",
    "UNIFLAKE_STATE_DIR",
    "UNIFLAKE_MAX_LEAD_MS",
    "UNIFLAKE_LEASE_MS",
    "UNIFLAKE_STORE_TIMEOUT_MS",
    "UNIFLAKE_MAX_SKEW_MS",
    "UNIFLAKE_AFTER",
    "KUBERNETES_SERVICE_HOST",
    "ECS_CONTAINER_METADATA_URI",
    "ECS_CONTAINER_METADATA_URI_V4",
    "AWS_LAMBDA_FUNCTION_NAME",
    "K_SERVICE",
    "CLOUD_RUN_JOB",
];
const ORCHESTRATORS: [&str; 6] = ["Kubernetes", "ECS", "ECS", "Lambda", "Cloud Run", "Cloud Run"];
/// Shows Kubernetes even to a php-fpm worker, whose environment has been cleared.
const KUBERNETES_SECRETS: &str = "/var/run/secrets/kubernetes.io";

/// The limits that let `recover_store` know when every forgotten lease has ended.
pub(crate) const MAX_LEASE_MS: u64 = 3_600_000;
const MAX_SKEW_MS: u64 = 30_000;

/// Settings for a generator, a counter or a store. They are checked where they are used.
///
/// One that is not given comes from its environment variable, `UNIFLAKE_LAYOUT` and so on. An
/// empty value asks for the default, whatever the environment says.
///
/// ```
/// let settings = uniflake::Settings::new().layout("sonyflake").node(7).max_lead_ms(500);
/// ```
#[derive(Clone, Default)]
pub struct Settings {
    given: [Option<OsString>; NAMES.len()],
    /// Variables that a language keeps apart from the process's environment.
    variables: Vec<(String, String)>,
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

    /// A [`Layout`], a preset's name or the text form. The default is `twitter`.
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

    /// The directory whose users share one stream of IDs.
    pub fn state_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.given[Name::StateDir as usize] = Some(path.as_ref().into());
        self
    }

    /// How far a burst may take IDs' times past the clock. The default is 1000.
    pub fn max_lead_ms(self, ms: u64) -> Self {
        self.with(Name::MaxLeadMs, ms)
    }

    /// The length that a lease grows to. The default is 10 minutes and the limit an hour.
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

    /// Sets any of the above by its name, from text.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> Result<()> {
        let Some(at) = NAMES.iter().position(|&known| known == name) else {
            bail!(Config, "{} is not a setting; there are {}", quoted(name), NAMES.join(", "));
        };
        self.given[at] = Some(value.into());
        Ok(())
    }

    fn variable(&self, variable: &str) -> Option<OsString> {
        let own = self.variables.iter().find(|(name, _)| name == variable);
        own.map(|(_, value)| value.into()).or_else(|| std::env::var_os(variable))
    }

    fn raw(&self, name: Name) -> Option<OsString> {
        let value = self.given[name as usize].clone();
        value.or_else(|| self.variable(VARIABLES[name as usize])).filter(|value| !value.is_empty())
    }

    /// A setting without the white space that files and secrets leave around it.
    pub(crate) fn text(&self, name: Name) -> Option<String> {
        let text = self.raw(name)?.to_string_lossy().trim().to_owned();
        (!text.is_empty()).then_some(text)
    }

    pub(crate) fn number(
        &self,
        name: Name,
        default: u64,
        range: RangeInclusive<u64>,
    ) -> Result<u64> {
        let Some(text) = self.text(name) else { return Ok(default) };
        digits(&text).filter(|value| range.contains(value)).ok_or_else(|| {
            let (name, min, max) = (NAMES[name as usize], range.start(), range.end());
            error!(
                Config,
                "{name} must be a whole number from {min} to {max}, not {}",
                quoted(&text)
            )
        })
    }

    /// The layout that these settings, or the environment, choose.
    pub fn resolve_layout(&self) -> Result<Layout> {
        self.text(Name::Layout).map_or_else(|| Ok(Layout::default()), |text| text.parse())
    }

    /// Absolute, so that a later change of the working directory cannot move the state.
    pub(crate) fn resolve_state_dir(&self) -> Result<Option<PathBuf>> {
        let absolute = self.raw(Name::StateDir).map(std::path::absolute).transpose();
        absolute.map_err(|cause| error!(Config, "state_dir is not a usable path: {cause}"))
    }

    pub(crate) fn resolve_lease_ms(&self, default: u64) -> Result<u64> {
        self.number(Name::LeaseMs, default, 20..=MAX_LEASE_MS)
    }

    pub(crate) fn resolve_timeout_ms(&self) -> Result<u64> {
        self.number(Name::StoreTimeoutMs, 3000, 1..=600_000)
    }

    pub(crate) fn resolve_skew_ms(&self) -> Result<u64> {
        self.number(Name::MaxSkewMs, MAX_SKEW_MS, 10..=MAX_SKEW_MS)
    }

    /// The platform, if this process runs on one that starts identical replicas.
    pub(crate) fn orchestrator(&self) -> Option<&'static str> {
        let mut signs = VARIABLES[NAMES.len()..].iter().zip(ORCHESTRATORS);
        signs
            .find(|(variable, _)| self.variable(variable).is_some_and(|value| !value.is_empty()))
            .map(|(_, platform)| platform)
            .or_else(|| Path::new(KUBERNETES_SECRETS).exists().then_some("Kubernetes"))
    }
}

/// Makes `settings` see an environment variable that only the calling language knows of.
pub fn set_variable(settings: &mut Settings, name: &str, value: &str) {
    settings.variables.push((name.into(), value.into()));
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Settings");
        for (name, value) in NAMES.iter().zip(&self.given) {
            match value {
                // The URL may hold a password.
                Some(_) if *name == "store" => shown.field(name, &"..."),
                Some(value) => shown.field(name, value),
                None => continue,
            };
        }
        shown.finish()
    }
}

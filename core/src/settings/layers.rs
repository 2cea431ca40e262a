//! Merging the layers: arguments, `configure`, variables, the settings file, a framework's database.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::configured::{self, CHOICE};
use super::file::SettingsFile;
use super::table::{Name, SETTINGS, Type, VARIABLES};
use super::{Settings, framework, platform};
use crate::error::{Error, ErrorKind, Result, bail, error, quoted};
use crate::format::layout::Layout;
use crate::format::text::digits;
use crate::protocol::lease::{Limits, Terms, parse_nodes};

/// Where a value came from. A later one wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layer {
    File,
    Variable,
    Configured,
    Argument,
}

/// The value in force for each setting, read once. Each is checked when it is asked for.
#[derive(Clone, Default)]
pub struct Values {
    /// Arguments and variables, empty ones too.
    given: [Option<(Layer, OsString)>; SETTINGS.len()],
    file: Option<Arc<SettingsFile>>,
    configured: Option<Arc<Settings>>,
    /// The framework's database. It is only looked for when neither `node` nor `store` is set.
    database: Option<String>,
}

impl Settings {
    /// The argument, or else the variable. An empty argument hides the variable.
    fn argument_or_variable(&self, name: Name) -> Option<(Layer, OsString)> {
        match &self.given[name as usize] {
            Some(value) => Some((Layer::Argument, value.clone())),
            None => self.variable(name.setting().variable).map(|value| (Layer::Variable, value)),
        }
    }

    fn file(&self) -> Result<Option<Arc<SettingsFile>>> {
        SettingsFile::find(self.argument_or_variable(Name::Config).map(|(_, path)| path))
    }

    /// Reads the environment and the settings file.
    pub(crate) fn resolve(&self) -> Result<Values> {
        let given = std::array::from_fn(|at| match SETTINGS[at].id {
            Name::Config => None,
            name => self.argument_or_variable(name),
        });
        let mut values =
            Values { given, file: self.file()?, configured: self.configured(), database: None };
        values.check_no_stray_url()?;
        if values.find(Name::Node).is_none() && values.find(Name::Store).is_none() {
            values.database = self.database().or_else(|| values.configured.as_ref()?.database());
        }
        Ok(values)
    }

    /// Where the process is, if replicas are likely there.
    pub(crate) fn platform(&self) -> Option<&'static str> {
        platform::detect(|variable| self.variable(variable)).filter(|_| !self.is_isolated)
    }

    /// A variable that was probably meant to set the node or the store, and the name that would.
    pub(crate) fn misspelt_variable(&self) -> Option<(String, &'static str)> {
        let words = [
            (Name::Store, ["STORE", "DATABASE", "REDIS"]),
            (Name::Node, ["NODE", "WORKER", "MACHINE"]),
        ];
        let of_process = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names = self.variables.iter().map(|(name, _)| name.clone()).chain(of_process);
        // The service reads one variable of its own that looks like a setting.
        let is_read = |name: &str| VARIABLES.contains(&name) || name == "UNIFLAKE_COUNTER_STORE";
        names.filter(|name| !self.is_isolated && !is_read(name)).find_map(|name| {
            let upper = name.to_ascii_uppercase();
            let (meant, _) = words.iter().find(|(setting, words)| {
                let right = setting.setting().variable;
                let is_near = upper.len().abs_diff(right.len()) <= 1
                    && strsim::osa_distance(&upper, right) <= 1;
                is_near
                    || (upper.starts_with("UNIFLAKE") && words.iter().any(|it| upper.contains(it)))
            })?;
            Some((name, meant.setting().variable))
        })
    }

    /// The environment variables that [`Self::resolve_layout`] reads. A binding whose calls are
    /// slow need not ask again for the layout while these stay the same.
    #[doc(hidden)]
    pub fn layout_variables() -> [&'static str; 3] {
        [Name::Layout.setting().variable, Name::Config.setting().variable, configured::VARIABLE]
    }

    /// The layout that these settings, the environment or the settings file choose.
    pub fn resolve_layout(&self) -> Result<Layout> {
        // Each `decode` without a layout comes here, so this reads no more than it must.
        let mut values = Values::default();
        values.given[Name::Layout as usize] = self.argument_or_variable(Name::Layout);
        if values.find(Name::Layout).is_none() {
            values.file = self.file()?;
        }
        values.check_no_stray_url()?;
        values.layout()
    }
}

/// The values that `settings`, the environment and the settings file give together.
pub fn resolve(settings: &Settings) -> Result<Values> {
    settings.resolve()
}

fn is_blank(value: &OsStr) -> bool {
    value.to_string_lossy().trim().is_empty()
}

impl Values {
    /// What each layer says of a setting, from the highest layer down.
    fn layers(&self, name: Name) -> impl Iterator<Item = (Layer, &OsStr)> {
        let given = self.given[name as usize].as_ref().map(|(layer, value)| (*layer, &**value));
        let is_argument = matches!(given, Some((Layer::Argument, _)));
        let configured =
            self.configured.as_ref().filter(|_| !is_argument && CHOICE.contains(&name));
        let configured = configured.and_then(|it| it.given[name as usize].as_deref());
        let in_file = self.file.as_ref().and_then(|file| file.values[name as usize].as_deref());
        let above_file = configured.map(|value| (Layer::Configured, value)).or(given);
        above_file.into_iter().chain(in_file.map(|value| (Layer::File, value)))
    }

    /// The same without the configured node or store.
    pub(crate) fn unconfigured(&self) -> Self {
        Self { configured: None, ..self.clone() }
    }

    fn find(&self, name: Name) -> Option<(Layer, &OsStr)> {
        self.layers(name).find(|(_, value)| !is_blank(value))
    }

    /// Errors about the other settings repeat their values, which would show a URL's password.
    fn check_no_stray_url(&self) -> Result<()> {
        let is_url = |(_, value): (_, &OsStr)| value.to_string_lossy().contains("://");
        let mut others = SETTINGS.iter().filter(|setting| setting.id != Name::Store);
        let Some(stray) = others.find(|setting| self.find(setting.id).is_some_and(is_url)) else {
            return Ok(());
        };
        let error = error!(Config, "{} cannot be a URL; a store's URL goes in store", stray.name);
        Err(self.locate(stray.id, error))
    }

    /// The settings file that was read.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| &*file.path)
    }

    /// Whether the value in force is the settings file's.
    pub fn is_from_file(&self, name: Name) -> bool {
        matches!(self.find(name), Some((Layer::File, _)))
    }

    /// Names the settings file in an error about a value from there, which the caller never wrote.
    pub(crate) fn locate(&self, name: Name, error: Error) -> Error {
        match self.file() {
            Some(path) if self.is_from_file(name) => error.context(path.display()),
            _ => error,
        }
    }

    /// A setting without the white space that files and secrets leave around it.
    pub fn text(&self, name: Name) -> Option<String> {
        self.find(name).map(|(_, value)| value.to_string_lossy().trim().to_owned())
    }

    /// [`Self::text`], if the setting was given as an argument.
    pub(crate) fn argument(&self, name: Name) -> Option<String> {
        self.text(name).filter(|_| matches!(self.find(name), Some((Layer::Argument, _))))
    }

    /// A number within the table's range, or the table's default.
    pub(crate) fn number(&self, name: Name) -> Result<u64> {
        let number = self.optional_number(name)?.or(name.setting().default);
        number.ok_or_else(|| error!(Config, "{} is not set", name.setting().name))
    }

    /// A number within the table's range, or `None` if no layer sets it.
    pub(crate) fn optional_number(&self, name: Name) -> Result<Option<u64>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let Type::Number(min, max) = name.setting().takes else {
            bail!(Internal, "the setting {} is not a number", name.setting().name);
        };
        digits(&text)
            .filter(|number| (min..=max).contains(number))
            .map(Some)
            .ok_or_else(|| self.refuse(name, &format!("a whole number from {min} to {max}"), &text))
    }

    /// A setting that is true or false, and false by default.
    pub fn boolean(&self, name: Name) -> Result<bool> {
        let Some(text) = self.text(name) else { return Ok(false) };
        match &*text.to_ascii_lowercase() {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(self.refuse(name, "true or false", &text)),
        }
    }

    fn refuse(&self, name: Name, wanted: &str, text: &str) -> Error {
        let setting = name.setting().name;
        self.locate(name, error!(Config, "{setting} must be {wanted}, not {}", quoted(text)))
    }

    pub(crate) fn layout(&self) -> Result<Layout> {
        let Some(text) = self.text(Name::Layout) else { return Ok(Layout::default()) };
        text.parse().map_err(|error| self.locate(Name::Layout, error))
    }

    /// Absolute, so that a later change of the working directory cannot move the state.
    pub fn state_dir(&self) -> Result<Option<PathBuf>> {
        let absolute = self.find(Name::StateDir).map(|(_, path)| std::path::absolute(path));
        absolute
            .transpose()
            .map_err(|cause| error!(Config, "state_dir is not a usable path: {cause}"))
    }

    /// Which of `node` and `store` gives a generator its node: the one in the higher layer.
    pub fn node_or_store(&self) -> Result<Option<Name>> {
        let layer = |name| self.find(name).map(|(layer, _)| layer);
        let place = match (layer(Name::Node), layer(Name::Store)) {
            (None, None) => return Ok(None),
            (node, store) if node > store => return Ok(Some(Name::Node)),
            (node, store) if node < store => return Ok(Some(Name::Store)),
            (Some(Layer::Argument | Layer::Configured), _) => " in arguments",
            (Some(Layer::Variable), _) => ", by UNIFLAKE_NODE and UNIFLAKE_STORE",
            _ => "",
        };
        Err(self.locate(Name::Node, error!(Config, "both node and store are set{place}; keep one")))
    }

    /// Whether a layer has the setting but none gives it a value, as when a secret is unset.
    pub(crate) fn is_empty(&self, name: Name) -> bool {
        self.layers(name).next().is_some() && self.find(name).is_none()
    }

    /// The framework's database, if it is the store. See `store/framework.rs` for its form.
    pub(crate) fn database(&self) -> Option<&str> {
        self.database.as_deref().filter(|&text| text != framework::TESTING)
    }

    /// Whether the framework is running its tests, and nothing sets a node or a store.
    pub(crate) fn is_testing(&self) -> bool {
        self.database.as_deref() == Some(framework::TESTING)
    }

    /// Whether a generator leases its node.
    pub fn has_store(&self) -> bool {
        matches!(self.node_or_store(), Ok(Some(Name::Store))) || self.database().is_some()
    }

    pub(crate) fn terms(&self) -> Result<Terms> {
        let pool = self.text(Name::Pool).map(|text| parse_nodes(&text)).transpose();
        let pool =
            pool.map_err(|error| self.locate(Name::Pool, error.as_kind(ErrorKind::Config)))?;
        let own = Limits {
            lease_ms: self.number(Name::LeaseMs)?,
            skew_ms: self.number(Name::MaxSkewMs)?,
        };
        Ok(Terms {
            own: own.within(Limits::FIXED),
            fixed: Limits::FIXED,
            timeout_ms: self.number(Name::StoreTimeoutMs)?,
            pool: pool.map(|nodes| nodes.into_inner()).or(self.database().map(|_| framework::POOL)),
        })
    }
}

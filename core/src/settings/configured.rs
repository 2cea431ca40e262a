//! How what `configure` was given reaches later generators, and the process's children.

use std::ffi::OsString;
use std::sync::Arc;

use url::form_urlencoded;

use super::{Name, SETTINGS, Settings, framework, has_password};
use crate::hash::fingerprint;
use crate::os::{self, ForkSafe};

/// A binding puts [`Settings::for_children`] in this variable.
pub const VARIABLE: &str = "UNIFLAKE_CONFIGURED";
/// Stands for a parent's store or node that its child cannot have.
pub(crate) const WITHHELD: &str = "withheld";
/// The settings that say where the node comes from. Only these reach other generators.
pub(super) const CHOICE: [Name; 3] = [Name::Node, Name::Store, Name::Pool];

static CONFIGURED: ForkSafe<Option<Arc<Settings>>> = ForkSafe::new(None);

impl Settings {
    /// The default generator's settings: this request's, this process's, or else its parent's.
    pub(super) fn configured(&self) -> Option<Arc<Self>> {
        let own = self.of_request.clone().or_else(|| CONFIGURED.lock().clone());
        own.or_else(|| self.of_parent().map(Arc::new)).filter(|_| !self.is_isolated)
    }

    /// These settings, with the configured node or store unless they name one.
    #[doc(hidden)]
    pub fn keeping_the_choice(&self) -> Self {
        let has_own =
            [Name::Node, Name::Store].iter().any(|&name| self.given[name as usize].is_some());
        let kept = self.filled_in(|name| !has_own && CHOICE.contains(&name));
        Self { of_request: None, ..kept }
    }

    /// These settings, with their gaps filled from the configured ones, as the default generator
    /// needs them. The node and the store are left out, since they reach every generator anyway.
    #[doc(hidden)]
    pub fn for_the_default(&self) -> Self {
        self.filled_in(|name| !CHOICE.contains(&name))
    }

    fn filled_in(&self, is_wanted: impl Fn(Name) -> bool) -> Self {
        let (mut filled, configured) = (self.clone(), self.configured());
        for name in SETTINGS.iter().map(|setting| setting.id).filter(|&name| is_wanted(name)) {
            let own = &mut filled.given[name as usize];
            *own = own.take().or_else(|| configured.as_ref()?.given[name as usize].clone());
        }
        filled
    }

    pub(crate) fn make_configured(self) {
        *CONFIGURED.lock() = Some(Arc::new(self));
    }

    /// For a host in which `configure` lasts for one request.
    #[doc(hidden)]
    pub fn in_request(self, configured: Option<Arc<Self>>) -> Self {
        Self { of_request: configured, ..self }
    }

    /// The configured settings as text with no password, for the environment of child processes.
    ///
    /// A store's URL that has one is passed by the name of a variable that holds it already, if
    /// any does. `has_database` refuses a random node to a child that does not load the framework.
    #[doc(hidden)]
    pub fn for_children(&self, has_database: bool) -> String {
        let mut text = form_urlencoded::Serializer::new(String::new());
        let given = self.configured().map(|it| it.given.clone()).unwrap_or_default();
        for (setting, value) in SETTINGS.iter().zip(given) {
            let Some(mut value) = value else { continue };
            if setting.id == Name::StateDir && !value.is_empty() {
                value = std::path::absolute(&value).map_or(value, OsString::from);
            }
            let shown = value.to_string_lossy();
            if !has_password(&shown) {
                text.append_pair(setting.name, &shown);
            } else if let Some((name, _)) = std::env::vars_os().find(|(_, it)| *it == value) {
                text.append_pair("store_from", &name.to_string_lossy());
            } else {
                text.append_pair(setting.name, WITHHELD);
            }
        }
        text.extend_pairs(has_database.then_some(("database", WITHHELD)));
        text.append_pair("variables", &self.hashes_of_variables().join("."));
        text.append_pair("boot", &boot()).finish()
    }

    fn of_parent(&self) -> Option<Self> {
        let text = self.variable(VARIABLE)?;
        let mut parent = Self::new();
        for (name, value) in form_urlencoded::parse(text.as_encoded_bytes()) {
            let [node, store] = [Name::Node, Name::Store].map(|name| name as usize);
            match &*name {
                "store_from" => {
                    parent.given[store] = std::env::var_os(&*value).or(Some(WITHHELD.into()));
                }
                "database" => parent.variables.push((framework::VARIABLE.into(), WITHHELD.into())),
                // A variable that was changed for this process wins.
                "variables" => {
                    let hashes = self.hashes_of_variables();
                    let is_new = |name: Name| {
                        let hash = &hashes[name as usize];
                        !hash.is_empty() && value.split('.').nth(name as usize) != Some(hash)
                    };
                    let has_choice = is_new(Name::Node) || is_new(Name::Store);
                    for name in SETTINGS.iter().map(|setting| setting.id) {
                        let is_beaten = is_new(name) || (has_choice && CHOICE.contains(&name));
                        parent.given[name as usize].take_if(|_| is_beaten);
                    }
                }
                // A job scheduler may carry the environment to other machines.
                "boot" if value != boot() => {
                    let is_set = |text: &mut OsString| !text.is_empty() && text != "random";
                    if parent.given[node].take_if(is_set).is_some() {
                        parent.given[store] = Some(WITHHELD.into());
                    }
                }
                name => drop(parent.set(name, &*value)),
            }
        }
        Some(parent)
    }

    /// A few bits of each are enough to tell a change, and too few to guess a password by.
    fn hashes_of_variables(&self) -> [String; SETTINGS.len()] {
        let hash = |value: OsString| format!("{:04x}", fingerprint(&value.to_string_lossy()) >> 48);
        SETTINGS.map(|setting| self.variable(setting.variable).map(hash).unwrap_or_default())
    }
}

fn boot() -> String {
    format!("{:016x}", fingerprint(&os::boot_id().unwrap_or_default()))
}

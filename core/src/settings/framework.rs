//! A framework's database, which is the store where the settings name neither a node nor another.

use super::Settings;
use crate::os::ForkSafe;

/// Holds the database in the form that `store/framework.rs` reads. A binding sets it for one
/// generator, or for a command that it runs.
pub const VARIABLE: &str = "UNIFLAKE_FRAMEWORK_DATABASE";
/// Stands in the database's place while the framework runs its tests, which take a random node.
pub(super) const TESTING: &str = "testing";
/// The pool of a framework's database. It leaves a few nodes for back-fills and the database itself.
pub(crate) const POOL: (u64, u64) = (0, 999);

static DATABASE: ForkSafe<Option<String>> = ForkSafe::new(None);

/// Sets the database of the whole process, and says whether that has changed it.
pub(crate) fn set_database(database: &str) -> bool {
    DATABASE.lock().replace(database.into()).as_deref() != Some(database)
}

impl Settings {
    pub(crate) fn database(&self) -> Option<String> {
        let own = self.variable(VARIABLE).map(|text| text.to_string_lossy().into_owned());
        own.or_else(|| DATABASE.lock().clone()).filter(|text| !text.is_empty())
    }
}

//! Giving the default generator its settings, at once or for its first ID.

use std::sync::Arc;

use super::handle::{Handle, Phase};
use super::node_choice::NodeChoice;
use super::{Config, IdGenerator};
use crate::error::Result;
use crate::protocol::stream::Source;
use crate::settings::{self, Settings};
use crate::store::set_up_if_missing;
use crate::warning::warn;

/// Replaces the default generator's settings. If they are refused, the former ones stay.
///
/// The node or store stays unless these name one, and it is also that of every later
/// [`IdGenerator`] whose settings name none.
pub fn configure(settings: &Settings) -> Result<()> {
    reconfigure(IdGenerator::global(), settings).map(Settings::make_configured)
}

/// [`configure`] for a generator that a host treats as the default one. Returns what it now has.
pub fn reconfigure(generator: &IdGenerator, settings: &Settings) -> Result<Settings> {
    let kept = settings.keeping_the_choice();
    // They are checked as if they were configured already, or the former ones would show through.
    let resolved = settings.clone().in_request(Some(Arc::new(kept.clone())));
    generator.handle().configure(&resolved, Config::resolve_if_complete).map(|()| kept)
}

/// A stand-in for the default generator, which checks its settings for its first ID.
pub fn unopened(settings: &Settings) -> IdGenerator {
    let generator = IdGenerator(Some(Arc::new(Handle::new())));
    defer(&generator, settings);
    generator
}

/// Closes the default generator or a stand-in, and gives it these settings for its next ID.
pub fn defer(generator: &IdGenerator, settings: &Settings) {
    generator.handle().change(Phase::Unopened(settings.for_the_default()), |_| true);
}

/// [`defer`], except that an open generator stays as it is.
pub fn defer_unless_open(generator: &IdGenerator, settings: &Settings) {
    let unopened = Phase::Unopened(settings.for_the_default());
    generator.handle().change(unopened, |now| !matches!(now, Some(Phase::Open(_))));
}

/// Tells the process of its framework's database. If that is news, the default generator starts again.
pub fn set_database(database: &str) {
    if settings::set_database(database) {
        defer(IdGenerator::global(), &Settings::new());
    }
}

/// Sets the generator's store up if it has a pool, for a framework's migrate command. That may run
/// with more rights than the application has. A failure is only a warning, since it draws no ID.
pub fn prepare_store(generator: &IdGenerator) {
    let prepared =
        generator.handle().config().and_then(|config| match (config.node, config.rules.source) {
            (NodeChoice::Leased(store), Source::Leased(terms)) if terms.pool.is_some() => {
                set_up_if_missing(store, terms).map(drop)
            }
            _ => Ok(()),
        });
    if let Err(error) = prepared {
        warn(format!("no ID can be drawn yet: {error}"));
    }
}

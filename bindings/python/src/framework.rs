//! What the Django and SQLAlchemy modules are built on.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use uniflake::{Settings, internal};

use crate::convert::{Any, OrRaise};
use crate::generator::{IdGenerator, generator_of};
use crate::interpreter::{call, import, waiting};

static HAS_DJANGO: AtomicBool = AtomicBool::new(false);
static CONFIGURATIONS: AtomicU64 = AtomicU64::new(0);

/// Tells the core of Django's database. The calls that may wait do this first, since it changes
/// when Django starts its tests.
pub fn read_database(py: Python<'_>) -> PyResult<()> {
    if HAS_DJANGO.load(Relaxed) && !internal::is_faking() {
        let text: String =
            call(&import(py, c"uniflake.django._store")?, "current", ())?.extract()?;
        internal::set_database(&text);
    }
    Ok(())
}

/// Puts the default generator's settings in the environment, for child processes. Each change of
/// those settings must call this.
pub fn tell_children(py: Python<'_>, has_database: bool) -> PyResult<()> {
    static HAS_DATABASE: AtomicBool = AtomicBool::new(false);
    CONFIGURATIONS.fetch_add(1, Relaxed);
    let text =
        Settings::new().for_children(HAS_DATABASE.fetch_or(has_database, Relaxed) || has_database);
    let environment = import(py, c"os")?.getattr("environ")?;
    call(&environment, "__setitem__", (internal::CONFIGURED_VARIABLE, text)).map(drop)
}

#[pyfunction(name = "_follow_django")]
pub fn follow_django(py: Python<'_>, has_database: bool) -> PyResult<()> {
    HAS_DJANGO.store(true, Relaxed);
    // It may have been opened with a random node, and would keep that until its next wait.
    internal::defer(uniflake::IdGenerator::global(), &Settings::new());
    if has_database { tell_children(py, true) } else { Ok(()) }
}

/// A number that grows with each `configure`.
#[pyfunction(name = "_configurations")]
pub fn configurations() -> u64 {
    CONFIGURATIONS.load(Relaxed)
}

/// A generator with the default one's settings, and this database where those name no node or store.
#[pyfunction(name = "_generator_for")]
pub fn generator_for(py: Python<'_>, database: &str) -> PyResult<IdGenerator> {
    let mut settings = Settings::new();
    internal::set_variable(&mut settings, internal::DATABASE_VARIABLE, database);
    IdGenerator::of(py, internal::unopened(&settings))
}

#[pyfunction(name = "_prepare_store")]
pub fn prepare_store(source: &Any<'_>) -> PyResult<()> {
    let generator = generator_of(source)?;
    waiting(source.py(), || {
        internal::prepare_store(generator);
        Ok(())
    })
}

/// A key for MySQL, which leaves some numbers after it for AUTO_INCREMENT.
#[pyfunction(name = "_next_spaced_id")]
pub fn next_spaced_id(source: &Any<'_>) -> PyResult<u64> {
    let generator = generator_of(source)?;
    waiting(source.py(), || internal::next_spaced_id(generator))
}

/// The statements of `uniflake convert`. `reader.rows(sql)` gives lists of text.
#[pyfunction(name = "_conversion")]
pub fn conversion(engine: &str, table: &str, reader: &Any<'_>) -> PyResult<Vec<String>> {
    read_database(reader.py())?;
    let mut raised = None;
    let converted = internal::sql::convert(&Settings::new(), engine, table, &mut |sql| {
        call(reader, "rows", (sql,)).and_then(|rows| rows.extract()).map_err(|error| {
            raised = Some(error);
            uniflake::Error::new(uniflake::ErrorKind::Store, "a query failed")
        })
    });
    raised.map_or_else(|| Ok(converted.or_raise()?.statements()), Err)
}

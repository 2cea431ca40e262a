//! Stores and counters.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use uniflake::{CounterSpec, Settings, StoreAdmin, internal};

use crate::convert::{self, Any, OrRaise};
use crate::interpreter::waiting;

fn with_store(store: &Any<'_>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Settings> {
    let mut settings = convert::settings(settings)?;
    convert::set(&mut settings, "store", store)?;
    Ok(settings)
}

/// Small increasing integers from a database. Cheap to make.
#[pyclass(frozen, module = "uniflake")]
struct IdCounter(uniflake::IdCounter);

#[pymethods]
impl IdCounter {
    #[new]
    #[pyo3(signature = (store, name, *, mode = "block", **settings))]
    fn new(
        store: &Any<'_>,
        name: &str,
        mode: &str,
        settings: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let settings = with_store(store, settings)?;
        waiting(store.py(), || uniflake::IdCounter::with_settings(name, mode.parse()?, &settings))
            .map(Self)
    }

    /// The next number.
    fn next_id(&self, py: Python<'_>) -> PyResult<u64> {
        self.0.try_next_id().map_or_else(|| waiting(py, || self.0.next_id()), Ok)
    }

    /// A list of `n` numbers, at most `MAX_BATCH`, or 1,000 from a ticket table.
    fn next_ids(&self, py: Python<'_>, n: &Any<'_>) -> PyResult<Vec<u64>> {
        let count = convert::count(n)?;
        waiting(py, || self.0.next_ids(count))
    }
}

/// Sets a new store up, once, to lease `nodes`, by default all.
#[pyfunction(signature = (store, nodes = None, **settings))]
fn init_store(
    store: &Any<'_>,
    nodes: Option<&Any<'_>>,
    settings: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let (settings, nodes) = (with_store(store, settings)?, convert::nodes(nodes)?);
    waiting(store.py(), || StoreAdmin::new(&settings)?.init(nodes))
}

/// Reopens a store that has lost data, and returns the time from which it leases again.
#[pyfunction(signature = (store, nodes = None, **settings))]
fn recover_store<'py>(
    store: &Any<'py>,
    nodes: Option<&Any<'_>>,
    settings: Option<&Bound<'_, PyDict>>,
) -> PyResult<Any<'py>> {
    let (settings, nodes) = (with_store(store, settings)?, convert::nodes(nodes)?);
    convert::datetime(
        store.py(),
        waiting(store.py(), || StoreAdmin::new(&settings)?.recover(nodes))?,
    )
}

/// The SQL that creates the tables, for `"mysql"`, `"postgres"` or a URL.
#[pyfunction]
fn store_ddl(store: &str) -> PyResult<String> {
    uniflake::store_ddl(store).or_raise()
}

/// Sets a counter up, once.
#[pyfunction(signature = (store, name, start = 1, block = 1000, *, mode = "block", **settings))]
fn create_counter(
    store: &Any<'_>,
    name: &str,
    start: i128,
    block: i128,
    mode: &str,
    settings: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let settings = with_store(store, settings)?;
    waiting(store.py(), || {
        let start = internal::parse_number("start", &start.to_string())?;
        let block = internal::parse_number("block", &block.to_string())?;
        CounterSpec::new(name).mode(mode.parse()?).start(start).block(block).create(&settings)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::add_functions!(module: init_store, recover_store, store_ddl, create_counter);
    module.add_class::<IdCounter>()
}

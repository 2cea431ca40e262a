//! Stores and counters.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use uniflake::{CounterSpec, Settings, StoreAdmin, internal};

use crate::convert::{self, Any, OrRaise};
use crate::interpreter::waiting;
use crate::pickle::{Arguments, Parts};
use crate::time;

fn with_store(store: &Any<'_>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Settings> {
    let mut settings = convert::settings(settings)?;
    convert::set(&mut settings, "store", store)?;
    Ok(settings)
}

/// Small increasing integers from a database. Cheap to make.
#[pyclass(frozen, module = "uniflake")]
pub struct IdCounter(pub uniflake::IdCounter, Arguments);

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
        let py = store.py();
        let arguments = Arguments::new(py, (store, name), settings)?.with(py, "mode", mode)?;
        let settings = with_store(store, settings)?;
        let open = || uniflake::IdCounter::with_settings(name, mode.parse()?, &settings);
        Ok(Self(waiting(py, open)?, arguments))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> Parts<'py> {
        self.1.parts(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<IdCounter {}>", self.1.shown(py, 1)?))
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

/// Gives order numbers like `261226-00042-3`: the date, that day's count, and a check digit.
#[pyclass(frozen, module = "uniflake")]
pub struct DailyCounter(pub uniflake::DailyCounter, Arguments);

#[pymethods]
impl DailyCounter {
    #[new]
    #[pyo3(signature = (store, name, tz = None, **settings), text_signature = "(store, name, tz='UTC', **settings)")]
    fn new(
        store: &Any<'_>,
        name: &str,
        tz: Option<&Any<'_>>,
        settings: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (py, tz) = (store.py(), time::zone(tz)?);
        let arguments = Arguments::new(py, (store, name, &tz), settings)?;
        let settings = with_store(store, settings)?;
        Ok(Self(
            waiting(py, || uniflake::DailyCounter::with_settings(name, &tz, &settings))?,
            arguments,
        ))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> Parts<'py> {
        self.1.parts(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<DailyCounter {} tz={}>", self.1.shown(py, 1)?, self.1.shown(py, 2)?))
    }

    /// The next number.
    fn next_string(&self, py: Python<'_>) -> PyResult<String> {
        waiting(py, || self.0.next_string())
    }

    /// Checks a number that somebody has typed, and gives it as `next_string` wrote it.
    #[staticmethod]
    fn parse(text: &Any<'_>) -> PyResult<String> {
        uniflake::DailyCounter::parse(&convert::text(text)?).or_raise()
    }
}

/// Sets a new store up, once, to lease `nodes`, by default all.
///
/// With `if_missing`, a store that is already set up is left as it is. That is safe in every
/// deploy, since any other store is opened by stages, as after a failover.
#[pyfunction(signature = (store, nodes = None, *, if_missing = false, **settings))]
pub fn init_store(
    store: &Any<'_>,
    nodes: Option<&Any<'_>>,
    if_missing: bool,
    settings: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let (settings, nodes) = (with_store(store, settings)?, convert::nodes(nodes)?);
    waiting(store.py(), || {
        let admin = StoreAdmin::new(&settings)?;
        if if_missing { admin.init_if_missing(nodes).map(drop) } else { admin.init(nodes) }
    })
}

/// Reopens a store that has lost data, and returns the time from which it leases again.
#[pyfunction(signature = (store, nodes = None, **settings))]
pub fn recover_store<'py>(
    store: &Any<'py>,
    nodes: Option<&Any<'_>>,
    settings: Option<&Bound<'_, PyDict>>,
) -> PyResult<Any<'py>> {
    let (settings, nodes) = (with_store(store, settings)?, convert::nodes(nodes)?);
    let opens = waiting(store.py(), || StoreAdmin::new(&settings)?.recover(nodes))?;
    time::datetime(store.py(), opens)
}

/// The SQL that creates the tables, for `"mysql"`, `"postgres"` or a URL.
#[pyfunction]
pub fn store_ddl(store: &str) -> PyResult<String> {
    uniflake::store_ddl(store).or_raise()
}

/// Sets a counter up, once.
///
/// With `if_missing`, a counter that exists is left as it is. That is for development and CI: in
/// production it would start a counter that had been lost from the beginning again.
#[pyfunction(signature = (
    store, name, start = 1, block = 1000, *, mode = "block", if_missing = false, **settings
))]
pub fn create_counter(
    store: &Any<'_>,
    name: &str,
    start: i128,
    block: i128,
    mode: &str,
    if_missing: bool,
    settings: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let settings = with_store(store, settings)?;
    waiting(store.py(), || {
        let start = internal::parse_number("start", &start.to_string())?;
        let block = internal::parse_number("block", &block.to_string())?;
        let spec = CounterSpec::new(name).mode(mode.parse()?).start(start).block(block);
        spec.if_missing(if_missing).create(&settings)
    })
}

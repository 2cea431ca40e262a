//! `Backfill`.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{self, Any};
use crate::ids::Layout;
use crate::interpreter::waiting;
use crate::time;

/// Gives unique IDs that carry past times, on a node that no generator has ever had.
#[pyclass(frozen, module = "uniflake")]
pub struct Backfill(uniflake::Backfill);

#[pymethods]
impl Backfill {
    #[new]
    #[pyo3(signature = (**settings))]
    fn new(py: Python<'_>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let settings = convert::settings(settings)?;
        waiting(py, || uniflake::Backfill::new(&settings)).map(Self)
    }

    /// An ID for one row. Rows must come in order of time.
    #[pyo3(signature = (time, value = None))]
    fn id_at(&self, time: &Any<'_>, value: Option<&Any<'_>>) -> PyResult<u64> {
        let (py, time) = (time.py(), time::system_time(time)?);
        match value.map(convert::call_value).transpose()? {
            Some(value) => waiting(py, || self.0.id_at_for(time, value)),
            None => waiting(py, || self.0.id_at(time)),
        }
    }

    /// An ID for each time, in their order. Times may not go back between batches.
    #[pyo3(signature = (times, values = None))]
    fn ids_at(&self, times: &Any<'_>, values: Option<&Any<'_>>) -> PyResult<Vec<u64>> {
        let (py, times) = (times.py(), convert::items("times", times, time::system_time)?);
        match values.map(|it| convert::items("values", it, convert::call_value)).transpose()? {
            Some(values) => waiting(py, || self.0.ids_at_for(&times, &values)),
            None => waiting(py, || self.0.ids_at(&times)),
        }
    }

    fn __repr__(&self) -> String {
        format!("<Backfill layout={} node={}>", self.0.layout(), self.0.node())
    }

    /// The layout of its IDs.
    #[getter]
    fn layout(&self) -> Layout {
        Layout(self.0.layout().clone())
    }
}

//! Pickling and copying, by making an object again from the arguments that made it.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// What `__getnewargs_ex__` returns.
pub type Parts<'py> = (Bound<'py, PyTuple>, Bound<'py, PyDict>);

pub struct Arguments(Py<PyTuple>, Py<PyDict>);

impl Arguments {
    pub fn new<'py>(
        py: Python<'py>,
        plain: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        let named = named.map_or_else(|| Ok(PyDict::new(py)), |named| named.copy())?;
        Ok(Self(plain.into_pyobject(py).map_err(Into::into)?.unbind(), named.unbind()))
    }

    pub fn with(self, py: Python<'_>, name: &str, value: &str) -> PyResult<Self> {
        self.1.bind(py).set_item(name, value).map(|()| self)
    }

    pub fn parts<'py>(&self, py: Python<'py>) -> Parts<'py> {
        (self.0.bind(py).clone(), self.1.bind(py).clone())
    }

    pub fn has(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        Ok(self.1.bind(py).get_item(name)?.is_some_and(|value| !value.is_none()))
    }

    /// The plain argument at this place, as `repr` shows it.
    pub fn shown(&self, py: Python<'_>, at: usize) -> PyResult<String> {
        Ok(self.0.bind(py).get_item(at)?.repr()?.to_string())
    }
}

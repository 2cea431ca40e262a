//! The core's errors as Python's exceptions: `UniflakeError`, and a class under it for each kind.

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use uniflake::{Error, ErrorKind, ErrorReason};

pyo3::create_exception!(uniflake, UniflakeError, PyException, "Any failure; `kind` says which.");

#[rustfmt::skip]
const KINDS: [(ErrorKind, &str, &str); 8] = [
    (ErrorKind::InvalidInput, "InvalidInputError", "An argument is malformed or out of range."),
    (ErrorKind::Config, "ConfigError", "A setting is malformed, or at odds with another."),
    (ErrorKind::Clock, "ClockError", "The clock is too far off to work with."),
    (ErrorKind::State, "StateError", "The state directory or file cannot be used."),
    (ErrorKind::NodeConflict, "NodeConflictError", "The node is in use elsewhere."),
    (ErrorKind::Store, "StoreError", "The store cannot be reached, is not set up, or refused."),
    (ErrorKind::Exhausted, "ExhaustedError", "A layout, a counter or a pool of nodes has run out."),
    (ErrorKind::Internal, "InternalError", "A bug in uniflake."),
];

/// In the order of [`KINDS`].
static CLASSES: PyOnceLock<Vec<Py<PyType>>> = PyOnceLock::new();

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let base = py.get_type::<UniflakeError>();
    base.setattr("reason", py.None())?;
    let make = |&(kind, name, doc): &(ErrorKind, &str, &str)| {
        let also = (kind == ErrorKind::InvalidInput).then(|| py.get_type::<PyValueError>());
        let bases = PyTuple::new(py, [base.clone()].into_iter().chain(also).collect::<Vec<_>>())?;
        // On the class, the kind survives a task queue that keeps only the class and the message.
        let attributes = PyDict::new(py);
        for (key, value) in [("kind", kind.as_str()), ("__module__", "uniflake"), ("__doc__", doc)]
        {
            attributes.set_item(key, value)?;
        }
        let class = py.get_type::<PyType>().call1((name, bases, attributes))?;
        PyResult::Ok(class.cast_into::<PyType>()?.unbind())
    };
    let classes = CLASSES.get_or_try_init(py, || KINDS.iter().map(make).collect())?;
    KINDS.iter().zip(classes).try_for_each(|((_, name, _), class)| module.add(name, class))?;
    module.add("UniflakeError", base)
}

pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let at = KINDS.iter().position(|(kind, ..)| *kind == error.kind());
    let class = match CLASSES.get(py).zip(at) {
        Some((classes, at)) => classes[at].bind(py).clone(),
        None => py.get_type::<UniflakeError>(),
    };
    let raised = PyErr::from_type(class, error.to_string());
    let (value, reason) = (raised.value(py), error.reason().map(ErrorReason::as_str));
    let described =
        value.setattr("kind", error.kind().as_str()).and_then(|()| value.setattr("reason", reason));
    described.err().unwrap_or(raised)
}

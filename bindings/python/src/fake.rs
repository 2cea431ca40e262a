//! What `python/uniflake/testing.py` is built on.

use pyo3::prelude::*;
use uniflake::internal::{self, FakeScope};

use crate::interpreter::{call, import};

#[pyfunction(name = "_begin_fake")]
pub fn begin_fake() {
    internal::begin_fake(FakeScope::Process);
}

#[pyfunction(name = "_end_fake")]
pub fn end_fake() {
    internal::end_fake(FakeScope::Process);
}

/// Gives fake IDs the test's time. The calls that may wait do this first, and all fake IDs come
/// through those.
pub fn read_clock(py: Python<'_>) -> PyResult<()> {
    if internal::is_faking() {
        internal::set_fake_time(call(&import(py, c"uniflake.testing")?, "_now_ms", ())?.extract()?);
    }
    Ok(())
}

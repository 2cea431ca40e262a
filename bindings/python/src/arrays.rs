//! What `python/uniflake/arrays.py` is built on. It makes the NumPy arrays, and these fill them.

use pyo3::prelude::*;
use uniflake::internal::{self, Part};

use crate::convert::{self, Any, OrRaise};
use crate::generator::generator_of;
use crate::ids::{Layout, or_default};
use crate::interpreter::waiting;

/// The address and length of a contiguous array of 64-bit items. The buffer protocol is not in the
/// stable ABI of Python 3.10, so this goes through NumPy's array interface.
fn memory(array: &Any<'_>, is_written: bool) -> PyResult<(*mut u64, usize)> {
    let interface = array.getattr("__array_interface__")?;
    let (address, is_read_only): (usize, bool) = interface.get_item("data")?.extract()?;
    let (length,): (usize,) = interface.get_item("shape")?.extract()?;
    let pointer = std::ptr::with_exposed_provenance_mut::<u64>(address);
    let is_plain = interface.get_item("strides")?.is_none()
        && interface.get_item("typestr")?.extract::<String>()?.get(2..) == Some("8")
        && !pointer.is_null()
        && pointer.is_aligned();
    match length {
        0 => Ok((std::ptr::dangling_mut(), 0)),
        _ if is_plain && !(is_written && is_read_only) => Ok((pointer, length)),
        _ => convert::invalid("expected a contiguous array of 64-bit integers"),
    }
}

/// `out` must be a new array, which nothing else refers to.
#[pyfunction(name = "_fill_with_ids")]
pub fn fill_with_ids(generator: &Any<'_>, out: &Any<'_>) -> PyResult<()> {
    let (py, generator, (pointer, length)) =
        (out.py(), generator_of(generator)?, memory(out, true)?);
    // SAFETY: `memory` has checked the array, which the caller keeps alive and has not shared.
    let out = unsafe { std::slice::from_raw_parts_mut(pointer, length) };
    waiting(py, || internal::fill_with_ids(generator, out))
}

/// `part` is `time`, `node`, or the index of a field. `out` must be a new array, as above.
#[pyfunction(name = "_decode_column")]
pub fn decode_column(
    layout: &Layout,
    part: &Any<'_>,
    ids: &Any<'_>,
    out: &Any<'_>,
) -> PyResult<()> {
    let part = match part.extract() {
        Ok(index) => Part::Field(index),
        Err(_) if part.eq("node")? => Part::Node,
        Err(_) => Part::UnixMs,
    };
    let ((ids, id_count), (out, out_count)) = (memory(ids, false)?, memory(out, true)?);
    // SAFETY: as above. The thread stays attached, so no other frees or resizes `ids` meanwhile.
    let (ids, out) = unsafe {
        (std::slice::from_raw_parts(ids, id_count), std::slice::from_raw_parts_mut(out, out_count))
    };
    internal::decode_column(&layout.0, part, ids, out).or_raise()
}

/// A layout argument as a `Layout`. `None` is the default generator's.
#[pyfunction(name = "_layout_of")]
pub fn layout_of(layout: Option<&Any<'_>>) -> PyResult<Layout> {
    or_default(layout).map(Layout)
}

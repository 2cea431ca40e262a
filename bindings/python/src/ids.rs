//! Layouts, reading and converting IDs, and the forms that need no generator.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::convert::{self, Any, OrRaise, text};
use crate::interpreter::import;
use crate::time;

/// An epoch, a tick and named fields: a preset, the text form, or the parts by keyword.
#[pyclass(frozen, eq, hash, module = "uniflake")]
#[derive(PartialEq, Hash)]
pub struct Layout(pub uniflake::Layout);

#[pymethods]
impl Layout {
    #[new]
    #[pyo3(signature = (text = "", *, epoch_ms = None, tick_ms = None, fields = None))]
    fn new(
        text: &str,
        epoch_ms: Option<&Any<'_>>,
        tick_ms: Option<&Any<'_>>,
        fields: Option<&Any<'_>>,
    ) -> PyResult<Self> {
        let mut parts = vec![text.to_owned()];
        parts.extend(epoch_ms.map(|ms| format!("epoch={ms}")));
        parts.extend(tick_ms.map(|ms| format!("tick={ms}")));
        parts.extend(fields.map(|fields| convert::pairs(fields, ':')).transpose()?);
        parts.join(",").parse().map(Self).or_raise()
    }

    #[getter]
    fn name(&self) -> Option<&'static str> {
        self.0.name()
    }

    #[getter]
    fn epoch_ms(&self) -> u64 {
        self.0.epoch_ms()
    }

    #[getter]
    fn tick_ms(&self) -> u64 {
        self.0.tick_ms()
    }

    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.fields().iter().map(|field| (&field.name, field.bits)).into_py_dict(py)
    }

    #[getter]
    fn bits(&self) -> u32 {
        self.0.bits()
    }

    #[getter]
    fn node_count(&self) -> u64 {
        self.0.node_count()
    }

    #[getter]
    fn last_unix_ms(&self) -> u64 {
        self.0.last_unix_ms()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Layout('{}')", self.0)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_string(),)
    }
}

pub fn or_default(layout: Option<&Any<'_>>) -> PyResult<uniflake::Layout> {
    match layout.map(|layout| layout.cast::<Layout>().map_err(|_| layout)) {
        Some(Ok(layout)) => Ok(layout.get().0.clone()),
        Some(Err(other)) => text(other)?.parse().or_raise(),
        None => uniflake::IdGenerator::global().layout().or_raise(),
    }
}

/// What an ID says under a layout.
#[pyclass(frozen, eq, hash, module = "uniflake")]
#[derive(PartialEq, Hash)]
pub struct Decoded(pub uniflake::Decoded);

#[pymethods]
impl Decoded {
    #[getter]
    fn id(&self) -> u64 {
        self.0.id()
    }

    #[getter]
    fn unix_ms(&self) -> u64 {
        self.0.unix_ms()
    }

    #[getter]
    fn time<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        time::datetime(py, self.0.time())
    }

    #[getter]
    fn node(&self) -> u64 {
        self.0.node()
    }

    #[getter]
    fn sequence(&self) -> u64 {
        self.0.sequence()
    }

    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.fields().into_py_dict(py)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, (u64, String))> {
        Ok((
            import(py, c"uniflake")?.getattr("decode")?,
            (self.0.id(), self.0.layout().to_string()),
        ))
    }

    fn __repr__(&self) -> String {
        let time = uniflake::internal::format_time(self.0.unix_ms());
        format!(
            "Decoded(id={}, time='{time}', node={}, sequence={})",
            self.0.id(),
            self.0.node(),
            self.0.sequence()
        )
    }
}

/// Takes an ID apart, under `layout` or else that of the default generator.
#[pyfunction(signature = (id, layout = None))]
pub fn decode(id: &Any<'_>, layout: Option<&Any<'_>>) -> PyResult<Decoded> {
    or_default(layout)?.decode(convert::id(id)?).map(Decoded).or_raise()
}

/// Reads an ID in strict decimal.
#[pyfunction]
pub fn parse_id(text: &Any<'_>) -> PyResult<u64> {
    convert::id(text)
}

/// `parse_id` for a key in a database, which must fit a signed 64-bit column.
#[pyfunction(name = "_parse_key")]
pub fn parse_key(value: &Any<'_>) -> PyResult<u64> {
    match convert::id(value)? {
        id if i64::try_from(id).is_ok() => Ok(id),
        id => uniflake::internal::parse_key(&id.to_string()).or_raise(),
    }
}

/// An ID as 13 lower-case characters of Crockford's base32.
#[pyfunction]
pub fn to_base32(id: &Any<'_>) -> PyResult<String> {
    convert::id(id).map(uniflake::to_base32)
}

/// Reads 13 characters of Crockford's base32, in either case.
#[pyfunction]
pub fn from_base32(text: &Any<'_>) -> PyResult<u64> {
    uniflake::from_base32(&convert::text(text)?).or_raise()
}

/// The smallest ID of the tick that holds an aware `datetime`.
#[pyfunction(signature = (time, layout = None))]
pub fn min_id_at(time: &Any<'_>, layout: Option<&Any<'_>>) -> PyResult<u64> {
    uniflake::min_id_at(time::system_time(time)?, Some(&or_default(layout)?)).or_raise()
}

/// The largest ID of the tick that holds an aware `datetime`.
#[pyfunction(signature = (time, layout = None))]
pub fn max_id_at(time: &Any<'_>, layout: Option<&Any<'_>>) -> PyResult<u64> {
    uniflake::max_id_at(time::system_time(time)?, Some(&or_default(layout)?)).or_raise()
}

/// The inverse of `decode`. It promises no uniqueness; `Backfill` does.
#[pyfunction(signature = (time, node, sequence = None, layout = None), text_signature = "(time, node, sequence=0, layout=None)")]
pub fn compose(
    time: &Any<'_>,
    node: &Any<'_>,
    sequence: Option<&Any<'_>>,
    layout: Option<&Any<'_>>,
) -> PyResult<u64> {
    let node = if node.hasattr("items")? { convert::pairs(node, '=')? } else { text(node)? };
    let sequence = sequence.map_or(Ok(0), |sequence| convert::number("sequence", sequence))?;
    uniflake::compose(time::system_time(time)?, node, sequence, Some(&or_default(layout)?))
        .or_raise()
}

/// An ID as digits that start with its date and time in the zone `tz`.
#[pyfunction(signature = (id, tz = None, layout = None), text_signature = "(id, tz='UTC', layout=None)")]
pub fn to_dated(id: &Any<'_>, tz: Option<&Any<'_>>, layout: Option<&Any<'_>>) -> PyResult<String> {
    uniflake::to_dated(convert::id(id)?, &time::zone(tz)?, Some(&or_default(layout)?)).or_raise()
}

/// The inverse of `to_dated`, given the same zone and layout.
#[pyfunction(signature = (text, tz = None, layout = None), text_signature = "(text, tz='UTC', layout=None)")]
pub fn from_dated(text: &Any<'_>, tz: Option<&Any<'_>>, layout: Option<&Any<'_>>) -> PyResult<u64> {
    uniflake::from_dated(&convert::text(text)?, &time::zone(tz)?, Some(&or_default(layout)?))
        .or_raise()
}

/// A MongoDB ObjectId, as 24 hex digits.
#[pyfunction]
pub fn object_id() -> PyResult<String> {
    uniflake::object_id().or_raise()
}

/// The time in a UUIDv7, an ObjectId or a uniqid.
#[pyfunction]
pub fn time_of<'py>(text: &Any<'py>) -> PyResult<Any<'py>> {
    time::datetime(text.py(), uniflake::time_of(&convert::text(text)?).or_raise()?)
}

//! `datetime`, to and from the core's times.

use std::time::{SystemTime, UNIX_EPOCH};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::convert::{Any, OrRaise, invalid, text};
use crate::interpreter::{call, import};

struct Datetime {
    class: Py<PyAny>,
    /// The start of 1970 in UTC.
    epoch: Py<PyAny>,
    timedelta: Py<PyAny>,
}

/// freezegun puts a subclass in `datetime`'s place for a while, which must not be the one kept.
fn real(py: Python<'_>) -> PyResult<&Datetime> {
    static REAL: PyOnceLock<Datetime> = PyOnceLock::new();
    if let Some(real) = REAL.get(py) {
        return Ok(real);
    }
    let module = import(py, c"datetime")?;
    let mut class = module.getattr("datetime")?;
    for base in class.getattr("__mro__")?.try_iter()? {
        let base = base?;
        if base.getattr("__name__")?.eq("datetime")? {
            class = base;
        }
    }
    let utc = module.getattr("timezone")?.getattr("utc")?;
    let epoch = class.call1((1970, 1, 1, 0, 0, 0, 0, utc))?.unbind();
    let timedelta = module.getattr("timedelta")?.unbind();
    Ok(REAL.get_or_init(py, || Datetime { class: class.unbind(), epoch, timedelta }))
}

/// A `datetime` goes through its text, so that the core refuses one without a zone.
pub fn system_time(time: &Any<'_>) -> PyResult<SystemTime> {
    let is_datetime = time.is_instance(real(time.py())?.class.bind(time.py()))?;
    let time = if is_datetime { call(time, "isoformat", ())? } else { time.clone() };
    uniflake::parse_time(&text(&time)?).or_raise()
}

/// An aware `datetime` in UTC.
pub fn datetime(py: Python<'_>, time: SystemTime) -> PyResult<Any<'_>> {
    let (real, since) = (real(py)?, time.duration_since(UNIX_EPOCH).unwrap_or_default());
    let span = real.timedelta.bind(py).call1((0, since.as_secs(), since.subsec_micros()));
    span.and_then(|span| real.epoch.bind(py).add(span)).or_else(|_| {
        invalid("that time is past the year 9999, where datetime ends; is the layout right?")
    })
}

/// A zone's name or offset. A `tzinfo` writes itself as one.
pub fn zone(tz: Option<&Any<'_>>) -> PyResult<String> {
    tz.map_or(Ok("UTC".into()), text)
}

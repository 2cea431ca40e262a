//! Python's values to the core's, and the core's errors to Python's.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyRange, PyRangeMethods, PyString, PyTuple};
use uniflake::internal::Value;
use uniflake::{Error, ErrorKind, Settings, internal};

use crate::error::exception;
use crate::interpreter::{self, call};

pub type Any<'py> = Bound<'py, PyAny>;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for uniflake::Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(raise)
    }
}

#[cold]
fn raise(error: Error) -> PyErr {
    Python::attach(|py| exception(py, &error))
}

pub fn invalid<T>(message: impl Into<String>) -> PyResult<T> {
    Err(raise(Error::new(ErrorKind::InvalidInput, message)))
}

pub fn text(value: &Any<'_>) -> PyResult<String> {
    Ok(interpreter::str(value)?.cast::<PyString>()?.to_string_lossy().into_owned())
}

/// Whatever is not a plain integer goes to the core as text, to be read or refused there.
fn integer(value: &Any<'_>, parse: impl FnOnce(&str) -> uniflake::Result<u64>) -> PyResult<u64> {
    let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBool>();
    match (!is_text).then(|| value.extract().ok()).flatten() {
        Some(integer) => Ok(integer),
        None => parse(&text(value)?).or_raise(),
    }
}

pub fn id(value: &Any<'_>) -> PyResult<u64> {
    integer(value, uniflake::parse_id)
}

pub fn number(name: &str, value: &Any<'_>) -> PyResult<u64> {
    integer(value, |text| internal::parse_number(name, text))
}

/// What a call puts in a layout's `@` field.
#[inline]
pub fn call_value(value: &Any<'_>) -> PyResult<u64> {
    number("the value", value)
}

pub fn count(value: &Any<'_>) -> PyResult<usize> {
    internal::batch_size(number("a batch's size", value)?.into()).or_raise()
}

/// The items of a list or any other iterable. Text would give its characters, so it is refused.
pub fn items<T>(
    name: &str,
    value: &Any<'_>,
    read: impl Fn(&Any<'_>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
    let Some(items) = value.try_iter().ok().filter(|_| !is_text) else {
        return invalid(format!(
            "{name} must be a list or another collection, not one {}",
            value.get_type().name()?
        ));
    };
    // One too many is enough for the core to refuse them.
    items.take(uniflake::MAX_BATCH + 1).map(|item| read(&item?)).collect()
}

/// The items of a mapping, or of a sequence of pairs, as `key{between}value` with commas between.
pub fn pairs(value: &Any<'_>, between: char) -> PyResult<String> {
    let all = if value.hasattr("items")? { call(value, "items", ())? } else { value.clone() };
    let written =
        items("named parts", &all, |pair| match &items("a named part", pair, text)?[..] {
            [name, value] => Ok(format!("{name}{between}{value}")),
            _ => invalid("a named part is a pair of a name and a number"),
        });
    Ok(written?.join(","))
}

fn typed(value: &Any<'_>) -> PyResult<Value> {
    let py = value.py();
    let class = value.get_type();
    Ok(if value.is_instance_of::<PyString>() {
        Value::Text(value.extract()?)
    } else if let Ok(flag) = value.extract() {
        Value::Boolean(flag)
    } else if class.hasattr("__index__")? {
        Value::Integer(text(&call(value, "__index__", ())?)?)
    } else if value.is_instance_of::<PyRange>() {
        Value::Text(range_text(value)?.into())
    } else if class.hasattr("__fspath__")? {
        return typed(&call(value, "__fspath__", ())?);
    } else if value.hasattr("items")? {
        Value::Parts(pairs(value, '=')?)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        Value::List(value.try_iter()?.map(|item| text(&item?)).collect::<PyResult<_>>()?)
    } else if class.module()? == "builtins"
        || class.getattr("__str__")?.is(py.get_type::<PyAny>().getattr("__str__")?)
    {
        Value::Other(class.name()?.to_string())
    } else {
        // A `Layout`, or a URL as another library holds it.
        Value::Text(text(value)?.into())
    })
}

pub fn set(settings: &mut Settings, name: &str, value: &Any<'_>) -> PyResult<()> {
    if value.is_none() {
        return Ok(());
    }
    internal::set_value(settings, name, typed(value)?).or_raise()
}

pub fn settings(given: Option<&Bound<'_, PyDict>>) -> PyResult<Settings> {
    let mut settings = Settings::new();
    for (name, value) in given.into_iter().flatten() {
        set(&mut settings, &text(&name)?, &value)?;
    }
    Ok(settings)
}

/// A `range`, a pair of the first node and the last, or text.
pub fn nodes(value: Option<&Any<'_>>) -> PyResult<Option<std::ops::RangeInclusive<u64>>> {
    value.map(|value| internal::parse_nodes(&range_text(value)?).or_raise()).transpose()
}

fn range_text(value: &Any<'_>) -> PyResult<String> {
    Ok(match (value.cast::<PyRange>(), value.extract::<[i128; 2]>()) {
        (Ok(range), _) if range.step()? == 1 => format!("{}-{}", range.start()?, range.stop()? - 1),
        (Err(_), Ok([first, last])) => format!("{first}-{last}"),
        _ => text(value)?,
    })
}

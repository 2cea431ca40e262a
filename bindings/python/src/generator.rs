//! `IdGenerator`, and the functions of the default one.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use uniflake::{IdGenerator as Core, NodeSource, internal};

use crate::convert::{self, Any, OrRaise};
use crate::ids::{Decoded, Layout};
use crate::interpreter::{call, import, waiting};
use crate::pickle::{Arguments, Parts};

/// A source of snowflake IDs with its own settings. Cheap to make.
#[pyclass(frozen, module = "uniflake")]
pub struct IdGenerator(pub Core, Arguments);

/// The generator behind an `IdGenerator`, or the default one for `None`.
pub fn generator_of<'a>(source: &'a Any<'_>) -> PyResult<&'a Core> {
    if source.is_none() {
        return Ok(Core::global());
    }
    Ok(&source.cast::<IdGenerator>()?.get().0)
}

#[inline]
fn draw(py: Python<'_>, generator: &Core) -> PyResult<u64> {
    generator.try_next_id().map_or_else(|| waiting(py, || generator.next_id()), Ok)
}

fn draw_many(py: Python<'_>, generator: &Core, n: &Any<'_>) -> PyResult<Vec<u64>> {
    let count = convert::count(n)?;
    waiting(py, || generator.next_ids(count))
}

#[inline]
pub fn draw_for(generator: &Core, value: &Any<'_>) -> PyResult<u64> {
    let (py, value) = (value.py(), convert::call_value(value)?);
    generator
        .try_next_id_for(value)
        .map_or_else(|| waiting(py, || generator.next_id_for(value)), Ok)
}

fn draw_many_for(generator: &Core, value: &Any<'_>, n: &Any<'_>) -> PyResult<Vec<u64>> {
    let (value, count) = (convert::call_value(value)?, convert::count(n)?);
    waiting(n.py(), || generator.next_ids_for(value, count))
}

fn draw_uniqid(
    py: Python<'_>,
    generator: &Core,
    prefix: &str,
    more_entropy: bool,
) -> PyResult<String> {
    let ready = generator.try_uniqid(prefix, more_entropy);
    ready.map_or_else(|| waiting(py, || generator.uniqid(prefix, more_entropy)), Ok)
}

fn read_status<'py>(py: Python<'py>, generator: &Core) -> PyResult<Any<'py>> {
    let json = waiting(py, || generator.status())?.to_json();
    call(&import(py, c"json")?, "loads", (json,))
}

impl IdGenerator {
    pub fn of(py: Python<'_>, generator: Core) -> PyResult<Self> {
        Ok(Self(generator, Arguments::new(py, (), None)?))
    }

    /// The state directory, if a pickle would carry a set node. A node from a variable or from the
    /// settings file is not among the arguments, and so stays behind.
    fn dir_of_carried_node(&self, py: Python<'_>) -> PyResult<Option<PathBuf>> {
        if !self.1.has(py, "node")? {
            return Ok(None);
        }
        let status = waiting(py, || self.0.status())?;
        let is_set = status.node_source == NodeSource::Set;
        Ok(status.state_file.parent().filter(|_| is_set).map(PathBuf::from))
    }
}

#[pymethods]
impl IdGenerator {
    #[new]
    #[pyo3(signature = (**settings))]
    fn new(py: Python<'_>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let (arguments, settings) =
            (Arguments::new(py, (), settings)?, convert::settings(settings)?);
        Ok(Self(waiting(py, || Core::new(&settings))?, arguments))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> Parts<'py> {
        self.1.parts(py)
    }

    fn __getstate__(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        self.dir_of_carried_node(py)?.map(|dir| internal::origin(&dir)).transpose().or_raise()
    }

    fn __setstate__(&self, py: Python<'_>, origin: u64) -> PyResult<()> {
        let dir = self.dir_of_carried_node(py)?;
        dir.map_or(Ok(()), |dir| internal::check_origin(&dir, origin)).or_raise()
    }

    /// The status shows no password.
    fn __repr__(&self, py: Python<'_>) -> String {
        let Ok(status) = waiting(py, || self.0.status()) else { return "<IdGenerator>".into() };
        let node = status.node.map_or("none yet".into(), |node| node.to_string());
        let source = status.store.unwrap_or_else(|| status.node_source.as_str().into());
        format!("<IdGenerator layout={} node={node} ({source})>", status.layout)
    }

    /// An ID.
    fn next_id(&self, py: Python<'_>) -> PyResult<u64> {
        draw(py, &self.0)
    }

    /// A list of `n` increasing IDs, at most `MAX_BATCH`.
    fn next_ids(&self, py: Python<'_>, n: &Any<'_>) -> PyResult<Vec<u64>> {
        draw_many(py, &self.0, n)
    }

    /// An ID with `value` in the layout's `@` field.
    fn next_id_for(&self, value: &Any<'_>) -> PyResult<u64> {
        draw_for(&self.0, value)
    }

    /// A list of `n` increasing IDs with `value` in the layout's `@` field.
    fn next_ids_for(&self, value: &Any<'_>, n: &Any<'_>) -> PyResult<Vec<u64>> {
        draw_many_for(&self.0, value, n)
    }

    /// An ID in decimal, which is safe in JSON.
    fn next_string(&self, py: Python<'_>) -> PyResult<String> {
        Ok(draw(py, &self.0)?.to_string())
    }

    /// An ID as 13 sortable characters.
    fn next_base32(&self, py: Python<'_>) -> PyResult<String> {
        draw(py, &self.0).map(uniflake::to_base32)
    }

    /// An ID in the format of PHP's `uniqid()`.
    #[pyo3(signature = (prefix = "", more_entropy = false))]
    fn uniqid(&self, py: Python<'_>, prefix: &str, more_entropy: bool) -> PyResult<String> {
        draw_uniqid(py, &self.0, prefix, more_entropy)
    }

    /// Takes an ID apart under this generator's layout.
    fn decode(&self, id: &Any<'_>) -> PyResult<Decoded> {
        self.0.decode(convert::id(id)?).map(Decoded).or_raise()
    }

    /// The layout, node, state file, lead and lease, as a dict.
    fn status<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        read_status(py, &self.0)
    }

    /// This generator's layout.
    #[getter]
    fn layout(&self) -> PyResult<Layout> {
        self.0.layout().map(Layout).or_raise()
    }
}

/// Replaces the default generator's settings. If they are refused, the former ones stay.
///
/// The node or store stays unless these name one. Later generators and child processes take it too.
#[pyfunction(signature = (**settings))]
pub fn configure(py: Python<'_>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
    let settings = convert::settings(settings)?;
    waiting(py, || uniflake::configure(&settings))?;
    crate::framework::tell_children(py, false)
}

/// A list of `n` increasing IDs, at most `MAX_BATCH`.
#[pyfunction]
pub fn next_ids(py: Python<'_>, n: &Any<'_>) -> PyResult<Vec<u64>> {
    draw_many(py, Core::global(), n)
}

/// A list of `n` increasing IDs with `value` in the layout's `@` field.
#[pyfunction]
pub fn next_ids_for(value: &Any<'_>, n: &Any<'_>) -> PyResult<Vec<u64>> {
    draw_many_for(Core::global(), value, n)
}

/// An ID in decimal, which is safe in JSON.
#[pyfunction]
pub fn next_string(py: Python<'_>) -> PyResult<String> {
    Ok(draw(py, Core::global())?.to_string())
}

/// An ID as 13 sortable characters.
#[pyfunction]
pub fn next_base32(py: Python<'_>) -> PyResult<String> {
    draw(py, Core::global()).map(uniflake::to_base32)
}

/// An ID in the format of PHP's `uniqid()`.
#[pyfunction(signature = (prefix = "", more_entropy = false))]
pub fn uniqid(py: Python<'_>, prefix: &str, more_entropy: bool) -> PyResult<String> {
    draw_uniqid(py, Core::global(), prefix, more_entropy)
}

/// The default generator's layout, node, state file, lead and lease, as a dict.
#[pyfunction]
pub fn status(py: Python<'_>) -> PyResult<Any<'_>> {
    read_status(py, Core::global())
}

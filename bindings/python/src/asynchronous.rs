//! What the coroutines in `python/uniflake/_async.py` are built on.

use pyo3::prelude::*;
use uniflake::internal::{IdSource, Waiters};

use crate::convert::{self, Any};
use crate::generator::generator_of;
use crate::interpreter::waiting;
use crate::store::{DailyCounter, IdCounter};

/// Each waiter is an `asyncio.Future`.
static WAITERS: Waiters<Py<PyAny>> = Waiters::new();

/// A future, with its IDs or else its exception.
type Answer = (Py<PyAny>, Vec<u64>, Option<Py<PyAny>>);

/// The queue of those who wait for a generator, a counter, or with `None` the default generator.
#[pyclass(frozen, name = "_Queue", module = "uniflake._native")]
pub struct Queue(IdSource);

#[pymethods]
impl Queue {
    #[new]
    #[pyo3(signature = (source, value = None))]
    fn new(source: &Any<'_>, value: Option<&Any<'_>>) -> PyResult<Self> {
        Ok(Self(match (source.cast::<IdCounter>(), source.cast::<DailyCounter>(), value) {
            (Ok(counter), ..) => counter.get().0.clone().into(),
            (_, Ok(counter), _) => counter.get().0.clone().into(),
            (.., None) => generator_of(source)?.clone().into(),
            (.., Some(value)) => {
                IdSource::for_value(generator_of(source)?.clone(), convert::call_value(value)?)
            }
        }))
    }

    /// True if the caller must have a thread call `serve` until it gives `None`.
    fn join(&self, n: &Any<'_>, future: Py<PyAny>) -> PyResult<bool> {
        Ok(WAITERS.join(&self.0, convert::count(n)?, future))
    }

    /// Draws for the oldest requests. `None` once nobody waits.
    fn serve(&self, py: Python<'_>) -> PyResult<Option<Vec<Answer>>> {
        let answer = |(future, drawn)| match drawn {
            Ok(ids) => (future, ids, None),
            Err(error) => (
                future,
                Vec::new(),
                Some(crate::error::exception(py, &error).into_value(py).into_any()),
            ),
        };
        let answers = waiting(py, || Ok(WAITERS.serve(&self.0)))?;
        Ok(answers.map(|answers| answers.into_iter().map(answer).collect()))
    }
}

/// An ID, if that needs no waiting.
#[pyfunction(name = "_try_next_id")]
pub fn try_next_id(source: &Any<'_>) -> PyResult<Option<u64>> {
    Ok(match source.cast::<IdCounter>() {
        Ok(counter) => counter.get().0.try_next_id(),
        Err(_) => generator_of(source)?.try_next_id(),
    })
}

#[pyfunction(name = "_try_next_id_for")]
pub fn try_next_id_for(source: &Any<'_>, value: &Any<'_>) -> PyResult<Option<u64>> {
    Ok(generator_of(source)?.try_next_id_for(convert::call_value(value)?))
}

/// The text for one of the numbers that a daily counter's queue gives.
#[pyfunction(name = "_daily_text")]
pub fn daily_text(number: u64) -> String {
    uniflake::internal::daily_text(number)
}

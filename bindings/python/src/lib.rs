//! The private native module under the `uniflake` package. It converts values and errors.

mod arrays;
mod asynchronous;
mod backfill;
mod cipher;
mod convert;
mod error;
mod fake;
mod fast;
mod framework;
mod generator;
mod ids;
mod interpreter;
mod pickle;
mod store;
mod time;

use pyo3::prelude::*;
use pyo3::types::PyCFunction;

/// Runs the `uniflake` command, and returns its exit code.
#[pyfunction(name = "_run_command")]
fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| uniflake_cli::main(&arguments))
}

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    uniflake::internal::queue_warnings();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_BATCH", uniflake::MAX_BATCH)?;
    error::register(module)?;
    fake::register(module)?;
    arrays::register(module)?;
    asynchronous::register(module)?;
    add_functions!(module: run_command);
    module.add_class::<backfill::Backfill>()?;
    cipher::register(module)?;
    fast::register(module)?;
    framework::register(module)?;
    generator::register(module)?;
    ids::register(module)?;
    store::register(module)?;
    // Django writes this path into migrations, and pickle into its streams.
    for function in
        module.dict().values().iter().filter(|value| value.is_instance_of::<PyCFunction>())
    {
        function.setattr("__module__", "uniflake")?;
    }
    // PyO3 keeps one, but the package lists what is public.
    module.delattr("__all__")
}

macro_rules! add_functions {
    ($module:ident: $($function:ident),+) => {
        $($module.add_function(wrap_pyfunction!($function, $module)?)?;)+
    };
}
use add_functions;

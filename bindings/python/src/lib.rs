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

#[pyo3::pymodule(gil_used = false)]
mod _native {
    use pyo3::prelude::*;
    use pyo3::types::PyCFunction;

    #[pymodule_export]
    use crate::{
        arrays::{decode_column, fill_with_ids, layout_of},
        asynchronous::{Queue, daily_text, try_next_id, try_next_id_for},
        backfill::Backfill,
        cipher::{IdCipher, PublicIds},
        fake::{begin_fake, end_fake},
        framework::{
            configurations, conversion, follow_django, generator_for, next_spaced_id, prepare_store,
        },
        generator::{
            IdGenerator, configure, next_base32, next_ids, next_ids_for, next_string, status,
            uniqid,
        },
        ids::{
            Decoded, Layout, compose, decode, from_base32, from_dated, max_id_at, min_id_at,
            object_id, parse_id, parse_key, time_of, to_base32, to_dated,
        },
        store::{DailyCounter, IdCounter, create_counter, init_store, recover_store, store_ddl},
    };

    /// Runs the `uniflake` command, and returns its exit code.
    #[pyfunction(name = "_run_command")]
    fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| uniflake_cli::main(&arguments))
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        uniflake::internal::queue_warnings();
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("MAX_BATCH", uniflake::MAX_BATCH)?;
        crate::error::register(module)?;
        crate::fast::register(module)?;
        // Django writes this path into migrations, and pickle into its streams.
        for function in module.dict().values() {
            if function.is_instance_of::<PyCFunction>() {
                function.setattr("__module__", "uniflake")?;
            }
        }
        // PyO3 keeps one, but the package lists what is public.
        module.delattr("__all__")
    }
}

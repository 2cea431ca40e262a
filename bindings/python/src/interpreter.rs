//! Waiting without the GIL, and running Python code from Rust.

use std::ffi::{CStr, c_char, c_int};
use std::io::Write;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{BoundObject, ffi, intern};
use uniflake::internal;

use crate::convert::{Any, OrRaise};

// PyO3 declares these as functions that never unwind.
unsafe extern "C-unwind" {
    fn PyImport_ImportModule(name: *const c_char) -> *mut ffi::PyObject;
    fn PyImport_GetModule(name: *mut ffi::PyObject) -> *mut ffi::PyObject;
    fn PyObject_CallObject(
        function: *mut ffi::PyObject,
        arguments: *mut ffi::PyObject,
    ) -> *mut ffi::PyObject;
    fn PyObject_Str(value: *mut ffi::PyObject) -> *mut ffi::PyObject;
    fn PyErr_CheckSignals() -> c_int;
}

/// Python code may give the GIL up at any line. If the interpreter has begun to exit meanwhile,
/// Python before 3.14 ends the thread with `pthread_exit`, whose unwinding through Rust aborts the
/// process. So the thread is stopped here until the process ends, as later versions do themselves.
fn park_if_ended<T>(enter: impl FnOnce() -> T) -> T {
    struct ParkIfUnwound;
    impl Drop for ParkIfUnwound {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    let guard = ParkIfUnwound;
    let result = enter();
    std::mem::forget(guard);
    result
}

/// # Safety
///
/// `enter` returns a new reference, or null with an exception set.
unsafe fn run<'py>(
    py: Python<'py>,
    enter: impl FnOnce() -> *mut ffi::PyObject,
) -> PyResult<Any<'py>> {
    // SAFETY: the caller's promise.
    unsafe { Bound::from_owned_ptr_or_err(py, park_if_ended(enter)) }
}

pub fn import<'py>(py: Python<'py>, name: &CStr) -> PyResult<Any<'py>> {
    // SAFETY: the thread is attached, and the function returns a new reference.
    unsafe { run(py, || PyImport_ImportModule(name.as_ptr())) }
}

/// Calls a method that may be written in Python.
pub fn call<'py>(
    object: &Any<'py>,
    method: &str,
    arguments: impl IntoPyObject<'py, Target = PyTuple, Error: Into<PyErr>>,
) -> PyResult<Any<'py>> {
    let function = object.getattr(method)?;
    let arguments = arguments.into_pyobject(object.py()).map_err(Into::into)?.into_bound();
    // SAFETY: as in `import`, and both objects outlive the call.
    unsafe { run(object.py(), || PyObject_CallObject(function.as_ptr(), arguments.as_ptr())) }
}

/// `str(value)`.
pub fn str<'py>(value: &Any<'py>) -> PyResult<Any<'py>> {
    // SAFETY: as in `call`.
    unsafe { run(value.py(), || PyObject_Str(value.as_ptr())) }
}

/// The calling thread's state, through which a waiting call takes the GIL back for a moment.
struct ThreadState(*mut ffi::PyThreadState);

// SAFETY: `Python::detach` asks for `Send`, but runs its closure on the same thread.
unsafe impl Send for ThreadState {}

impl ThreadState {
    /// Runs Python's signal handlers, and says whether one raised. The exception stays set.
    ///
    /// # Safety
    ///
    /// This is the thread's own state, and the thread is detached from it.
    unsafe fn check_signals(&self) -> bool {
        // SAFETY: the caller's promise. The thread is detached again afterwards.
        unsafe {
            ffi::PyEval_RestoreThread(self.0);
            let has_raised =
                !ffi::PyErr_Occurred().is_null() || park_if_ended(|| PyErr_CheckSignals()) != 0;
            ffi::PyEval_SaveThread();
            has_raised
        }
    }
}

/// Runs what may wait, and then logs any warnings. Other threads run meanwhile, and so do signal
/// handlers: an exception from one, such as `KeyboardInterrupt`, ends the call.
pub fn waiting<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> uniflake::Result<T> + Send,
) -> PyResult<T> {
    crate::fake::read_clock(py)?;
    crate::framework::read_database(py)?;
    let is_on_a_loop = is_on_an_event_loop(py);
    let work = move || if is_on_a_loop { internal::without_patience(work) } else { work() };
    // SAFETY: the thread is attached.
    let state = ThreadState(unsafe { ffi::PyThreadState_Get() });
    let result = py.detach(move || {
        // SAFETY: the core calls the hook only on this thread, and only during `work`.
        let is_interrupted = || unsafe { state.check_signals() };
        internal::guard(|| internal::interruptible(&is_interrupted, work))
    });
    let interruption = PyErr::take(py);
    while let Some(warning) = internal::take_warning() {
        log(py, &warning)?;
    }
    interruption.map_or_else(|| result.or_raise(), Err)
}

/// Whether this thread is running an asyncio loop, which a routine renewal must not hold up.
/// Elsewhere the caller stays a moment for one, since its process may be about to exit or fork.
fn is_on_an_event_loop(py: Python<'_>) -> bool {
    // SAFETY: the thread is attached. The function imports nothing, and returns a new reference,
    // or null if the module is not loaded.
    let module = unsafe {
        let name = intern!(py, "_asyncio").as_ptr();
        Bound::from_owned_ptr_or_opt(py, park_if_ended(|| PyImport_GetModule(name)))
    };
    let Some(module) = module else {
        // The lookup itself fails while the interpreter exits.
        drop(PyErr::take(py));
        return false;
    };
    // This function is written in C, so it keeps the GIL.
    module.call_method0(intern!(py, "_get_running_loop")).is_ok_and(|running| !running.is_none())
}

fn log(py: Python<'_>, warning: &str) -> PyResult<()> {
    let logged = import(py, c"logging")
        .and_then(|logging| call(&logging, "getLogger", ("uniflake",)))
        .and_then(|logger| call(&logger, "warning", (warning,)));
    match logged {
        // Nothing can be imported once the interpreter is exiting, and a handler may be broken.
        Err(error) if error.is_instance_of::<PyException>(py) => {
            let _ = writeln!(std::io::stderr(), "uniflake: {warning}");
            Ok(())
        }
        other => other.map(drop),
    }
}

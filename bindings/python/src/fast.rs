//! `next_id()`, as a bare CPython function.
//!
//! PyO3's wrapper costs more than the ID does. And the interpreter has a direct path to a
//! `METH_FASTCALL` function, which it lacks for one declared to take no argument.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use pyo3::ffi;
use pyo3::prelude::*;
use uniflake::{IdGenerator, internal};

use crate::interpreter::waiting;

/// [`wait_for_id`] as a Python function.
static SLOW_PATH: AtomicPtr<ffi::PyObject> = AtomicPtr::new(null_mut());

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    SLOW_PATH.store(wrap_pyfunction!(wait_for_id, module)?.into_ptr(), Release);
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"next_id".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFast: next_id },
        ml_flags: ffi::METH_FASTCALL,
        ml_doc: c"next_id()\n--\n\nAn ID from the default generator.".as_ptr(),
    }));
    // SAFETY: the definition is never freed, its flags match its function, and the result is a
    // new reference or null with an exception set.
    let function = unsafe {
        let function = ffi::PyCFunction_NewEx(definition, module.as_ptr(), null_mut());
        Bound::from_owned_ptr_or_err(module.py(), function)?
    };
    module.add("next_id", function)
}

unsafe extern "C" fn next_id(
    _: *mut ffi::PyObject,
    _: *mut *mut ffi::PyObject,
    arguments: ffi::Py_ssize_t,
) -> *mut ffi::PyObject {
    match internal::guard(|| Ok(IdGenerator::global().try_next_id())) {
        // SAFETY: the interpreter calls this on a thread that is attached to it.
        Ok(Some(id)) if arguments == 0 => unsafe { ffi::PyLong_FromUnsignedLongLong(id) },
        // SAFETY: the same.
        _ => unsafe { call_slow_path(arguments) },
    }
}

/// Enters PyO3 as the interpreter would. `Python::attach` panics while the interpreter exits, and
/// waits for ever in a sub-interpreter.
#[cold]
unsafe fn call_slow_path(arguments: ffi::Py_ssize_t) -> *mut ffi::PyObject {
    // SAFETY: the thread is attached, and `register` stored a function that is never freed.
    unsafe {
        if arguments != 0 {
            ffi::PyErr_SetString(ffi::PyExc_TypeError, c"next_id() takes no arguments".as_ptr());
            return null_mut();
        }
        ffi::PyObject_CallNoArgs(SLOW_PATH.load(Acquire))
    }
}

#[pyfunction]
fn wait_for_id(py: Python<'_>) -> PyResult<u64> {
    waiting(py, uniflake::next_id)
}

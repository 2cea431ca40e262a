//! `next_id()`, `next_id_for()`, `uuid4()` and `uuid7()`, as bare CPython functions.
//!
//! PyO3's wrapper costs more than the ID does. So these answer the ordinary call themselves, and
//! hand every other to a PyO3 function with the same arguments.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};
use uniflake::{IdGenerator, internal};

use crate::convert::{Any, OrRaise};
use crate::generator::draw_for;
use crate::interpreter::waiting;

static SLOW_NEXT_ID: SlowPath = SlowPath::new(null_mut());
static SLOW_NEXT_ID_FOR: SlowPath = SlowPath::new(null_mut());
static SLOW_UUID4: SlowPath = SlowPath::new(null_mut());
static SLOW_UUID7: SlowPath = SlowPath::new(null_mut());

/// A PyO3 function that is never freed.
type SlowPath = AtomicPtr<ffi::PyObject>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let keep = |place: &SlowPath, function: Bound<'_, PyCFunction>| {
        place.store(function.into_ptr(), Release);
    };
    keep(&SLOW_NEXT_ID, wrap_pyfunction!(slow_next_id, module)?);
    keep(&SLOW_NEXT_ID_FOR, wrap_pyfunction!(slow_next_id_for, module)?);
    keep(&SLOW_UUID4, wrap_pyfunction!(slow_uuid4, module)?);
    keep(&SLOW_UUID7, wrap_pyfunction!(slow_uuid7, module)?);
    // The interpreter has a direct path to a `METH_FASTCALL` function, which it lacks for one that
    // is declared to take no argument.
    let doc = c"next_id()\n--\n\nAn ID from the default generator.";
    let function = ffi::PyMethodDefPointer { PyCFunctionFast: next_id };
    add(module, c"next_id", doc, function, ffi::METH_FASTCALL)?;
    let doc = c"uuid4()\n--\n\nA random UUID, as text.";
    let function = ffi::PyMethodDefPointer { PyCFunctionFast: uuid::<4> };
    add(module, c"uuid4", doc, function, ffi::METH_FASTCALL)?;
    let doc = c"uuid7()\n--\n\nA UUID that starts with the time. Each is larger than this process's last.";
    let function = ffi::PyMethodDefPointer { PyCFunctionFast: uuid::<7> };
    add(module, c"uuid7", doc, function, ffi::METH_FASTCALL)?;
    let doc = c"next_id_for(value)\n--\n\nAn ID with `value` in the layout's `@` field.";
    let function = ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: next_id_for };
    add(module, c"next_id_for", doc, function, ffi::METH_FASTCALL | ffi::METH_KEYWORDS)
}

fn add(
    module: &Bound<'_, PyModule>,
    name: &'static CStr,
    doc: &'static CStr,
    ml_meth: ffi::PyMethodDefPointer,
    ml_flags: i32,
) -> PyResult<()> {
    let definition =
        ffi::PyMethodDef { ml_name: name.as_ptr(), ml_meth, ml_flags, ml_doc: doc.as_ptr() };
    // SAFETY: the definition is never freed, its flags match its function, and the result is a
    // new reference or null with an exception set.
    let function = unsafe {
        let definition = Box::leak(Box::new(definition));
        let function = ffi::PyCFunction_NewEx(definition, module.as_ptr(), null_mut());
        Bound::from_owned_ptr_or_err(module.py(), function)?
    };
    module.add(name.to_string_lossy(), function)
}

unsafe extern "C" fn next_id(
    _: *mut ffi::PyObject,
    arguments: *mut *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
) -> *mut ffi::PyObject {
    match internal::guard(|| Ok(IdGenerator::global().try_next_id())) {
        // SAFETY: the interpreter calls this on a thread that is attached to it.
        Ok(Some(id)) if count == 0 => unsafe { ffi::PyLong_FromUnsignedLongLong(id) },
        // SAFETY: the same, and the arguments are passed on as they came.
        _ => unsafe { call(&SLOW_NEXT_ID, arguments, count, null_mut()) },
    }
}

unsafe extern "C" fn next_id_for(
    _: *mut ffi::PyObject,
    arguments: *const *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: the thread is attached, and `arguments` holds at least `count` objects.
    unsafe {
        if count == 1 && names.is_null() && ffi::PyLong_CheckExact(*arguments) != 0 {
            // An integer that overflows gives -1, which fits no field.
            let value = ffi::PyLong_AsLongAndOverflow(*arguments, &mut 0) as u64;
            if let Ok(Some(id)) =
                internal::guard(|| Ok(IdGenerator::global().try_next_id_for(value)))
            {
                return ffi::PyLong_FromUnsignedLongLong(id);
            }
        }
        call(&SLOW_NEXT_ID_FOR, arguments, count, names)
    }
}

unsafe extern "C" fn uuid<const VERSION: u8>(
    _: *mut ffi::PyObject,
    arguments: *mut *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
) -> *mut ffi::PyObject {
    let draw = if VERSION == 4 { internal::uuid4_digits } else { internal::uuid7_digits };
    let slow_path = if VERSION == 4 { &SLOW_UUID4 } else { &SLOW_UUID7 };
    // SAFETY: as in `next_id`. The text is 36 bytes of ASCII.
    unsafe {
        match internal::guard(draw) {
            Ok(text) if count == 0 => ffi::PyUnicode_FromStringAndSize(text.as_ptr().cast(), 36),
            _ => call(slow_path, arguments, count, null_mut()),
        }
    }
}

/// Enters PyO3 as the interpreter would. `Python::attach` panics while the interpreter exits, and
/// waits for ever in a sub-interpreter.
#[cold]
unsafe fn call(
    function: &SlowPath,
    arguments: *const *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: the thread is attached. The values of the named arguments follow the others.
    unsafe {
        let py = Python::assume_attached();
        let at = |index: usize| Bound::from_borrowed_ptr(py, *arguments.add(index));
        let collect = || -> PyResult<_> {
            let named = PyDict::new(py);
            if let Some(names) = Bound::from_borrowed_ptr_or_opt(py, names) {
                for (index, name) in names.try_iter()?.enumerate() {
                    named.set_item(name?, at(count as usize + index))?;
                }
            }
            Ok((PyTuple::new(py, (0..count as usize).map(at))?, named))
        };
        match collect() {
            Ok((plain, named)) => {
                ffi::PyObject_Call(function.load(Acquire), plain.as_ptr(), named.as_ptr())
            }
            Err(error) => {
                error.restore(py);
                null_mut()
            }
        }
    }
}

#[pyfunction(name = "next_id")]
fn slow_next_id(py: Python<'_>) -> PyResult<u64> {
    waiting(py, uniflake::next_id)
}

#[pyfunction(name = "next_id_for")]
fn slow_next_id_for(value: &Any<'_>) -> PyResult<u64> {
    draw_for(IdGenerator::global(), value)
}

#[pyfunction(name = "uuid4")]
fn slow_uuid4() -> PyResult<String> {
    uniflake::uuid4().or_raise()
}

#[pyfunction(name = "uuid7")]
fn slow_uuid7() -> PyResult<String> {
    uniflake::uuid7().or_raise()
}

//! JavaScript's values to the core's, and the core's errors to JavaScript's.

use std::collections::HashMap;

use napi_derive::napi;
use uniflake::{Error, ErrorReason, Settings, internal};

/// Runs `work` under the panic guard.
pub fn guarded<T>(work: impl FnOnce() -> uniflake::Result<T>) -> napi::Result<T> {
    internal::guard(work).map_err(thrown)
}

/// `node/native.js` takes the kind and the reason off the message's front.
pub fn thrown(error: Error) -> napi::Error {
    let reason = error.reason().map_or("", ErrorReason::as_str);
    napi::Error::from_reason(format!("uniflake:{}:{reason}:{error}", error.kind()))
}

/// A setting's value as text, with the name of its type.
#[napi(object)]
pub struct Typed {
    pub type_name: String,
    pub text: String,
}

/// Settings, and the caller's `process.env`, which in a worker thread is not the process's.
#[napi(object)]
pub struct Options {
    pub given: HashMap<String, Typed>,
    pub variables: HashMap<String, String>,
}

impl Options {
    pub fn settings(&self) -> uniflake::Result<Settings> {
        let mut settings = Settings::new();
        for (name, value) in &self.variables {
            internal::set_variable(&mut settings, name, value);
        }
        for (name, Typed { type_name, text }) in &self.given {
            internal::set_value(&mut settings, name, internal::Value::from_text(type_name, text))?;
        }
        Ok(settings)
    }
}

pub fn count(text: &str) -> uniflake::Result<usize> {
    internal::batch_size(internal::parse_number("a batch's size", text)?.into())
}

/// What a call puts in a layout's `@` field.
pub fn value(text: &str) -> uniflake::Result<u64> {
    internal::parse_number("value", text)
}

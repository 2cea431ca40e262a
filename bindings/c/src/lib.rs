//! The C ABI. It converts values and errors, and nothing else.
//!
//! The safety rules are the same for every function, and stand at the top of the header.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]
// Every unsafe operation here follows a pointer that those rules cover.
#![allow(unsafe_op_in_unsafe_fn)]

mod backfill;
mod cipher;
mod command;
mod convert;
mod daily;
mod default;
mod fake;
mod generator;
mod ids;
mod pin;
mod public_ids;
mod request;
mod settings;
mod status;
mod store;
mod thread;
mod warning;

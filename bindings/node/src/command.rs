//! The `uniflake` command, which `node/command.js` runs.

use napi_derive::napi;

/// Returns the exit code.
#[napi(catch_unwind)]
pub fn run_command(arguments: Vec<String>) -> u32 {
    uniflake_cli::main(&Vec::from_iter(arguments.into_iter().map(Into::into))).into()
}

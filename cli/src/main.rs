//! The `uniflake` command, as a program of its own.

fn main() -> std::process::ExitCode {
    uniflake_cli::main(&Vec::from_iter(std::env::args_os().skip(1))).into()
}

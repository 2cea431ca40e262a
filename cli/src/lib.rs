//! The `uniflake` command. It is a library so that the pip, npm and Composer packages can run it
//! from the native module that they have anyway. That interface may change in any release.

#![forbid(unsafe_code)]

// What the commands share.
mod clock;
mod failure;
mod form;
mod input;
mod output;
mod secret;
mod settings;
mod times;
mod warning;
mod writer;

// The commands.
mod backfill;
mod cipher;
mod compose;
mod counter;
mod decode;
mod doctor;
mod layout;
mod next;
mod serve;
mod setup;
mod sql;
mod store;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use cipher::Direction;
pub use failure::BUG;
use failure::Outcome;
use output::Output;
use settings::Flags;

/// Snowflake IDs that do not repeat: draw them, read them, and serve them over HTTP.
#[derive(Parser)]
#[command(name = "uniflake", bin_name = "uniflake", version, after_help = failure::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON value a line, with IDs as strings
    ///
    /// Errors and warnings then go to standard error as {"error":{"kind":"...","message":"..."}},
    /// with a "reason" where one applies, and {"warning":{"message":"..."}}. Mistakes in the command
    /// line, and notes such as those on bad rows, stay plain text.
    #[arg(verbatim_doc_comment)]
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Print new IDs
    Next(next::Args),
    /// Show the time and the fields of IDs, from arguments, standard input, CSV or JSON lines
    Decode(decode::Args),
    /// Print the ID that has a given time, node and sequence
    Compose(compose::Args),
    /// Give old rows unique IDs that carry their own times
    Backfill(backfill::Args),
    /// Turn IDs into public ones, which reveal neither time nor volume
    Encrypt(cipher::Args),
    /// Turn public IDs back
    Decrypt(cipher::Args),
    /// Draw a layout's bits, with its capacity and its last date
    Layout(layout::Args),
    /// Write this machine's settings file, and make a state directory that a group shares
    Setup(setup::Args),
    /// Say how far IDs are assured to be unique here, and what to fix
    #[command(after_long_help = doctor::CHECKS)]
    Doctor,
    /// Set up, recover or inspect the database that leases nodes
    #[command(subcommand)]
    Store(store::Command),
    /// Small increasing integers from a database
    #[command(subcommand)]
    Counter(counter::Command),
    /// Print the SQL that lets a table with an automatic key take snowflakes, with no key changed
    Convert(sql::ConvertArgs),
    /// Print functions that read or generate IDs inside PostgreSQL, or read them in DuckDB
    Sql(sql::Args),
    /// Serve IDs over HTTP
    Serve(serve::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the command with the arguments that follow its name, and returns its exit code. It takes
/// over the process's warnings and signals, so the process should then exit.
pub fn main(arguments: &[OsString]) -> u8 {
    uniflake::internal::take_over_process();
    let words = std::iter::once("uniflake".into()).chain(arguments.iter().cloned());
    let Cli { command, json, flags } = match Cli::try_parse_from::<_, OsString>(words) {
        Ok(cli) => cli,
        Err(usage) => return failure::report_usage(&usage, arguments),
    };
    warning::print_all(json);
    let mut out = Output::new(json);
    let outcome = run(command, &flags, &mut out);
    let flushed = out.flush();
    flushed.and(outcome).map_or_else(|failure| failure.report(json), |()| 0)
}

fn run(command: Command, flags: &Flags, out: &mut Output) -> Outcome {
    match command {
        Command::Next(args) => next::run(&args, flags, out),
        Command::Decode(args) => decode::run(&args, flags, out),
        Command::Compose(args) => compose::run(&args, flags, out),
        Command::Backfill(args) => backfill::run(&args, flags, out),
        Command::Encrypt(args) => cipher::run(&args, Direction::Encrypt, out),
        Command::Decrypt(args) => cipher::run(&args, Direction::Decrypt, out),
        Command::Layout(args) => layout::run(&args, flags, out),
        Command::Setup(args) => setup::run(&args, flags, out),
        Command::Doctor => doctor::run(flags, out),
        Command::Store(command) => store::run(command, flags, out),
        Command::Counter(command) => counter::run(command, flags, out),
        Command::Convert(args) => sql::convert(&args, flags, out),
        Command::Sql(args) => sql::run(&args, flags, out),
        Command::Serve(args) => serve::run(&args, flags, out),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "uniflake", &mut script);
            out.line(String::from_utf8_lossy(&script).trim_end())
        }
    }
}

//! `uniflake doctor`. It only reads: it makes no file and takes no lease.

mod machine;
mod store;

use serde_json::json;
use uniflake::internal::{self, Values};
use uniflake::{Error, ErrorKind, Settings, Status};

use crate::failure::{Failure, Outcome};
use crate::output::Output;
use crate::settings::Flags;

pub const CHECKS: &str = "\
Run it as the application's user, with the application's settings. It makes no file and takes no
lease. The last line says how far IDs are assured to be unique. Whatever stops `next` is a problem.
A problem gives exit code 1, and a warning does not.

What each check finds:
  file      which settings file was read, and which of its settings are in force
  settings  a wrong value, or a random node where it is refused
  layout    one that has run out, or will within a year
  state     a directory or a table of nodes that cannot be used, or a damaged file; on Linux, a
            file system in memory or on the network
  node      a random node
  clock     IDs that lead the clock by more than max_lead_ms, or a clock too far from the store's
  store     one that is down, read-only, not set up or recovering, or that has another pool
  pool      few free nodes
  failover  a new store, or a recent failover, restart or recovery, after which new machines get
            only standby nodes for a time
  writes    store settings under which a crash can make counters repeat IDs, or that cannot be read
  replicas  an asynchronous replica, or a URL's replicas=N that the server cannot meet
  risk      a node on which two streams take turns";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Ok,
    Warning,
    Problem,
}

impl Level {
    fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Problem => "problem",
        }
    }
}

struct Finding {
    check: &'static str,
    level: Level,
    message: String,
    /// Whether calls fail because of it, as they do for nearly every problem.
    stops_ids: bool,
}

impl Finding {
    fn new(check: &'static str, level: Level, message: impl ToString) -> Self {
        Self { check, level, message: message.to_string(), stops_ids: level == Level::Problem }
    }

    fn of_error(error: &Error) -> Self {
        let check = match error.kind() {
            ErrorKind::State => "state",
            ErrorKind::NodeConflict => "node",
            ErrorKind::Clock => "clock",
            ErrorKind::Store => "store",
            ErrorKind::Exhausted => "layout",
            _ => "settings",
        };
        Self::new(check, Level::Problem, error)
    }
}

pub fn run(flags: &Flags, out: &mut Output) -> Outcome {
    let settings = flags.settings()?;
    // The library's warnings become findings.
    internal::queue_warnings();
    let (values, status) = (flags.values().ok(), internal::diagnose(&settings));
    let findings = examine(&settings, values.as_ref(), status.as_ref());
    let is_sound = findings.iter().all(|finding| finding.level != Level::Problem);
    let verdict = match &status {
        Ok(status) if !findings.iter().any(|finding| finding.stops_ids) => {
            format!("IDs are {}.", status.assurance())
        }
        _ => "No ID can be drawn with these settings: calls fail rather than risk a duplicate."
            .into(),
    };

    if out.is_json {
        let checks = findings.iter().map(
            |it| json!({ "check": it.check, "level": it.level.as_str(), "message": it.message }),
        );
        let status = status.ok().and_then(|it| it.to_json().parse::<serde_json::Value>().ok());
        let checks: Vec<_> = checks.collect();
        let config = values.as_ref().and_then(Values::file).map(|file| file.to_string_lossy());
        out.line(json!({
            "ok": is_sound,
            "verdict": verdict,
            "checks": checks,
            "status": status,
            "config": config,
        }))?;
    } else {
        for finding in &findings {
            let Finding { check, level, message, .. } = finding;
            out.line(format_args!("{:8} {check:9} {message}", level.as_str()))?;
        }
        if values.is_some_and(|it| matches!(it.node_or_store(), Ok(None)) && !it.has_store()) {
            out.line(
                "\nThis command cannot see a program's configure(), so give it the same --store and \
                 --pool. Nor can it see a framework's database: in Django, run `manage.py check \
                 --deploy`; in Laravel or Symfony, the console's uniflake:doctor.",
            )?;
        }
        out.line(format_args!("\n{verdict}"))?;
        if !is_sound {
            out.line("Fix what is marked as a problem, then run this again.")?;
        }
    }
    if is_sound { Ok(()) } else { Err(Failure::Findings) }
}

fn examine(
    settings: &Settings,
    values: Option<&Values>,
    status: Result<&Status, &Error>,
) -> Vec<Finding> {
    let mut findings = Vec::from_iter(values.map(machine::settings_file));
    match status {
        Ok(status) => findings.extend(
            [machine::layout, machine::state, machine::node, machine::clock].map(|it| it(status)),
        ),
        Err(error) => findings.push(Finding::of_error(error)),
    }
    let has_store = values.is_some_and(Values::has_store);
    if has_store && !status.is_err_and(|error| error.kind() == ErrorKind::Config) {
        let own_end_ms = status.ok().and_then(|status| status.lease_end_ms);
        findings.extend(
            store::examine(settings, own_end_ms)
                .unwrap_or_else(|error| vec![Finding::new("store", Level::Problem, error)]),
        );
    }
    let warnings = std::iter::from_fn(internal::take_warning);
    findings.extend(warnings.map(|message| Finding::new("risk", Level::Warning, message)));
    findings
}

//! `uniflake store`.

use std::ops::RangeInclusive;

use serde_json::json;
use uniflake::internal::{Name, format_time, parse_nodes, unix_ms};
use uniflake::{NodeLease, Result, StoreAdmin, StoreReport, store_ddl};

use crate::clock::span;
use crate::failure::Outcome;
use crate::output::{Output, aligned, grouped};
use crate::settings::Flags;
use crate::warning::warn;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set a new store up, open all its nodes at once, and warn of settings that can lose writes
    Init {
        #[command(flatten)]
        pool: Pool,
        /// Do not fail on a store that is set up. This is safe in every deploy
        ///
        /// It does what a machine with the setting pool does: a store that is set up is left as it
        /// is, and any other is opened by stages, with its standby nodes first.
        #[arg(verbatim_doc_comment)]
        #[arg(long)]
        if_missing: bool,
    },
    /// Reopen a store that has lost data or was restored, and print when it will lease again
    Recover {
        #[command(flatten)]
        pool: Pool,
    },
    /// List the layout's leased nodes
    Nodes {
        /// Also those whose lease has ended
        #[arg(long)]
        all: bool,
    },
    /// Print the statements that create the tables, for a DBA
    Ddl {
        /// mysql or postgres [default: that of the store setting]
        engine: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Pool {
    /// The nodes that may be leased, like 0-999 [default: the setting pool]
    #[arg(long, value_name = "FIRST-LAST")]
    nodes: Option<String>,
}

impl Pool {
    fn range(&self) -> Result<Option<RangeInclusive<u64>>> {
        self.nodes.as_deref().map(parse_nodes).transpose()
    }
}

pub fn run(command: Command, flags: &Flags, out: &mut Output) -> Outcome {
    let settings = flags.settings()?;
    let admin = || StoreAdmin::new(&settings);
    match command {
        Command::Init { pool, if_missing } => {
            let admin = admin()?;
            if !if_missing {
                admin.init(pool.range()?)?;
            } else if !admin.init_if_missing(pool.range()?)? {
                let text = "The store is already set up, and was left as it is.";
                return out.either(&json!({ "created": false }), text);
            }
            // The store is set up, so a failure to look further must not say otherwise.
            let risks = admin.durability_risks().unwrap_or_default();
            risks.iter().for_each(warn);
            let range = pool.nodes.or(flags.values()?.text(Name::Pool));
            let nodes = range.as_ref().map_or("every node".into(), |it| format!("nodes {it}"));
            let text = format!("The store is set up, and leases {nodes}.");
            out.either(&json!({ "created": true, "nodes": range, "risks": risks }), text)
        }
        Command::Recover { pool } => {
            let opens_ms = unix_ms(admin()?.recover(pool.range()?)?) as u64;
            let opens = format_time(opens_ms);
            let text = format!("The store leases again from {opens}.");
            out.either(&json!({ "opens": opens, "opens_unix_ms": opens_ms }), text)
        }
        Command::Nodes { all } => {
            list_nodes(&admin()?.report(&settings.resolve_layout()?)?, all, out)
        }
        Command::Ddl { engine } => {
            let engine = if engine.is_some() { engine } else { flags.store()? };
            let ddl = store_ddl(&engine.unwrap_or_default())?;
            out.either(&json!({ "sql": ddl }), ddl.trim_end())
        }
    }
}

/// How many of the pool's nodes are leased now, and how many it has.
pub fn pool_use(report: &StoreReport) -> (u64, u64) {
    let is_held =
        |lease: &&NodeLease| lease.until_ms > report.now_ms && report.nodes.contains(&lease.node);
    let size = (report.nodes.end() + 1).saturating_sub(*report.nodes.start());
    (report.leases.iter().filter(is_held).count() as u64, size)
}

fn list_nodes(report: &StoreReport, all: bool, out: &mut Output) -> Outcome {
    if let Some(refusal) = &report.refusal {
        warn(refusal);
    }
    let mut rows = vec![["node", "until", "state"].map(String::from)];
    for lease in report.leases.iter().filter(|lease| all || lease.until_ms > report.now_ms) {
        let (until, left_ms) =
            (format_time(lease.until_ms), lease.until_ms.saturating_sub(report.now_ms));
        if out.is_json {
            out.line(json!({
                "node": lease.node,
                "until": until,
                "until_unix_ms": lease.until_ms,
                "leased": left_ms > 0,
            }))?;
        }
        let state =
            if left_ms > 0 { format!("leased for {}", span(left_ms)) } else { "free".into() };
        rows.push([lease.node.to_string(), until, state]);
    }
    if out.is_json {
        return Ok(());
    }
    if rows.len() > 1 {
        out.line(aligned(&rows))?;
    }
    let (held, size) = pool_use(report);
    let (first, last) = (report.nodes.start(), report.nodes.end());
    out.line(format_args!("{held} of {} nodes ({first}-{last}) leased", grouped(size)))
}

//! The doctor's checks of the store.

use uniflake::internal::format_time;
use uniflake::{ErrorReason, Result, Settings, StoreAdmin};

use super::{Finding, Level};
use crate::clock::{now_ms, span};
use crate::output::grouped;
use crate::store::pool_use;

/// `own_end_ms`: when this machine's lease ends, if it has had one.
pub(super) fn examine(settings: &Settings, own_end_ms: Option<u64>) -> Result<Vec<Finding>> {
    let admin = StoreAdmin::new(settings)?;
    let is_read_only = match admin.is_read_only() {
        Ok(true) => {
            let message = "it is read-only, as a replica is, so it can give no lease and no counter's \
                           ID; use the primary's address";
            return Ok(vec![Finding::new("store", Level::Problem, message)]);
        }
        Err(error) if error.reason() == Some(ErrorReason::Unreachable) => return Err(error),
        other => other,
    };
    let report = admin.report(&settings.resolve_layout()?)?;
    let skew = span(report.now_ms.abs_diff(now_ms()));
    let mut findings = vec![match &report.refusal {
        Some(refusal) => Finding::of_error(refusal),
        None => {
            let message = format!("it can lease nodes, and its clock is within {skew} of ours");
            Finding::new("store", Level::Ok, message)
        }
    }];

    if let Some(until_ms) = report.standby_only_until_ms {
        let message = format!(
            "the store is new, or has failed over, restarted or been emptied, so new machines get \
             only standby nodes until {}",
            format_time(until_ms)
        );
        findings.push(Finding::new("failover", Level::Warning, message));
    }

    let (held, size) = pool_use(&report);
    let has_lease = own_end_ms.is_some_and(|end_ms| end_ms > report.now_ms);
    let (level, advice) = match size - held {
        _ if size == 0 => (Level::Problem, "; the store's range lies past this layout's last node"),
        0 if !has_lease => {
            (Level::Problem, ", so this machine gets none; shorten lease_ms, or use a wider pool")
        }
        free if free * 10 < size => {
            (Level::Warning, "; before they run out, shorten lease_ms, or use a wider pool")
        }
        _ => (Level::Ok, ""),
    };
    let message = format!("{held} of {} nodes are leased{advice}", grouped(size));
    findings.push(Finding::new("pool", level, message));

    let durability = |level, message: &str| Finding::new("writes", level, message);
    match admin.durability_risks() {
        Ok(risks) if risks.is_empty() => {
            findings.push(durability(Level::Ok, "the store is set to keep what it acknowledges"));
        }
        Ok(risks) => findings.extend(risks.iter().map(|risk| durability(Level::Warning, risk))),
        Err(error) => findings.push(durability(
            Level::Warning,
            &format!("the store's settings could not be read: {error}"),
        )),
    }
    let replication = is_read_only.and_then(|_| admin.replication_risk()).unwrap_or_else(|error| {
        Some(format!("the state of replication could not be read: {error}"))
    });
    findings.extend(replication.map(|risk| Finding::new("replicas", Level::Warning, risk)));
    Ok(findings)
}

//! What `uniflake setup` says: what it did, what is unsafe, and what to do next.

use std::path::Path;

use serde_json::{Value, json};
use uniflake::internal::{DEFAULT_FILE, Name, SETTINGS, has_password};
use uniflake::{Result, StoreAdmin};

use super::Changed;
use super::plan::Plan;
use crate::failure::Outcome;
use crate::output::Output;
use crate::warning::warn;

pub(super) fn print(plan: &Plan, changed: &Changed, out: &mut Output) -> Outcome {
    warn_of_risks(plan)?;
    let (state_dir, steps) = (plan.values.state_dir()?, next_steps(plan));
    let settings: Vec<(&str, String)> = SETTINGS
        .iter()
        .filter_map(|setting| Some((setting.name, shown(plan.values.text(setting.id)?))))
        .collect();
    if out.is_json {
        return out.line(json!({
            "config": plan.file.to_string_lossy(),
            "settings": Value::from_iter(settings),
            "group": plan.group.as_ref().map(|group| &group.name),
            "changed": changed.file || changed.state_dir,
            "steps": steps,
        }));
    }

    if let Some(dir) = state_dir {
        let verb = if changed.state_dir { "Set up" } else { "Kept" };
        let users = plan.group.as_ref().map(|it| format!(", which the group {} shares", it.name));
        let (dir, users) = (dir.display(), users.unwrap_or_default());
        out.line(format_args!("{verb} the state directory {dir}{users}."))?;
    }
    let verb = if changed.file { "Wrote" } else { "Kept" };
    let readers = plan.readers.as_ref().map(|it| format!(", which the group {} may read", it.name));
    out.line(format_args!("{verb} {}{}:", plan.file.display(), readers.unwrap_or_default()))?;
    settings.iter().try_for_each(|(name, text)| out.line(format_args!("  {name} = {text}")))?;
    out.line("\nNext:")?;
    (1..).zip(steps).try_for_each(|(number, step)| out.line(format_args!("  {number}. {step}")))
}

/// A setting's text. A URL with a password loses its login and its options, since either may hold it.
fn shown(text: String) -> String {
    let Some((scheme, rest)) = text.split_once("://").filter(|_| has_password(&text)) else {
        return text;
    };
    let (login, start) = rest.rfind('@').map_or(("", 0), |at| ("***@", at + 1));
    let (options, end) = rest.find('?').map_or(("", rest.len()), |at| ("?***", at));
    format!("{scheme}://{login}{}{options}", rest.get(start..end).unwrap_or_default())
}

fn warn_of_risks(plan: &Plan) -> Result<()> {
    let file = plan.file.display();
    if has_password(&plan.text) && plan.readers.is_none() {
        warn(match cfg!(unix) {
            true => format!(
                "{file} holds a password, so only its owner may read it, and other users' calls \
                 fail; run this again with --group"
            ),
            false => format!("{file} holds a password; limit who may read it with icacls"),
        });
    }
    let choice = plan.values.node_or_store()?;
    if cfg!(unix) && plan.group.is_none() && choice.is_some() {
        warn(
            "no group shares a state directory; if more than one user draws IDs here, run this \
             again with --group",
        );
    }
    if choice == Some(Name::Store) {
        let layout = plan.settings.resolve_layout()?;
        let report = StoreAdmin::new(&plan.settings)?.report(&layout);
        if let Some(error) = report.map_or_else(Some, |report| report.refusal) {
            warn(format_args!("no node can be leased yet: {error}"));
        }
    }
    Ok(())
}

fn next_steps(plan: &Plan) -> Vec<String> {
    let mut steps = Vec::new();
    if let Some(group) = plan.group.as_ref().or(plan.readers.as_ref()) {
        steps.push(format!(
            "Add every other user who draws IDs to the group: usermod -aG {} USER. Until then, \
             their calls fail.",
            group.name
        ));
    }
    if DEFAULT_FILE.is_none_or(|default| !is_same_file(default.as_ref(), &plan.file)) {
        steps.push(format!("Give each program UNIFLAKE_CONFIG={}.", plan.file.display()));
    }
    steps.extend(
        [
            "Remove these settings from programs' arguments and variables, which override the file.",
            "Reload the programs that are running. Until then, they may keep their former settings.",
            "Run uniflake doctor as each user who draws IDs.",
        ]
        .map(String::from),
    );
    steps
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok() == other.canonicalize().ok()
}

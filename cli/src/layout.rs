//! `uniflake layout`.

use serde_json::{Value, json};
use uniflake::Layout;
use uniflake::internal::format_time;

use crate::clock::{now_ms, span};
use crate::failure::Outcome;
use crate::output::{Output, aligned, grouped};
use crate::settings::Flags;

#[derive(clap::Args)]
pub struct Args {
    /// A preset or the text form [default: the layout setting]
    #[arg(value_name = "LAYOUT")]
    text: Option<String>,
    /// List the presets
    #[arg(long, conflicts_with = "text")]
    presets: bool,
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    if args.presets {
        return match out.is_json {
            true => Layout::presets().try_for_each(|layout| out.line(to_json(&layout))),
            false => out.line(list_presets()),
        };
    }
    let layout = match &args.text {
        Some(text) => text.parse()?,
        None => flags.layout()?,
    };
    let text = format!("{layout}\n\n{}\n\n{}", draw(&layout), describe(&layout));
    out.either(&to_json(&layout), text)
}

fn ids_per_second(layout: &Layout) -> u64 {
    layout.ids_per_tick() * 1000 / layout.tick_ms()
}

fn to_json(layout: &Layout) -> Value {
    let mut json: Value = layout.to_json().parse().expect("the library writes JSON");
    json["ids_per_tick"] = json!(layout.ids_per_tick());
    json["ids_per_second"] = json!(ids_per_second(layout));
    json["last_date"] = json!(format_time(layout.last_unix_ms()));
    json
}

/// A box for each field, from bit 63 down, a column wide for each bit where its label allows.
fn draw(layout: &Layout) -> String {
    let unused = (layout.bits() < 64).then(|| ("0", 64 - layout.bits(), layout.bits()));
    let fields = layout.fields().iter().map(|field| (&*field.name, field.bits, field.shift));
    let [mut numbers, mut edge, mut names, mut widths] = [" ", "+", "|", "|"].map(String::from);
    for (name, bits, shift) in unused.into_iter().chain(fields) {
        let (high, low) = ((shift + bits - 1).to_string(), shift.to_string());
        let size = if bits == 1 { "1 bit".into() } else { format!("{bits} bits") };
        let width = (bits as usize * 3 / 4).max(name.len().max(size.len()) + 2);
        numbers += &match bits {
            1 => format!("{high:^width$} "),
            _ => format!("{high}{low:>rest$} ", rest = width - high.len()),
        };
        edge += &format!("{:-<width$}+", "");
        names += &format!("{name:^width$}|");
        widths += &format!("{size:^width$}|");
    }
    [numbers.trim_end(), &edge, &names, &widths, &edge].join("\n")
}

fn describe(layout: &Layout) -> String {
    let left = match layout.last_unix_ms().checked_sub(now_ms()) {
        Some(left_ms) => format!("in {}", span(left_ms)),
        None => "it has run out, and only decodes".into(),
    };
    let capacity = format!(
        "{} IDs a tick and {} a second, on each node",
        grouped(layout.ids_per_tick()),
        grouped(ids_per_second(layout))
    );
    aligned(&[
        ["epoch".into(), format!("{} ({})", format_time(layout.epoch_ms()), layout.epoch_ms())],
        ["tick".into(), format!("{} ms", layout.tick_ms())],
        ["nodes".into(), grouped(layout.node_count())],
        ["capacity".into(), capacity],
        ["last date".into(), format!("{} ({left})", format_time(layout.last_unix_ms()))],
    ])
}

fn list_presets() -> String {
    let date = |unix_ms| format_time(unix_ms)[..10].to_owned();
    let heading = ["preset", "epoch", "last date", "tick", "nodes", "IDs a second", "fields"];
    let mut rows = vec![heading.map(String::from)];
    rows.extend(Layout::presets().map(|layout| {
        let fields = layout.fields().iter().map(|field| format!("{}:{}", field.name, field.bits));
        [
            layout.to_string(),
            date(layout.epoch_ms()),
            date(layout.last_unix_ms()),
            format!("{} ms", layout.tick_ms()),
            grouped(layout.node_count()),
            grouped(ids_per_second(&layout)),
            fields.collect::<Vec<_>>().join(","),
        ]
    }));
    aligned(&rows)
}

//! One ID, shown for a person to read.

use uniflake::internal::Zone;
use uniflake::{Layout, to_base32};

use super::Reading;
use super::plausible::plausible_presets;
use crate::failure::Outcome;
use crate::output::{Output, aligned};

/// `tries_presets`: the user has not said which layout it is.
pub fn show(
    reading: &Reading,
    layout: &Layout,
    zone: &Zone,
    tries_presets: bool,
    out: &mut Output,
) -> Outcome {
    let mut json = reading.to_json(layout, zone);
    let mut rows = match reading {
        Reading::Timed { id, .. } => vec![["id".into(), id.escape_debug().to_string()]],
        Reading::Snowflake(decoded) => vec![
            ["id".into(), decoded.id().to_string()],
            ["base32".into(), to_base32(decoded.id())],
            ["layout".into(), layout.to_string()],
        ],
    };
    rows.push(["time".into(), zone.format(reading.unix_ms())]);
    rows.push(["unix_ms".into(), reading.unix_ms().to_string()]);
    rows.extend(reading.fields().map(|(name, value)| [name.into(), value.to_string()]));
    let Reading::Snowflake(decoded) = reading else { return out.either(&json, aligned(&rows)) };
    // An ID that is dated past the year 9999 has no such form.
    if let Ok(dated) = zone.to_dated(layout, decoded.id()) {
        rows.insert(2, ["dated".into(), dated]);
    }
    if reading.fields().count() - usize::from(layout.call_field().is_some()) > 2 {
        rows.push(["node".into(), format!("{} (all its parts)", decoded.node())]);
    }

    let mut text = aligned(&rows);
    if tries_presets {
        let presets = plausible_presets(decoded.id());
        json["plausible"] = presets.iter().map(|(preset, it)| it.to_json(preset, zone)).collect();
        let rows = presets.iter().map(|(preset, reading)| {
            let fields = reading.fields().map(|(name, value)| format!("{name}={value}"));
            [
                preset.to_string(),
                zone.format(reading.unix_ms()),
                fields.collect::<Vec<_>>().join(" "),
            ]
        });
        text += &match presets.is_empty() {
            true => "\n\nNo layout was given, and its date is plausible under no preset.".into(),
            false => format!(
                "\n\nNo layout was given. Its date is plausible under these presets:\n{}",
                aligned(&rows.collect::<Vec<_>>())
            ),
        };
    }
    out.either(&json, text)
}

//! One ID, shown for a person to read.

use uniflake::internal::Zone;
use uniflake::{Decoded, Layout, to_base32};

use super::Reading;
use crate::clock::{DAY_MS, now_ms};
use crate::failure::Outcome;
use crate::output::{Output, aligned};

/// 2010-01-01. No snowflake is older, whatever its layout's epoch.
const FIRST_SNOWFLAKE_MS: u64 = 1_262_304_000_000;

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

/// Any small number falls in a layout's first day, so that day is not plausible.
fn plausible_presets(id: u64) -> Vec<(Layout, Reading)> {
    let latest_ms = now_ms() + DAY_MS;
    let readings = Layout::presets().filter_map(|preset| {
        let earliest_ms = FIRST_SNOWFLAKE_MS.max(preset.epoch_ms() + DAY_MS);
        let is_plausible = |it: &Decoded| (earliest_ms..=latest_ms).contains(&it.unix_ms());
        let decoded = preset.decode(id).ok().filter(is_plausible)?;
        Some((preset, Reading::Snowflake(decoded)))
    });
    readings.collect()
}

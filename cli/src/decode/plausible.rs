//! Which dates an ID can have, and what else one with an impossible date may be.

use std::ops::RangeInclusive;

use uniflake::internal::{Zone, quoted};
use uniflake::{Error, Layout};

use super::Reading;
use crate::clock::{DAY_MS, latest_ms};
use crate::failure::invalid;

/// 2010-01-01. No snowflake is older, whatever its layout's epoch.
const FIRST_SNOWFLAKE_MS: u64 = 1_262_304_000_000;
/// 2022-01-01, before which Bluesky had no records.
const FIRST_BLUESKY_MS: u64 = 1_640_995_200_000;

fn since(earliest_ms: u64) -> RangeInclusive<u64> {
    earliest_ms..=latest_ms()
}

/// Any small number falls in a layout's first day, so that day is not plausible.
pub fn plausible_presets(id: u64) -> Vec<(Layout, Reading)> {
    let readings = Layout::presets().filter_map(|preset| {
        let dates = since(FIRST_SNOWFLAKE_MS.max(preset.epoch_ms() + DAY_MS));
        let decoded = preset.decode(id).ok().filter(|it| dates.contains(&it.unix_ms()))?;
        Some((preset, Reading::Snowflake(decoded)))
    });
    readings.collect()
}

/// A Bluesky record key is 13 digits of another base32: microseconds, and then 10 bits more.
fn bluesky_ms(text: &str) -> Option<u64> {
    let add = |key: u64, digit| {
        key.checked_mul(32)
            .zip("234567abcdefghijklmnopqrstuvwxyz".find(digit))
            .map(|it| it.0 | it.1 as u64)
    };
    let unix_ms = (text.chars().try_fold(0, add)? >> 10) / 1000;
    (text.len() == 13 && since(FIRST_BLUESKY_MS).contains(&unix_ms)).then_some(unix_ms)
}

/// For a `text` whose reading is dated after tomorrow.
pub fn future_error(text: &str, reading: &Reading, zone: &Zone) -> Error {
    let (name, time) = (quoted(text), zone.format(reading.unix_ms()));
    if let Some(unix_ms) = bluesky_ms(text) {
        return invalid(format!(
            "{name} would be dated in the future; it looks like a Bluesky record key from {}, \
             which is no snowflake",
            zone.format(unix_ms)
        ));
    }
    let Reading::Snowflake(decoded) = reading else {
        return invalid(format!("{name} would be dated in the future, {time}; check --form"));
    };
    let presets = plausible_presets(decoded.id()).into_iter();
    let dates = presets.map(|(preset, it)| format!("{preset} ({})", zone.format(it.unix_ms())));
    let hint = match dates.collect::<Vec<_>>().join(" or ") {
        dates if dates.is_empty() => "its date is plausible under no preset".into(),
        dates => format!("its date is plausible under {dates}"),
    };
    invalid(format!(
        "{name} would be dated in the future under the layout {}, {time}; check --layout: {hint}",
        decoded.layout()
    ))
}

//! The one-line text form of a layout.

use std::fmt;
use std::str::FromStr;

use super::Layout;
use super::presets::PRESETS;
use crate::error::{Error, Result, bail, error, quoted};
use crate::text::digits;
use crate::time::{parse_time, unix_ms};

const MAX_TEXT_BYTES: usize = 4096;
const EXAMPLE: &str = "epoch=2025-01-01,tick=1ms,time:41,node:10,sequence:12";

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > MAX_TEXT_BYTES {
            bail!(Config, "a layout's text has at most {MAX_TEXT_BYTES} bytes");
        }
        let (mut preset, mut epoch_ms, mut tick_ms, mut fields) = (None, None, None, Vec::new());
        let items = text.split(|at: char| at == ',' || at.is_whitespace());
        for item in items.filter(|item| !item.is_empty()) {
            let repeated = if let Some(value) = item.strip_prefix("epoch=") {
                epoch_ms.replace(parse_epoch(value)?).is_some()
            } else if let Some(value) = item.strip_prefix("tick=") {
                tick_ms.replace(parse_tick(value)?).is_some()
            } else if let Some((name, bits)) = item.split_once(':') {
                let Some(bits) = digits(bits).and_then(|bits| u32::try_from(bits).ok()) else {
                    bail!(
                        Config,
                        "{} is not a field; write a name and a width, like node:10",
                        quoted(item)
                    );
                };
                fields.push((name, bits));
                false
            } else {
                let found = PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(item));
                preset.replace(found.ok_or_else(|| unknown(item))?).is_some()
            };
            if repeated {
                bail!(Config, "{} sets again what the layout has already said", quoted(item));
            }
        }
        match (preset, epoch_ms) {
            (Some(preset), _) if fields.is_empty() && tick_ms.is_none() => {
                Self::new(epoch_ms.unwrap_or(preset.epoch_ms), preset.tick_ms, preset.fields)
            }
            (Some(_), _) => {
                bail!(Config, "a preset takes only another epoch; or spell it out, like {EXAMPLE}")
            }
            (None, Some(epoch_ms)) => Self::new(epoch_ms, tick_ms.unwrap_or(1), &fields),
            (None, None) => {
                bail!(Config, "a layout is a preset, or an epoch and fields like {EXAMPLE}")
            }
        }
    }
}

fn unknown(item: &str) -> Error {
    let names: Vec<&str> = PRESETS.iter().map(|preset| preset.name).collect();
    error!(
        Config,
        "{} is not a layout; use {}, or text like {EXAMPLE}",
        quoted(item),
        names.join(", ")
    )
}

fn parse_epoch(text: &str) -> Result<u64> {
    let as_time = || {
        let time = parse_time(text).or_else(|_| parse_time(&format!("{text}T00:00:00Z"))).ok()?;
        u64::try_from(unix_ms(time)).ok()
    };
    digits(text).or_else(as_time).ok_or_else(|| {
        error!(
            Config,
            "an epoch is milliseconds since 1970, a later date in UTC, or a time with a zone, not {}",
            quoted(text)
        )
    })
}

fn parse_tick(text: &str) -> Result<u64> {
    digits(text.strip_suffix("ms").unwrap_or(text))
        .or_else(|| digits(text.strip_suffix('s')?)?.checked_mul(1000))
        .ok_or_else(|| {
            error!(Config, "a tick is written like 1ms, 10ms or 1s, not {}", quoted(text))
        })
}

impl fmt::Display for Layout {
    /// The shortest text that reads back as this layout.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.preset() {
            Some(preset) if preset.epoch_ms == self.epoch_ms() => f.write_str(preset.name),
            Some(preset) => write!(f, "{},epoch={}", preset.name, self.epoch_ms()),
            None => {
                write!(f, "epoch={},tick={}ms", self.epoch_ms(), self.tick_ms())?;
                self.fields()
                    .iter()
                    .try_for_each(|field| write!(f, ",{}:{}", field.name, field.bits))
            }
        }
    }
}

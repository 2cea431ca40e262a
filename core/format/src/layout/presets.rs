//! The layouts that have names. A preset never changes: users' IDs depend on it.

pub(super) struct Preset {
    pub name: &'static str,
    pub epoch_ms: u64,
    pub tick_ms: u64,
    pub fields: &'static [(&'static str, u32)],
}

const fn preset(
    name: &'static str,
    epoch_ms: u64,
    tick_ms: u64,
    fields: &'static [(&'static str, u32)],
) -> Preset {
    Preset { name, epoch_ms, tick_ms, fields }
}

const TWITTER: &[(&str, u32)] = &[("time", 41), ("datacenter", 5), ("worker", 5), ("sequence", 12)];
const SONYFLAKE: &[(&str, u32)] = &[("time", 39), ("sequence", 8), ("machine", 16)];
pub(super) const START_OF_2025: u64 = 1_735_689_600_000;

#[rustfmt::skip]
pub(super) const PRESETS: &[Preset] = &[
    preset("twitter", 1_288_834_974_657, 1, TWITTER),
    preset("discord", 1_420_070_400_000, 1, &[("time", 42), ("worker", 5), ("process", 5), ("sequence", 12)]),
    preset("instagram", 1_314_220_021_721, 1, &[("time", 41), ("shard", 13), ("sequence", 10)]),
    preset("sonyflake", 1_409_529_600_000, 10, SONYFLAKE),
    preset("sonyflake2", START_OF_2025, 10, SONYFLAKE),
    preset("mastodon", 0, 1, &[("time", 48), ("sequence", 16)]),
    preset("baidu", 1_474_300_800_000, 1000, &[("time", 29), ("worker", 21), ("sequence", 13)]),
    preset("donkeyid", 0, 1, &[("time", 42), ("node", 12), ("sequence", 10)]),
    preset("godruoyi", 1_565_251_688_000, 1, TWITTER),
    preset("tsid", 1_577_836_800_000, 1, &[("time", 42), ("node", 10), ("sequence", 12)]),
    preset("tiktok", 0, 1000, &[("time", 32), ("node", 20), ("sequence", 12)]),
    preset("js53", START_OF_2025, 1, &[("time", 41), ("node", 5), ("sequence", 7)]),
    preset("wide", START_OF_2025, 1, &[("time", 41), ("node", 6), ("sequence", 16)]),
];

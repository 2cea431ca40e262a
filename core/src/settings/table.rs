//! The one table of settings. The command's flags and the list of variables follow from it.

use super::platform::SIGNS;
use super::{configured, framework};
use crate::error::{Result, bail, quoted};
use crate::protocol::lease::Limits;

/// A setting's row in [`SETTINGS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the table describes each")]
pub enum Name {
    Layout,
    Node,
    Store,
    Pool,
    StateDir,
    MaxLeadMs,
    LeaseMs,
    StoreTimeoutMs,
    MaxSkewMs,
    After,
    MaxNodes,
    Strict,
    Config,
}

/// What a setting takes. Each also takes its value written as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A preset's name, or a layout's text form.
    Layout,
    /// A number, named parts, or `random`.
    Node,
    /// A URL, or a list of them.
    Urls,
    /// A first and a last number.
    Range,
    /// The path of a file or a directory.
    Path,
    /// A whole number from the first bound to the second.
    Number(u64, u64),
    /// An ID.
    Id,
    /// True or false.
    Boolean,
}

/// One setting.
#[derive(Debug)]
pub struct Setting {
    /// Its place in the table.
    pub id: Name,
    /// Its name as an argument, and as a key of the settings file.
    pub name: &'static str,
    /// Its environment variable.
    pub variable: &'static str,
    /// What it takes.
    pub takes: Type,
    /// The default of a number that has one.
    pub default: Option<u64>,
    /// What the command's help calls its value.
    pub placeholder: &'static str,
    /// What it means, in one line.
    pub help: &'static str,
}

/// Every setting, in the order of [`Name`].
pub const SETTINGS: [Setting; 13] = [
    Setting {
        id: Name::Layout,
        name: "layout",
        variable: "UNIFLAKE_LAYOUT",
        takes: Type::Layout,
        default: None,
        placeholder: "LAYOUT",
        help: "A preset, or text like epoch=2025-01-01,time:41,node:10,sequence:12 [default: twitter]",
    },
    Setting {
        id: Name::Node,
        name: "node",
        variable: "UNIFLAKE_NODE",
        takes: Type::Node,
        default: None,
        placeholder: "NODE",
        help: "A number, parts like datacenter=1,worker=2, or random",
    },
    Setting {
        id: Name::Store,
        name: "store",
        variable: "UNIFLAKE_STORE",
        takes: Type::Urls,
        default: None,
        placeholder: "URL",
        help: "The database that leases nodes or holds counters",
    },
    Setting {
        id: Name::Pool,
        name: "pool",
        variable: "UNIFLAKE_POOL",
        takes: Type::Range,
        default: None,
        placeholder: "FIRST-LAST",
        help: "The nodes that the store leases, like 0-999. With it, the store sets itself up",
    },
    Setting {
        id: Name::StateDir,
        name: "state_dir",
        variable: "UNIFLAKE_STATE_DIR",
        takes: Type::Path,
        default: None,
        placeholder: "DIR",
        help: "The directory of the state files, through which processes share a stream of IDs",
    },
    Setting {
        id: Name::MaxLeadMs,
        name: "max_lead_ms",
        variable: "UNIFLAKE_MAX_LEAD_MS",
        takes: Type::Number(0, 86_400_000),
        default: Some(1000),
        placeholder: "MS",
        help: "How far a burst may take IDs' times past the clock",
    },
    Setting {
        id: Name::LeaseMs,
        name: "lease_ms",
        variable: "UNIFLAKE_LEASE_MS",
        takes: Type::Number(20, 3_600_000),
        default: Some(Limits::FIXED.lease_ms),
        placeholder: "MS",
        help: "The length that a lease grows to, if that is under ten minutes",
    },
    Setting {
        id: Name::StoreTimeoutMs,
        name: "store_timeout_ms",
        variable: "UNIFLAKE_STORE_TIMEOUT_MS",
        takes: Type::Number(1, 600_000),
        default: Some(3000),
        placeholder: "MS",
        help: "How long a call waits for the store",
    },
    Setting {
        id: Name::MaxSkewMs,
        name: "max_skew_ms",
        variable: "UNIFLAKE_MAX_SKEW_MS",
        takes: Type::Number(10, Limits::FIXED.skew_ms),
        default: Some(Limits::FIXED.skew_ms),
        placeholder: "MS",
        help: "How far the clock may be from the store's",
    },
    Setting {
        id: Name::After,
        name: "after",
        variable: "UNIFLAKE_AFTER",
        takes: Type::Id,
        default: None,
        placeholder: "ID",
        help: "An existing ID that every new one must exceed",
    },
    Setting {
        id: Name::MaxNodes,
        name: "max_nodes",
        variable: "UNIFLAKE_MAX_NODES",
        takes: Type::Number(1, 1 << 48),
        default: None,
        placeholder: "N",
        help: "Has no effect",
    },
    Setting {
        id: Name::Strict,
        name: "strict",
        variable: "UNIFLAKE_STRICT",
        takes: Type::Boolean,
        default: None,
        placeholder: "BOOL",
        help: "Refuse a random node, unless it was asked for",
    },
    Setting {
        id: Name::Config,
        name: "config",
        variable: "UNIFLAKE_CONFIG",
        takes: Type::Path,
        default: None,
        placeholder: "FILE",
        help: "The settings file, or none when empty [default: /etc/uniflake.toml]",
    },
];

/// Every environment variable that is read: each setting's, then those by which a platform shows
/// itself, and the two that carry a parent process's settings and a framework's database.
pub const VARIABLES: [&str; SETTINGS.len() + SIGNS.len() + 2] = {
    // Every item but the last is overwritten below.
    let mut variables = [configured::VARIABLE; SETTINGS.len() + SIGNS.len() + 2];
    let mut at = 0;
    while at < SETTINGS.len() {
        assert!(SETTINGS[at].id as usize == at, "the table must be in the order of `Name`");
        variables[at] = SETTINGS[at].variable;
        at += 1;
    }
    while at < SETTINGS.len() + SIGNS.len() {
        variables[at] = SIGNS[at - SETTINGS.len()].0;
        at += 1;
    }
    variables[at] = framework::VARIABLE;
    variables
};

impl Name {
    /// The setting that users call `name`.
    pub(super) fn parse(name: &str) -> Result<Self> {
        let Some(setting) = SETTINGS.iter().find(|setting| setting.name == name) else {
            let names = SETTINGS.map(|setting| setting.name).join(", ");
            bail!(Config, "{} is not a setting; there are {names}", quoted(name));
        };
        Ok(setting.id)
    }

    /// Its row of the table.
    pub fn setting(self) -> &'static Setting {
        &SETTINGS[self as usize]
    }
}

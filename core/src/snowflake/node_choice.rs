//! Where a generator's node comes from, and when a random one is refused.

use crate::error::{Result, bail};
use crate::format::layout::Layout;
use crate::hash::{fingerprint, mix};
use crate::settings::{Name, Settings, Values};
use crate::store::Endpoint;

/// How the name of a stream with a random node begins.
pub(super) const RANDOM: &str = "random";

#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "there is one for each open stream")]
pub(crate) enum NodeChoice {
    Set(u64),
    /// Also for a layout with no node field, whose one node is 0.
    Random {
        /// Whether `node` is set to `random`, which says that there is only one machine.
        is_asked: bool,
    },
    Leased(Endpoint),
}

impl NodeChoice {
    pub fn resolve(settings: &Settings, values: &Values, layout: &Layout) -> Result<Self> {
        let has_nodes = layout.node_count() > 1;
        // What `configure` chose for another layout cannot apply to one with no node field.
        let values = if has_nodes { values } else { &values.unconfigured() };
        // A malformed value is refused even where it would make no difference.
        values.boolean(Name::Strict)?;
        if let Some(name) = values.node_or_store()? {
            let text = values.text(name).unwrap_or_default();
            return Self::parse(name, &text, layout).map_err(|error| values.locate(name, error));
        }
        match values.database().filter(|_| has_nodes) {
            Some(database) => Endpoint::of_framework(database).map(Self::Leased),
            None if values.is_testing() => Ok(Self::Random { is_asked: true }),
            None => {
                check_for_mistakes(settings, values, layout)?;
                check_platform(settings, layout).map(|()| Self::Random { is_asked: false })
            }
        }
    }

    fn parse(name: Name, text: &str, layout: &Layout) -> Result<Self> {
        match name {
            Name::Node if text.eq_ignore_ascii_case("random") => {
                Ok(Self::Random { is_asked: true })
            }
            Name::Node => layout.parse_node(text).map(Self::Set),
            _ if layout.node_count() == 1 => {
                bail!(Config, "the layout {layout} has no node field, so it takes no store")
            }
            _ => Endpoint::parse(text).map(Self::Leased),
        }
    }

    /// The source of nodes, as it stands in the name of a stream's file. It must never change.
    pub fn name(&self) -> String {
        match self {
            Self::Set(node) => format!("node{node}"),
            Self::Random { .. } => RANDOM.into(),
            Self::Leased(store) => {
                format!("store{:016x}", mix(fingerprint(&store.address())) ^ store.user_hash())
            }
        }
    }
}

fn fix(layout: &Layout) -> &'static str {
    match layout.node_count() {
        1 => {
            "use a layout that has a node field, or set UNIFLAKE_NODE=random if only one machine \
             ever draws IDs"
        }
        _ => {
            "set UNIFLAKE_STORE to your database's URL and UNIFLAKE_POOL=0-999, so that each replica \
             leases a node of its own; or set UNIFLAKE_NODE=random if only one machine ever draws \
             IDs, even during a deploy"
        }
    }
}

/// Refuses a random node where the settings show that another was meant.
pub(super) fn check_for_mistakes(
    settings: &Settings,
    values: &Values,
    layout: &Layout,
) -> Result<()> {
    let empty = [Name::Store, Name::Node].into_iter().find(|&name| values.is_empty(name));
    let mistake = if values.boolean(Name::Strict)? {
        "strict is set, but neither node nor store has a value".into()
    } else if let Some((given, meant)) = settings.misspelt_variable() {
        format!("the variable {} is not a setting (is {meant} meant?)", given.escape_debug())
    } else if let Some(setting) = empty.map(Name::setting) {
        format!(
            "the setting {} ({}) is empty, as when a secret is missing",
            setting.name, setting.variable
        )
    } else if values.text(Name::Pool).is_some() && layout.node_count() > 1 {
        "pool is set, but store is not".into()
    } else {
        return Ok(());
    };
    bail!(Config, "{mistake}, so the node would be random; {}", fix(layout))
}

/// Refuses a random node where replicas are likely.
fn check_platform(settings: &Settings, layout: &Layout) -> Result<()> {
    let Some(place) = settings.platform() else { return Ok(()) };
    let replicas = match layout.node_count() {
        1 => "replicas whose layout has no node field",
        _ => "replicas with a random node",
    };
    bail!(Config, "{place}, {replicas} could give the same ID; {}", fix(layout))
}

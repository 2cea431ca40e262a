//! Where a generator's node comes from, and when a random one is refused or warned of.

use crate::error::{Result, bail};
use crate::format::layout::Layout;
use crate::hash::{fingerprint, mix};
use crate::settings::{Name, Platform, Replicas, Values};
use crate::store::Endpoint;
use crate::warning::warn_once;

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
    pub fn resolve(values: &Values, layout: &Layout) -> Result<Self> {
        let is_strict = values.boolean(Name::Strict)?;
        let Some(name) = values.node_or_store()? else {
            check_unasked(values, layout, is_strict)?;
            return Ok(Self::Random { is_asked: false });
        };
        let text = values.text(name).unwrap_or_default();
        Self::parse(name, &text, layout).map_err(|error| values.locate(name, error))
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

/// Refuses a random node that nobody asked for, or warns of it, where it is likely a mistake.
fn check_unasked(values: &Values, layout: &Layout, is_strict: bool) -> Result<()> {
    let (replicas, fix) = match layout.node_count() {
        1 => (
            "replicas whose layout has no node field",
            "use a layout that has a node field, or set UNIFLAKE_NODE=random if there is only one \
             replica",
        ),
        _ => (
            "replicas with a random node",
            "set UNIFLAKE_STORE to lease nodes, UNIFLAKE_NODE to a number that no other replica \
             has, or UNIFLAKE_NODE=random if there is only one",
        ),
    };
    if is_strict {
        bail!(Config, "strict is set, but neither node nor store has a value; {fix}");
    }
    if values.is_empty(Name::Store) {
        warn_once!(
            "the setting store (UNIFLAKE_STORE) is empty, as when a secret is missing, so no node \
             is leased, and {replicas} could give the same ID; {fix}"
        );
    }
    let Some(Platform { place, replicas: likelihood }) = values.platform() else { return Ok(()) };
    match likelihood {
        Replicas::Possible => warn_once!("{place}, {replicas} could give the same ID; {fix}"),
        Replicas::Expected => bail!(Config, "{place}, {replicas} could give the same ID; {fix}"),
        Replicas::Proven => bail!(
            Config,
            "{place}, this is one of several replicas, and {replicas} could give the same ID; {fix}"
        ),
    }
    Ok(())
}

//! A generator's settings, checked against each other and the clock.

use crate::error::{Result, bail, error};
use crate::format::layout::Layout;
use crate::format::text::parse_id;
use crate::hash::fingerprint;
use crate::settings::{Name, Settings};
use crate::snowflake::Plan;
use crate::snowflake::lease::Terms;
use crate::state::StateDir;
use crate::store::Endpoint;
use crate::time::{format_time, now_ms};

const DEFAULT_LEASE_MS: u64 = 600_000;
const MAX_LEAD_MS: u64 = 86_400_000;
/// An existing ID further ahead than this was made under another layout or epoch.
const MAX_AFTER_AHEAD_MS: u64 = 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum NodeChoice {
    Set(u64),
    /// Also for a layout with no node field, whose one node is 0.
    Random,
    Leased(Endpoint),
}

impl NodeChoice {
    pub fn describe(&self) -> String {
        match self {
            Self::Set(node) => format!("node {node}"),
            Self::Random => "a random node".into(),
            Self::Leased(endpoint) => format!("a lease from {}", endpoint.address()),
        }
    }

    /// State files hold this.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(&match self {
            Self::Set(node) => format!("node={node}"),
            Self::Random => "node=random".into(),
            Self::Leased(endpoint) => format!("store={}", endpoint.address()),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Config {
    pub plan: Plan,
    pub source: NodeChoice,
    pub dir: StateDir,
    pub after: Option<u64>,
}

impl Config {
    pub fn resolve(settings: &Settings) -> Result<Self> {
        let layout = settings.resolve_layout()?;
        let lead_ms = settings.number(Name::MaxLeadMs, 1000, 0..=MAX_LEAD_MS)?;
        let terms = Terms {
            lease_ms: settings.resolve_lease_ms(DEFAULT_LEASE_MS)?,
            skew_ms: settings.resolve_skew_ms()?,
            timeout_ms: settings.resolve_timeout_ms()?,
        };
        let source = resolve_source(settings, &layout)?;
        let is_leased = matches!(source, NodeChoice::Leased(_));
        if is_leased && terms.lease_ms < 4 * layout.tick_ms() {
            bail!(
                Config,
                "lease_ms must span at least 4 ticks of the layout, {} ms",
                4 * layout.tick_ms()
            );
        }
        if is_leased && lead_ms > terms.skew_ms {
            bail!(
                Config,
                "with a store, max_lead_ms may not exceed max_skew_ms ({})",
                terms.skew_ms
            );
        }
        if now_ms() > layout.last_unix_ms() {
            return Err(layout.ran_out());
        }
        let after =
            settings.text(Name::After).map(|text| resolve_after(&text, &layout)).transpose()?;
        let plan =
            Plan::new(layout, lead_ms, source != NodeChoice::Random, is_leased.then_some(terms));
        Ok(Self { plan, source, dir: StateDir::resolve(settings)?, after })
    }

    /// A file that has issued nothing cannot start before the epoch.
    pub fn check_epoch(&self) -> Result<()> {
        let layout = &self.plan.layout;
        let (now, epoch) = (format_time(now_ms()), format_time(layout.epoch_ms()));
        match layout.name() {
            _ if now_ms() >= layout.epoch_ms() => Ok(()),
            Some(name) => bail!(
                Clock,
                "the clock reads {now}, before the layout {name} starts ({epoch}); set it"
            ),
            None => bail!(
                Config,
                "the layout's epoch, {epoch}, is in the future; the clock reads {now}"
            ),
        }
    }
}

fn resolve_source(settings: &Settings, layout: &Layout) -> Result<NodeChoice> {
    match (settings.text(Name::Node), settings.text(Name::Store)) {
        (Some(_), Some(_)) => bail!(
            Config,
            "both node and store are set (in arguments, or UNIFLAKE_NODE and UNIFLAKE_STORE); keep one"
        ),
        (Some(node), None) if node.eq_ignore_ascii_case("random") => Ok(NodeChoice::Random),
        (Some(node), None) => layout.parse_node(&node).map(NodeChoice::Set),
        (None, Some(_)) if layout.node_count() == 1 => {
            bail!(Config, "the layout {layout} has no node field, so it takes no store")
        }
        (None, Some(url)) => Endpoint::parse(&url).map(NodeChoice::Leased),
        (None, None) => match settings.orchestrator() {
            None => Ok(NodeChoice::Random),
            Some(platform) => bail!(
                Config,
                "on {platform}, replicas with a random node could give the same ID; set \
                 UNIFLAKE_STORE to lease nodes, UNIFLAKE_NODE to a number that no other replica \
                 has, or UNIFLAKE_NODE=random if there is only one"
            ),
        },
    }
}

fn resolve_after(text: &str, layout: &Layout) -> Result<u64> {
    let decoded = parse_id(text).and_then(|id| layout.decode(id));
    let decoded = decoded.map_err(|cause| error!(Config, "after: {cause}"))?;
    if decoded.unix_ms() > (now_ms() + MAX_AFTER_AHEAD_MS).min(layout.last_unix_ms()) {
        bail!(
            Config,
            "after={text} dates from {} under the layout {layout}, more than an hour ahead; it was \
             made with another layout or epoch, so set that one",
            format_time(decoded.unix_ms())
        );
    }
    Ok(decoded.id())
}

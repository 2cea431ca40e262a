//! A generator's settings, checked against each other and the clock.

use super::node_choice::NodeChoice;
use crate::error::{Result, bail, error};
use crate::format::layout::{Geometry, Layout};
use crate::format::text::parse_id;
use crate::hash::{fingerprint, mix};
use crate::settings::{Name, Settings};
use crate::state::{Detail, FileIdentity, StateDir};
use crate::time::{format_time, now_ms};

/// An existing ID further ahead than this was made under another layout or epoch.
const MAX_AFTER_AHEAD_MS: u64 = 3_600_000;
/// How far past the tick in use the ceiling is raised.
const SPAN_MS: u64 = 3000;
/// How far the microseconds of a random node lead the clock by choice.
const RANDOM_MICRO_LEAD_MS: u64 = 10;

/// [`Settings`] that have been checked, and what follows from them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// The layout.
    pub layout: Layout,
    /// How far a burst may go past the clock.
    pub lead_ticks: u64,
    pub(crate) lead_ms: u64,
    pub(crate) span_ticks: u64,
    pub(crate) node: NodeChoice,
    /// What a state file records of `node`.
    pub(crate) choice_hash: u64,
    pub(crate) store_user: Detail,
    pub(crate) dir: StateDir,
    pub(crate) after: Option<u64>,
    /// The setting, rounded up to a power of two and no larger than the layout's count.
    pub(crate) max_nodes: Option<u64>,
    pub(crate) lease_ms: u64,
    pub(crate) skew_ms: u64,
    pub(crate) timeout_ms: u64,
}

impl Config {
    /// Checks the settings. It opens no state file.
    pub fn resolve(settings: &Settings) -> Result<Self> {
        let values = settings.resolve()?;
        let layout = values.layout()?;
        let (lead_ms, count) = (values.number(Name::MaxLeadMs)?, layout.node_count());
        let node = NodeChoice::resolve(&values, &layout)?;
        if now_ms() > layout.last_unix_ms() {
            return Err(layout.ran_out());
        }
        let after = values.text(Name::After).map(|text| resolve_after(&text, &layout));
        let max_nodes = values.optional_number(Name::MaxNodes)?;
        let config = Self {
            after: after.transpose()?,
            max_nodes: max_nodes.map(|max| max.min(count).next_power_of_two()),
            lease_ms: values.number(Name::LeaseMs)?,
            skew_ms: values.number(Name::MaxSkewMs)?,
            timeout_ms: values.number(Name::StoreTimeoutMs)?,
            ..Self::new(layout, node, lead_ms, StateDir::resolve(&values)?)
        };
        config.check().map(|()| config)
    }

    /// The settings of a store are left at 0.
    pub(crate) fn new(layout: Layout, node: NodeChoice, lead_ms: u64, dir: StateDir) -> Self {
        let choice_hash = node.fingerprint();
        let user = if let NodeChoice::Leased(store) = &node { store.user_hash() } else { 0 };
        Self {
            lead_ticks: lead_ms / layout.tick_ms(),
            lead_ms,
            span_ticks: SPAN_MS.div_ceil(layout.tick_ms()),
            layout,
            node,
            choice_hash,
            store_user: Detail::new(choice_hash, user),
            dir,
            after: None,
            max_nodes: None,
            lease_ms: 0,
            skew_ms: 0,
            timeout_ms: 0,
        }
    }

    fn check(&self) -> Result<()> {
        let shortest_lease_ms = 4 * self.layout.tick_ms();
        if self.is_leased() && self.lease_ms < shortest_lease_ms {
            bail!(
                Config,
                "lease_ms must span at least 4 ticks of the layout, {shortest_lease_ms} ms"
            );
        }
        if self.is_leased() && self.lead_ms > self.skew_ms {
            bail!(
                Config,
                "with a store, max_lead_ms may not exceed max_skew_ms ({})",
                self.skew_ms
            );
        }
        self.set_node().map_or(Ok(()), |node| self.check_below_max_nodes("node", node))
    }

    /// `what` says where `node` comes from.
    pub(crate) fn check_below_max_nodes(&self, what: &str, node: u64) -> Result<()> {
        match self.max_nodes {
            Some(max) if node >= max => bail!(
                Config,
                "max_nodes says that every node is below {max}, but {what} is {node}; raise \
                 max_nodes on every machine, or use lower nodes"
            ),
            _ => Ok(()),
        }
    }

    /// A stream that has issued nothing cannot start before the epoch.
    pub fn check_epoch(&self, now_ms: u64) -> Result<()> {
        let layout = &self.layout;
        if now_ms >= layout.epoch_ms() {
            return Ok(());
        }
        let (now, epoch) = (format_time(now_ms), format_time(layout.epoch_ms()));
        Err(match layout.name() {
            Some(name) => error!(
                Clock,
                "the clock reads {now}, before the layout {name} starts ({epoch}); set it"
            ),
            None => error!(
                Config,
                "the layout's epoch, {epoch}, is in the future; the clock reads {now}"
            ),
        })
    }

    /// The node, if it is set by hand.
    pub fn set_node(&self) -> Option<u64> {
        if let NodeChoice::Set(node) = self.node { Some(node) } else { None }
    }

    /// The set node's bits in their places in an ID.
    pub fn placed_node(&self) -> u64 {
        self.geometry().place_node(self.set_node().unwrap_or(0))
    }

    /// The ticks that may be issued: those after `after`, until the layout runs out.
    pub fn ticks(&self) -> std::ops::Range<u64> {
        let geometry = self.geometry();
        self.after.map_or(0, |after| geometry.tick_of(after) + 1)..geometry.end_tick()
    }

    #[inline]
    pub(crate) fn geometry(&self) -> &Geometry {
        &self.layout.geometry
    }

    pub(crate) fn span_ms(&self) -> u64 {
        self.span_ticks * self.layout.tick_ms()
    }

    /// The node, if there is no choice of it: it is set, or the layout has only one.
    pub(crate) fn fixed_node(&self) -> Option<u64> {
        self.set_node().or((self.layout.node_count() == 1).then_some(0))
    }

    #[inline]
    pub(crate) fn is_leased(&self) -> bool {
        matches!(self.node, NodeChoice::Leased(_))
    }

    /// Whether the node is this machine's alone, set by hand or leased.
    #[inline]
    pub(crate) fn owns_node(&self) -> bool {
        !matches!(self.node, NodeChoice::Random { .. })
    }

    /// Tells this store from every other, if the node is leased.
    pub(crate) fn store_hash(&self) -> Option<u64> {
        self.is_leased().then(|| mix(self.choice_hash) ^ self.store_user.0)
    }

    /// Tells this stream from the layout's others. It names a side file, so it must never change.
    pub(crate) fn stream_hash(&self) -> u64 {
        let choice = self.store_hash().unwrap_or(self.choice_hash);
        if self.fixed_node().is_some() { choice } else { mix(choice) ^ mix(self.lead_ms) }
    }

    /// What all users of a file must agree on. Version 0.1.0 computes the same.
    pub(crate) fn settings_token(&self, file: FileIdentity) -> u64 {
        fingerprint(&format!("{} {} {}", file.hash, self.choice_hash, self.lead_ms))
    }

    pub(crate) fn micro_lead_ms(&self) -> u64 {
        if self.owns_node() { self.lead_ms } else { self.random_micro_lead_ms() }
    }

    pub(crate) fn random_micro_lead_ms(&self) -> u64 {
        self.lead_ms.min(RANDOM_MICRO_LEAD_MS)
    }

    /// Into how many shares the microseconds are divided among set and leased nodes.
    pub(crate) fn node_shares(&self) -> u64 {
        self.max_nodes.unwrap_or(self.layout.node_count())
    }
}

/// The ID as a stream would have drawn it.
pub(super) fn resolve_after(text: &str, layout: &Layout) -> Result<u64> {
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
    Ok(layout.geometry.without_call_value(decoded.id()))
}

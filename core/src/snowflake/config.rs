//! A generator's settings, checked against each other and the clock.

use super::node_choice::{self, NodeChoice};
use crate::clock::now_ms;
use crate::error::{Result, bail, error};
use crate::format::layout::{Geometry, Layout};
use crate::format::text::parse_id;
use crate::protocol::lease::Terms;
use crate::protocol::stream::{Rules, Source, shares};
use crate::settings::{Name, Settings};
use crate::state::StateDir;
use crate::time::format_time;

/// An existing ID further ahead than this was made under another layout or epoch.
const MAX_AFTER_AHEAD_MS: u64 = 3_600_000;

/// [`Settings`] that have been checked, and what follows from them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// The layout, the source of nodes and the lead.
    pub rules: Rules,
    pub(crate) node: NodeChoice,
    pub(crate) dir: StateDir,
    /// The first tick past the setting `after`, or 0.
    pub(crate) floor: u64,
    pub(crate) max_nodes: Option<u64>,
}

impl Config {
    /// Checks the settings. It opens no state file.
    pub fn resolve(settings: &Settings) -> Result<Self> {
        let values = settings.resolve()?;
        let (layout, lead_ms) = (values.layout()?, values.number(Name::MaxLeadMs)?);
        let node = NodeChoice::resolve(settings, &values, &layout)?;
        if now_ms() > layout.last_unix_ms() {
            return Err(layout.ran_out());
        }
        let after = values.text(Name::After).map(|text| resolve_after(&text, &layout));
        let floor = after.transpose()?.map_or(0, |after| layout.geometry.tick_of(after) + 1);
        let terms = values.terms()?;
        let source = match node {
            NodeChoice::Set(node) => Source::Set(node),
            NodeChoice::Random { .. } => Source::Random,
            NodeChoice::Leased(_) => Source::Leased(checked(terms, &layout, lead_ms)?),
        };
        let dir = match source {
            Source::Leased(_) => StateDir::resolve_for_store(&values)?,
            _ => StateDir::resolve(&values)?,
        };
        Ok(Self {
            rules: Rules { layout, source, lead_ms, has_shares: false },
            node,
            dir,
            floor,
            max_nodes: values.optional_number(Name::MaxNodes)?,
        })
    }

    /// [`Self::resolve`], or `None` where all that the settings lack is a store for replicas. A
    /// framework that starts later may yet bring one.
    pub(super) fn resolve_if_complete(settings: &Settings) -> Result<Option<Self>> {
        let values = settings.resolve()?;
        let is_chosen =
            values.node_or_store()?.is_some() || values.has_store() || values.is_testing();
        if is_chosen || settings.platform().is_none() {
            return Self::resolve(settings).map(Some);
        }
        node_choice::check_for_mistakes(settings, &values, &values.layout()?)?;
        Self::resolve(&settings.clone().node("random")).map(|_| None)
    }

    /// The same settings, for the stream of short uniqids.
    pub(crate) fn for_uniqids(&self) -> Result<Self> {
        let rules = shares::rules(&self.rules)?;
        let floor = match self.floor {
            0 => 0,
            tick => self.geometry().time_of(tick).div_ceil(rules.layout.tick_ms()),
        };
        Ok(Self { rules, floor, ..self.clone() })
    }

    /// Tells this stream from the layout's others, in the names of its files.
    pub(crate) fn stream_name(&self) -> String {
        format!("{}-lead{}", self.node.name(), self.rules.lead_ms)
    }

    /// A stream that has issued nothing cannot start before the epoch, nor so soon after it that its
    /// IDs would be taken for serial numbers.
    pub fn check_epoch(&self, now_ms: u64) -> Result<()> {
        let layout = &self.rules.layout;
        if now_ms >= layout.first_timed_ms() {
            return Ok(());
        }
        let (now, epoch) = (format_time(now_ms), format_time(layout.epoch_ms()));
        Err(match layout.name() {
            Some(name) => error!(
                Clock,
                "the clock reads {now}, before the layout {name} starts ({epoch}); set it"
            ),
            None if now_ms >= layout.epoch_ms() => error!(
                Config,
                "the layout's epoch, {epoch}, has only just passed, so its IDs would be too small \
                 to hold a time; choose an earlier date"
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

    #[inline]
    pub(crate) fn geometry(&self) -> &Geometry {
        self.rules.geometry()
    }
}

fn checked(terms: Terms, layout: &Layout, lead_ms: u64) -> Result<Terms> {
    let shortest_ms = 4 * layout.tick_ms();
    if terms.own.lease_ms < shortest_ms {
        bail!(Config, "lease_ms must span at least 4 ticks of the layout, {shortest_ms} ms");
    }
    if lead_ms > terms.own.skew_ms {
        bail!(
            Config,
            "with a store, max_lead_ms may not exceed max_skew_ms ({})",
            terms.own.skew_ms
        );
    }
    Ok(terms)
}

/// The ID as a stream would have drawn it.
pub(super) fn resolve_after(text: &str, layout: &Layout) -> Result<u64> {
    let decoded = parse_id(text).and_then(|id| layout.decode_any_size(id));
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

//! A generator's settings, checked against each other and the clock.

use super::node_choice::NodeChoice;
use crate::error::{Result, bail, error};
use crate::format::layout::Layout;
use crate::format::text::parse_id;
use crate::settings::{Name, Settings};
use crate::snowflake::Plan;
use crate::snowflake::lease::Terms;
use crate::state::StateDir;
use crate::time::{format_time, now_ms};

/// An existing ID further ahead than this was made under another layout or epoch.
const MAX_AFTER_AHEAD_MS: u64 = 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Config {
    pub plan: Plan,
    pub source: NodeChoice,
    pub dir: StateDir,
    pub after: Option<u64>,
}

impl Config {
    pub fn resolve(settings: &Settings) -> Result<Self> {
        let values = settings.resolve()?;
        let layout = values.layout()?;
        let lead_ms = values.number(Name::MaxLeadMs)?;
        let terms = Terms {
            lease_ms: values.number(Name::LeaseMs)?,
            skew_ms: values.number(Name::MaxSkewMs)?,
            timeout_ms: values.number(Name::StoreTimeoutMs)?,
        };
        let source = NodeChoice::resolve(&values, &layout)?;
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
            values.text(Name::After).map(|text| resolve_after(&text, &layout)).transpose()?;
        let plan = Plan::new(
            layout,
            lead_ms,
            !matches!(source, NodeChoice::Random { .. }),
            is_leased.then_some(terms),
        );
        Ok(Self { plan, source, dir: StateDir::resolve(&values)?, after })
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

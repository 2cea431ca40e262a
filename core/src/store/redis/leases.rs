//! Leases in Redis.

use std::collections::HashMap;

use super::{LEASES, Redis, info_field, run_of};
use crate::error::Result;
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::protocol::counter::CounterStore;
use crate::protocol::lease::{LeaseSnapshot, LeaseStore, Marker};

impl LeaseStore for Redis {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let fields: HashMap<String, String> = match layout {
            Some(_) => self.query("HGETALL", &[LEASES])?,
            None => {
                let marker: Option<String> = self.query("HGET", &[LEASES, "marker"])?;
                marker.map(|text| ("marker".into(), text)).into_iter().collect()
            }
        };
        let prefix = format!("{}:", layout.unwrap_or_default());
        let marks = fields.iter().filter_map(|(field, until)| {
            // A mark that cannot be read keeps its node out of use.
            Some((digits(field.strip_prefix(&prefix)?)?, digits(until).unwrap_or(u64::MAX)))
        });
        let info: String = self.query("INFO", &[])?;
        let fact = |name| info_field(&info, name).unwrap_or_default();
        if !self.is_vouched_for {
            run_of(&info)?;
        }
        let now_ms = self.now_ms()?;
        Ok(LeaseSnapshot {
            now_ms,
            // A restart changes `run_id`, and a promotion changes `master_replid`.
            server: fingerprint(&format!("{} {}", fact("run_id"), fact("master_replid"))),
            marker_text: fields.get("marker").cloned().unwrap_or_default(),
            marker: fields.get("marker").map(|text| Marker::parse(text)).transpose()?,
            clock_step_ms: 0,
            marks: marks.collect(),
        })
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let from = from_ms.map(|ms| ms.to_string());
        self.swap_field(LEASES, &format!("{layout}:{node}"), from.as_deref(), &to_ms.to_string())
    }

    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()> {
        self.swap_field(LEASES, "marker", Some(from_text), &to.to_string()).map(drop)
    }

    fn add_marker(&mut self, marker: &Marker) -> Result<bool> {
        self.add_fields(LEASES, &["marker", &marker.to_string()])
    }
}

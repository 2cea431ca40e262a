//! Leases in Redis.

use std::collections::HashMap;

use super::{Redis, SET_FIELDS, failed, info_field, run_of};
use crate::error::Result;
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::protocol::counter::CounterStore;
use crate::protocol::lease::{LeaseSnapshot, LeaseStore, Marker};

/// All leases and the marker share one hash, so that eviction takes all of them or none.
const LEASES: &str = "uniflake:leases";

pub(super) const SWAP_FIELD: &str = "
    if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
    redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
    return 1";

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
            // A restart changes the first, and a promotion the second.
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
        let from = from_ms.map(|ms| ms.to_string()).unwrap_or_default();
        self.eval(SWAP_FIELD, &[LEASES], &[&format!("{layout}:{node}"), &from, &to_ms.to_string()])
            .map_err(failed)
    }

    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()> {
        let args = ["marker", from_text, &to.to_string()];
        self.eval::<bool>(SWAP_FIELD, &[LEASES], &args).map(drop).map_err(failed)
    }

    fn add_marker(&mut self, marker: &Marker) -> Result<bool> {
        self.eval(SET_FIELDS, &[LEASES], &["marker", &marker.to_string()]).map_err(failed)
    }
}

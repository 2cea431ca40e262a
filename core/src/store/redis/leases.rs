//! Leases in Redis.

use std::collections::HashMap;

use super::{Redis, SET_FIELDS, failed};
use crate::error::Result;
use crate::format::text::digits;
use crate::store::{LeaseSnapshot, LeaseStore, Marker};

/// All leases and the marker share one hash, so that eviction takes all of them or none.
const LEASES: &str = "uniflake:leases";

const MOVE_MARK: &str = "
    if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
    redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
    return 1";

impl LeaseStore for Redis {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let (seconds, micros): (u64, u64) = self.query("TIME", &[])?;
        let fields: HashMap<String, String> = match layout {
            Some(_) => self.query("HGETALL", &[LEASES])?,
            None => {
                let values: Vec<Option<String>> =
                    self.query("HMGET", &[LEASES, "marker", "run_id"])?;
                let named = ["marker", "run_id"].into_iter().zip(values);
                named.filter_map(|(name, value)| Some((name.into(), value?))).collect()
            }
        };
        let prefix = format!("{}:", layout.unwrap_or_default());
        let marks = fields.iter().filter_map(|(field, until)| {
            // A mark that cannot be read keeps its node out of use.
            Some((digits(field.strip_prefix(&prefix)?)?, digits(until).unwrap_or(u64::MAX)))
        });
        Ok(LeaseSnapshot {
            now_ms: seconds * 1000 + micros / 1000,
            marker: fields.get("marker").map(|text| Marker::parse(text)).transpose()?,
            may_have_forgotten: !self.is_durable && fields.get("run_id") != Some(&self.run_id),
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
        self.eval(MOVE_MARK, &[LEASES], &[&format!("{layout}:{node}"), &from, &to_ms.to_string()])
            .map_err(failed)
    }

    fn put_marker(&mut self, marker: &Marker, replace: bool) -> Result<bool> {
        let (replace, run_id) = (if replace { "1" } else { "0" }, self.run_id.clone());
        self.eval(
            SET_FIELDS,
            &[LEASES],
            &[replace, "marker", &marker.to_string(), "run_id", &run_id],
        )
        .map_err(failed)
    }
}

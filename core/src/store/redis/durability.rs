//! Whether Redis is set to keep what it acknowledges.

use std::collections::HashMap;

use super::{Redis, info_field};
use crate::error::Result;
use crate::store::Durability;

impl Redis {
    /// A server setting, unless the provider has turned CONFIG off.
    fn setting(&mut self, name: &str) -> Option<String> {
        self.query::<HashMap<String, String>>("CONFIG", &["GET", name]).ok()?.remove(name)
    }

    fn replication_info(&mut self, name: &str) -> Result<Option<String>> {
        let info: String = self.query("INFO", &["replication"])?;
        Ok(info_field(&info, name).map(Into::into))
    }
}

impl Durability for Redis {
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let mut risks = Vec::new();
        if !self.is_durable {
            risks.push("Redis has no append-only file, so counters are refused; to use them, set appendonly yes".into());
        }
        let (fsync, policy) = (self.setting("appendfsync"), self.setting("maxmemory-policy"));
        if fsync.is_none() || policy.is_none() {
            risks.push(
                "appendfsync and maxmemory-policy could not be read, since CONFIG is not available, so \
                 each restart stops counters until they are recovered; check that keys are never evicted"
                    .into(),
            );
        }
        if let Some(mode) = fsync.filter(|mode| mode != "always") {
            risks.push(format!(
                "appendfsync is {mode}, so each restart stops counters until they are recovered; set it to always"
            ));
        }
        if let Some(policy) = policy.filter(|policy| policy.starts_with("allkeys")) {
            risks.push(format!(
                "maxmemory-policy is {policy}, so Redis may evict leases and counters; set it to noeviction"
            ));
        }
        Ok(risks)
    }

    fn is_read_only(&mut self) -> Result<bool> {
        Ok(self.replication_info("role")?.is_some_and(|role| role != "master"))
    }

    fn asynchronous_replicas(&mut self) -> Result<u64> {
        let count = self.replication_info("connected_slaves")?;
        Ok(count.and_then(|count| count.parse().ok()).unwrap_or(0))
    }
}

//! Whether Redis is set to keep what it acknowledges.

use std::collections::HashMap;

use super::Redis;
use crate::error::Result;
use crate::store::Durability;

impl Redis {
    /// A server setting, unless the provider has turned CONFIG off.
    fn setting(&mut self, name: &str) -> Option<String> {
        self.query::<HashMap<String, String>>("CONFIG", &["GET", name]).ok()?.remove(name)
    }
}

impl Durability for Redis {
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let mut risks = Vec::new();
        if !self.is_durable {
            risks.push("Redis has no append-only file, so each restart needs recover_store; set appendonly yes".into());
        }
        if let Some(mode) = self.setting("appendfsync").filter(|mode| mode != "always") {
            risks.push(format!(
                "appendfsync is {mode}, so a power cut can lose writes; set it to always"
            ));
        }
        if let Some(policy) =
            self.setting("maxmemory-policy").filter(|policy| policy.starts_with("allkeys"))
        {
            risks.push(format!(
                "maxmemory-policy is {policy}, so Redis may evict the leases; set it to noeviction"
            ));
        }
        Ok(risks)
    }
}

//! Whether a store keeps what it acknowledges.

use std::time::Duration;

use super::StoreAdmin;
use crate::error::Result;

pub(crate) trait Durability {
    /// The server's settings under which a crash can lose acknowledged writes, in words.
    fn durability_risks(&mut self) -> Result<Vec<String>>;
    /// Whether the server refuses writes, as a replica does.
    fn is_read_only(&mut self) -> Result<bool> {
        Ok(false)
    }
    /// Fails if the login may not write leases, or create their table where that is missing. It
    /// changes nothing.
    fn check_rights(&mut self) -> Result<()> {
        Ok(())
    }
    /// How many replicas are attached for which a write does not wait.
    fn asynchronous_replicas(&mut self) -> Result<u64> {
        Ok(0)
    }
}

impl StoreAdmin {
    /// Whether the server refuses writes, as a replica does.
    pub fn is_read_only(&self) -> Result<bool> {
        self.client.once(|store| store.is_read_only())
    }

    /// What the server's replicas mean for counters, with the fix: that a failover stops
    /// them, or that the URL's `replicas` cannot be met. `None` if there is nothing to mend.
    pub fn replication_risk(&self) -> Result<Option<String>> {
        let (replicas, timeout) =
            (self.endpoint.replicas, Duration::from_millis(self.terms.timeout_ms));
        self.client.once(move |store| {
            if replicas > 0 {
                let refusal = store.confirm(replicas, timeout).err();
                return Ok(refusal.map(|error| format!("counters will refuse to draw: {error}")));
            }
            let count = store.asynchronous_replicas()?;
            Ok((count > 0).then(|| {
                format!(
                    "replication is asynchronous to {count} of the server's replicas, so a failover \
                     stops counters until they are recovered; if you use counters, add ?replicas={count} to their URL"
                )
            }))
        })
    }
}

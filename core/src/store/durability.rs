//! Whether a store keeps what it acknowledges.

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

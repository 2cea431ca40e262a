//! Whether a store keeps what it acknowledges.

use crate::error::Result;

pub(crate) trait Durability {
    /// The server's settings under which a crash can lose acknowledged writes, in words.
    fn durability_risks(&mut self) -> Result<Vec<String>>;
}

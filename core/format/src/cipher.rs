//! [`IdCipher`]: an ID as another number of the same width.

use std::fmt;

use super::ff1::Key;
use crate::error::{Result, bail, error};

const MAX_TWEAK_BYTES: usize = 256;

/// Maps IDs one-to-one onto others of the same width, which reveal neither time nor volume.
///
/// It hides IDs. It does not replace access control: every number decrypts to some ID.
///
/// ```
/// # use uniflake_format as uniflake;
/// let cipher = uniflake::IdCipher::new(b"sixteen byte key", b"orders", 63)?;
/// assert_eq!(cipher.decrypt(cipher.encrypt(42)?)?, 42);
/// # Ok::<(), uniflake::Error>(())
/// ```
pub struct IdCipher {
    key: Key,
    tweak: Vec<u8>,
    bits: u32,
}

impl IdCipher {
    /// The width that keeps every result a positive signed 64-bit integer.
    pub const DEFAULT_BITS: u32 = 63;

    /// `key` has 16, 24 or 32 bytes. `tweak` (up to 256 bytes, not secret) gives each table its
    /// own mapping. `bits`, 20 to 64, is the width of the IDs and of the results.
    pub fn new(key: &[u8], tweak: &[u8], bits: u32) -> Result<Self> {
        if !(20..=64).contains(&bits) {
            bail!(InvalidInput, "bits must be 20 to 64; FF1 is not secure on fewer");
        }
        if tweak.len() > MAX_TWEAK_BYTES {
            bail!(InvalidInput, "a tweak has at most {MAX_TWEAK_BYTES} bytes, not {}", tweak.len());
        }
        Ok(Self { key: Key::new(key)?, tweak: tweak.to_vec(), bits })
    }

    /// [`Self::new`] with a key of 32, 48 or 64 hex digits, as the command takes it. White space
    /// in the key is ignored.
    pub fn from_hex(key: &str, tweak: &[u8], bits: u32) -> Result<Self> {
        Self::new(&key_from_hex(key)?, tweak, bits)
    }

    /// The public form of `id`.
    pub fn encrypt(&self, id: u64) -> Result<u64> {
        Ok(self.key.encrypt(&self.tweak, self.fitting(id)?, self.bits)? as u64)
    }

    /// The ID behind a public one.
    pub fn decrypt(&self, id: u64) -> Result<u64> {
        Ok(self.key.decrypt(&self.tweak, self.fitting(id)?, self.bits)? as u64)
    }

    fn fitting(&self, id: u64) -> Result<u128> {
        if u128::from(id) >> self.bits != 0 {
            bail!(InvalidInput, "{id} does not fit this cipher's {} bits", self.bits);
        }
        Ok(id.into())
    }
}

/// The bytes of the key that [`IdCipher::from_hex`] takes.
pub fn key_from_hex(text: &str) -> Result<Vec<u8>> {
    super::ff1::from_hex(text.split_whitespace().collect::<String>().as_bytes()).ok_or_else(|| {
        error!(
            InvalidInput,
            "the key must be 32, 48 or 64 hex digits, as `openssl rand -hex 32` prints"
        )
    })
}

impl fmt::Debug for IdCipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdCipher").field("bits", &self.bits).finish_non_exhaustive()
    }
}

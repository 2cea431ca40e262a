//! [`PublicIds`]: IDs as text for customers. `docs/formats.md` has the format, and test vectors.

use std::fmt;

use super::ff1::{self, Key};
use super::text::{BASE32, is_identifier};
use crate::error::{Result, bail, error, quoted};

const VERSION: u8 = 1;
/// The first symbol is the key's index. Its values from here up are left for later versions.
const MAX_KEYS: usize = 24;
const ID_BITS: u32 = 63;
/// The ID is encrypted below 12 zero bits, which a wrong key gives back once in 4,096 times.
const CIPHER_BITS: u32 = 75;
/// The key's index, 15 symbols of ciphertext, and the check symbol.
const SYMBOLS: usize = 17;

/// Writes IDs as a prefix and 17 characters that reveal neither time nor volume, and reads them
/// back. A mistyped text is refused.
///
/// It hides IDs. It does not replace access control.
///
/// ```
/// # use uniflake_format as uniflake;
/// let orders = uniflake::PublicIds::new("ord", &["000102030405060708090a0b0c0d0e0f"])?;
/// let text = orders.encode(42)?;
/// assert_eq!((text.len(), orders.decode(&text)?), (21, 42));
/// # Ok::<(), uniflake::Error>(())
/// ```
pub struct PublicIds {
    /// The version, then the prefix.
    tweak: String,
    /// The checksum of the prefix, from which that of each text goes on.
    seed: u8,
    keys: Vec<Key>,
}

/// Extends a checksum by a symbol, in the field GF(32) with the polynomial x^5 + x^2 + 1. Each of
/// 31 positions gets a weight of its own, so any wrong symbol and any swap of two changes the sum.
fn extend(sum: u8, symbol: u8) -> u8 {
    let shifted = (sum ^ symbol) << 1;
    if shifted < 32 { shifted } else { shifted ^ 0b10_0101 }
}

impl PublicIds {
    /// `prefix` names the type of thing, as `ord` does. Each key has 16, 24 or 32 bytes, or is
    /// those in hex. The last one encodes. Only ever append keys: a text names its key by position.
    pub fn new(prefix: &str, keys: &[impl AsRef<[u8]>]) -> Result<Self> {
        if !is_identifier(prefix) || prefix.ends_with('_') {
            // The prefix is not shown, in case a key was given in its place.
            bail!(
                InvalidInput,
                "a prefix is a letter and up to 31 letters, digits or underscores, such as ord; \
                 the underscore after it is added for you"
            );
        }
        if !(1..=MAX_KEYS).contains(&keys.len()) {
            bail!(InvalidInput, "public IDs take 1 to {MAX_KEYS} keys, not {}", keys.len());
        }
        let read = |(at, key): (usize, &[u8])| {
            Key::new(ff1::from_hex(key.trim_ascii()).as_deref().unwrap_or(key)).map_err(|_| {
                error!(
                    InvalidInput,
                    "key {} is neither 16, 24 or 32 bytes nor those in hex; `openssl rand -hex 32` \
                     prints a key",
                    at + 1
                )
            })
        };
        Ok(Self {
            tweak: format!("{}{prefix}", char::from(VERSION)),
            seed: prefix.bytes().flat_map(|byte| [byte >> 5, byte & 31]).fold(0, extend),
            keys: keys.iter().map(AsRef::as_ref).enumerate().map(read).collect::<Result<_>>()?,
        })
    }

    /// The prefix, without its underscore.
    pub fn prefix(&self) -> &str {
        &self.tweak[1..]
    }

    fn checksum(&self, symbols: &[u8]) -> u8 {
        symbols.iter().copied().fold(self.seed, extend)
    }

    /// The text for an ID below 2^63, under the last key.
    pub fn encode(&self, id: u64) -> Result<String> {
        if id >> ID_BITS != 0 {
            bail!(InvalidInput, "{id} is too large for a public ID, which holds {ID_BITS} bits");
        }
        let index = self.keys.len() - 1;
        let hidden = self.keys[index].encrypt(self.tweak.as_bytes(), id.into(), CIPHER_BITS)?;
        let bits = ((index as u128) << CIPHER_BITS | hidden) << 5;
        let mut symbols: [u8; SYMBOLS] =
            std::array::from_fn(|at| (bits >> (5 * (SYMBOLS - 1 - at))) as u8 & 31);
        symbols[SYMBOLS - 1] = self.checksum(&symbols[..SYMBOLS - 1]);
        let mut text = String::with_capacity(self.tweak.len() + SYMBOLS);
        text.extend([self.prefix(), "_"]);
        text.extend(symbols.map(|symbol| char::from(BASE32[usize::from(symbol)])));
        Ok(text)
    }

    /// The ID behind a text, under whichever key wrote it. Only the exact text is taken, in its case.
    pub fn decode(&self, text: &str) -> Result<u64> {
        let prefix = self.prefix();
        let refuse = |why: &str| {
            error!(InvalidInput, "{} is not a public ID of {prefix}: {why}", quoted(text))
        };
        let body = text.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('_'));
        let Some(Ok(body)) = body.map(|body| <[u8; SYMBOLS]>::try_from(body.as_bytes())) else {
            return Err(refuse(&format!("expected {prefix}_ and {SYMBOLS} characters")));
        };
        // A character that is no symbol becomes 32.
        let symbols = body.map(|byte| BASE32.iter().take_while(|&&it| it != byte).count() as u8);
        let (check, symbols) = (symbols[SYMBOLS - 1], &symbols[..SYMBOLS - 1]);
        if symbols.contains(&32) || self.checksum(symbols) != check {
            return Err(refuse("a character is wrong or out of place"));
        }
        let index = usize::from(symbols[0]);
        let Some(key) = self.keys.get(index) else {
            return Err(refuse(&match index {
                ..MAX_KEYS => format!("it needs key {}, and the list ends before that", index + 1),
                _ => "it is in the format of a newer uniflake".into(),
            }));
        };
        let hidden = symbols[1..].iter().fold(0, |bits, &symbol| bits << 5 | u128::from(symbol));
        match key.decrypt(self.tweak.as_bytes(), hidden, CIPHER_BITS)? {
            id if id >> ID_BITS == 0 => Ok(id as u64),
            _ => Err(refuse("it was not written with this key; keys must keep their order")),
        }
    }
}

impl fmt::Debug for PublicIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PublicIds").field("prefix", &self.prefix()).finish_non_exhaustive()
    }
}

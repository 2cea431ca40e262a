//! Public IDs: NIST FF1 (SP 800-38G) over AES, with the ID as a string of bits.

use std::fmt;

use aes::{Aes128, Aes192, Aes256};
use fpe::ff1::{FF1, NumeralString, Operations};

use crate::error::{Result, bail, error};

const MAX_TWEAK_BYTES: usize = 256;

/// Maps IDs one-to-one onto others of the same width, which reveal neither time nor volume.
///
/// It hides IDs. It does not replace access control: every number decrypts to some ID.
///
/// ```
/// let cipher = uniflake::IdCipher::new(b"sixteen byte key", b"orders", 63)?;
/// assert_eq!(cipher.decrypt(cipher.encrypt(42)?)?, 42);
/// # Ok::<(), uniflake::Error>(())
/// ```
pub struct IdCipher {
    key: Key,
    tweak: Vec<u8>,
    bits: u32,
}

enum Key {
    Short(FF1<Aes128>),
    Medium(FF1<Aes192>),
    Long(FF1<Aes256>),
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
        let key = match key.len() {
            16 => FF1::new(key, 2).map(Key::Short),
            24 => FF1::new(key, 2).map(Key::Medium),
            32 => FF1::new(key, 2).map(Key::Long),
            other => bail!(
                InvalidInput,
                "a key has 16, 24 or 32 bytes, not {other}; decode hex or base64 text first"
            ),
        };
        let key = key.map_err(|cause| error!(Internal, "FF1 refused radix 2: {cause}"))?;
        Ok(Self { key, tweak: tweak.to_vec(), bits })
    }

    /// The public form of `id`.
    pub fn encrypt(&self, id: u64) -> Result<u64> {
        self.apply(id, |bits| match &self.key {
            Key::Short(key) => key.encrypt(&self.tweak, bits),
            Key::Medium(key) => key.encrypt(&self.tweak, bits),
            Key::Long(key) => key.encrypt(&self.tweak, bits),
        })
    }

    /// The ID behind a public one.
    pub fn decrypt(&self, id: u64) -> Result<u64> {
        self.apply(id, |bits| match &self.key {
            Key::Short(key) => key.decrypt(&self.tweak, bits),
            Key::Medium(key) => key.decrypt(&self.tweak, bits),
            Key::Long(key) => key.decrypt(&self.tweak, bits),
        })
    }

    fn apply<E: fmt::Display>(
        &self,
        id: u64,
        ff1: impl Fn(&Bits) -> Result<Bits, E>,
    ) -> Result<u64> {
        let bits = Bits::new(id, self.bits as usize);
        if bits.value != id {
            bail!(InvalidInput, "{id} does not fit this cipher's {} bits", self.bits);
        }
        ff1(&bits).map(|bits| bits.value).map_err(|cause| error!(Internal, "FF1 failed: {cause}"))
    }
}

impl fmt::Debug for IdCipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdCipher").field("bits", &self.bits).finish_non_exhaustive()
    }
}

/// A radix-2 numeral string in one integer, which spares `fpe` its big-number arithmetic.
struct Bits {
    value: u64,
    len: usize,
}

impl Bits {
    fn new(value: u64, len: usize) -> Self {
        Self { value: value & (u64::MAX >> (64 - len)), len }
    }
}

/// The low 64 bits of a big-endian number, which is all that survives the modulus.
fn low_bits(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0, |value, byte| value << 8 | u64::from(byte))
}

impl NumeralString for Bits {
    type Ops = Self;

    fn is_valid(&self, radix: u32) -> bool {
        radix == 2
    }

    fn numeral_count(&self) -> usize {
        self.len
    }

    fn split(&self) -> (Self, Self) {
        let low = self.len.div_ceil(2);
        (Self::new(self.value >> low, self.len - low), Self::new(self.value, low))
    }

    fn concat(high: Self, low: Self) -> Self {
        Self::new(high.value << low.len | low.value, high.len + low.len)
    }
}

impl Operations for Bits {
    type Bytes = Vec<u8>;

    fn numeral_count(&self) -> usize {
        self.len
    }

    fn to_be_bytes(&self, _radix: u32, count: usize) -> Vec<u8> {
        self.value.to_be_bytes()[8 - count..].to_vec()
    }

    fn add_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, len: usize) -> Self {
        Self::new(self.value.wrapping_add(low_bits(other)), len)
    }

    fn sub_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, len: usize) -> Self {
        Self::new(self.value.wrapping_sub(low_bits(other)), len)
    }
}

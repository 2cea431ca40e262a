//! NIST FF1 (SP 800-38G) over AES, on a number as a string of bits, the highest first.

use aes::{Aes128, Aes192, Aes256};
use fpe::ff1::{FF1, NumeralString, NumeralStringError, Operations};

use crate::error::{Result, bail, error};

pub(super) enum Key {
    Short(FF1<Aes128>),
    Medium(FF1<Aes192>),
    Long(FF1<Aes256>),
}

/// The bytes of a key, if `text` is one in hex.
pub(super) fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    [32, 48, 64].contains(&text.len()).then(|| hex::decode(text).ok())?
}

impl Key {
    pub fn new(key: &[u8]) -> Result<Self> {
        let key = match key.len() {
            16 => FF1::new(key, 2).map(Self::Short),
            24 => FF1::new(key, 2).map(Self::Medium),
            32 => FF1::new(key, 2).map(Self::Long),
            other => bail!(
                InvalidInput,
                "a key has 16, 24 or 32 bytes, not {other}; for a key in hex, use IdCipher.from_hex"
            ),
        };
        key.map_err(|cause| error!(Internal, "FF1 refused radix 2: {cause}"))
    }

    pub fn encrypt(&self, tweak: &[u8], value: u128, bits: u32) -> Result<u128> {
        let bits = Bits::new(value, bits as usize);
        value_of(match self {
            Self::Short(key) => key.encrypt(tweak, &bits),
            Self::Medium(key) => key.encrypt(tweak, &bits),
            Self::Long(key) => key.encrypt(tweak, &bits),
        })
    }

    pub fn decrypt(&self, tweak: &[u8], value: u128, bits: u32) -> Result<u128> {
        let bits = Bits::new(value, bits as usize);
        value_of(match self {
            Self::Short(key) => key.decrypt(tweak, &bits),
            Self::Medium(key) => key.decrypt(tweak, &bits),
            Self::Long(key) => key.decrypt(tweak, &bits),
        })
    }
}

fn value_of(result: Result<Bits, NumeralStringError>) -> Result<u128> {
    result.map(|bits| bits.value).map_err(|cause| error!(Internal, "FF1 failed: {cause}"))
}

/// A radix-2 numeral string in one integer, which spares `fpe` its big-number arithmetic.
struct Bits {
    value: u128,
    len: usize,
}

impl Bits {
    fn new(value: u128, len: usize) -> Self {
        Self { value: value & (u128::MAX >> (128 - len)), len }
    }
}

/// The low 64 bits of a big-endian number, which is all that survives the modulus of a half.
fn low_bits(bytes: impl Iterator<Item = u8>) -> u128 {
    bytes.fold(0, |value: u64, byte| value << 8 | u64::from(byte)).into()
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
        self.value.to_be_bytes()[16 - count..].to_vec()
    }

    fn add_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, len: usize) -> Self {
        Self::new(self.value.wrapping_add(low_bits(other)), len)
    }

    fn sub_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, len: usize) -> Self {
        Self::new(self.value.wrapping_sub(low_bits(other)), len)
    }
}

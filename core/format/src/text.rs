//! IDs and other numbers as text.

use crate::error::{Result, bail, error, quoted};

/// The most IDs that one call returns.
pub const MAX_BATCH: usize = 1_000_000;

pub(super) const BASE32: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Digits and nothing else; `str::parse` alone would also take a plus sign.
pub fn digits(text: &str) -> Option<u64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// Whether `text` is a letter and up to 31 letters, digits or underscores.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.len() <= 32
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Reads the argument `name` as a whole number that is not negative.
pub fn parse_number(name: &str, text: &str) -> Result<u64> {
    digits(text).ok_or_else(|| {
        error!(InvalidInput, "{name} must be a whole number, 0 or more, not {}", quoted(text))
    })
}

/// Checks the size of a batch before anything is allocated for it.
pub fn batch_size(count: i128) -> Result<usize> {
    match usize::try_from(count) {
        Ok(count) if count <= MAX_BATCH => Ok(count),
        _ => bail!(InvalidInput, "a batch holds 0 to {MAX_BATCH} IDs, not {count}"),
    }
}

/// Reads an ID in strict decimal: digits only, up to 2^64 - 1.
///
/// ```
/// # mod uniflake { pub use uniflake_format::{Error, text::*}; }
/// assert_eq!(uniflake::parse_id("856165981072306191")?, 856165981072306191);
/// assert!(uniflake::parse_id("1.25135E+18").is_err());
/// # Ok::<(), uniflake::Error>(())
/// ```
pub fn parse_id(text: &str) -> Result<u64> {
    if let Some(id) = digits(text) {
        return Ok(id);
    }
    let shown = quoted(text);
    // Spreadsheets in many countries write a decimal comma.
    let is_float = text.len() <= 64
        && text.contains(['.', ',', 'e', 'E'])
        && text.replacen(',', ".", 1).parse::<f64>().is_ok();
    if is_float {
        bail!(
            InvalidInput,
            "{shown} went through a floating-point number, where an ID's last digits are lost; \
             get it again from its source, as text or a 64-bit integer"
        );
    }
    bail!(InvalidInput, "{shown} is not an ID: expected decimal digits, from 0 to {}", u64::MAX)
}

/// [`parse_id`] for a key in a database, which must fit a signed 64-bit column.
pub fn parse_key(text: &str) -> Result<u64> {
    match parse_id(text)? {
        id if id <= i64::MAX as u64 => Ok(id),
        id => bail!(InvalidInput, "{id} is too large for an ID, which is at most {}", i64::MAX),
    }
}

/// [`to_base32`] without an allocation.
pub fn base32_digits(id: u64) -> [u8; 13] {
    std::array::from_fn(|at| BASE32[(id >> (60 - 5 * at)) as usize & 31])
}

/// An ID as 13 lower-case characters of Crockford's base32, which sort as the IDs do.
///
/// ```
/// # mod uniflake { pub use uniflake_format::{Error, text::*}; }
/// assert_eq!(uniflake::to_base32(432511671823499267), "0c04q2br40003");
/// ```
pub fn to_base32(id: u64) -> String {
    base32_digits(id).into_iter().map(char::from).collect()
}

/// Reads 13 characters of Crockford's base32, in either case, taking O as 0 and I or L as 1.
pub fn from_base32(text: &str) -> Result<u64> {
    let refuse = |why| error!(InvalidInput, "{} is not a base32 ID: {why}", quoted(text));
    if text.len() != 13 {
        return Err(refuse("expected exactly 13 letters and digits"));
    }
    text.bytes().try_fold(0u64, |id, byte| {
        let byte = match byte.to_ascii_lowercase() {
            b'o' => b'0',
            b'i' | b'l' => b'1',
            other => other,
        };
        let digit = BASE32.iter().position(|&known| known == byte);
        let digit =
            digit.ok_or_else(|| refuse("only digits and letters other than U may appear"))?;
        let id = id.checked_mul(32).ok_or_else(|| refuse("the first character must be 0 to F"))?;
        Ok(id | digit as u64)
    })
}

/// The digits of a number that people have copied or typed, without its hyphens and spaces.
/// `None` if it holds anything else, or is longer than any number of ours.
pub fn typed_digits(text: &str) -> Option<String> {
    // Word processors turn a hyphen into one of these dashes.
    let is_filler = |at: char| at.is_whitespace() || matches!(at, '-' | '\u{2010}'..='\u{2015}');
    let kept = (text.len() <= 256).then_some(text)?.chars().filter(|&at| !is_filler(at));
    kept.map(|at| at.is_ascii_digit().then_some(at)).collect()
}

//! IDs as text for customers to see.

use std::ffi::c_char;

use uniflake_core::{PublicIds, Result};

use crate::convert::{bytes, free, give, give_handle, give_text, handle, slice, text};
use crate::status::uniflake_result;

/// Writes IDs as a prefix, "_" and 17 characters that reveal neither time nor volume.
pub struct uniflake_public_ids(PublicIds);

/// `keys` and `key_sizes` each have `key_count` items. A key is 32, 48 or 64 hex digits, or else
/// 16, 24 or 32 raw bytes. The last key encodes and all of them decode, so only ever append one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_public_ids_new(
    prefix: *const c_char,
    keys: *const *const c_char,
    key_sizes: *const usize,
    key_count: usize,
    out: *mut *mut uniflake_public_ids,
) -> uniflake_result {
    give_handle(out, || {
        let sized = slice(keys, key_count)?.iter().zip(slice(key_sizes, key_count)?);
        let keys = sized.map(|(&key, &size)| bytes(key, size)).collect::<Result<Vec<_>>>()?;
        PublicIds::new(text(prefix)?, &keys).map(uniflake_public_ids)
    })
}

/// The public text of an ID. 51 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_public_ids_encode(
    public_ids: *const uniflake_public_ids,
    id: u64,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || handle(public_ids)?.0.encode(id))
}

/// The ID behind a public text. One with a typo or another prefix is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_public_ids_decode(
    public_ids: *const uniflake_public_ids,
    encoded: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || handle(public_ids)?.0.decode(text(encoded)?))
}

/// The prefix, without the "_". 33 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_public_ids_prefix(
    public_ids: *const uniflake_public_ids,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || Ok(handle(public_ids)?.0.prefix().into()))
}

/// Releases what `uniflake_public_ids_new` made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_public_ids_free(public_ids: *mut uniflake_public_ids) {
    free(public_ids);
}

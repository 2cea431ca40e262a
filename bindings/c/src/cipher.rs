//! The cipher that maps IDs onto other numbers.

use std::ffi::c_char;

use uniflake_core::IdCipher;

use crate::convert::{bytes, free, give, give_handle, handle, text};
use crate::status::uniflake_result;

/// Maps IDs one-to-one onto others of the same width, with NIST FF1 over AES.
pub struct uniflake_cipher(IdCipher);

/// `key` is 16, 24 or 32 raw bytes, and `tweak` up to 256. `bits` is 20 to 64, usually 63.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_cipher_new(
    key: *const c_char,
    key_size: usize,
    tweak: *const c_char,
    tweak_size: usize,
    bits: u32,
    out: *mut *mut uniflake_cipher,
) -> uniflake_result {
    give_handle(out, || {
        IdCipher::new(bytes(key, key_size)?, bytes(tweak, tweak_size)?, bits).map(uniflake_cipher)
    })
}

/// `uniflake_cipher_new` for a key that is written as 32, 48 or 64 hex digits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_cipher_from_hex(
    key: *const c_char,
    tweak: *const c_char,
    tweak_size: usize,
    bits: u32,
    out: *mut *mut uniflake_cipher,
) -> uniflake_result {
    give_handle(out, || {
        IdCipher::from_hex(text(key)?, bytes(tweak, tweak_size)?, bits).map(uniflake_cipher)
    })
}

/// The public form of an ID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_cipher_encrypt(
    cipher: *const uniflake_cipher,
    id: u64,
    out: *mut u64,
) -> uniflake_result {
    give(out, || handle(cipher)?.0.encrypt(id))
}

/// The ID behind a public one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_cipher_decrypt(
    cipher: *const uniflake_cipher,
    id: u64,
    out: *mut u64,
) -> uniflake_result {
    give(out, || handle(cipher)?.0.decrypt(id))
}

/// Releases a cipher.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_cipher_free(cipher: *mut uniflake_cipher) {
    free(cipher);
}

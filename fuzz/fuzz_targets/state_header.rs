//! A state file's header. Only the exact one is accepted.

#![no_main]

use uniflake::internal::Header;

const SOUND: &[u8] = b"uniflake state v1\nlayout x\n";
const HEADER_BYTES: usize = 3584;
const FILE_BYTES: usize = 4096;

fn check(contents: &[u8]) {
    let is_sound = contents.len() == FILE_BYTES
        && contents.starts_with(SOUND)
        && contents[SOUND.len()..HEADER_BYTES] == [0; HEADER_BYTES - SOUND.len()];
    assert_eq!(Header::new(1, "layout x").check(contents).is_ok(), is_sound);
}

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    check(contents);
    // The fuzzer would seldom come upon a file of the right size by itself.
    let mut padded = contents.to_vec();
    padded.resize(FILE_BYTES, 0);
    check(&padded);
});

//! Layouts, reading and converting IDs, the cipher, and the forms that need no generator.

use napi_derive::napi;
use uniflake::{IdCipher, Layout, internal};

use crate::convert::guarded;

#[napi(catch_unwind)]
pub fn layout_json(layout: String) -> napi::Result<String> {
    guarded(|| Ok(layout.parse::<Layout>()?.to_json()))
}

/// The names from which `node/presets.js` is generated.
#[napi(catch_unwind)]
pub fn preset_names() -> Vec<String> {
    Layout::presets().map(|layout| layout.to_string()).collect()
}

/// Reads an ID that must fit the layout.
#[napi(catch_unwind)]
pub fn parse_id_of(id: String, layout: String) -> napi::Result<u64> {
    guarded(|| Ok(layout.parse::<Layout>()?.decode(uniflake::parse_id(&id)?)?.id()))
}

#[napi(catch_unwind)]
pub fn parse_key(text: String) -> napi::Result<u64> {
    guarded(|| internal::parse_key(&text))
}

#[napi(catch_unwind)]
pub fn id_at(time: String, layout: String, is_max: bool) -> napi::Result<u64> {
    guarded(|| {
        let (min, max) = layout
            .parse::<Layout>()?
            .id_range_at(internal::unix_ms(uniflake::parse_time(&time)?))?;
        Ok(if is_max { max } else { min })
    })
}

#[napi(catch_unwind)]
pub fn parse_time(text: String) -> napi::Result<i64> {
    guarded(|| uniflake::parse_time(&text).map(internal::unix_ms))
}

#[napi(catch_unwind)]
pub fn compose(unix_ms: i64, node: String, sequence: String, layout: String) -> napi::Result<u64> {
    guarded(|| {
        let sequence = internal::parse_number("sequence", &sequence)?;
        layout.parse::<Layout>()?.compose(unix_ms, &node, sequence)
    })
}

#[napi(catch_unwind)]
pub fn to_dated(id: String, tz: String, layout: String) -> napi::Result<String> {
    guarded(|| uniflake::to_dated(uniflake::parse_id(&id)?, &tz, Some(&layout.parse()?)))
}

#[napi(catch_unwind)]
pub fn from_dated(text: String, tz: String, layout: String) -> napi::Result<u64> {
    guarded(|| uniflake::from_dated(&text, &tz, Some(&layout.parse()?)))
}

#[napi(catch_unwind)]
pub fn parse_id(text: String) -> napi::Result<u64> {
    guarded(|| uniflake::parse_id(&text))
}

#[napi(catch_unwind)]
pub fn to_base32(id: String) -> napi::Result<String> {
    guarded(|| uniflake::parse_id(&id).map(uniflake::to_base32))
}

#[napi(catch_unwind)]
pub fn from_base32(text: String) -> napi::Result<u64> {
    guarded(|| uniflake::from_base32(&text))
}

#[napi(catch_unwind)]
pub fn uuid4() -> napi::Result<String> {
    guarded(uniflake::uuid4)
}

#[napi(catch_unwind)]
pub fn uuid7() -> napi::Result<String> {
    guarded(uniflake::uuid7)
}

#[napi(catch_unwind)]
pub fn object_id() -> napi::Result<String> {
    guarded(uniflake::object_id)
}

#[napi(catch_unwind)]
pub fn unix_ms_of(text: String) -> napi::Result<i64> {
    guarded(|| uniflake::time_of(&text).map(internal::unix_ms))
}

#[napi]
pub struct Cipher(IdCipher);

#[napi]
impl Cipher {
    #[napi(constructor, catch_unwind)]
    pub fn new(key: &[u8], tweak: &[u8], bits: String) -> napi::Result<Self> {
        guarded(|| IdCipher::new(key, tweak, bits.parse().unwrap_or(0)).map(Self))
    }

    #[napi(factory, catch_unwind)]
    pub fn from_hex(key: String, tweak: &[u8], bits: String) -> napi::Result<Self> {
        guarded(|| IdCipher::from_hex(&key, tweak, bits.parse().unwrap_or(0)).map(Self))
    }

    #[napi(catch_unwind)]
    pub fn encrypt(&self, id: String) -> napi::Result<u64> {
        guarded(|| self.0.encrypt(uniflake::parse_id(&id)?))
    }

    #[napi(catch_unwind)]
    pub fn decrypt(&self, id: String) -> napi::Result<u64> {
        guarded(|| self.0.decrypt(uniflake::parse_id(&id)?))
    }
}

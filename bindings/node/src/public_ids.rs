//! IDs as text for customers to see.

use napi::bindgen_prelude::Uint8Array;
use napi_derive::napi;

use crate::convert::guarded;

#[napi]
pub struct PublicIds(uniflake::PublicIds);

#[napi]
impl PublicIds {
    #[napi(constructor, catch_unwind)]
    pub fn new(prefix: String, keys: Vec<Uint8Array>) -> napi::Result<Self> {
        guarded(|| uniflake::PublicIds::new(&prefix, &keys).map(Self))
    }

    #[napi(catch_unwind)]
    pub fn prefix(&self) -> String {
        self.0.prefix().into()
    }

    #[napi(catch_unwind)]
    pub fn encode(&self, id: String) -> napi::Result<String> {
        guarded(|| self.0.encode(uniflake::parse_id(&id)?))
    }

    #[napi(catch_unwind)]
    pub fn decode(&self, text: String) -> napi::Result<u64> {
        guarded(|| self.0.decode(&text))
    }
}

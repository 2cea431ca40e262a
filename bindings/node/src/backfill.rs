//! IDs for old rows.

use napi::bindgen_prelude::BigUint64Array;
use napi_derive::napi;
use uniflake::internal::system_time;

use crate::convert::{self, Options, guarded};

#[napi]
pub struct Backfill(uniflake::Backfill);

#[napi]
impl Backfill {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: Options) -> napi::Result<Self> {
        guarded(|| uniflake::Backfill::new(&options.settings()?).map(Self))
    }

    #[napi(catch_unwind)]
    pub fn layout(&self) -> String {
        self.0.layout().to_string()
    }

    #[napi(catch_unwind)]
    pub fn ids_at(
        &self,
        unix_ms: &[f64],
        values: Option<Vec<String>>,
    ) -> napi::Result<BigUint64Array> {
        guarded(|| {
            let times: Vec<_> = unix_ms.iter().map(|&ms| system_time(ms as i64)).collect();
            let Some(values) = values else { return self.0.ids_at(&times) };
            let values = values.iter().map(|value| convert::value(value));
            self.0.ids_at_for(&times, &values.collect::<uniflake::Result<Vec<_>>>()?)
        })
        .map(Into::into)
    }
}

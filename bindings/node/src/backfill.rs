//! IDs for old rows.

use napi::bindgen_prelude::BigUint64Array;
use napi_derive::napi;
use uniflake::internal::system_time;

use crate::closable::Closable;
use crate::convert::{self, Options, guarded};

#[napi]
pub struct Backfill(Closable<uniflake::Backfill>);

#[napi]
impl Backfill {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: Options) -> napi::Result<Self> {
        guarded(|| uniflake::Backfill::new(&options.settings()?))
            .map(|backfill| Self(Closable::new("back-fill", backfill)))
    }

    #[napi(catch_unwind)]
    pub fn layout(&self) -> napi::Result<String> {
        guarded(|| self.0.with(|backfill| Ok(backfill.layout().to_string())))
    }

    #[napi(catch_unwind)]
    pub fn ids_at(
        &self,
        unix_ms: &[f64],
        values: Option<Vec<String>>,
    ) -> napi::Result<BigUint64Array> {
        guarded(|| {
            self.0.with(|backfill| {
                let times: Vec<_> = unix_ms.iter().map(|&ms| system_time(ms as i64)).collect();
                let Some(values) = values else { return backfill.ids_at(&times) };
                let values = values.iter().map(|value| convert::value(value));
                backfill.ids_at_for(&times, &values.collect::<uniflake::Result<Vec<_>>>()?)
            })
        })
        .map(Into::into)
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.close();
    }
}

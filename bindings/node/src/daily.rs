//! Order numbers that start again each day.

use napi::Env;
use napi_derive::napi;
use uniflake::internal;

use crate::closable::Closable;
use crate::convert::{Options, guarded};
use crate::job::{self, Outcome};

#[napi]
pub struct DailyCounter(Closable<uniflake::DailyCounter>);

#[napi]
impl DailyCounter {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: Options, name: String, tz: String) -> napi::Result<Self> {
        guarded(|| uniflake::DailyCounter::with_settings(&name, &tz, &options.settings()?))
            .map(|counter| Self(Closable::new("counter", counter)))
    }

    #[napi(catch_unwind)]
    pub fn next_string(&self) -> napi::Result<String> {
        guarded(|| self.0.open()?.next_string())
    }

    /// A promise of one number, for [`daily_text`] to write.
    #[napi(catch_unwind)]
    pub fn next_number_async(&self, env: Env) -> napi::Result<Outcome> {
        job::draw_later(&env, guarded(|| self.0.open())?.into(), "1")
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.close();
    }
}

#[napi(catch_unwind)]
pub fn daily_text(number: String) -> napi::Result<String> {
    guarded(|| uniflake::parse_id(&number).map(internal::daily_text))
}

#[napi(catch_unwind)]
pub fn parse_daily(text: String) -> napi::Result<String> {
    guarded(|| uniflake::DailyCounter::parse(&text))
}

//! Stores and counters.

use napi::Env;
use napi::bindgen_prelude::{BigUint64Array, Unknown};
use napi_derive::napi;
use uniflake::internal::{self, parse_nodes, parse_number};
use uniflake::{CounterSpec, IdCounter, StoreAdmin};

use crate::closable::Closable;
use crate::convert::{self, Options, guarded};
use crate::fast::drawer;
use crate::job::{self, Outcome};

#[napi]
pub struct Counter(Closable<IdCounter>);

#[napi]
impl Counter {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: Options, name: String, mode: String) -> napi::Result<Self> {
        internal::refill_in_background();
        guarded(|| IdCounter::with_settings(&name, mode.parse()?, &options.settings()?))
            .map(|counter| Self(Closable::new("counter", counter)))
    }

    #[napi(catch_unwind)]
    pub fn drawer(&self, env: Env, mailbox: BigUint64Array) -> napi::Result<Unknown<'static>> {
        let counter = self.0.clone();
        drawer(&env, mailbox, move |_| counter.if_open(IdCounter::try_next_id))
    }

    #[napi(catch_unwind)]
    pub fn next_ids(&self, env: Env, count: String, is_async: bool) -> napi::Result<Outcome> {
        let counter = guarded(|| self.0.open())?;
        if is_async {
            return job::draw_later(&env, counter.into(), &count);
        }
        job::run(&env, false, move || counter.next_ids(convert::count(&count)?))
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.close();
    }
}

#[napi(catch_unwind)]
pub fn init_store(
    env: Env,
    options: Options,
    nodes: Option<String>,
    if_missing: bool,
    is_async: bool,
) -> napi::Result<Outcome> {
    job::run(&env, is_async, move || {
        let admin = StoreAdmin::new(&options.settings()?)?;
        let nodes = nodes.as_deref().map(parse_nodes).transpose()?;
        if if_missing { admin.init_if_missing(nodes).map(drop) } else { admin.init(nodes) }?;
        Ok(Vec::new())
    })
}

/// Gives one number: when the store opens, in milliseconds since 1970.
#[napi(catch_unwind)]
pub fn recover_store(
    env: Env,
    options: Options,
    nodes: Option<String>,
    is_async: bool,
) -> napi::Result<Outcome> {
    job::run(&env, is_async, move || {
        let admin = StoreAdmin::new(&options.settings()?)?;
        let nodes = nodes.as_deref().map(parse_nodes).transpose()?;
        Ok(vec![internal::unix_ms(admin.recover(nodes)?) as u64])
    })
}

/// A counter to be created, with its numbers as text.
#[napi(object)]
pub struct NewCounter {
    pub name: String,
    pub mode: String,
    pub start: String,
    pub block: String,
    pub if_missing: bool,
}

#[napi(catch_unwind)]
pub fn create_counter(
    env: Env,
    options: Options,
    counter: NewCounter,
    is_async: bool,
) -> napi::Result<Outcome> {
    job::run(&env, is_async, move || {
        let NewCounter { name, mode, start, block, if_missing } = counter;
        let spec = CounterSpec::new(&name).mode(mode.parse()?).if_missing(if_missing);
        spec.start(parse_number("start", &start)?)
            .block(parse_number("block", &block)?)
            .create(&options.settings()?)?;
        Ok(Vec::new())
    })
}

#[napi(catch_unwind)]
pub fn store_ddl(store: String) -> napi::Result<String> {
    guarded(|| uniflake::store_ddl(&store))
}

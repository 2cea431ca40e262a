//! Calls that may wait, run either at once or on a thread of ours.
//!
//! They stay off libuv's pool, whose four threads the application needs for files and name lookups.

use std::sync::{Arc, Mutex};

use napi::bindgen_prelude::{BigUint64Array, Either, Object};
use napi::{Env, JsDeferred, JsValue};
use uniflake::internal::{IdSource, Waiters, guard};

use crate::convert::{self, guarded, thrown};

type Resolver = Box<dyn FnOnce(Env) -> napi::Result<BigUint64Array> + Send>;
type Deferred = JsDeferred<BigUint64Array, Resolver>;

/// The numbers, or a promise of them.
pub type Outcome = Either<BigUint64Array, Object<'static>>;

static WAITERS: Waiters<Deferred> = Waiters::new();

fn promise(env: &Env) -> napi::Result<(Deferred, Outcome)> {
    let (deferred, promise) = env.create_deferred()?;
    Ok((deferred, Either::B(Object::from_raw(env.raw(), promise.raw()))))
}

fn settle(deferred: Deferred, result: uniflake::Result<Vec<u64>>) {
    deferred.resolve(Box::new(move |_| result.map(Into::into).map_err(thrown)));
}

/// Where no thread can be started, holding the event loop up is better than never answering.
fn on_a_thread(work: impl FnOnce() + Send + 'static) {
    let work = Arc::new(Mutex::new(Some(work)));
    let run = move || {
        if let Some(work) = work.lock().ok().and_then(|mut work| work.take()) {
            work();
        }
    };
    if std::thread::Builder::new().name("uniflake-wait".into()).spawn(run.clone()).is_err() {
        run();
    }
}

pub fn run(
    env: &Env,
    is_async: bool,
    work: impl FnOnce() -> uniflake::Result<Vec<u64>> + Send + 'static,
) -> napi::Result<Outcome> {
    if !is_async {
        return guarded(work).map(|numbers| Either::A(numbers.into()));
    }
    let (deferred, promise) = promise(env)?;
    on_a_thread(move || settle(deferred, guard(work)));
    Ok(promise)
}

/// A promise of `count` IDs. All who wait for one source share a thread.
pub fn draw_later(env: &Env, source: IdSource, count: &str) -> napi::Result<Outcome> {
    let count = guarded(|| convert::count(count))?;
    let (deferred, promise) = promise(env)?;
    if WAITERS.join(&source, count, deferred) {
        on_a_thread(move || {
            while let Some(answers) = WAITERS.serve(&source) {
                answers.into_iter().for_each(|(deferred, ids)| settle(deferred, ids));
            }
        });
    }
    Ok(promise)
}

//! Generators.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use napi::Env;
use napi::bindgen_prelude::{BigUint64Array, Unknown};
use napi_derive::napi;
use uniflake::{Error, ErrorKind, IdGenerator, internal};

use crate::closable::Closable;
use crate::convert::{self, Options, guarded};
use crate::fast::drawer;
use crate::job::{self, Outcome};

/// Whether `configure` has succeeded. Under fake IDs it leaves the default generator unopened, and
/// no offer may replace its settings then either.
static IS_CONFIGURED: AtomicBool = AtomicBool::new(false);

#[napi]
pub struct Generator(Closable<IdGenerator>);

#[napi]
impl Generator {
    /// With no options, the default generator.
    #[napi(constructor, catch_unwind)]
    pub fn new(options: Option<Options>) -> napi::Result<Self> {
        internal::refill_in_background();
        let generator = guarded(|| match options {
            Some(options) => IdGenerator::new(&options.settings()?),
            None => Ok(IdGenerator::global().clone()),
        })?;
        Ok(Self(Closable::new("generator", generator)))
    }

    #[napi(catch_unwind)]
    pub fn drawer(&self, env: Env, mailbox: BigUint64Array) -> napi::Result<Unknown<'static>> {
        let generator = self.0.clone();
        drawer(&env, mailbox, move |_| generator.if_open(IdGenerator::try_next_id))
    }

    #[napi(catch_unwind)]
    pub fn next_ids(&self, env: Env, count: String, is_async: bool) -> napi::Result<Outcome> {
        let generator = guarded(|| self.0.open())?;
        if is_async {
            return job::draw_later(&env, generator.into(), &count);
        }
        job::run(&env, false, move || generator.next_ids(convert::count(&count)?))
    }

    /// The caller leaves the value in the mailbox as a float, which must be a safe integer.
    #[napi(catch_unwind)]
    pub fn drawer_for(&self, env: Env, mailbox: BigUint64Array) -> napi::Result<Unknown<'static>> {
        let generator = self.0.clone();
        drawer(&env, mailbox, move |bits| {
            generator.if_open(|open| open.try_next_id_for(f64::from_bits(bits) as u64))
        })
    }

    #[napi(catch_unwind)]
    pub fn next_ids_for(
        &self,
        env: Env,
        value: String,
        count: String,
        is_async: bool,
    ) -> napi::Result<Outcome> {
        let (generator, value) = guarded(|| Ok((self.0.open()?, convert::value(&value)?)))?;
        if is_async {
            return job::draw_later(&env, internal::IdSource::for_value(generator, value), &count);
        }
        job::run(&env, false, move || generator.next_ids_for(value, convert::count(&count)?))
    }

    #[napi(catch_unwind)]
    pub fn next_base32(&self) -> napi::Result<String> {
        guarded(|| self.0.open()?.next_base32())
    }

    /// A key for MySQL, which leaves some numbers after it for AUTO_INCREMENT.
    #[napi(catch_unwind)]
    pub fn next_spaced_id(&self) -> napi::Result<String> {
        guarded(|| Ok(internal::next_spaced_id(&self.0.open()?)?.to_string()))
    }

    #[napi(catch_unwind)]
    pub fn next_number(&self) -> napi::Result<f64> {
        guarded(|| {
            let generator = self.0.open()?;
            let layout = generator.layout()?;
            if layout.bits() > f64::MANTISSA_DIGITS {
                let message = format!(
                    "a number would lose digits of the layout {layout}; use js53, or nextId()"
                );
                return Err(Error::new(ErrorKind::Config, message));
            }
            Ok(generator.next_id()? as f64)
        })
    }

    #[napi(catch_unwind)]
    pub fn uniqid(&self, more_entropy: bool) -> napi::Result<String> {
        guarded(|| self.0.open()?.uniqid("", more_entropy))
    }

    #[napi(catch_unwind)]
    pub fn layout(&self) -> napi::Result<String> {
        guarded(|| Ok(self.0.open()?.layout()?.to_string()))
    }

    #[napi(catch_unwind)]
    pub fn status(&self) -> napi::Result<String> {
        guarded(|| Ok(self.0.open()?.status()?.to_json()))
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.close();
    }
}

/// Gives the value that the variable UNIFLAKE_CONFIGURED should have in child processes.
#[napi(catch_unwind)]
pub fn configure(options: Options) -> napi::Result<String> {
    let settings = guarded(|| options.settings())?;
    guarded(|| uniflake::configure(&settings))?;
    IS_CONFIGURED.store(true, SeqCst);
    Ok(settings.for_children(false))
}

/// Offers the default generator these settings, which it ignores once it is open.
#[napi(catch_unwind)]
pub fn offer_settings(options: Options) -> napi::Result<()> {
    let offer = guarded(|| options.settings())?;
    if !IS_CONFIGURED.load(SeqCst) {
        internal::defer_unless_open(IdGenerator::global(), &offer);
    }
    Ok(())
}

/// A function that puts in `mailbox[0]` how often generators have been opened or given settings.
#[napi(catch_unwind)]
pub fn change_counter(env: Env, mailbox: BigUint64Array) -> napi::Result<Unknown<'static>> {
    drawer(&env, mailbox, |_| Some(internal::change_count()))
}

#[napi(catch_unwind)]
pub fn default_layout() -> napi::Result<String> {
    guarded(|| Ok(IdGenerator::global().layout()?.to_string()))
}

#[napi(catch_unwind)]
pub fn variables() -> Vec<&'static str> {
    internal::VARIABLES.into()
}

#[napi(catch_unwind)]
pub fn layout_variables() -> Vec<&'static str> {
    uniflake::Settings::layout_variables().into()
}

#[napi]
pub const MAX_BATCH: u32 = uniflake::MAX_BATCH as u32;

//! Settings.

use std::ffi::c_char;

use uniflake_core::{Settings, internal};

use crate::convert::{free, handle_mut, text};
use crate::status::{guarded, uniflake_result};
use crate::thread;

/// Settings for a generator, a counter or a store. Where a function takes them, null means none:
/// everything then comes from the `UNIFLAKE_` environment variables and the settings file.
pub struct uniflake_settings(Settings);

pub(crate) unsafe fn or_none(settings: *const uniflake_settings) -> Settings {
    let given = settings.as_ref().map(|settings| settings.0.clone()).unwrap_or_default();
    given.in_request(thread::configured())
}

/// Empty settings; never null.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_settings_new() -> *mut uniflake_settings {
    Box::into_raw(Box::new(uniflake_settings(Settings::new())))
}

/// Sets "layout", "node", "store", "pool", "state_dir", "max_lead_ms", "lease_ms",
/// "store_timeout_ms", "max_skew_ms", "after", "max_nodes", "strict" ("true" or "false") or
/// "config". The value is checked where the settings are used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_settings_set(
    settings: *mut uniflake_settings,
    name: *const c_char,
    value: *const c_char,
) -> uniflake_result {
    guarded(|| handle_mut(settings)?.0.set(text(name)?, text(value)?))
}

/// `uniflake_settings_set` for a language whose values have types. It refuses a type that the
/// setting does not take. `type_name` is "text", "integer", "boolean" ("true" or "false"), "list"
/// (with spaces between the items), "parts" ("datacenter=1,worker=2"), or the name of any other type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_settings_set_typed(
    settings: *mut uniflake_settings,
    name: *const c_char,
    type_name: *const c_char,
    value: *const c_char,
) -> uniflake_result {
    guarded(|| {
        let value = internal::Value::from_text(text(type_name)?, text(value)?);
        internal::set_value(&mut handle_mut(settings)?.0, text(name)?, value)
    })
}

/// Supplies an environment variable that the host keeps apart from the process's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_settings_set_variable(
    settings: *mut uniflake_settings,
    name: *const c_char,
    value: *const c_char,
) -> uniflake_result {
    guarded(|| {
        internal::set_variable(&mut handle_mut(settings)?.0, text(name)?, text(value)?);
        Ok(())
    })
}

/// Releases settings. What was made from them is not affected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_settings_free(settings: *mut uniflake_settings) {
    free(settings);
}

//! Drawing from any generator. Only a call that may wait looks for warnings.

use std::ffi::c_char;

use uniflake_core::{IdGenerator, Result, internal};

use crate::convert::optional_text;
use crate::warning::reporting;

#[inline]
pub(crate) fn id(generator: &IdGenerator) -> Result<u64> {
    generator.try_next_id().map_or_else(|| reporting(|| generator.next_id()), Ok)
}

pub(crate) fn ids(generator: &IdGenerator, count: usize) -> Result<Vec<u64>> {
    reporting(|| generator.next_ids(count))
}

#[inline]
pub(crate) fn id_for(generator: &IdGenerator, value: u64) -> Result<u64> {
    generator.try_next_id_for(value).map_or_else(|| reporting(|| generator.next_id_for(value)), Ok)
}

pub(crate) fn ids_for(generator: &IdGenerator, value: u64, count: usize) -> Result<Vec<u64>> {
    reporting(|| generator.next_ids_for(value, count))
}

pub(crate) fn decimal(generator: &IdGenerator) -> Result<String> {
    Ok(id(generator)?.to_string())
}

pub(crate) fn base32(generator: &IdGenerator) -> Result<String> {
    id(generator).map(uniflake_core::to_base32)
}

pub(crate) unsafe fn uniqid(
    generator: &IdGenerator,
    prefix: *const c_char,
    more_entropy: bool,
) -> Result<String> {
    let prefix = optional_text(prefix)?.unwrap_or("");
    let ready = generator.try_uniqid(prefix, more_entropy);
    ready.map_or_else(|| reporting(|| generator.uniqid(prefix, more_entropy)), Ok)
}

pub(crate) fn status(generator: &IdGenerator) -> Result<String> {
    Ok(reporting(|| generator.status())?.to_json())
}

/// The ID that `attempt` gives, or else 0.
#[inline]
pub(crate) fn or_zero(attempt: impl FnOnce() -> Option<u64>) -> u64 {
    internal::guard(|| Ok(attempt())).ok().flatten().unwrap_or(0)
}

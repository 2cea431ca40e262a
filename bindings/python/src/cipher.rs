//! `IdCipher` and `PublicIds`.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::convert::{self, Any, OrRaise};
use crate::pickle::{Arguments, Parts};

/// Maps IDs one-to-one onto others of the same width, which reveal neither time nor volume.
#[pyclass(frozen, module = "uniflake")]
pub struct IdCipher(uniflake::IdCipher, Arguments);

#[pymethods]
impl IdCipher {
    #[new]
    #[pyo3(signature = (key, tweak = Cow::Borrowed(&[][..]), bits = 63), text_signature = "(key, tweak=b'', bits=63)")]
    fn new(py: Python<'_>, key: Cow<'_, [u8]>, tweak: Cow<'_, [u8]>, bits: i128) -> PyResult<Self> {
        let cipher =
            uniflake::IdCipher::new(&key, &tweak, bits.try_into().unwrap_or(0)).or_raise()?;
        Ok(Self(cipher, Arguments::new(py, (key, tweak, bits), None)?))
    }

    /// A cipher whose key is 32, 48 or 64 hex digits, as the command takes it.
    #[staticmethod]
    #[pyo3(signature = (key, tweak = Cow::Borrowed(&[][..]), bits = 63), text_signature = "(key, tweak=b'', bits=63)")]
    fn from_hex(py: Python<'_>, key: &str, tweak: Cow<'_, [u8]>, bits: i128) -> PyResult<Self> {
        Self::new(py, uniflake::internal::key_from_hex(key).or_raise()?.into(), tweak, bits)
    }

    /// The public form of an ID.
    fn encrypt(&self, id: &Any<'_>) -> PyResult<u64> {
        self.0.encrypt(convert::id(id)?).or_raise()
    }

    /// The ID behind a public one.
    fn decrypt(&self, id: &Any<'_>) -> PyResult<u64> {
        self.0.decrypt(convert::id(id)?).or_raise()
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> Parts<'py> {
        self.1.parts(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<IdCipher tweak={} bits={}>", self.1.shown(py, 1)?, self.1.shown(py, 2)?))
    }
}

/// Writes IDs as a prefix and 17 characters that reveal neither time nor volume, and reads them back.
#[pyclass(frozen, module = "uniflake")]
pub struct PublicIds(uniflake::PublicIds, Arguments);

fn key_bytes(key: &Any<'_>) -> PyResult<Vec<u8>> {
    if key.is_instance_of::<PyString>() {
        return convert::text(key).map(String::into_bytes);
    }
    match key.extract::<Cow<'_, [u8]>>() {
        Ok(bytes) => Ok(bytes.into_owned()),
        Err(_) => {
            convert::invalid(format!("a key is bytes or hex text, not {}", key.get_type().name()?))
        }
    }
}

#[pymethods]
impl PublicIds {
    #[new]
    fn new(prefix: &str, keys: &Any<'_>) -> PyResult<Self> {
        let (py, keys) = (keys.py(), convert::items("keys", keys, key_bytes)?);
        let public = uniflake::PublicIds::new(prefix, &keys).or_raise()?;
        let keys: Vec<_> = keys.iter().map(|key| PyBytes::new(py, key)).collect();
        Ok(Self(public, Arguments::new(py, (prefix, keys), None)?))
    }

    /// The text for an ID, under the last key.
    fn encode(&self, id: &Any<'_>) -> PyResult<String> {
        self.0.encode(convert::id(id)?).or_raise()
    }

    /// The ID behind a text. A mistyped one is refused.
    fn decode(&self, text: &Any<'_>) -> PyResult<u64> {
        self.0.decode(&convert::text(text)?).or_raise()
    }

    #[getter]
    fn prefix(&self) -> &str {
        self.0.prefix()
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> Parts<'py> {
        self.1.parts(py)
    }

    fn __repr__(&self) -> String {
        format!("<PublicIds '{}'>", self.0.prefix())
    }
}

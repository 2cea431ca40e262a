//! A framework's database as a store.
//!
//! A binding writes it as `postgres?` or `mysql?` and then a query string, with libpq's names for
//! the options and libpq's meaning of `sslmode`. Any other engine is given by its name alone.

use std::collections::BTreeMap;

use url::form_urlencoded;

use super::ddl::LACKS_A_RIGHT;
use super::endpoint::{Endpoint, TlsCheck, TlsMode, TlsOptions};
use super::url::check_not_withheld;
use crate::error::{Error, ErrorKind, Result, bail, error, quoted};

pub(super) type Options = BTreeMap<String, String>;

/// The options that mean the same in a store's URL.
const PASSED_ON: [&str; 8] =
    ["host", "port", "user", "password", "dbname", "options", "search_path", "channel_binding"];
const WAYS_OUT: &str = "uniflake leases nodes from the application's database, since no setting names \
    a node or a store. Mend that, or set UNIFLAKE_STORE and UNIFLAKE_POOL=0-999 to use another Redis, \
    MySQL or PostgreSQL, or set UNIFLAKE_NODE=random if only one machine ever draws IDs";

impl Endpoint {
    pub fn of_framework(text: &str) -> Result<Self> {
        check_not_withheld(text)?;
        let (engine, query) = text.split_once('?').unwrap_or((text, ""));
        let pairs = form_urlencoded::parse(query.as_bytes()).into_owned();
        let options = pairs.filter(|(_, value)| !value.is_empty()).collect();
        read(engine, options).map_err(|error| error!(Config, "{error}. {WAYS_OUT}"))
    }

    /// [`Self::with_ways_out`], if the error is that the login lacks a right.
    pub fn if_denied(&self, error: Error) -> Error {
        let is_denied =
            error.kind() == ErrorKind::Store && error.to_string().ends_with(LACKS_A_RIGHT);
        if is_denied { self.with_ways_out(error) } else { error }
    }

    /// For a refusal by a framework's database, whose user may not know that it is the store.
    pub fn with_ways_out(&self, error: Error) -> Error {
        if !self.is_frameworks || error.reason().is_some() {
            return error;
        }
        let message = format!("{error}. {WAYS_OUT}");
        error.as_kind(ErrorKind::Config).reworded(message)
    }
}

fn read(engine: &str, mut options: Options) -> Result<Endpoint> {
    match engine {
        #[cfg(feature = "postgres")]
        "postgres" => super::libpq::complete(&mut options)?,
        "mysql" => {}
        _ => bail!(Config, "a database of the kind {} cannot be a store", quoted(engine)),
    }
    let passed_on = options.iter().filter(|(name, _)| PASSED_ON.contains(&name.as_str()));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(passed_on).finish();
    let endpoint = Endpoint::parse(&format!("{engine}://?{query}"))?;
    Ok(Endpoint { tls: tls(&options)?, is_frameworks: true, ..endpoint })
}

/// Unlike in a store's URL, `require` checks no certificate here unless it is given an authority.
fn tls(options: &Options) -> Result<TlsOptions> {
    let get = |name| options.get(name).map(String::as_str);
    // A driver that holds its authorities in memory reads none of libpq's files.
    let named = get("sslrootcert").filter(|_| get("sslrootcert_pem").is_none());
    let ca_file = named.filter(|&path| path != "system");
    let has_authority = ca_file.or(get("sslrootcert_pem")).is_some();
    let (mode, check) = match (get("sslmode").unwrap_or("prefer"), has_authority) {
        ("disable", _) => (TlsMode::Off, TlsCheck::Nothing),
        _ if named == Some("system") => (TlsMode::Require, TlsCheck::Full),
        ("allow", _) => (TlsMode::Allow, TlsCheck::Nothing),
        ("prefer", _) => (TlsMode::Prefer, TlsCheck::Nothing),
        ("require", false) | ("no-verify", _) => (TlsMode::Require, TlsCheck::Nothing),
        ("require" | "verify-ca", true) => (TlsMode::Require, TlsCheck::Authority),
        // The drivers take an older certificate's common name, which rustls does not read.
        ("verify-full", true) => (TlsMode::Require, TlsCheck::NameIfAny),
        ("verify-ca" | "verify-full", false) => (TlsMode::Require, TlsCheck::Full),
        (other, _) => bail!(Config, "the database's sslmode, {}, is unknown", quoted(other)),
    };
    // One file may hold both.
    let identity =
        get("sslcert").map(|chain| (chain.into(), get("sslkey").unwrap_or(chain).into()));
    let ca_pem = get("sslrootcert_pem").map(Into::into);
    Ok(TlsOptions { mode, check, ca_file: ca_file.map(Into::into), ca_pem, identity })
}

//! The options of a store's URL, under the names that the common clients give them.
//!
//! An unknown option is refused, because it may be a misspelt request for TLS or for other data.

use std::path::PathBuf;

use url::Url;

use super::counter::Stride;
use super::endpoint::{Endpoint, Engine, TlsCheck, TlsMode};
use super::url::misplaced_option;
use crate::error::{Error, Result, bail, error, quoted};
use crate::format::text::digits;
use crate::settings::has_password_option;

/// Options that tune another client's pool, timeouts or encoding, as [`plain_name`] spells them.
const IGNORED: &str = "\
    allowpublickeyretrieval applicationname autocommit autoreconnect binaryprefix \
    characterencoding charset checkouttimeout clientclass clientencoding clientname collation \
    compress connectionlimit connecttimeout connhealthchecks connmaxage decoderesponses driver \
    encoding fallbackapplicationname family healthcheckinterval idletimeout keepalives \
    keepalivescount keepalivesidle keepalivesinterval lazy loadbalancehosts localinfile \
    maxconnectionlifetime maxconnections maxidleconnectionlifetime parsetime persistent \
    persistentid pgbouncer pool poolmode poolsize pooltimeout preparedstatementcachesize \
    preparedstatements preparethreshold protocol readtimeout readwritetimeout reapingfrequency \
    reconnect rediscluster retryinterval retryontimeout servertimezone serverversion \
    socketconnecttimeout socketkeepalive sockettimeout sslcompression sslnegotiation sslsni \
    statementcachesize statementtimeout supa targetservertype targetsessionattrs tcpkeepalive \
    tcpusertimeout timeout timezone uselibpqcompat useunicode workaround writetimeout";

/// Clients differ in case and punctuation: `sslmode`, `ssl-mode`, `ssl_mode` and `sslMode`.
fn plain_name(name: &str) -> String {
    name.replace(['-', '_'], "").to_ascii_lowercase()
}

/// One option, as the URL gives it.
struct Pair<'a> {
    name: &'a str,
    value: &'a str,
}

impl Pair<'_> {
    fn takes(&self, what: &str) -> Error {
        error!(Config, "the store's option {} takes {what}", self.name)
    }

    fn number(&self) -> Result<u64> {
        digits(self.value).ok_or_else(|| self.takes("a whole number"))
    }

    fn boolean(&self) -> Result<bool> {
        match &*self.value.to_ascii_lowercase() {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(self.takes("true or false")),
        }
    }
}

/// The options that mean something only once all have been read.
#[derive(Default)]
pub(super) struct Options {
    pub hosts: Vec<String>,
    pub ports: Vec<u16>,
    offset: Option<u64>,
    stride: Option<u64>,
    /// Any one request for TLS outweighs every option that would do without it.
    needs_tls: bool,
    optional_tls: Option<TlsMode>,
    /// The checks that were asked for by name.
    checks: Vec<TlsCheck>,
    skips_host_name: bool,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Options {
    pub fn read(url: &Url, endpoint: &mut Endpoint, needs_tls: bool) -> Result<Self> {
        let mut options = Self { needs_tls, ..Self::default() };
        let mut follows_password = false;
        for (name, value) in url.query_pairs() {
            let (pair, plain) = (Pair { name: &name, value: &value }, plain_name(&name));
            let is_password = matches!(&*plain, "password" | "sentinelpassword");
            if !is_password && has_password_option(&value) {
                return Err(misplaced_option());
            }
            let is_known = options.read_general(&plain, &pair, endpoint)?
                || options.read_tls(&plain, &pair, endpoint)?
                || IGNORED.split(' ').any(|ignored| ignored == plain);
            if !is_known {
                // An & in a password makes its rest look like an option, which must not be shown.
                let is_word = !follows_password && plain.chars().all(|it| it.is_ascii_lowercase());
                bail!(
                    Config,
                    "the store's URL has the unknown option {}; remove it, or correct it to one such as \
                     sslmode, sslrootcert, schema, durable, replicas, offset or stride",
                    if is_word { quoted(&name) } else { "(not shown)".into() }
                );
            }
            follows_password = is_password;
        }
        endpoint.numbering = Stride::from_options(options.offset, options.stride)?;
        options.resolve_tls(endpoint)?;
        Ok(options)
    }

    /// False if the option is not one of these.
    fn read_general(&mut self, name: &str, pair: &Pair, endpoint: &mut Endpoint) -> Result<bool> {
        let value = pair.value;
        match (name, endpoint.engine, &mut endpoint.sentinel) {
            ("offset", ..) => self.offset = Some(pair.number()?),
            ("stride", ..) => self.stride = Some(pair.number()?),
            ("replicas", ..) => endpoint.replicas = pair.number()?,
            ("durable", ..) => endpoint.is_durable = pair.boolean()?,
            ("user" | "username", ..) => endpoint.user = value.into(),
            ("password", ..) => endpoint.password = Some(value.into()),
            ("db" | "dbname" | "dbindex" | "database", ..) => endpoint.database = value.into(),
            ("host", ..) => self.hosts.extend(value.split(',').map(String::from)),
            ("port", ..) => {
                for port in value.split(',') {
                    self.ports.push(port.parse().map_err(|_| pair.takes("a port's number"))?);
                }
            }
            ("socket" | "unixsocket" | "socketpath", ..) => match value.trim_matches(['(', ')']) {
                path if path.starts_with('/') => self.hosts = vec![path.into()],
                _ => return Err(pair.takes("an absolute path")),
            },
            ("sentinelusername", _, Some(sentinel)) => sentinel.user = value.into(),
            ("sentinelpassword", _, Some(sentinel)) => sentinel.password = Some(value.into()),
            ("redissentinel", Engine::Redis, _) => bail!(
                Config,
                "write a Sentinel's URL as redis+sentinel://:password@host:26379,host2:26379/MASTER"
            ),
            ("schema", Engine::Postgres, _) => {
                endpoint.postgres.search_path = vec![schema_name(value.into())?];
            }
            ("schema", ..) => {
                bail!(Config, "only PostgreSQL takes the option schema; name a database instead")
            }
            ("searchpath" | "schemasearchpath" | "currentschema", Engine::Postgres, _) => {
                endpoint.postgres.search_path = search_path(value)?;
            }
            ("options", Engine::Postgres, _) => read_server_options(value, endpoint)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// False if the option is not one of these.
    fn read_tls(&mut self, name: &str, pair: &Pair, endpoint: &mut Endpoint) -> Result<bool> {
        let is_sql = endpoint.engine != Engine::Redis;
        match (name, &*plain_name(pair.value)) {
            ("sslmode" | "ssl" | "tls" | "usessl", "disable" | "disabled" | "false" | "0") => {
                self.optional_tls = Some(TlsMode::Off);
            }
            ("sslmode" | "ssl", "allow") if is_sql => self.optional_tls = Some(TlsMode::Allow),
            ("sslmode" | "ssl", "prefer" | "preferred") if is_sql => {
                self.optional_tls = Some(TlsMode::Prefer);
            }
            ("sslmode" | "ssl" | "tls" | "usessl", "require" | "required" | "true" | "1")
            | ("sslrootcert", "system") => self.needs_tls = true,
            ("sslmode" | "ssl", "verifyfull" | "verifyidentity")
            | ("sslaccept", "strict")
            | ("sslcertreqs", "required" | "certrequired" | "optional" | "certoptional") => {
                self.checks.push(TlsCheck::Full);
            }
            ("sslmode" | "ssl", "verifyca") => self.checks.push(TlsCheck::NameIfAny),
            ("sslmode" | "ssl", "noverify")
            | ("tls", "skipverify")
            | ("sslaccept", "acceptinvalidcerts")
            | ("sslcertreqs", "none" | "certnone") => self.checks.push(TlsCheck::Nothing),
            ("sslmode" | "ssl" | "tls" | "usessl", _) => {
                return Err(error!(
                    Config,
                    "the store's option {} has an unknown value; write sslmode=verify-full, verify-ca, no-verify or disable",
                    pair.name
                ));
            }
            ("sslaccept", _) => return Err(pair.takes("strict or accept_invalid_certs")),
            ("sslcertreqs", _) => return Err(pair.takes("required or none")),
            ("requiressl" | "sslverifycert", _) => self.needs_tls |= pair.boolean()?,
            ("sslcheckhostname" | "sslverifyidentity", _) => match pair.boolean()? {
                true => self.checks.push(TlsCheck::Full),
                false => self.skips_host_name = true,
            },
            ("sslrootcert" | "sslca" | "sslcacerts", _) => {
                endpoint.tls.ca_file = Some(pair.value.into());
            }
            ("sslcert" | "sslcertfile", _) => self.certificate = Some(pair.value.into()),
            ("sslkey" | "sslkeyfile", _) => self.key = Some(pair.value.into()),
            ("sslidentity" | "sslpassword", _) => bail!(
                Config,
                "the store's option {} is not supported; give the client's certificate and its \
                 unencrypted key as PEM files, in sslcert and sslkey",
                pair.name
            ),
            ("channelbinding", "require") if endpoint.engine == Engine::Postgres => {
                (endpoint.postgres.needs_channel_binding, self.needs_tls) = (true, true);
            }
            ("channelbinding" | "gssencmode", "prefer" | "disable") => {}
            ("channelbinding" | "gssencmode", _) => return Err(pair.takes("prefer or disable")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn resolve_tls(&mut self, endpoint: &mut Endpoint) -> Result<()> {
        let tls = &mut endpoint.tls;
        match (self.certificate.take(), self.key.take()) {
            (Some(certificate), Some(key)) => tls.identity = Some((certificate, key)),
            // This is Prisma's name for the authority.
            (Some(authority), None) if tls.ca_file.is_none() => tls.ca_file = Some(authority),
            (None, None) => {}
            _ => bail!(Config, "the store's options sslcert and sslkey go together"),
        }
        let has_files = tls.ca_file.is_some() || tls.identity.is_some();
        if !self.needs_tls && !has_files && self.checks.is_empty() {
            tls.check = TlsCheck::Nothing;
            tls.mode = self.optional_tls.unwrap_or(match endpoint.engine {
                Engine::Postgres => TlsMode::Prefer,
                Engine::Mysql => TlsMode::Allow,
                _ => TlsMode::Off,
            });
            return Ok(());
        }
        tls.mode = TlsMode::Require;
        let strictest = self.checks.iter().copied().max().unwrap_or(TlsCheck::Full);
        if strictest != TlsCheck::Nothing && self.checks.contains(&TlsCheck::Nothing) {
            bail!(Config, "the store's URL turns the check of certificates both on and off");
        }
        // Anyone can get a certificate from a public authority, so there the name is the only proof.
        tls.check = match (strictest, tls.ca_file.is_some()) {
            (TlsCheck::Nothing, _) => TlsCheck::Nothing,
            (_, false) if self.skips_host_name => {
                bail!(Config, "the host name can go unchecked only with sslrootcert; add that")
            }
            (_, false) => TlsCheck::Full,
            (_, true) if self.skips_host_name => TlsCheck::Authority,
            (check, true) => check,
        };
        Ok(())
    }
}

fn schema_name(name: String) -> Result<String> {
    // PostgreSQL would cut a longer name short, so that two names could mean one schema.
    if !(1..=63).contains(&name.len()) || name.contains(char::is_control) {
        bail!(Config, "a schema's name has 1 to 63 bytes, with no control character");
    }
    Ok(name)
}

/// Reads a list of schemas as PostgreSQL does: a name keeps its case only in double quotes.
fn search_path(text: &str) -> Result<Vec<String>> {
    let name = |text: &str| match text.strip_prefix('"').map(|rest| rest.strip_suffix('"')) {
        Some(Some(name)) => schema_name(name.replace("\"\"", "\"")),
        Some(None) => bail!(Config, "the store's search_path has a name with an unclosed quote"),
        None => schema_name(text.to_ascii_lowercase()),
    };
    text.split(',').map(str::trim).map(name).collect()
}

/// Takes the search path out of libpq's `options`, since a pooler would not pass it on.
fn read_server_options(text: &str, endpoint: &mut Endpoint) -> Result<()> {
    if text.contains(char::is_control) {
        bail!(Config, "the store's option options has a control character");
    }
    // A space after a backslash belongs to its word, and is held as NUL until the split is done.
    let text = text.replace("\\ ", "\0");
    let mut kept = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        let setting = match kept.last() {
            Some(&"-c") => Some(word),
            _ => word.strip_prefix("-c").or(word.strip_prefix("--")),
        };
        match setting.and_then(|setting| setting.split_once('=')) {
            Some((name, path)) if plain_name(name) == "searchpath" => {
                endpoint.postgres.search_path = search_path(&path.replace('\0', " "))?;
                kept.pop_if(|last| *last == "-c");
            }
            _ => kept.push(word),
        }
    }
    endpoint.postgres.server_options = kept.join(" ").replace('\0', "\\ ");
    Ok(())
}

//! A store's URL. No error or description here repeats its password.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::counter::Stride;
use crate::error::{Result, bail, error, quoted};
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::settings::{Name, Values};

const MAX_URL_BYTES: usize = 2048;
const MAX_SERVERS: usize = 64;
const SHAPE: &str = "it should look like redis://, rediss://, mysql:// or postgres://user:password@host:port/database, \
                     with any space, @, /, ?, # or % in the password percent-encoded";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Engine {
    Redis,
    Mysql,
    Postgres,
    Kubernetes,
}

impl Engine {
    pub fn from_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "redis" | "rediss" => Some(Self::Redis),
            "mysql" | "mariadb" => Some(Self::Mysql),
            "postgres" | "postgresql" => Some(Self::Postgres),
            "kubernetes" => Some(Self::Kubernetes),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Redis => "redis",
            Self::Mysql => "mysql",
            Self::Postgres => "postgres",
            Self::Kubernetes => "kubernetes",
        }
    }

    fn default_port(self) -> u16 {
        match self {
            Self::Redis => 6379,
            Self::Mysql => 3306,
            Self::Postgres => 5432,
            Self::Kubernetes => 443,
        }
    }
}

/// The options of `kubernetes://`. Each replaces what a pod finds by itself.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct KubernetesOptions {
    pub namespace: Option<String>,
    /// The API server's URL.
    pub server: Option<String>,
    /// The directory that holds the service account's `token`, `ca.crt` and `namespace`.
    pub account_dir: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub engine: Engine,
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    pub database: String,
    /// Always with the certificate and the host name checked.
    pub tls: bool,
    pub ca_file: Option<PathBuf>,
    pub lane: Option<Stride>,
    /// The user vouches that this Redis keeps its writes by other means than an append-only file.
    pub is_durable: bool,
    /// How many replicas must have a counter's write before it counts.
    pub replicas: u64,
    pub kubernetes: KubernetesOptions,
}

impl Endpoint {
    /// The setting `store`, which may hold several URLs with spaces between.
    pub fn parse_list(values: &Values) -> Result<Vec<Self>> {
        let Some(text) = values.text(Name::Store) else {
            bail!(Config, "no store is set; give its URL, or set UNIFLAKE_STORE");
        };
        if text.split_whitespace().count() > MAX_SERVERS {
            bail!(Config, "a counter has at most {MAX_SERVERS} servers");
        }
        text.split_whitespace().map(Self::parse).collect()
    }

    pub fn parse(text: &str) -> Result<Self> {
        let malformed = |why: &dyn fmt::Display| {
            error!(Config, "the store's URL is malformed ({why}); {SHAPE}")
        };
        if text.len() > MAX_URL_BYTES {
            return Err(malformed(&format_args!("it is longer than {MAX_URL_BYTES} bytes")));
        }
        if text.contains(char::is_whitespace) {
            return Err(malformed(&"it has a space, and only a counter takes several URLs"));
        }
        let url = Url::parse(text).map_err(|cause| malformed(&cause))?;
        // Then part of a password has been taken for the host or the path.
        if url[url::Position::BeforePath..].contains('@') || url.fragment().is_some() {
            return Err(malformed(&"it has a stray @ or #"));
        }
        let engine =
            Engine::from_scheme(url.scheme()).ok_or_else(|| malformed(&"its scheme is unknown"))?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut endpoint = Self {
            engine,
            host: match url.host() {
                Some(Host::Ipv6(address)) => address.to_string(),
                Some(host) => decoded(&host.to_string().to_lowercase()),
                None if engine == Engine::Kubernetes => String::new(),
                None => return Err(malformed(&"it has no host")),
            },
            port: url.port().unwrap_or(engine.default_port()),
            user: decoded(url.username()),
            password: url.password().map(decoded),
            database: decoded(url.path().trim_matches('/')),
            tls: url.scheme() == "rediss",
            ca_file: None,
            lane: None,
            is_durable: false,
            replicas: 0,
            kubernetes: KubernetesOptions::default(),
        };
        match engine {
            Engine::Kubernetes => {
                let has_login = !endpoint.user.is_empty() || endpoint.password.is_some();
                if has_login || url.port().is_some() || !endpoint.database.is_empty() {
                    bail!(Config, "the store's URL should be kubernetes:// or kubernetes://NAME");
                }
                endpoint.database = match std::mem::take(&mut endpoint.host) {
                    name if name.is_empty() => "uniflake".into(),
                    name => name,
                };
            }
            Engine::Redis if endpoint.database.is_empty() => endpoint.database = "0".into(),
            Engine::Redis if endpoint.database.parse::<u16>().is_err() => {
                return Err(malformed(&"a Redis database is a number"));
            }
            _ if endpoint.database.is_empty() => return Err(malformed(&"it names no database")),
            Engine::Mysql | Engine::Postgres if endpoint.user.is_empty() => {
                return Err(malformed(&"it names no user"));
            }
            _ => {}
        }
        endpoint.read_options(&url)?;
        Ok(endpoint)
    }

    fn read_options(&mut self, url: &Url) -> Result<()> {
        let (mut offset, mut stride) = (None, None);
        for (name, value) in url.query_pairs() {
            let refuse = |takes| error!(Config, "the store's option {name} takes {takes}");
            let number = || digits(&value).ok_or_else(|| refuse("a whole number"));
            match (&*name, &*value.to_ascii_lowercase()) {
                _ if self.engine == Engine::Kubernetes => self.kubernetes.read(&name, &value)?,
                ("replicas", _) => self.replicas = number()?,
                ("sslmode" | "ssl-mode", "disable" | "disabled") => {}
                (
                    "sslmode" | "ssl-mode",
                    "require" | "required" | "verify-ca" | "verify_ca" | "verify-full"
                    | "verify_identity",
                ) => {
                    self.tls = true;
                }
                ("sslmode" | "ssl-mode", _) => return Err(refuse("verify-full or disable")),
                ("sslrootcert", "system") => self.tls = true,
                ("sslrootcert" | "ssl-ca", _) => {
                    (self.tls, self.ca_file) = (true, Some((&*value).into()))
                }
                ("offset", _) => offset = Some(number()?),
                ("stride", _) => stride = Some(number()?),
                ("durable", "true" | "false") => {
                    self.is_durable = value.eq_ignore_ascii_case("true")
                }
                ("durable", _) => return Err(refuse("true or false")),
                // Frameworks put these in their database URLs, and they mean nothing to us.
                (
                    "charset" | "serverVersion" | "application_name" | "pgbouncer"
                    | "connect_timeout",
                    _,
                ) => {}
                _ => bail!(
                    Config,
                    "the store's URL has the unknown option {}; there are sslmode, sslrootcert, durable, offset and stride",
                    quoted(&name)
                ),
            }
        }
        self.lane = Stride::from_options(offset, stride)?;
        Ok(())
    }

    /// The certificates in `ca_file`.
    pub fn read_ca(&self) -> Result<Option<Vec<u8>>> {
        let Some(path) = &self.ca_file else { return Ok(None) };
        let pem = std::fs::read(path);
        pem.map(Some)
            .map_err(|cause| error!(Config, "cannot read sslrootcert {}: {cause}", path.display()))
    }

    /// Which data this is, however it is reached. State files hold it, or its hash.
    pub fn address(&self) -> String {
        self.with_scheme(self.engine.name())
    }

    /// Tells apart the stores at one address. A pooler gives many databases the same one, and each
    /// user of PostgreSQL may have a schema of its own. State files hold this.
    pub fn user_hash(&self) -> u64 {
        fingerprint(&self.user)
    }

    fn with_scheme(&self, scheme: &str) -> String {
        let Self { host, port, database, .. } = self;
        if self.engine == Engine::Kubernetes {
            return format!("{scheme}://{}{}", database.escape_debug(), self.kubernetes);
        }
        let (open, close) = if host.contains(':') { ("[", "]") } else { ("", "") };
        format!(
            "{scheme}://{open}{}{close}:{port}/{}",
            host.escape_debug(),
            database.escape_debug()
        )
    }
}

impl KubernetesOptions {
    fn read(&mut self, name: &str, value: &str) -> Result<()> {
        match name {
            "namespace" => self.namespace = Some(value.into()),
            "server" => self.server = Some(value.into()),
            "account_dir" => self.account_dir = Some(value.into()),
            _ => bail!(
                Config,
                "the store's URL has the unknown option {}; there are namespace, server and account_dir",
                quoted(name)
            ),
        }
        Ok(())
    }
}

/// The options that say which data this is, as the query of a URL.
impl fmt::Display for KubernetesOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = [("namespace", &self.namespace), ("server", &self.server)];
        let given = options.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        for (separator, (name, value)) in ['?', '&'].into_iter().zip(given) {
            write!(f, "{separator}{name}={}", value.escape_debug())?;
        }
        Ok(())
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_rediss = self.tls && self.engine == Engine::Redis;
        f.write_str(&self.with_scheme(if is_rediss { "rediss" } else { self.engine.name() }))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! Which store is meant, and how to reach it. No description here repeats a password.

use std::fmt;
use std::path::PathBuf;

use super::counter::Stride;
use crate::error::{Result, bail};
use crate::hash::fingerprint;
use crate::settings::{Name, Values};

const MAX_SERVERS: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Engine {
    #[default]
    Redis,
    Mysql,
    Postgres,
    Kubernetes,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Redis => "redis",
            Self::Mysql => "mysql",
            Self::Postgres => "postgres",
            Self::Kubernetes => "kubernetes",
        }
    }

    pub(super) fn default_port(self) -> u16 {
        match self {
            Self::Redis => 6379,
            Self::Mysql => 3306,
            Self::Postgres => 5432,
            Self::Kubernetes => 443,
        }
    }
}

/// Where one server listens.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    /// A name, an IP address, or the path of a Unix socket (for PostgreSQL, of its directory).
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = if self.host.contains(':') { ("[", "]") } else { ("", "") };
        write!(f, "{open}{}{close}:{}", self.host.escape_debug(), self.port)
    }
}

/// When a connection over TCP uses TLS.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum TlsMode {
    #[default]
    Off,
    /// If the server refuses a connection without it.
    Allow,
    /// If the server offers it.
    Prefer,
    Require,
}

/// What is checked in the server's certificate, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TlsCheck {
    Nothing,
    /// That a trusted authority signed it.
    Authority,
    /// Also that it names the host, if only in its common name, unless it names no host at all.
    NameIfAny,
    /// Also that it names the host.
    #[default]
    Full,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct TlsOptions {
    pub mode: TlsMode,
    pub check: TlsCheck,
    /// The authorities to trust instead of the system's.
    pub ca_file: Option<PathBuf>,
    /// The same as text, where a framework's driver holds them in memory.
    pub ca_pem: Option<String>,
    /// The files of the client's certificate and of its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

/// What to ask Redis Sentinel for, and the login of the Sentinels themselves.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Sentinel {
    pub master: String,
    pub user: String,
    pub password: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct PostgresOptions {
    /// The schemas that hold the tables. If there are none, the user's own search path applies.
    pub search_path: Vec<String>,
    /// The rest of libpq's `options`, by which some providers choose the database.
    pub server_options: String,
    pub needs_channel_binding: bool,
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

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub engine: Engine,
    /// The servers to try, in order. Under Sentinel these are the Sentinels.
    pub servers: Vec<Address>,
    pub user: String,
    pub password: Option<String>,
    pub database: String,
    pub tls: TlsOptions,
    pub numbering: Option<Stride>,
    /// The user vouches that the database loses no write, in a restart or a failover.
    pub is_durable: bool,
    /// How many replicas must have a counter's write before it counts.
    pub replicas: u64,
    pub sentinel: Option<Sentinel>,
    pub postgres: PostgresOptions,
    pub kubernetes: KubernetesOptions,
    /// Whether this is a framework's database, used because no setting names a store.
    pub is_frameworks: bool,
}

impl Endpoint {
    /// The setting `store`, which may hold several URLs with spaces between. The default generator's
    /// store comes after the variable and the file here, since those may name one for counters.
    pub fn parse_list(values: &Values) -> Result<Vec<Self>> {
        let text = values.unconfigured().text(Name::Store).or_else(|| values.text(Name::Store));
        let Some(text) = text else {
            let Some(database) = values.database() else {
                bail!(Config, "no store is set; give its URL, or set UNIFLAKE_STORE");
            };
            return Ok(vec![Self::of_framework(database)?]);
        };
        if text.split_whitespace().count() > MAX_SERVERS {
            bail!(Config, "a counter has at most {MAX_SERVERS} servers");
        }
        text.split_whitespace().map(Self::parse).collect()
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
        let database = self.database.escape_debug();
        if self.engine == Engine::Kubernetes {
            return format!("{scheme}://{database}{}", self.kubernetes);
        }
        // Existing state files hold a socket's path in lower case too, so that must stay. The hosts are
        // sorted because their order does not change which data is meant.
        let mut servers: Vec<_> =
            self.servers.iter().map(|server| server.to_string().to_lowercase()).collect();
        servers.sort();
        let servers = servers.join(",");
        match &self.sentinel {
            Some(Sentinel { master, .. }) => {
                format!("{scheme}+sentinel://{servers}/{}/{database}", master.escape_debug())
            }
            None => format!("{scheme}://{servers}/{database}{}", self.postgres),
        }
    }
}

/// The options that say which data this is, as the query of a URL.
impl fmt::Display for PostgresOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let schemas = self.search_path.iter().map(|name| ("schema", name));
        let given = schemas.chain([("options", &self.server_options)]);
        for (at, (name, value)) in given.filter(|(_, value)| !value.is_empty()).enumerate() {
            let value: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
            write!(f, "{}{name}={value}", if at == 0 { '?' } else { '&' })?;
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
        let is_rediss = self.tls.mode == TlsMode::Require && self.engine == Engine::Redis;
        f.write_str(&self.with_scheme(if is_rediss { "rediss" } else { self.engine.name() }))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

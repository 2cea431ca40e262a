//! Reads a store's URL, in the forms that frameworks and providers write it.

use std::fmt::Display;

use percent_encoding::percent_decode_str;
use url::{Host, Position, Url};

use super::endpoint::{Address, Endpoint, Engine, Sentinel};
use super::url_options::Options;
use crate::error::{Error, Result, bail, error, quoted};
use crate::format::text::digits;
use crate::settings::WITHHELD;
use crate::settings::has_password_option;

const MAX_URL_BYTES: usize = 8192;
const SENTINEL_PORT: u16 = 26379;
const SHAPE: &str = "it should look like redis://, rediss://, mysql:// or postgres://user:password@host:port/database, \
                     with any space, @, /, ?, # or % in the password percent-encoded";

fn malformed(why: impl Display) -> Error {
    error!(Config, "the store's URL is malformed ({why}); {SHAPE}")
}

pub(super) fn check_not_withheld(text: &str) -> Result<()> {
    if text == WITHHELD {
        bail!(
            Config,
            "the parent process has a node or a store that it cannot pass on, as when the URL holds a \
             password; call configure() or load the framework in this process too, or give both \
             UNIFLAKE_STORE"
        );
    }
    Ok(())
}

pub(super) fn misplaced_option() -> Error {
    malformed("its options must follow a ?, with & between them")
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// What the part of a URL before `://` says.
pub(super) struct Scheme {
    pub engine: Engine,
    is_tls: bool,
    is_sentinel: bool,
}

impl Scheme {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase().replace('_', "-");
        let text = text.strip_prefix("jdbc:").unwrap_or(&text);
        // After a plus, SQLAlchemy names a driver and Redis's clients name a way to connect.
        let (name, suffix) = text.split_once('+').unwrap_or((text, ""));
        let engine = match name {
            "redis" | "rediss" | "valkey" | "valkeys" | "unix" | "tcp" | "tls" => Engine::Redis,
            "mysql" | "mysql2" | "mysqli" | "mysqlgis" | "mysql-connector" | "pdo-mysql"
            | "mariadb" | "trilogy" => Engine::Mysql,
            "postgres" | "postgresql" | "pgsql" | "psql" | "pdo-pgsql" | "postgis"
            | "timescale" | "timescalegis" => Engine::Postgres,
            "kubernetes" => Engine::Kubernetes,
            _ => return None,
        };
        let is_known = match engine {
            Engine::Redis => matches!(suffix, "" | "sentinel" | "cluster" | "unix" | "socket"),
            Engine::Mysql | Engine::Postgres => !matches!(suffix, "ssl" | "tls"),
            Engine::Kubernetes => suffix.is_empty(),
        };
        is_known.then_some(Self {
            engine,
            is_tls: matches!(name, "rediss" | "valkeys" | "tls"),
            is_sentinel: engine == Engine::Redis && suffix == "sentinel",
        })
    }
}

/// A host name, an IP address or a socket's path, with its port if the URL gives one.
type Place = (String, Option<u16>);

/// Reads one `host:port` from the list before the path.
fn place(text: &str) -> Result<Place> {
    let url = Url::parse(&format!("store://{text}")).map_err(malformed)?;
    let host = match url.host().ok_or_else(|| malformed("one of its hosts is empty"))? {
        Host::Ipv6(address) => address.to_string(),
        host => decoded(&host.to_string()),
    };
    Ok((host, url.port()))
}

/// Reads a value of the option `host`, which is already decoded.
fn place_in_option(text: &str) -> Result<Place> {
    let is_bare = text.starts_with('/') || text.parse::<std::net::Ipv6Addr>().is_ok();
    if is_bare { Ok((text.into(), None)) } else { place(text) }
}

/// Takes the scheme and the hosts out of a URL, since `Url` reads only one host and few schemes.
fn split(text: &str) -> Result<(Scheme, Vec<Place>, Url)> {
    if text.len() > MAX_URL_BYTES {
        return Err(malformed(format_args!("it is longer than {MAX_URL_BYTES} bytes")));
    }
    if text.contains(char::is_whitespace) {
        return Err(malformed("it has a space, and only a counter takes several URLs"));
    }
    let (scheme, rest) = text.split_once("://").ok_or_else(|| malformed("it has no ://"))?;
    let scheme = Scheme::parse(scheme).ok_or_else(|| malformed("its scheme is unknown"))?;
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let url = Url::parse(&format!("store://{login}@host{tail}")).map_err(malformed)?;
    // These mean that a part of the password was taken for the host or the path, which errors show.
    if url[Position::BeforePath..].contains('@') || url.fragment().is_some() {
        return Err(malformed("it has a stray @ or #"));
    }
    let shown = [hosts, url.path(), url.username()].map(decoded);
    if hosts.contains('=')
        || url.path().contains('=')
        || shown.iter().any(|it| has_password_option(it))
    {
        return Err(misplaced_option());
    }
    let places = match hosts {
        "" => Vec::new(),
        _ => hosts.split(',').map(place).collect::<Result<_>>()?,
    };
    Ok((scheme, places, url))
}

impl Endpoint {
    pub fn parse(text: &str) -> Result<Self> {
        check_not_withheld(text)?;
        let (scheme, mut places, url) = split(text)?;
        let mut endpoint = Self {
            engine: scheme.engine,
            user: decoded(url.username()),
            password: url.password().map(decoded),
            database: decoded(url.path().trim_matches('/')),
            ..Self::default()
        };
        if scheme.engine == Engine::Kubernetes {
            return endpoint.in_kubernetes(&places, &url);
        }
        if scheme.is_sentinel {
            let path = std::mem::take(&mut endpoint.database);
            let (master, database) = path.split_once('/').unwrap_or((&path, ""));
            if master.is_empty() {
                bail!(
                    Config,
                    "the store's URL names no master; it should look like redis+sentinel://:password@host:26379,host2:26379/MASTER"
                );
            }
            endpoint.sentinel = Some(Sentinel { master: master.into(), ..Sentinel::default() });
            endpoint.database = database.into();
        } else if scheme.engine == Engine::Redis && places.is_empty() {
            places.extend(endpoint.take_socket_from_path());
        }

        let options = Options::read(&url, &mut endpoint, scheme.is_tls)?;
        if !options.hosts.is_empty() {
            // Prisma writes a socket as `localhost:5433/app?host=/run/postgresql`.
            let port = if let [(_, port)] = places[..] { port } else { None };
            let given = options.hosts.iter().map(|text| place_in_option(text));
            places = given
                .map(|place| place.map(|(host, own)| (host, own.or(port))))
                .collect::<Result<_>>()?;
        }
        let default_port =
            if scheme.is_sentinel { SENTINEL_PORT } else { scheme.engine.default_port() };
        endpoint.servers = addresses(places, &options.ports, default_port)?;
        endpoint.complete()
    }

    /// In `unix:///run/redis.sock` the path is the socket, and Symfony puts the database after it.
    fn take_socket_from_path(&mut self) -> Option<Place> {
        if self.database.is_empty() || digits(&self.database).is_some() {
            return None;
        }
        let path = format!("/{}", std::mem::take(&mut self.database));
        match path.rsplit_once('/') {
            Some((socket, database)) if digits(database).is_some() => {
                self.database = database.into();
                Some((socket.into(), None))
            }
            _ => Some((path, None)),
        }
    }

    fn in_kubernetes(mut self, places: &[Place], url: &Url) -> Result<Self> {
        let is_bare = self.user.is_empty() && self.password.is_none() && self.database.is_empty();
        self.database = match places {
            [] if is_bare => "uniflake".into(),
            [(name, None)] if is_bare => name.to_lowercase(),
            _ => bail!(Config, "the store's URL should be kubernetes:// or kubernetes://NAME"),
        };
        for (name, value) in url.query_pairs() {
            match &*name {
                "namespace" => self.kubernetes.namespace = Some(value.into()),
                // Later errors repeat this option, so one that holds a password is refused now.
                "server" => {
                    self.kubernetes.server = api_server(&value).map(|_| Some(value.to_string()))?
                }
                "account_dir" => self.kubernetes.account_dir = Some((*value).into()),
                _ => bail!(
                    Config,
                    "the store's URL has the unknown option {}; there are namespace, server and account_dir",
                    quoted(&name)
                ),
            }
        }
        Ok(self)
    }

    /// Fills in what the URL may leave out, and refuses what it may not.
    fn complete(mut self) -> Result<Self> {
        match self.engine {
            _ if self.servers.is_empty() => {
                return Err(malformed("it has no host; give one, or a Unix socket as ?host=/path"));
            }
            Engine::Redis if self.database.is_empty() => self.database = "0".into(),
            Engine::Redis if self.database.parse::<u16>().is_err() => {
                return Err(malformed("a Redis database is a number"));
            }
            Engine::Redis => {}
            _ if self.database.is_empty() => return Err(malformed("it names no database")),
            _ if self.user.is_empty() => return Err(malformed("it names no user")),
            _ => {}
        }
        Ok(self)
    }
}

/// The URL of Kubernetes' API server, with no slash at the end. It must be `https`, since every
/// request carries the token.
pub(super) fn api_server(text: &str) -> Result<String> {
    let is_plain = |url: &Url| {
        let has_login = !url.username().is_empty() || url.password().is_some();
        url.scheme() == "https" && !has_login && url.query().is_none() && url.fragment().is_none()
    };
    match Url::parse(text).ok().filter(is_plain) {
        Some(url) => Ok(url.as_str().trim_end_matches('/').into()),
        None => bail!(
            Config,
            "the API server's address should look like https://host:port; it comes from the option \
             server, or else from KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT"
        ),
    }
}

/// `ports` is the option `port`, which has one value for all hosts or one for each.
fn addresses(places: Vec<Place>, ports: &[u16], default_port: u16) -> Result<Vec<Address>> {
    if ports.len() > 1 && ports.len() != places.len() {
        bail!(Config, "the store's option port takes one port, or one for each host");
    }
    let address = |(at, (host, port)): (usize, Place)| Address {
        host: if host.starts_with('/') { host } else { host.to_lowercase() },
        port: ports.get(at).or(ports.first()).copied().or(port).unwrap_or(default_port),
    };
    Ok(places.into_iter().enumerate().map(address).collect())
}

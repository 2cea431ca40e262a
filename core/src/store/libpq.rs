//! What libpq adds to the options that a framework gives it: a service's, the variables', and its
//! own defaults. See "Database Connection Control Functions" in PostgreSQL's manual.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::framework::Options;
use crate::error::{Result, bail, quoted};

const VARIABLES: [(&str, &str); 13] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
];
const FILES: [(&str, &str); 4] = [
    ("passfile", ".pgpass"),
    ("sslrootcert", ".postgresql/root.crt"),
    ("sslcert", ".postgresql/postgresql.crt"),
    ("sslkey", ".postgresql/postgresql.key"),
];
/// Distributions build libpq with the first, and PostgreSQL itself with the second.
const SOCKET_DIRS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn complete(options: &mut Options) -> Result<()> {
    let home = env::home_dir().unwrap_or_default();
    if let Some(service) = options.get("service").cloned().or_else(|| variable("PGSERVICE")) {
        for (name, value) in read_service(&service, &home)? {
            options.entry(name).or_insert(value);
        }
    }
    let files = FILES.map(|(name, path)| {
        (name, Some(home.join(path)).filter(|it| it.exists()).map(|it| it.display().to_string()))
    });
    for (name, value) in VARIABLES.map(|(name, it)| (name, variable(it))).into_iter().chain(files) {
        if let Some(value) = value {
            options.entry(name.into()).or_insert(value);
        }
    }
    // libpq passes over a missing certificate, unless it needs one to verify the server.
    let verifies = options.get("sslmode").is_some_and(|mode| mode.starts_with("verify"));
    options.retain(|name, path| {
        let is_optional = name == "sslcert" || (name == "sslrootcert" && !verifies);
        !is_optional || path == "system" || Path::new(path).exists()
    });
    let user =
        options.entry("user".into()).or_insert_with(|| whoami::username().unwrap_or_default());
    let user = user.clone();
    options.entry("dbname".into()).or_insert(user);

    let port = options.get("port").map_or("5432", |port| port).to_owned();
    let host = options.get("host").or(options.get("hostaddr")).cloned();
    if let Some(password) = password_from_file(options, host.as_deref(), &port) {
        options.insert("password".into(), password);
    }
    // The address is what libpq dials, but we need the name wherever the certificate must have it.
    let needs_name = options.get("sslmode").is_some_and(|mode| mode == "verify-full");
    let host = options.get("hostaddr").filter(|_| !needs_name).cloned().or(host);
    options.insert("host".into(), host.unwrap_or_else(|| default_host(&port).into()));
    Ok(())
}

fn default_host(port: &str) -> &'static str {
    let has_socket = |dir: &&str| Path::new(dir).join(format!(".s.PGSQL.{port}")).exists();
    let usual = if cfg!(unix) { SOCKET_DIRS[0] } else { "localhost" };
    SOCKET_DIRS.into_iter().find(has_socket).unwrap_or(usual)
}

fn read_service(service: &str, home: &Path) -> Result<Vec<(String, String)>> {
    let own = variable("PGSERVICEFILE").map_or(home.join(".pg_service.conf"), PathBuf::from);
    let shared = variable("PGSYSCONFDIR").unwrap_or("/etc/postgresql-common".into());
    for path in [own, Path::new(&shared).join("pg_service.conf")] {
        let text = fs::read_to_string(path).unwrap_or_default();
        let mut lines = text.lines().map(str::trim);
        if lines.any(|line| line == format!("[{service}]")) {
            let section = lines.take_while(|line| !line.starts_with('['));
            let pairs = section.filter_map(|line| line.split_once('='));
            return Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect());
        }
    }
    bail!(Config, "no service file has the database's service, {}", quoted(service))
}

/// Each line of the file is `host:port:database:user:password`, and `*` matches anything.
fn password_from_file(options: &Options, host: Option<&str>, port: &str) -> Option<String> {
    let path = options.get("passfile").filter(|_| !options.contains_key("password"))?;
    let host = host.filter(|host| !SOCKET_DIRS.contains(host)).unwrap_or("localhost");
    let [host, port] = [host, port].map(|list| list.split(',').next().unwrap_or_default());
    let wanted = [host, port, &options["dbname"], &options["user"]];
    fs::read_to_string(path).ok()?.lines().find_map(|line| {
        // A backslash takes the next one, or a colon, as it is.
        let line = line.replace("\\\\", "\0").replace("\\:", "\u{1}");
        let mut fields = line.split(':').map(|it| it.replace('\0', "\\").replace('\u{1}', ":"));
        let matches =
            wanted.iter().all(|&it| fields.next().is_some_and(|own| own == "*" || own == it));
        fields.next().filter(|_| matches)
    })
}

//! Where the API server is, and the service account that calls it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ureq::tls::{Certificate, PemItem, parse_pem};

use crate::error::{Result, bail, error, quoted};
use crate::store::endpoint::KubernetesOptions;
use crate::store::url::api_server;

const MOUNTED_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// For a process whose environment has been cleared, as php-fpm does to its workers.
const SERVER_BY_NAME: &str = "https://kubernetes.default.svc";

pub(super) struct Account {
    /// The API server's URL, with no slash at the end.
    pub server: String,
    pub namespace: String,
    dir: PathBuf,
}

impl Account {
    pub fn find(options: &KubernetesOptions) -> Result<Self> {
        let dir = options.account_dir.clone().unwrap_or_else(|| MOUNTED_ACCOUNT.into());
        let namespace = match &options.namespace {
            Some(namespace) => namespace.clone(),
            None => read(&dir, "namespace")?,
        };
        check_name("the namespace", &namespace)?;
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let server = options.server.clone().unwrap_or_else(|| {
            server_in_cluster(
                variable("KUBERNETES_SERVICE_HOST"),
                variable("KUBERNETES_SERVICE_PORT"),
            )
        });
        Ok(Self { server: api_server(&server)?, namespace, dir })
    }

    /// The kubelet replaces the token before it expires, so it is read for each request.
    pub fn token(&self) -> Result<String> {
        let token = read(&self.dir, "token")?;
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!(Config, "{} does not hold a token", self.dir.join("token").display());
        }
        Ok(token)
    }

    /// The cluster's certificate authorities, which are the only ones trusted.
    pub fn authorities(&self) -> Result<Vec<Certificate<'static>>> {
        let pem = read(&self.dir, "ca.crt")?;
        let certificates: Vec<_> = parse_pem(pem.as_bytes())
            .map_while(|item| item.ok())
            .filter_map(|item| match item {
                PemItem::Certificate(certificate) => Some(certificate),
                _ => None,
            })
            .collect();
        if certificates.is_empty() {
            bail!(Config, "{} holds no certificate", self.dir.join("ca.crt").display());
        }
        Ok(certificates)
    }
}

fn read(dir: &Path, name: &str) -> Result<String> {
    let path = dir.join(name);
    let text = fs::read_to_string(&path).map_err(|cause| {
        error!(
            Config,
            "cannot read the service account's {}: {cause}; a pod needs automountServiceAccountToken, \
             and anything else needs the options server and account_dir",
            path.display()
        )
    })?;
    Ok(text.trim().into())
}

fn server_in_cluster(host: Option<String>, port: Option<String>) -> String {
    let port = port.as_deref().unwrap_or("443");
    match host {
        Some(host) if host.contains(':') => format!("https://[{host}]:{port}"),
        Some(host) => format!("https://{host}:{port}"),
        None => SERVER_BY_NAME.into(),
    }
}

/// Kubernetes' own rule for such names. It also makes them safe in a request's path.
pub(super) fn check_name(what: &str, name: &str) -> Result<()> {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    if !(1..=63).contains(&name.len())
        || !name.bytes().all(is_allowed)
        || name.starts_with('-')
        || name.ends_with('-')
    {
        bail!(
            Config,
            "{what} has 1 to 63 lower-case letters, digits and inner hyphens, not {}",
            quoted(name)
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::server_in_cluster;

    #[test]
    fn the_server_is_found_with_or_without_the_environment() {
        let with = |host: &str| server_in_cluster(Some(host.into()), Some("6443".into()));
        assert_eq!(with("127.0.0.1"), "https://127.0.0.1:6443");
        assert_eq!(with("::1"), "https://[::1]:6443");
        assert_eq!(server_in_cluster(None, None), "https://kubernetes.default.svc");
    }
}

//! Requests for the `Lease` objects of one namespace, repeated while the server is busy or down.
//!
//! Every write is conditional, so repeating one whose reply was lost cannot apply it twice.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request};
use ureq::tls::{RootCerts, TlsConfig};

use super::account::Account;
use crate::entropy::random;
use crate::error::{Error, ErrorReason, Result, bail, error};
use crate::format::text::digits;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_millis(640);
const MAX_MESSAGE_CHARS: usize = 400;

pub(super) struct Api {
    agent: Agent,
    account: Account,
    timeout: Duration,
}

/// The time that one operation on the store has for all its requests.
pub(super) struct Retries {
    deadline: Instant,
    /// No try starts this close to the deadline, so that the caller hears why the last one failed.
    margin: Duration,
    pause: Duration,
}

impl Retries {
    /// Waits for `least` and a random, growing time more. Fails with `error` if time is up.
    pub fn pause(&mut self, least: Duration, error: Error) -> Result<()> {
        let left = self.left().saturating_sub(self.margin);
        if left <= least {
            return Err(error);
        }
        let jitter = self.pause.mul_f64((random()? % 1024) as f64 / 1024.0);
        thread::sleep((least + jitter).min(left));
        self.pause = (self.pause * 2).min(MAX_PAUSE);
        Ok(())
    }

    fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

struct Reply {
    status: u16,
    body: Value,
    date_ms: Option<u64>,
    retry_after: Duration,
}

impl Reply {
    /// The status, with the server's own explanation if it gave one.
    fn describe(&self) -> String {
        let message = self.body["message"].as_str().unwrap_or("no explanation");
        let shown = message.chars().filter(|it| !it.is_control()).take(MAX_MESSAGE_CHARS);
        format!("{}: {}", self.status, shown.collect::<String>())
    }

    fn now_ms(&self) -> Result<u64> {
        self.date_ms.ok_or_else(|| {
            error!(Store, "the API server's reply has no Date header, which is its clock")
        })
    }

    fn is_temporary(&self) -> bool {
        matches!(self.status, 408 | 429 | 500..)
    }

    fn refusal(&self, verb: &str) -> Error {
        error!(Store, "the API server did not {verb} the store's leases ({})", self.describe())
    }
}

impl Api {
    pub fn new(account: Account, timeout: Duration) -> Result<Self> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds with cc alone"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::new_with_certs(&account.authorities()?));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            // A pod's HTTPS_PROXY is meant for the internet, not for its own cluster.
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            // The server names a field's manager after this.
            .user_agent(concat!("uniflake/", env!("CARGO_PKG_VERSION")));
        Ok(Self { agent: config.build().new_agent(), account, timeout })
    }

    pub fn retries(&self) -> Retries {
        let deadline = Instant::now() + self.timeout;
        Retries { deadline, margin: self.timeout / 5, pause: FIRST_PAUSE }
    }

    /// The objects whose `label` is `value`, all as of one moment, and the server's clock rounded
    /// down to the second. A list that names no `resourceVersion` is never stale.
    pub fn list(
        &self,
        label: &str,
        value: &str,
        retries: &mut Retries,
    ) -> Result<(Vec<Value>, u64)> {
        let query = format!("?labelSelector={}%3D{value}", label.replace('/', "%2F"));
        let mut reply = self.call("list", Method::GET, &query, None, retries)?;
        if reply.status != 200 {
            return Err(reply.refusal("list"));
        }
        match reply.body.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => Ok((items, reply.now_ms()?)),
            _ => bail!(Store, "{} does not answer as a Kubernetes API server", self.account.server),
        }
    }

    /// The object, if it exists, and the server's clock.
    pub fn get(&self, name: &str, retries: &mut Retries) -> Result<(Option<Value>, u64)> {
        let reply = self.call("get", Method::GET, &format!("/{name}"), None, retries)?;
        if !matches!(reply.status, 200 | 404) {
            return Err(reply.refusal("get"));
        }
        let now_ms = reply.now_ms()?;
        Ok(((reply.status == 200).then_some(reply.body), now_ms))
    }

    /// Replaces an object if its `resourceVersion` is still current, or creates it if it has none.
    /// False on a conflict, which may be with an earlier try of this very write.
    pub fn write(&self, name: &str, object: &Value, retries: &mut Retries) -> Result<bool> {
        let (verb, method, path) = match object["metadata"].get("resourceVersion") {
            Some(_) => ("update", Method::PUT, format!("/{name}")),
            None => ("create", Method::POST, String::new()),
        };
        let reply = self.call(verb, method, &path, Some(object), retries)?;
        match reply.status {
            200 | 201 => Ok(true),
            409 => Ok(false),
            _ => Err(reply.refusal(verb)),
        }
    }

    /// Sends a request until the server gives an answer that waiting would not change.
    fn call(
        &self,
        verb: &str,
        method: Method,
        suffix: &str,
        body: Option<&Value>,
        retries: &mut Retries,
    ) -> Result<Reply> {
        let namespace = &self.account.namespace;
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases{suffix}");
        let body = body.map(Value::to_string);
        let mut was_ready = false;
        loop {
            let token = self.account.token()?;
            let sent = self.send(method.clone(), &path, body.as_deref(), &token, retries);
            let (least, error) = match sent {
                Ok(reply) if reply.status == 401 => {
                    let error = error!(
                        Store,
                        "the API server does not accept the service account's token ({}); it has \
                         expired, or its pod or account has been deleted",
                        reply.describe()
                    );
                    if self.account.token()? == token {
                        return Err(error);
                    }
                    (Duration::ZERO, error)
                }
                Ok(reply) if reply.status == 403 => {
                    let error = error!(
                        Store,
                        "the service account needs the verb {verb} on the resource leases \
                         (coordination.k8s.io) in the namespace {namespace}; grant it in a Role ({})",
                        reply.describe()
                    );
                    // A server that is starting forbids everything until it has read the roles.
                    if was_ready {
                        return Err(error);
                    }
                    was_ready = self.is_ready(&token, retries);
                    (Duration::ZERO, error)
                }
                Ok(reply) if reply.is_temporary() => {
                    (reply.retry_after, reply.refusal(verb).because(ErrorReason::Unreachable))
                }
                Ok(reply) => return Ok(reply),
                Err(cause) => {
                    let server = &self.account.server;
                    if let Some(cause) = tls_failure(&cause) {
                        bail!(
                            Store,
                            "TLS with {server} failed: {cause}; it is checked against the service \
                             account's ca.crt"
                        );
                    }
                    let error = error!(Store, "cannot reach the API server at {server}: {cause}");
                    (Duration::ZERO, error.because(ErrorReason::Unreachable))
                }
            };
            retries.pause(least, error)?;
        }
    }

    fn is_ready(&self, token: &str, retries: &Retries) -> bool {
        let reply = self.send(Method::GET, "/readyz", None, token, retries);
        reply.is_ok_and(|reply| reply.status == 200)
    }

    fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&str>,
        token: &str,
        retries: &Retries,
    ) -> Result<Reply, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.account.server))
            .header("Authorization", format!("Bearer {token}"))
            .header("Accept", "application/json");
        let timeout = Some(retries.left());
        let mut response = match body {
            Some(body) => {
                let request = request.header("Content-Type", "application/json").body(body)?;
                self.agent
                    .run(self.agent.configure_request(request).timeout_global(timeout).build())
            }
            None => {
                let request = request.body(())?;
                self.agent
                    .run(self.agent.configure_request(request).timeout_global(timeout).build())
            }
        }?;
        let body = response.body_mut().read_to_vec()?;
        let header = |name| response.headers().get(name)?.to_str().ok();
        let date = header("date").and_then(|it| DateTimeParser::new().parse_timestamp(it).ok());
        let retry_after_s = header("retry-after").and_then(digits).unwrap_or(0);
        Ok(Reply {
            status: response.status().as_u16(),
            body: serde_json::from_slice(&body).unwrap_or_default(),
            date_ms: date.and_then(|date| date.as_millisecond().try_into().ok()),
            retry_after: Duration::from_secs(retry_after_s),
        })
    }
}

/// A fault of TLS itself, such as an untrusted certificate, which another try would meet too.
fn tls_failure(cause: &ureq::Error) -> Option<&rustls::Error> {
    match cause {
        ureq::Error::Rustls(cause) => Some(cause),
        ureq::Error::Io(cause) => cause.get_ref()?.downcast_ref(),
        _ => None,
    }
}

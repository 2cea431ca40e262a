//! Redis and Valkey: alone, under Sentinel or as a Cluster.
//!
//! Lua's numbers are doubles, so scripts handle IDs and times as text.

mod counters;
mod durability;
mod leases;
mod link;
mod router;
mod sentinel;

use std::time::Duration;

use redis::{FromRedisValue, RedisError, RedisResult, cmd};

use self::router::{Router, Target};
use super::counter::{Stride, unknown_copy};
use super::dial::{DialError, dial, not_primary, timed_out, unreachable};
use super::endpoint::{Address, TlsMode};
use super::tls::{self, Tls};
use super::{Endpoint, Store};
use crate::error::{Error, Result, error};

/// All leases and the marker share one hash, so that eviction takes all of them or none. In a
/// Cluster, the server that holds it stands for the whole store.
const LEASES: &str = "uniflake:leases";

const SWAP_FIELD: &str = "
    if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
    redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
    return 1";
const ADD_FIELDS: &str = "
    if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then return 0 end
    redis.call('HSET', KEYS[1], unpack(ARGV))
    return 1";

pub(super) struct Redis {
    router: Router,
    numbering: Stride,
    /// Whether it has an append-only file, or is vouched for.
    is_durable: bool,
    is_vouched_for: bool,
    /// The plain key that has been checked on this connection.
    checked: Option<String>,
}

impl Store for Redis {}

fn failed(cause: RedisError) -> Error {
    explain(&cause).caused_by(cause)
}

fn explain(cause: &RedisError) -> Error {
    match cause.code() {
        Some("LOADING" | "CLUSTERDOWN" | "MASTERDOWN" | "TRYAGAIN" | "BUSY") => unreachable(cause),
        Some("NOAUTH") => {
            error!(Store, "{cause}; give the password after a colon, as in redis://:password@host")
        }
        Some("NOPERM") if cause.to_string().contains("'info'") => error!(
            Store,
            "{cause}; INFO is how a restart or a failover is noticed, so grant it with ACL SETUSER name +info"
        ),
        _ if cause.is_timeout() => timed_out(),
        _ if cause.is_io_error() => tls::refusal(cause).unwrap_or_else(|| unreachable(cause)),
        _ => error!(Store, "{cause}"),
    }
}

/// A failure while connecting.
fn refused(cause: RedisError) -> DialError {
    match cause.detail() {
        Some(detail) if detail.starts_with("max number of clients") => {
            DialError::Full(failed(cause))
        }
        _ => failed(cause).into(),
    }
}

/// A value in the reply to INFO.
fn info_field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
}

/// What names this run of the server in the reply to INFO. Dragonfly has only the second.
fn run_of(info: &str) -> Result<&str> {
    let given = |name| info_field(info, name).filter(|id| id.contains(|digit| digit != '0'));
    given("run_id").or(given("master_replid")).ok_or_else(|| {
        unknown_copy(error!(Config, "this Redis's INFO has neither run_id nor master_replid"))
    })
}

impl Redis {
    pub fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Self> {
        dial(&endpoint.servers, timeout, |server, share| {
            let is_tls = endpoint.tls.mode == TlsMode::Require;
            let tls = is_tls.then(|| tls::configure(endpoint, Some(&server.host))).transpose()?;
            let mut redis = match &endpoint.sentinel {
                None => Self::open(endpoint, server, tls, share)?,
                Some(sentinel) => {
                    let primary =
                        sentinel::find_primary(endpoint, sentinel, server, tls.as_ref(), share)?;
                    Self::open(endpoint, &primary, tls, share).map_err(|error| match error {
                        DialError::Failed(error) => {
                            error.context(format_args!("the master at {primary}")).into()
                        }
                        full => full,
                    })?
                }
            };
            redis.router.set_timeout(timeout).map_err(unreachable)?;
            Ok(redis)
        })
    }

    fn open(
        endpoint: &Endpoint,
        server: &Address,
        tls: Option<Tls>,
        timeout: Duration,
    ) -> Result<Self, DialError> {
        let mut router = Router::new(endpoint, server, tls, timeout);
        let mut info: String = router.query(Target::Home, &cmd("INFO")).map_err(refused)?;
        if info_field(&info, "cluster_enabled") == Some("1") {
            // This finds the node that holds the leases. A user of counters alone may be denied it.
            match router.query::<()>(Target::Key(LEASES), cmd("EXISTS").arg(LEASES)) {
                Err(cause) if cause.code() != Some("NOPERM") => return Err(refused(cause)),
                _ => info = router.query(Target::Home, &cmd("INFO")).map_err(refused)?,
            }
        }
        if [info_field(&info, "redis_mode"), info_field(&info, "server_mode")]
            .contains(&Some("sentinel"))
        {
            let fix = "write its URL as redis+sentinel://:password@host:26379/MASTER";
            return Err(error!(Store, "this server is a Sentinel; {fix}").into());
        }
        let has_choice = endpoint.servers.len() > 1 || endpoint.sentinel.is_some();
        if has_choice && info_field(&info, "role") == Some("slave") {
            return Err(not_primary());
        }
        Ok(Self {
            router,
            numbering: endpoint.numbering.unwrap_or(Stride::ALL),
            is_durable: endpoint.is_durable || info_field(&info, "aof_enabled") == Some("1"),
            is_vouched_for: endpoint.is_durable,
            checked: None,
        })
    }

    /// The first argument is the key, for every command that has one.
    fn query<T: FromRedisValue>(&mut self, command: &str, args: &[&str]) -> Result<T> {
        let target = match (command, args) {
            ("WAIT", _) => Target::Last,
            ("INFO" | "CONFIG", _) | (_, []) => Target::Home,
            (_, [key, ..]) => Target::Key(key),
        };
        self.router.query(target, cmd(command).arg(args)).map_err(failed)
    }

    /// Sets a field of a hash if it is still `from`, or still missing.
    fn swap_field(&mut self, key: &str, field: &str, from: Option<&str>, to: &str) -> Result<bool> {
        self.eval(SWAP_FIELD, &[key], &[field, from.unwrap_or_default(), to]).map_err(failed)
    }

    /// Sets fields of a hash, each followed by its value, unless the first of them exists.
    fn add_fields(&mut self, key: &str, pairs: &[&str]) -> Result<bool> {
        self.eval(ADD_FIELDS, &[key], pairs).map_err(failed)
    }

    /// A Cluster refuses a script with keys in different slots.
    fn eval<T: FromRedisValue>(
        &mut self,
        script: &str,
        keys: &[&str],
        args: &[&str],
    ) -> RedisResult<T> {
        let target = keys.first().map_or(Target::Home, |key| Target::Key(key));
        self.router.query(target, cmd("EVAL").arg(script).arg(keys.len()).arg(keys).arg(args))
    }
}

//! Redis.
//!
//! Lua's numbers are doubles, so scripts handle IDs and times as text.

mod counters;
mod durability;
mod leases;

use std::time::Duration;

use redis::{Client, Connection, ConnectionAddr, FromRedisValue, IntoConnectionInfo};
use redis::{RedisConnectionInfo, RedisError, RedisResult, TlsCertificates, cmd};

use super::Endpoint;
use super::counter::Stride;
use crate::error::{Error, Result, error};

/// Sets fields, unless the first of them exists and the first argument is not 1.
const SET_FIELDS: &str = "
    if ARGV[1] ~= '1' and redis.call('HEXISTS', KEYS[1], ARGV[2]) == 1 then return 0 end
    redis.call('HSET', KEYS[1], unpack(ARGV, 2))
    return 1";
pub(super) struct Redis {
    connection: Connection,
    lane: Stride,
    /// Changes when the server restarts.
    run_id: String,
    is_durable: bool,
    /// The plain key that has been checked on this connection.
    checked: Option<String>,
}

fn failed(cause: RedisError) -> Error {
    error!(Store, "{cause}")
}

impl Redis {
    pub fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Self> {
        let root_cert = endpoint.read_ca()?;
        let mut connection = open(endpoint, root_cert, timeout).map_err(failed)?;
        let (server, persistence): (String, String) = redis::pipe()
            .add_command(cmd("INFO").arg("server").clone())
            .add_command(cmd("INFO").arg("persistence").clone())
            .query(&mut connection)
            .map_err(failed)?;
        Ok(Self {
            connection,
            lane: endpoint.lane.unwrap_or(Stride::ALL),
            run_id: server
                .lines()
                .find_map(|line| line.strip_prefix("run_id:"))
                .unwrap_or_default()
                .into(),
            is_durable: endpoint.is_durable
                || persistence.lines().any(|line| line == "aof_enabled:1"),
            checked: None,
        })
    }

    fn query<T: FromRedisValue>(&mut self, command: &str, args: &[&str]) -> Result<T> {
        cmd(command).arg(args).query(&mut self.connection).map_err(failed)
    }

    fn eval<T: FromRedisValue>(
        &mut self,
        script: &str,
        keys: &[&str],
        args: &[&str],
    ) -> RedisResult<T> {
        cmd("EVAL").arg(script).arg(keys.len()).arg(keys).arg(args).query(&mut self.connection)
    }
}

fn open(
    endpoint: &Endpoint,
    root_cert: Option<Vec<u8>>,
    timeout: Duration,
) -> RedisResult<Connection> {
    let (host, port) = (endpoint.host.clone(), endpoint.port);
    let mut login = RedisConnectionInfo::default()
        .set_db(endpoint.database.parse().unwrap_or(0))
        .set_skip_set_lib_name();
    if !endpoint.user.is_empty() {
        login = login.set_username(&endpoint.user);
    }
    if let Some(password) = &endpoint.password {
        login = login.set_password(password);
    }
    let info = |address: ConnectionAddr| {
        address.into_connection_info().map(|info| info.set_redis_settings(login))
    };
    let client = if endpoint.tls {
        let address = ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None };
        Client::build_with_tls(info(address)?, TlsCertificates { client_tls: None, root_cert })?
    } else {
        Client::open(info(ConnectionAddr::Tcp(host, port))?)?
    };
    let connection = client.get_connection_with_timeout(timeout)?;
    connection.set_read_timeout(Some(timeout))?;
    connection.set_write_timeout(Some(timeout))?;
    Ok(connection)
}

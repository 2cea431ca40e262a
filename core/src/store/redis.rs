//! Redis.
//!
//! All leases and the marker share one hash, so that eviction takes all of them or none. Lua's
//! numbers are doubles, so scripts handle IDs and times as text.

use std::collections::HashMap;
use std::time::Duration;

use redis::{Client, Connection, ConnectionAddr, FromRedisValue, IntoConnectionInfo};
use redis::{RedisConnectionInfo, RedisError, RedisResult, TlsCertificates, cmd};

use super::counter::Stride;
use super::{CounterRow, Endpoint, LeaseSnapshot, Marker, Store, counter_ran_out, unknown_counter};
use crate::error::{Error, Result, bail, error, quoted};
use crate::format::text::digits;

const LEASES: &str = "uniflake:leases";
/// Holds `max_id:NAME` and `step:NAME` for each block counter.
const COUNTERS: &str = "uniflake:v1:counters";
/// Holds the stride and offset of each plain key that was created here.
const LANES: &str = "uniflake:v1:lanes";

const MOVE_MARK: &str = "
    if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
    redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
    return 1";
/// Sets fields, unless the first of them exists and the first argument is not 1.
const SET_FIELDS: &str = "
    if ARGV[1] ~= '1' and redis.call('HEXISTS', KEYS[1], ARGV[2]) == 1 then return 0 end
    redis.call('HSET', KEYS[1], unpack(ARGV, 2))
    return 1";
const ADD_TO_FIELD: &str = "
    if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then return false end
    redis.call('HINCRBY', KEYS[1], ARGV[1], ARGV[2])
    return redis.call('HGET', KEYS[1], ARGV[1])";
const ADD_TO_KEY: &str = "
    if redis.call('EXISTS', KEYS[1]) == 0 then return false end
    redis.call('INCRBY', KEYS[1], ARGV[1])
    return redis.call('GET', KEYS[1])";
const CREATE_KEY: &str = "
    if not redis.call('SET', KEYS[1], ARGV[1], 'NX') then return 0 end
    redis.call('HSET', KEYS[2], KEYS[1], ARGV[2])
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

    /// Runs a script that adds to the counter `name`. `None` if the sum would overflow.
    fn increase(
        &mut self,
        name: &str,
        script: &str,
        key: &str,
        args: &[&str],
    ) -> Result<Option<i64>> {
        match self.eval::<Option<i64>>(script, &[key], args) {
            Ok(sum) => sum.map(Some).ok_or_else(|| unknown_counter(name)),
            Err(cause) if cause.to_string().contains("overflow") => Ok(None),
            Err(cause) => Err(failed(cause)),
        }
    }

    /// A snapshot alone would bring a counter back at an earlier value.
    fn require_durable(&self) -> Result<()> {
        if !self.is_durable {
            bail!(
                Store,
                "this Redis does not persist every write, so a restart would repeat a counter's IDs; set \
                 appendonly yes and appendfsync always, or add ?durable=true if it persists by other means"
            );
        }
        Ok(())
    }

    /// Checks a plain key before anything is added to it.
    fn check_key(&mut self, name: &str) -> Result<()> {
        self.require_durable()?;
        let record: Option<String> = self.query("HGET", &[LANES, name])?;
        self.lane.check_record(name, &record.unwrap_or_default())?;
        let value: Option<String> = self.query("GET", &[name])?;
        let Ok(value) = value.ok_or_else(|| unknown_counter(name))?.parse::<i64>() else {
            bail!(Store, "the key {} does not hold an integer", quoted(name));
        };
        self.lane.check_id(name, i128::from(value) + i128::from(self.lane.stride))?;
        if self.query::<i64>("TTL", &[name])? >= 0 {
            bail!(Store, "the key {} is set to expire; remove that with PERSIST", quoted(name));
        }
        self.checked = Some(name.into());
        Ok(())
    }

    /// A server setting, unless the provider has turned CONFIG off.
    fn setting(&mut self, name: &str) -> Option<String> {
        self.query::<HashMap<String, String>>("CONFIG", &["GET", name]).ok()?.remove(name)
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

impl Store for Redis {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let (seconds, micros): (u64, u64) = self.query("TIME", &[])?;
        let fields: HashMap<String, String> = match layout {
            Some(_) => self.query("HGETALL", &[LEASES])?,
            None => {
                let values: Vec<Option<String>> =
                    self.query("HMGET", &[LEASES, "marker", "run_id"])?;
                let named = ["marker", "run_id"].into_iter().zip(values);
                named.filter_map(|(name, value)| Some((name.into(), value?))).collect()
            }
        };
        let prefix = format!("{}:", layout.unwrap_or_default());
        let marks = fields.iter().filter_map(|(field, until)| {
            // A mark that cannot be read keeps its node out of use.
            Some((digits(field.strip_prefix(&prefix)?)?, digits(until).unwrap_or(u64::MAX)))
        });
        Ok(LeaseSnapshot {
            now_ms: seconds * 1000 + micros / 1000,
            marker: fields.get("marker").map(|text| Marker::parse(text)).transpose()?,
            may_have_forgotten: !self.is_durable && fields.get("run_id") != Some(&self.run_id),
            marks: marks.collect(),
        })
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let from = from_ms.map(|ms| ms.to_string()).unwrap_or_default();
        self.eval(MOVE_MARK, &[LEASES], &[&format!("{layout}:{node}"), &from, &to_ms.to_string()])
            .map_err(failed)
    }

    fn put_marker(&mut self, marker: &Marker, replace: bool) -> Result<bool> {
        let (replace, run_id) = (if replace { "1" } else { "0" }, self.run_id.clone());
        self.eval(
            SET_FIELDS,
            &[LEASES],
            &[replace, "marker", &marker.to_string(), "run_id", &run_id],
        )
        .map_err(failed)
    }

    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let names: Vec<String> = match name {
            Some(name) => self.require_durable().map(|()| vec![name.into()])?,
            None => {
                let fields: Vec<String> = self.query("HKEYS", &[COUNTERS])?;
                fields
                    .iter()
                    .filter_map(|field| field.strip_prefix("max_id:"))
                    .map(Into::into)
                    .collect()
            }
        };
        let mut rows = Vec::new();
        for name in names {
            if let (Some(max_id), Some(step)) = self
                .query("HMGET", &[COUNTERS, &format!("max_id:{name}"), &format!("step:{name}")])?
            {
                rows.push(CounterRow { name, max_id, step });
            }
        }
        Ok(rows)
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        self.require_durable()?;
        let args = [
            "0",
            &format!("max_id:{name}"),
            &start.to_string(),
            &format!("step:{name}"),
            &step.to_string(),
        ];
        self.eval(SET_FIELDS, &[COUNTERS], &args).map_err(failed)
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        let sum = self.increase(
            name,
            ADD_TO_FIELD,
            COUNTERS,
            &[&format!("max_id:{name}"), &amount.to_string()],
        )?;
        Ok(sum.map(|sum| sum.max(0) as u64))
    }

    fn create_direct(&mut self, name: &str, start: u64) -> Result<bool> {
        self.require_durable()?;
        let first = self.lane.check_id(name, self.lane.first_from(start).into())?;
        let before = (first as i64 - self.lane.stride as i64).to_string();
        self.eval(CREATE_KEY, &[name, LANES], &[&before, &self.lane.record()]).map_err(failed)
    }

    fn draw(&mut self, name: &str, want: u64) -> Result<Vec<u64>> {
        if self.checked.as_deref() != Some(name) {
            self.check_key(name)?;
        }
        let stride = self.lane.stride;
        let last = self.increase(name, ADD_TO_KEY, name, &[&(want * stride).to_string()])?;
        let last = last.ok_or_else(|| counter_ran_out(name))?;
        let first = self.lane.check_id(name, i128::from(last) - i128::from((want - 1) * stride))?;
        Ok((0..want).map(|n| first + n * stride).collect())
    }

    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let mut risks = Vec::new();
        if !self.is_durable {
            risks.push("Redis has no append-only file, so each restart needs recover_store; set appendonly yes".into());
        }
        if let Some(mode) = self.setting("appendfsync").filter(|mode| mode != "always") {
            risks.push(format!(
                "appendfsync is {mode}, so a power cut can lose writes; set it to always"
            ));
        }
        if let Some(policy) =
            self.setting("maxmemory-policy").filter(|policy| policy.starts_with("allkeys"))
        {
            risks.push(format!(
                "maxmemory-policy is {policy}, so Redis may evict the leases; set it to noeviction"
            ));
        }
        Ok(risks)
    }
}

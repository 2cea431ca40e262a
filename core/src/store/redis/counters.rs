//! Counters in Redis.

use std::time::Duration;

use redis::cmd;

use super::router::Target;
use super::{Redis, failed, info_field, run_of};
use crate::error::{Result, bail, quoted};
use crate::hash::fingerprint;
use crate::protocol::counter::{
    CounterRow, CounterStore, DatabaseCopy, counter_ran_out, unknown_counter,
};
use crate::store::counter::{listed, too_few_replicas};

/// Holds `max_id:NAME` and `step:NAME` for each block counter, and every counter's record.
const COUNTERS: &str = "uniflake:v1:counters";
const MAX_ID_PREFIX: &str = "max_id:";
/// Holds the stride and offset of each plain key that was created here.
const NUMBERINGS: &str = "uniflake:v1:lanes";

const ADD_TO_FIELD: &str = "
    if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then return false end
    redis.call('HINCRBY', KEYS[1], ARGV[1], ARGV[2])
    return redis.call('HGET', KEYS[1], ARGV[1])";
const ADD_TO_KEY: &str = "
    if redis.call('EXISTS', KEYS[1]) == 0 then return false end
    redis.call('INCRBY', KEYS[1], ARGV[1])
    return redis.call('GET', KEYS[1])";
/// Sets a key, or with a second argument that field of it, to at least a positive number.
const RAISE: &str = "
    local old
    if ARGV[2] then old = redis.call('HGET', KEYS[1], ARGV[2]) else old = redis.call('GET', KEYS[1]) end
    if not old then return 0 end
    local new = ARGV[1]
    if old:sub(1, 1) ~= '-' and (#old > #new or (#old == #new and old > new)) then new = old end
    if ARGV[2] then redis.call('HSET', KEYS[1], ARGV[2], new) else redis.call('SET', KEYS[1], new) end
    return 1";
const CREATE_KEY: &str = "
    if not redis.call('SET', KEYS[1], ARGV[1], 'NX') then return 0 end
    redis.call('HSET', KEYS[2], KEYS[1], ARGV[2])
    return 1";

fn max_id_field(name: &str) -> String {
    format!("{MAX_ID_PREFIX}{name}")
}

fn step_field(name: &str) -> String {
    format!("step:{name}")
}

/// Keeps the recovery of a plain key apart from that of a block counter with the same name.
fn recovery_name(key: &str) -> String {
    format!("incr\n{key}")
}

impl Redis {
    fn raise_at(&mut self, name: &str, key: &str, args: &[&str]) -> Result<()> {
        let exists: bool = self.eval(RAISE, &[key], args).map_err(failed)?;
        if exists { Ok(()) } else { Err(unknown_counter(name)) }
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

    /// Without an append-only file, a restart would bring a counter back at an earlier value.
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
        let record: Option<String> = self.query("HGET", &[NUMBERINGS, name])?;
        self.numbering.check_record(name, &record.unwrap_or_default())?;
        let value: Option<String> = self.query("GET", &[name])?;
        let Ok(value) = value.ok_or_else(|| unknown_counter(name))?.parse::<i64>() else {
            bail!(Store, "the key {} does not hold an integer", quoted(name));
        };
        self.numbering.check_id(name, i128::from(value) + i128::from(self.numbering.stride))?;
        if self.query::<i64>("TTL", &[name])? >= 0 {
            bail!(Store, "the key {} is set to expire; remove that with PERSIST", quoted(name));
        }
        self.checked = Some(name.into());
        Ok(())
    }
}

impl CounterStore for Redis {
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let names: Vec<String> = match name {
            Some(name) => self.require_durable().map(|()| vec![name.into()])?,
            None => {
                let fields: Vec<String> = self.query("HKEYS", &[COUNTERS])?;
                fields
                    .iter()
                    .filter_map(|it| it.strip_prefix(MAX_ID_PREFIX))
                    .map(Into::into)
                    .collect()
            }
        };
        let mut rows = Vec::new();
        for name in names {
            let args = [COUNTERS, &max_id_field(&name), &step_field(&name)];
            if let (Some(max_id), Some(step)) = self.query("HMGET", &args)? {
                rows.push(CounterRow { name, max_id, step });
            }
        }
        Ok(listed(name, rows))
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        self.require_durable()?;
        let (start, step) = (start.to_string(), step.to_string());
        self.add_fields(COUNTERS, &[&max_id_field(name), &start, &step_field(name), &step])
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        let args = [&*max_id_field(name), &amount.to_string()];
        Ok(self.increase(name, ADD_TO_FIELD, COUNTERS, &args)?.map(|sum| sum.max(0) as u64))
    }

    fn create_direct(&mut self, name: &str, start: u64) -> Result<bool> {
        self.require_durable()?;
        let first = self.numbering.check_id(name, self.numbering.first_from(start).into())?;
        let before = (first as i64 - self.numbering.stride as i64).to_string();
        let record = self.numbering.record();
        match self.eval(CREATE_KEY, &[name, NUMBERINGS], &[&before, &record]) {
            // On a Redis Cluster, one script cannot touch both keys.
            Err(cause) if cause.code() == Some("CROSSSLOT") => {
                let is_new = self.query::<Option<String>>("SET", &[name, &before, "NX"])?.is_some();
                if is_new {
                    self.query::<i64>("HSET", &[NUMBERINGS, name, &record])?;
                }
                Ok(is_new)
            }
            other => other.map_err(failed),
        }
    }

    fn draw(&mut self, name: &str, want: u64) -> Result<Vec<u64>> {
        if self.checked.as_deref() != Some(name) {
            self.check_key(name)?;
        }
        let stride = self.numbering.stride;
        let last = self.increase(name, ADD_TO_KEY, name, &[&(want * stride).to_string()])?;
        let last = last.ok_or_else(|| counter_ran_out(name))?;
        let first =
            self.numbering.check_id(name, i128::from(last) - i128::from((want - 1) * stride))?;
        Ok((0..want).map(|n| first + n * stride).collect())
    }

    fn raise(&mut self, name: &str, max_id: u64) -> Result<()> {
        self.raise_at(name, COUNTERS, &[&max_id.to_string(), &max_id_field(name)])
    }

    fn recover_direct(&mut self, name: &str, past: u64) -> Result<()> {
        self.check_key(name)?;
        // The key holds the last ID given, which must be one of this server's own.
        let last = self.numbering.first_from(past + 1).saturating_sub(self.numbering.stride);
        if last > 0 {
            self.raise_at(name, name, &[&last.to_string()])?;
        }
        self.record_recovery(&recovery_name(name), past)
    }

    fn direct_recovered_past(&mut self, name: &str) -> Result<u64> {
        self.check_key(name)?;
        self.recovered_past(&recovery_name(name))
    }

    fn now_ms(&mut self) -> Result<u64> {
        let (seconds, micros): (u64, u64) = self.query("TIME", &[])?;
        Ok(seconds * 1000 + micros / 1000)
    }

    fn copy(&mut self, name: Option<&str>) -> Result<DatabaseCopy> {
        // In a Cluster, this finds the server that has the counter.
        self.query::<()>("EXISTS", &[name.unwrap_or(COUNTERS)])?;
        let info: String = self.router.query(Target::Last, &cmd("INFO")).map_err(failed)?;
        let fsync = self.router.query(Target::Last, cmd("CONFIG").arg("GET").arg("appendfsync"));
        let syncs_always = fsync.is_ok_and(|pair: Vec<String>| pair.contains(&"always".into()));
        // After a promotion, this holds the former primary's ID until the next restart.
        let promotion =
            info_field(&info, "master_replid2").filter(|id| id.contains(|it| it != '0'));
        Ok(DatabaseCopy {
            id: promotion.map_or(0, |id| fingerprint(id) | 1),
            run: fingerprint(run_of(&info)?) | 1,
            is_synced: syncs_always && info_field(&info, "aof_enabled") == Some("1"),
            has_lookalike: info_field(&info, "connected_slaves") != Some("0")
                || info_field(&info, "role") != Some("master"),
            waits_for_replicas: false,
        })
    }

    fn record(&mut self, key: &str) -> Result<Option<String>> {
        self.query("HGET", &[COUNTERS, key])
    }

    fn swap_record(&mut self, key: &str, from: Option<&str>, to: &str) -> Result<bool> {
        self.swap_field(COUNTERS, key, from, to)
    }

    fn wait_for_replicas(&mut self, count: u64, limit: Duration) -> Result<()> {
        let have: u64 = self
            .query("WAIT", &[&count.to_string(), &limit.as_millis().to_string()])
            .map_err(|error| error.context("cannot wait for replicas with WAIT"))?;
        if have >= count { Ok(()) } else { Err(too_few_replicas(have, count)) }
    }
}

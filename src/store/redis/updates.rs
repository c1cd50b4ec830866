//! The updates that depend on what Redis holds.
//!
//! Each is a script. For a server that runs none, each is also a read and a transaction, with the
//! same keys and values.

use std::sync::LazyLock;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{Pipeline, RedisResult, Script};

use super::keys::Keys;
use crate::plan::Charge;

static CHARGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("charge.lua")));
const KEEP_AT_LEAST: &str = "if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then \
    redis.call('SET', KEYS[1], '', 'PX', ARGV[1]) end return 0";
const REPLACE: &str = "if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end \
    redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) return 1";

#[derive(Clone, Copy)]
pub enum Update<'a> {
    /// Its result is that of `charge.lua`.
    Charge {
        charges: &'a [Charge],
        call: &'a str,
        lease: Duration,
    },
    /// Marks a write to the source as uncertain for at least this long.
    MarkUncertain { source: &'a str, keep: Duration },
    /// Its result is 1 if the window was still `old`, and else 0.
    ReplaceWindow {
        source: &'a str,
        old: &'a str,
        new: &'a str,
        keep: Duration,
    },
}

impl Update<'_> {
    pub async fn by_script(
        self,
        keys: Keys,
        redis: &mut MultiplexedConnection,
    ) -> RedisResult<i64> {
        let mut eval = redis::cmd("EVAL");
        match self {
            Self::Charge {
                charges,
                call,
                lease,
            } => {
                let mut script = CHARGE.prepare_invoke();
                script.arg(call).arg(millis(lease));
                for Charge { counter, quota } in charges {
                    let rate = quota.rate.map(|rate| (rate.calls, millis(rate.per)));
                    let (calls, per) = rate.unwrap_or_default();
                    script.key(keys.rate(counter)).key(keys.running(counter));
                    script.arg((calls, per, quota.concurrent.unwrap_or(0)));
                }
                return script.invoke_async(redis).await;
            }
            Self::MarkUncertain { source, keep } => {
                eval.arg((KEEP_AT_LEAST, 1, keys.uncertain(source), millis(keep)))
            }
            Self::ReplaceWindow {
                source,
                old,
                new,
                keep,
            } => eval.arg((REPLACE, 1, keys.window(source), old, new, millis(keep))),
        };
        eval.query_async(redis).await
    }

    /// No one else may use the connection meanwhile. It tries again for as long as other replicas
    /// come first.
    pub async fn by_transaction(
        self,
        keys: Keys,
        redis: &mut MultiplexedConnection,
    ) -> RedisResult<i64> {
        loop {
            let mut writes = redis::pipe();
            let result = self.prepare(keys, redis, writes.atomic()).await?;
            if writes.is_empty() {
                return Ok(result);
            }
            let replies: Option<Vec<redis::Value>> = writes.query_async(redis).await?;
            if replies.is_some() {
                return Ok(result);
            }
        }
    }

    /// Watches and reads the keys, adds to `writes`, and returns the result that holds if they run.
    async fn prepare(
        self,
        keys: Keys,
        redis: &mut MultiplexedConnection,
        writes: &mut Pipeline,
    ) -> RedisResult<i64> {
        match self {
            Self::Charge {
                charges,
                call,
                lease,
            } => prepare_charge(charges, (call, millis(lease)), keys, redis, writes).await,
            Self::MarkUncertain { source, keep } => {
                let key = keys.uncertain(source);
                let (left,): (i64,) = watch([&key]).pttl(&key).query_async(redis).await?;
                if left < millis(keep) {
                    writes.cmd("SET").arg((key, "", "PX", millis(keep)));
                }
                Ok(0)
            }
            Self::ReplaceWindow {
                source,
                old,
                new,
                keep,
            } => {
                let key = keys.window(source);
                let (stored,): (Option<String>,) =
                    watch([&key]).get(&key).query_async(redis).await?;
                let is_current = stored.unwrap_or_default() == old;
                if is_current {
                    writes.cmd("SET").arg((key, new, "PX", millis(keep)));
                }
                Ok(is_current.into())
            }
        }
    }
}

/// This follows `charge.lua`.
async fn prepare_charge(
    charges: &[Charge],
    (call, lease): (&str, i64),
    keys: Keys,
    redis: &mut MultiplexedConnection,
    writes: &mut Pipeline,
) -> RedisResult<i64> {
    let names = |charge: &Charge| [keys.rate(&charge.counter), keys.running(&charge.counter)];
    let names = Vec::from_iter(charges.iter().map(names));
    let mut clock = watch(names.iter().flatten());
    let ((seconds, micros),): ((f64, f64),) = clock.cmd("TIME").query_async(redis).await?;
    let now = seconds * 1000.0 + micros / 1000.0;
    let mut reads = redis::pipe();
    for [rate, running] in &names {
        reads.cmd("HMGET").arg((rate, "level", "at"));
        reads.zcount(running, format!("({now}"), "+inf");
        reads.pttl(running);
    }
    let replies: Vec<redis::Value> = reads.query_async(redis).await?;
    let mut wait = 0.0_f64;
    for ((charge, [rate, running]), replies) in charges.iter().zip(&names).zip(replies.chunks(3)) {
        let ((level, at), count, left): ((Option<f64>, Option<f64>), u32, i64) =
            redis::from_redis_value(redis::Value::Array(replies.into()))?;
        if let Some(max) = charge.quota.concurrent {
            if count >= max {
                writes.clear();
                return Ok(-1);
            }
            writes.zrembyscore(running, 0, now);
            writes.zadd(running, call, now + lease as f64);
            writes.pexpire(running, lease.max(left));
        }
        if let Some(quota) = charge.quota.rate {
            let (calls, per) = (f64::from(quota.calls), millis(quota.per));
            let drained = (now - at.unwrap_or(now)).max(0.0) * calls / per as f64;
            let level = (level.unwrap_or(0.0) - drained).max(0.0) + 1.0;
            wait = wait.max(((level - calls) * per as f64 / calls).ceil());
            writes.cmd("HSET").arg((rate, "level", level, "at", now));
            writes.pexpire(rate, per);
        }
    }
    if wait > 0.0 {
        writes.clear();
    }
    Ok(wait as i64)
}

fn watch<'a>(keys: impl IntoIterator<Item = &'a String>) -> Pipeline {
    let mut commands = redis::pipe();
    // An update that was abandoned may have left its keys watched.
    commands.cmd("UNWATCH").ignore();
    commands.cmd("WATCH").arg(Vec::from_iter(keys)).ignore();
    commands
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

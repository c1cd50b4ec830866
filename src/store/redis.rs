//! The counters that replicas share, and their notices of writes. Nothing here needs to be durable.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, Pipeline, RedisResult, Script};

use super::random_text;
use crate::plan::Charge;
use crate::sources::BACKGROUND;

/// The number is the format. A later format uses other keys, so it never misreads these.
const PREFIX: &str = "routegate:1";
const TIMEOUT: Duration = Duration::from_millis(500);
/// After a failure to connect, calls go on without Redis for this long.
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

const KEEP_AT_LEAST: &str = "if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then \
    redis.call('SET', KEYS[1], '', 'PX', ARGV[1]) end";
const REPLACE: &str = "if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end \
    redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) return 1";
static CHARGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("charge.lua")));

/// While Redis cannot be reached, the methods that return a value return `None` or false.
pub struct Redis {
    client: Mutex<Client>,
    link: tokio::sync::Mutex<Link>,
    backlog: Mutex<Backlog>,
}

/// The updates that could not be sent while Redis was unreachable.
#[derive(Default)]
struct Backlog {
    /// Each source that was written to, with the longest time for which a write to it was
    /// uncertain.
    writes: HashMap<String, Option<Duration>>,
    /// The calls that Redis may still count as running, with their counters.
    finished_calls: Vec<(Vec<String>, String)>,
}

#[derive(Default)]
struct Link {
    connection: Option<MultiplexedConnection>,
    /// How many connections there have been.
    epoch: u64,
    failed: Option<Instant>,
}

pub enum Verdict {
    Admitted,
    TooManyRunning,
    Wait(Duration),
}

impl Redis {
    /// Connects to nothing yet.
    pub fn new(url: &str) -> Result<Self, String> {
        Ok(Self {
            client: Mutex::new(client(url)?),
            link: tokio::sync::Mutex::default(),
            backlog: Mutex::default(),
        })
    }

    /// Makes the next connection with `url`, which must name the same server. An open connection
    /// stays signed in.
    pub fn use_url(&self, url: &str) -> Result<(), String> {
        *self.client.lock() = client(url)?;
        Ok(())
    }

    /// A running call counts until it is released, or for `lease` if its replica dies.
    pub async fn charge(&self, charges: &[Charge], call: &str, lease: Duration) -> Option<Verdict> {
        let mut script = CHARGE.prepare_invoke();
        script.arg(call).arg(lease.as_millis() as u64);
        for Charge { counter, quota } in charges {
            let (calls, per) = quota
                .rate
                .map_or((0, 0), |rate| (rate.calls, rate.per.as_millis() as u64));
            script
                .key(format!("{PREFIX}:rate:{counter}"))
                .key(running_key(counter));
            script
                .arg(calls)
                .arg(per)
                .arg(quota.concurrent.unwrap_or(0));
        }
        let (mut connection, epoch) = self.connection().await?;
        let verdict = self
            .check_result(epoch, script.invoke_async::<i64>(&mut connection).await)
            .await;
        if verdict.is_none() {
            // A Redis that has only stalled will still run the script.
            let counters = charges
                .iter()
                .map(|charge| charge.counter.clone())
                .collect();
            self.backlog
                .lock()
                .finished_calls
                .push((counters, call.into()));
        }
        Some(match verdict? {
            0 => Verdict::Admitted,
            ..0 => Verdict::TooManyRunning,
            millis => Verdict::Wait(Duration::from_millis(millis.unsigned_abs())),
        })
    }

    pub async fn release(&self, counters: Vec<String>, call: String) {
        let mut commands = redis::pipe();
        for counter in &counters {
            commands.zrem(running_key(counter), &call);
        }
        if self.run(&commands).await.is_none() {
            self.backlog.lock().finished_calls.push((counters, call));
        }
    }

    /// A text that changes at every write to the source, and whenever a notice of a write may have
    /// been missed. Returns `None` while a write is uncertain.
    pub async fn generation(&self, source: &str) -> Option<String> {
        let (mut connection, epoch) = self.connection().await?;
        let mut commands = redis::pipe();
        commands
            .atomic()
            .set_nx(generation_key(source), random_text::<8>())
            .ignore();
        commands
            .get(generation_key(source))
            .exists(uncertain_key(source));
        let (current, is_uncertain): (String, bool) = self
            .check_result(epoch, commands.query_async(&mut connection).await)
            .await?;
        (!is_uncertain).then(|| format!("{epoch} {current}"))
    }

    pub async fn report_write(&self, source: &str, uncertain_for: Option<Duration>) {
        let mut commands = redis::pipe();
        commands.atomic().del(generation_key(source));
        if let Some(uncertain_for) = uncertain_for {
            commands
                .cmd("EVAL")
                .arg(KEEP_AT_LEAST)
                .arg(1)
                .arg(uncertain_key(source))
                .arg(uncertain_for.as_millis() as u64);
        }
        // The second try is on a new connection, in case Redis has only restarted.
        if self.run(&commands).await.is_none() && self.run(&commands).await.is_none() {
            let mut backlog = self.backlog.lock();
            let longest = backlog.writes.entry(source.into()).or_default();
            *longest = uncertain_for.max(*longest);
        }
    }

    /// Returns the recent requests to a source that has a `rate`, and Redis's time in microseconds.
    pub async fn rate_window(&self, source: &str) -> Result<(String, i64), String> {
        let mut commands = redis::pipe();
        commands.get(window_key(source)).cmd("TIME");
        let (window, (seconds, micros)): (Option<String>, (i64, i64)) =
            self.query(&commands).await?;
        Ok((window.unwrap_or_default(), seconds * 1_000_000 + micros))
    }

    /// Returns false, and changes nothing, if the source's window is no longer `old`.
    pub async fn replace_rate_window(
        &self,
        source: &str,
        old: &str,
        new: &str,
        keep: Duration,
    ) -> Result<bool, String> {
        let mut commands = redis::pipe();
        commands
            .cmd("EVAL")
            .arg(REPLACE)
            .arg(1)
            .arg(window_key(source));
        commands.arg(old).arg(new).arg(keep.as_millis() as u64);
        self.query(&commands)
            .await
            .map(|(is_replaced,)| is_replaced)
    }

    /// If Redis is reachable, this also sends the updates that it has missed.
    pub async fn is_reachable(&self) -> bool {
        if self.run(redis::pipe().ping()).await.is_none() {
            return false;
        }
        let Backlog {
            writes,
            finished_calls,
        } = std::mem::take(&mut *self.backlog.lock());
        for (source, uncertain_for) in writes {
            self.report_write(&source, uncertain_for).await;
        }
        for (counters, call) in finished_calls {
            self.release(counters, call).await;
        }
        true
    }

    async fn run(&self, commands: &Pipeline) -> Option<()> {
        self.query(commands).await.ok()
    }

    /// The error is for the operator.
    async fn query<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, String> {
        let (mut connection, epoch) = self.connection().await.ok_or("Redis cannot be reached")?;
        let result = commands.query_async(&mut connection).await;
        let cause = result.as_ref().err().map(|error| format!("Redis: {error}"));
        let value = self.check_result(epoch, result).await;
        value.ok_or_else(|| cause.unwrap_or_default())
    }

    async fn connection(&self) -> Option<(MultiplexedConnection, u64)> {
        let mut link = self.link.lock().await;
        if link.connection.is_none()
            && link
                .failed
                .is_none_or(|failed| failed.elapsed() > RECONNECT_DELAY)
        {
            let config = AsyncConnectionConfig::new()
                .set_connection_timeout(Some(TIMEOUT))
                .set_response_timeout(Some(TIMEOUT));
            let client = self.client.lock().clone();
            let connecting = BACKGROUND.spawn(async move {
                client
                    .get_multiplexed_async_connection_with_config(&config)
                    .await
            });
            let connection = connecting.await.ok().and_then(Result::ok);
            *link = Link {
                failed: connection.is_none().then(Instant::now),
                connection,
                epoch: link.epoch + 1,
            };
        }
        Some((link.connection.clone()?, link.epoch))
    }

    /// Drops the connection after any failure on it.
    async fn check_result<T>(&self, epoch: u64, result: RedisResult<T>) -> Option<T> {
        if result.is_err() {
            let mut link = self.link.lock().await;
            if link.epoch == epoch {
                link.connection = None;
            }
        }
        result.ok()
    }
}

fn client(url: &str) -> Result<Client, &'static str> {
    Client::open(url.trim()).map_err(|_| "it is not a URL such as redis://:password@host:6379/0")
}

fn running_key(counter: &str) -> String {
    format!("{PREFIX}:running:{counter}")
}

fn window_key(source: &str) -> String {
    format!("{PREFIX}:pace:{source}")
}

fn generation_key(source: &str) -> String {
    format!("{PREFIX}:generation:{source}")
}

fn uncertain_key(source: &str) -> String {
    format!("{PREFIX}:doubtful:{source}")
}

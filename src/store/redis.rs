//! What replicas count together, and how they tell each other of writes. Nothing here must last.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult, Script};

use super::random_text;
use crate::backends::BACKGROUND;
use crate::plan::Charge;

/// Its number is the format's. A later format takes other keys, so it never misreads these.
const PREFIX: &str = "routegate:1";
const PATIENCE: Duration = Duration::from_millis(500);
/// After a failure to connect, calls go on without Redis for this long.
const PAUSE: Duration = Duration::from_millis(500);

static CHARGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("charge.lua")));

/// Every method gives nothing while Redis cannot be reached.
pub struct Redis {
    client: Client,
    link: tokio::sync::Mutex<Link>,
    /// Sources that were written to while it could not be told.
    untold: Mutex<HashSet<String>>,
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
        let client = Client::open(url.trim()).map_err(|_| "it is not a URL such as redis://:password@host:6379/0")?;
        Ok(Self { client, link: tokio::sync::Mutex::default(), untold: Mutex::default() })
    }

    /// A running call counts until it is released, or for `lease` if its replica dies.
    pub async fn charge(&self, charges: &[Charge], call: &str, lease: Duration) -> Option<Verdict> {
        let mut script = CHARGE.prepare_invoke();
        script.arg(call).arg(lease.as_millis() as u64);
        for Charge { counter, quota } in charges {
            let (calls, per) = quota.rate.map_or((0, 0), |rate| (rate.calls, rate.per.as_millis() as u64));
            script.key(format!("{PREFIX}:rate:{counter}")).key(running(counter));
            script.arg(calls).arg(per).arg(quota.concurrent.unwrap_or(0));
        }
        let (mut connection, epoch) = self.connection().await?;
        Some(match self.checked(epoch, script.invoke_async::<i64>(&mut connection).await).await? {
            0 => Verdict::Admitted,
            ..0 => Verdict::TooManyRunning,
            millis => Verdict::Wait(Duration::from_millis(millis.unsigned_abs())),
        })
    }

    pub async fn release(&self, counters: &[String], call: &str) -> Option<()> {
        let mut commands = redis::pipe();
        for counter in counters {
            commands.zrem(running(counter), call);
        }
        let (mut connection, epoch) = self.connection().await?;
        self.checked(epoch, commands.exec_async(&mut connection).await).await
    }

    /// A text that changes at every write to the source, and whenever word of one may have been missed.
    pub async fn generation(&self, source: &str) -> Option<String> {
        let (mut connection, epoch) = self.connection().await?;
        let mut commands = redis::pipe();
        commands.atomic().set_nx(generation(source), random_text::<8>()).ignore().get(generation(source));
        let (current,): (String,) = self.checked(epoch, commands.query_async(&mut connection).await).await?;
        Some(format!("{epoch} {current}"))
    }

    pub async fn tell_of_write(&self, source: &str) {
        // The second try is on a new connection, in case Redis has only restarted.
        for _ in 0..2 {
            if let Some((mut connection, epoch)) = self.connection().await
                && self
                    .checked(epoch, redis::cmd("DEL").arg(generation(source)).exec_async(&mut connection).await)
                    .await
                    .is_some()
            {
                return;
            }
        }
        self.untold.lock().insert(source.into());
    }

    /// Also tells it of the writes that it missed.
    pub async fn is_reachable(&self) -> bool {
        let Some((mut connection, epoch)) = self.connection().await else { return false };
        let untold: Vec<_> = self.untold.lock().drain().collect();
        for source in untold {
            self.tell_of_write(&source).await;
        }
        self.checked(epoch, redis::cmd("PING").exec_async(&mut connection).await).await.is_some()
    }

    async fn connection(&self) -> Option<(MultiplexedConnection, u64)> {
        let mut link = self.link.lock().await;
        if link.connection.is_none() && link.failed.is_none_or(|failed| failed.elapsed() > PAUSE) {
            let config = AsyncConnectionConfig::new()
                .set_connection_timeout(Some(PATIENCE))
                .set_response_timeout(Some(PATIENCE));
            let client = self.client.clone();
            let connecting =
                BACKGROUND.spawn(async move { client.get_multiplexed_async_connection_with_config(&config).await });
            let connection = connecting.await.ok().and_then(Result::ok);
            *link = Link { failed: connection.is_none().then(Instant::now), connection, epoch: link.epoch + 1 };
        }
        Some((link.connection.clone()?, link.epoch))
    }

    /// Gives the connection up after any failure on it.
    async fn checked<T>(&self, epoch: u64, result: RedisResult<T>) -> Option<T> {
        if result.is_err() {
            let mut link = self.link.lock().await;
            if link.epoch == epoch {
                link.connection = None;
            }
        }
        result.ok()
    }
}

fn running(counter: &str) -> String {
    format!("{PREFIX}:running:{counter}")
}

fn generation(source: &str) -> String {
    format!("{PREFIX}:generation:{source}")
}

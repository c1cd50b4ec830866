//! The counters that replicas share, and their notices of writes. Nothing here needs to be durable.

mod keys;
mod link;
mod updates;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{Client, FromRedisValue, Pipeline};
use tokio::time::timeout;

use self::keys::Keys;
use self::link::{Link, RedisFailure, Session};
use self::updates::{Update, millis};
use super::random_text;
use crate::plan::{Charge, Quota, Rate};

/// A check also fails for this long after a refusal, so that none goes unreported.
const REFUSAL_MEMORY: Duration = Duration::from_millis(1500);
/// Without scripts, updates take turns. One that has not had its turn by then is given up.
const TURN_TIMEOUT: Duration = Duration::from_secs(5);
/// A call that has had no turn is told to come back after this long.
const WAIT_AFTER_NO_TURN: Duration = Duration::from_secs(1);

/// While Redis cannot do its job, the methods that return a value return `None` or false.
pub struct Redis {
    client: Mutex<Client>,
    link: Link,
    /// `WATCH` needs a connection of its own. This one opens only if Redis runs no scripts.
    transaction_link: tokio::sync::Mutex<Link>,
    backlog: Mutex<Backlog>,
    last_refusal: Mutex<Option<(Instant, RedisFailure)>>,
}

/// The updates that Redis has not taken.
#[derive(Default)]
struct Backlog {
    /// Each source that was written to, with the longest time for which a write to it was
    /// uncertain.
    writes: HashMap<String, Option<Duration>>,
    /// The calls that Redis may still count as running, with their counters.
    finished_calls: Vec<(Vec<String>, String)>,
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
            link: Link::default(),
            transaction_link: tokio::sync::Mutex::default(),
            backlog: Mutex::default(),
            last_refusal: Mutex::default(),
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
        let session = self.session().await.ok()?;
        let update = Update::Charge {
            charges,
            call,
            lease,
        };
        let verdict = self.update(session, update).await;
        if !matches!(verdict, Ok(Some(_))) {
            // A Redis that has only stalled will still run the script.
            let counters = charges.iter().map(|charge| charge.counter.clone());
            let finished = (counters.collect(), call.into());
            self.backlog.lock().finished_calls.push(finished);
        }
        Some(match verdict.ok()? {
            Some(0) => Verdict::Admitted,
            Some(..0) => Verdict::TooManyRunning,
            Some(millis) => Verdict::Wait(Duration::from_millis(millis.unsigned_abs())),
            // Redis works, so counting alone would give a burst a second allowance.
            None => Verdict::Wait(WAIT_AFTER_NO_TURN),
        })
    }

    pub async fn release(&self, counters: Vec<String>, call: String) {
        let released = self.query::<()>(|commands, keys| {
            for counter in &counters {
                commands.zrem(keys.running(counter), &call);
            }
        });
        if released.await.is_err() {
            self.backlog.lock().finished_calls.push((counters, call));
        }
    }

    /// A text that changes at every write to the source, and whenever a notice of a write may have
    /// been missed. Returns `None` while a write is uncertain.
    ///
    /// It is a write itself, so it fails on a server that would refuse another replica's notice.
    pub async fn generation(&self, source: &str) -> Option<String> {
        let read = self.query::<(String, bool)>(|commands, keys| {
            let key = keys.generation(source);
            commands.atomic().set_nx(&key, random_text::<8>()).ignore();
            commands.get(key).exists(keys.uncertain(source));
        });
        let ((current, is_uncertain), epoch) = read.await.ok()?;
        (!is_uncertain).then(|| format!("{epoch} {current}"))
    }

    pub async fn report_write(&self, source: &str, uncertain_for: Option<Duration>) {
        // The second try is on a new connection, in case Redis has only restarted.
        for _ in 0..2 {
            if self.send_write(source, uncertain_for).await.is_ok() {
                return;
            }
        }
        let mut backlog = self.backlog.lock();
        let longest = backlog.writes.entry(source.into()).or_default();
        *longest = uncertain_for.max(*longest);
    }

    async fn send_write(
        &self,
        source: &str,
        uncertain_for: Option<Duration>,
    ) -> Result<(), RedisFailure> {
        if let Some(keep) = uncertain_for {
            self.mark_uncertain(source, keep).await?;
        }
        let deleted = self.query::<()>(|commands, keys| {
            commands.del(keys.generation(source));
        });
        deleted.await?;
        if let Ok(mut session) = self.session().await
            && session.keys != Keys::ORDINARY
        {
            // Earlier releases use this key in a cluster too. Another node may hold it, so a
            // refusal is no failure.
            let mut delete = redis::cmd("DEL");
            delete.arg(Keys::ORDINARY.generation(source));
            let _ = delete.exec_async(&mut session.connection).await;
        }
        Ok(())
    }

    async fn mark_uncertain(&self, source: &str, keep: Duration) -> Result<(), RedisFailure> {
        let update = Update::MarkUncertain { source, keep };
        if let Ok(Some(_)) = self.update(self.session().await?, update).await {
            return Ok(());
        }
        // Others may still cache, so the mark is set even where it cannot be set in one step.
        let read = self.query::<(i64,)>(|commands, keys| {
            commands.pttl(keys.uncertain(source));
        });
        let ((left,), _) = read.await?;
        if left < millis(keep) {
            let marked = self.query::<()>(|commands, keys| {
                let key = keys.uncertain(source);
                commands.cmd("SET").arg((key, "", "PX", millis(keep)));
            });
            marked.await?;
        }
        Ok(())
    }

    /// Returns the recent requests to a source that has a `rate`, and Redis's time in microseconds.
    pub async fn rate_window(&self, source: &str) -> Result<(String, i64), String> {
        let read = self.query::<(Option<String>, (i64, i64))>(|commands, keys| {
            commands.get(keys.window(source)).cmd("TIME");
        });
        let ((window, (seconds, micros)), _) = read.await.map_err(|it| it.to_string())?;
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
        let update = Update::ReplaceWindow {
            source,
            old,
            new,
            keep,
        };
        let replaced = async { self.update(self.session().await?, update).await }.await;
        Ok(replaced.map_err(|failure| failure.to_string())? == Some(1))
    }

    /// Whether Redis does its job, as [`Self::check`] finds.
    pub async fn is_reachable(&self) -> bool {
        self.check().await.is_ok()
    }

    /// Tries each kind of command that calls need, on keys that do not last. If plain commands work,
    /// this also sends the updates that Redis has missed, even if it can count no calls.
    pub async fn check(&self) -> Result<(), RedisFailure> {
        self.query::<()>(|commands, keys| {
            let key = keys.probe("b");
            commands.atomic().set_nx(&key, "").get(&key).del(&key);
        })
        .await?;
        self.send_backlog().await;

        let lease = Duration::from_millis(1);
        let (calls, per) = (1_000_000, lease);
        let charges = &[Charge {
            counter: "probe".into(),
            quota: Quota {
                rate: Some(Rate { calls, per }),
                concurrent: Some(calls),
            },
        }];
        let charge = Update::Charge {
            charges,
            call: "probe",
            lease,
        };
        self.update(self.session().await?, charge).await?;
        match &*self.last_refusal.lock() {
            Some((at, refusal)) if at.elapsed() < REFUSAL_MEMORY => Err(refusal.clone()),
            _ => Ok(()),
        }
    }

    async fn send_backlog(&self) {
        let backlog = std::mem::take(&mut *self.backlog.lock());
        for (source, uncertain_for) in backlog.writes {
            self.report_write(&source, uncertain_for).await;
        }
        for (counters, call) in backlog.finished_calls {
            self.release(counters, call).await;
        }
    }

    async fn session(&self) -> Result<Session, RedisFailure> {
        self.link.session(&self.client).await
    }

    /// Returns the replies, and the number of the connection.
    async fn query<T: FromRedisValue>(
        &self,
        write_commands: impl FnOnce(&mut Pipeline, Keys),
    ) -> Result<(T, u64), RedisFailure> {
        let mut session = self.session().await?;
        let mut commands = redis::pipe();
        write_commands(&mut commands, session.keys);
        match commands.query_async(&mut session.connection).await {
            Ok(replies) => Ok((replies, session.epoch)),
            Err(error) => Err(self.fail(&self.link, &session, error.into()).await),
        }
    }

    /// Returns `None` if Redis works, and other updates have left this one no turn.
    async fn update(
        &self,
        mut session: Session,
        update: Update<'_>,
    ) -> Result<Option<i64>, RedisFailure> {
        match session.try_script(update).await {
            Ok(Some(result)) => Ok(Some(result)),
            // A failure here leaves the main connection open, because notices of writes need it.
            Ok(None) => {
                // This future is boxed, so that other calls do not need memory for it.
                let updating = Box::pin(self.update_without_script(update));
                timeout(TURN_TIMEOUT, updating).await.ok().transpose()
            }
            Err(error) => Err(self.fail(&self.link, &session, error.into()).await),
        }
    }

    async fn update_without_script(&self, update: Update<'_>) -> Result<i64, RedisFailure> {
        let link = self.transaction_link.lock().await;
        let mut session = link.session(&self.client).await?;
        let keys = session.keys;
        match update.by_transaction(keys, &mut session.connection).await {
            Ok(result) => Ok(result),
            Err(error) => Err(self.fail(&link, &session, error.into()).await),
        }
    }

    async fn fail(&self, link: &Link, session: &Session, failure: RedisFailure) -> RedisFailure {
        link.fail(session, &failure).await;
        if failure.is_refusal {
            *self.last_refusal.lock() = Some((Instant::now(), failure.clone()));
        }
        failure
    }
}

fn client(url: &str) -> Result<Client, &'static str> {
    Client::open(url.trim()).map_err(|_| "it is not a URL such as redis://:password@host:6379/0")
}

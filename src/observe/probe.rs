//! A check of something's health that any number of callers can ask for at little cost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::timeout_at;

use super::Log;
use crate::call::Failure;
use crate::sources::BACKGROUND;

/// A result is reused for this long.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// A check that has taken this long counts as failed until it ends.
const PATIENCE: Duration = Duration::from_secs(1);
/// If an earlier result may stand in for a check, the wait for that check is only this long.
const SHORT_PATIENCE: Duration = Duration::from_millis(200);
const STANDS_IN_FOR: Duration = Duration::from_secs(120);

/// The error is the code of the check's failure.
pub type Health = Result<(), &'static str>;

/// At most one check runs at a time, and only after somebody has asked. It runs in the background,
/// and must have a timeout of its own. The log is told each change, under the name `subject`.
#[derive(Default)]
pub struct Probe(Mutex<Option<Arc<Check>>>);

struct Check {
    started: Instant,
    /// The result of the check before this one, with the time at which that ended.
    earlier: Option<(Instant, Health)>,
    ended: SetOnce<(Instant, Health)>,
}

impl Probe {
    /// Returns the health at this moment. A check that is slow counts as failed.
    pub async fn now<F>(&self, subject: &str, log: &Arc<Log>, run: impl FnOnce() -> F) -> Health
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        self.check(subject, log, run)
            .result_within(PATIENCE, None)
            .await
    }

    /// Like [`Self::now`], but a recent result stands in for a check that does not end at once.
    pub async fn latest<F>(&self, subject: &str, log: &Arc<Log>, run: impl FnOnce() -> F) -> Health
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let check = self.check(subject, log, run);
        match check.earlier {
            Some((ended, health)) if ended.elapsed() < STANDS_IN_FOR => {
                check.result_within(SHORT_PATIENCE, Some(health)).await
            }
            _ => check.result_within(PATIENCE, None).await,
        }
    }

    fn check<F>(&self, subject: &str, log: &Arc<Log>, run: impl FnOnce() -> F) -> Arc<Check>
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let mut latest = self.0.lock();
        let earlier = latest.as_ref().and_then(|it| it.ended.get().copied());
        if let Some(check) = &*latest
            && earlier.is_none_or(|(ended, _)| ended.elapsed() < FRESH_FOR)
        {
            return check.clone();
        }
        let check = latest.insert(Arc::new(Check {
            started: Instant::now(),
            earlier,
            ended: SetOnce::new(),
        }));
        let running = BACKGROUND.spawn(run());
        let waited_for = check.clone();
        let (subject, log) = (subject.to_owned(), log.clone());
        BACKGROUND.spawn(async move {
            let result = running.await.map_err(Failure::internal).flatten();
            let was_up = earlier.is_none_or(|(_, health)| health.is_ok());
            match &result {
                Err(failure) if was_up => {
                    log.warn(&format!("{subject} is down: {}", failure.for_operator()))
                }
                Ok(()) if !was_up => log.notice(&format!("{subject} is up again")),
                _ => {}
            }
            let health = result.map_err(|failure| failure.code());
            let _ = waited_for.ended.set((Instant::now(), health));
        });
        check.clone()
    }
}

impl Check {
    async fn result_within(&self, patience: Duration, stand_in: Option<Health>) -> Health {
        match timeout_at((self.started + patience).into(), self.ended.wait()).await {
            Ok((_, health)) => *health,
            Err(_) => stand_in.unwrap_or(Err("TIMEOUT")),
        }
    }
}

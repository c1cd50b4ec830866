//! The access token that the calls of one process share, and the decision to renew it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::backoff::Backoff;
use super::endpoint;
use super::lease::GrantStore;
use super::renewal::{Renewal, Renewer};
use crate::call::Failure;
use crate::plan::{Deadline, Digest};
use crate::sources::BACKGROUND;
use crate::sources::http::access_token::AccessToken;
use crate::trace;

/// How long a process that is stopping waits for its renewals.
const FINISH_TIMEOUT: Duration = endpoint::TIMEOUT.saturating_add(Duration::from_secs(5));
/// This many replaced tokens are still redacted when no call is sending them.
const REMEMBERED_TOKENS: usize = 4;

/// The grants of a process. They are kept across reloads.
pub struct Grants {
    store: Arc<dyn GrantStore>,
    by_fingerprint: Mutex<HashMap<Digest, Arc<Grant>>>,
    background: Arc<Background>,
}

struct Background {
    notice: Box<dyn Fn(&str) + Send + Sync>,
    /// Each running renewal owns a receiver.
    running: watch::Sender<()>,
}

pub struct Grant {
    state: Mutex<State>,
    background: Arc<Background>,
}

/// The error says why there is no token. It is for the operator, and has no secret.
type Outcome = Result<Arc<AccessToken>, String>;

#[derive(Default)]
struct State {
    token: Option<Arc<AccessToken>>,
    is_refused: bool,
    replaced: Vec<Arc<AccessToken>>,
    /// The renewal that is running.
    renewal: Option<watch::Receiver<Option<Outcome>>>,
    last_error: String,
    /// The pause after the token endpoint has failed.
    after_failures: Backoff,
    /// The pause after renewals that did not end the service's refusals.
    after_refusals: Backoff,
}

impl Grants {
    /// `notice` writes a line to the log.
    pub fn new(store: Arc<dyn GrantStore>, notice: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            store,
            by_fingerprint: Mutex::default(),
            background: Arc::new(Background {
                notice: Box::new(notice),
                running: watch::Sender::new(()),
            }),
        }
    }

    /// Waits for the renewals that are running. Call it before the process exits.
    pub async fn finish(&self) {
        let Background { notice, running } = &*self.background;
        let finished = tokio::time::timeout(FINISH_TIMEOUT, running.closed()).await;
        if finished.is_err() {
            notice("an OAuth renewal has not ended, so a rotated refresh token may be lost");
        }
    }

    pub(super) fn store(&self) -> Arc<dyn GrantStore> {
        self.store.clone()
    }

    pub(super) fn get(&self, fingerprint: Digest) -> Arc<Grant> {
        let new = || {
            Arc::new(Grant {
                state: Mutex::default(),
                background: self.background.clone(),
            })
        };
        let mut grants = self.by_fingerprint.lock();
        grants.entry(fingerprint).or_insert_with(new).clone()
    }
}

impl Grant {
    /// Returns the token, after renewing it if needed. Dropping the future does not stop a renewal.
    pub async fn token(self: &Arc<Self>, renewer: &Arc<Renewer>, deadline: Deadline) -> Outcome {
        let renewal = {
            let mut state = self.state.lock();
            if let Some(token) = state.accepted_token().filter(|token| !token.is_due()) {
                return Ok(token);
            }
            if state.after_failures.is_pausing() {
                return state.without_renewal();
            }
            let refused = state.token.clone().filter(|_| state.is_refused);
            let start = || self.start_renewal(renewer.clone(), refused);
            state.renewal.get_or_insert_with(start).clone()
        };
        self.wait_for(renewal, deadline).await
    }

    /// A call waits for a renewal, because some servers end the old token with it. After half of its
    /// time it tries the old token, if that has not expired.
    async fn wait_for(
        &self,
        mut renewal: watch::Receiver<Option<Outcome>>,
        deadline: Deadline,
    ) -> Outcome {
        let renewed = async {
            let outcome = renewal.wait_for(Option::is_some).await;
            let outcome = outcome.ok().and_then(|outcome| outcome.clone());
            outcome.unwrap_or_else(|| Err("the renewal was cut short".into()))
        };
        let old_token = async {
            tokio::time::sleep(deadline.time_left() / 2).await;
            self.state.lock().without_renewal()
        };
        let waiting = async {
            tokio::select! {
                biased;
                outcome = renewed => Ok(outcome),
                Ok(old) = old_token => Ok(Ok(old)),
            }
        };
        let late = |_| Err("the call's time ran out while it waited for a renewal".into());
        deadline.bound(waiting).await.unwrap_or_else(late)
    }

    /// Notes that the service has refused the token, and returns whether `token` will now look for
    /// another.
    pub fn refuse(&self, refused: &AccessToken) -> bool {
        let mut state = self.state.lock();
        let current = state.accepted_token();
        if current.is_some_and(|current| current.value == refused.value) {
            if state.after_refusals.is_pausing() {
                return false;
            }
            state.after_refusals.pause_if_repeated();
            state.is_refused = true;
        }
        true
    }

    pub fn note_that_renewal_helped(&self) {
        self.state.lock().after_refusals = Backoff::default();
    }

    pub fn recent_tokens(&self) -> Vec<String> {
        let state = self.state.lock();
        let tokens = state.replaced.iter().chain(&state.token);
        tokens.map(|token| token.value.clone()).collect()
    }

    fn start_renewal(
        self: &Arc<Self>,
        renewer: Arc<Renewer>,
        refused: Option<Arc<AccessToken>>,
    ) -> watch::Receiver<Option<Outcome>> {
        let (sender, receiver) = watch::channel(None);
        let grant = self.clone();
        let running = self.background.running.subscribe();
        BACKGROUND.spawn(trace::carry(async move {
            let mut renewal = renewer.renew(refused.as_deref()).await;
            let unsaved = renewal.as_mut().ok().and_then(|done| done.unsaved.take());
            sender.send_replace(Some(grant.state.lock().end_renewal(renewal)));
            if let Some(unsaved) = unsaved {
                let notice = &grant.background.notice;
                let token = format!("the new refresh token of `{}`", renewer.source);
                notice(&format!(
                    "{token} waits in memory for the state store; do not stop this replica"
                ));
                unsaved.save_eventually().await;
                notice(&format!("{token} is stored"));
            }
            drop(running);
        }));
        receiver
    }
}

impl State {
    fn accepted_token(&self) -> Option<Arc<AccessToken>> {
        self.token.clone().filter(|_| !self.is_refused)
    }

    /// A token that is due still serves until it expires.
    fn without_renewal(&self) -> Outcome {
        let token = self.accepted_token().filter(|token| !token.has_expired());
        token.ok_or_else(|| self.last_error.clone())
    }

    fn end_renewal(&mut self, renewal: Result<Renewal, Failure>) -> Outcome {
        self.renewal = None;
        self.last_error = match renewal.map(|renewal| renewal.token) {
            Ok(Ok(token)) => return Ok(self.replace_token(token)),
            Ok(Err(error)) => {
                self.after_failures.pause();
                error
            }
            Err(failure) => format!(
                "the state store, which keeps the refresh token, is unavailable: {}",
                failure.for_operator()
            ),
        };
        self.without_renewal()
    }

    fn replace_token(&mut self, token: AccessToken) -> Arc<AccessToken> {
        let token = Arc::new(token);
        self.replaced.extend(self.token.replace(token.clone()));
        let old = ..self.replaced.len().saturating_sub(REMEMBERED_TOKENS);
        let is_unused = |token: &mut Arc<AccessToken>| Arc::strong_count(token) == 1;
        self.replaced.extract_if(old, is_unused).for_each(drop);
        self.is_refused = false;
        self.after_failures = Backoff::default();
        token
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    /// Returns the token that a call gets while a renewal hangs.
    fn token_without_answer(expires_in: f64, is_refused: bool) -> Option<String> {
        let requested = Timestamp::now() - Duration::from_secs(60);
        let token = AccessToken::new("old".into(), requested, Some(expires_in));
        let grant = Grant {
            state: Mutex::new(State {
                token: Some(token.into()),
                is_refused,
                ..State::default()
            }),
            background: Arc::new(Background {
                notice: Box::new(|_| {}),
                running: watch::Sender::new(()),
            }),
        };
        let (_sender, renewal) = watch::channel(None);
        let deadline = Deadline::after(Duration::from_millis(100));
        let token = BACKGROUND.block_on(grant.wait_for(renewal, deadline));
        token.ok().map(|token| token.value.clone())
    }

    #[test]
    fn a_slow_renewal_leaves_a_call_the_old_token_only_if_it_is_still_good() {
        assert_eq!(token_without_answer(3600.0, false).as_deref(), Some("old"));
        assert_eq!(token_without_answer(3600.0, true), None);
        assert_eq!(token_without_answer(30.0, false), None);
    }
}

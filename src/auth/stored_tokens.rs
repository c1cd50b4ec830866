//! Finds the tokens that are kept in the state database, through a short-lived copy in memory.
//!
//! The copy has only the tokens that are in use, so the other tokens cost nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::recent::{Reading, Recent};
use crate::call::Failure;
use crate::store::{Store, Token, stored_digest};

/// A token that nobody has shown for this long is left out of the next copy.
const MAX_IDLE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct StoredTokens {
    copy: Recent<Tokens>,
    /// The digests that the next read must look for, each with the number of calls that wait for it.
    wanted: Mutex<HashMap<String, usize>>,
}

/// The tokens by their digests.
type Tokens = HashMap<String, Entry>;

struct Entry {
    token: Arc<Token>,
    /// When the token was last known to be in use.
    active_at: Instant,
    is_used: AtomicBool,
}

/// Keeps a digest wanted while a call waits for it.
struct Want<'a> {
    tokens: &'a StoredTokens,
    digest: &'a str,
}

impl StoredTokens {
    /// Makes a token that this replica has revoked stop working here at once.
    pub async fn invalidate(&self) {
        self.copy.invalidate().await;
    }

    /// Returns `None` if the token is unknown, revoked or expired.
    pub async fn find(&self, token: &[u8], store: &Store) -> Result<Option<Arc<Token>>, Failure> {
        let digest = stored_digest(token);
        let has_token = |tokens: &Tokens| tokens.contains_key(&digest);
        let copy = match self.copy.get(Instant::now()) {
            Some(copy) if has_token(&copy.value) => copy,
            _ => {
                // Each read that begins after this moment looks for the token.
                let _want = Want::new(self, &digest);
                let read = |last| self.read(last, store);
                let copy = self.copy.get_or_read(Instant::now(), has_token, read);
                copy.await?
            }
        };
        let Some(entry) = copy.value.get(&digest) else {
            return Ok(None);
        };
        // Workers share this, and reading it costs them less than writing.
        if !entry.is_used.load(Relaxed) {
            entry.is_used.store(true, Relaxed);
        }
        Ok((!entry.token.has_expired()).then(|| entry.token.clone()))
    }

    async fn read(
        &self,
        last: Option<Arc<Reading<Tokens>>>,
        store: &Store,
    ) -> Result<Tokens, Failure> {
        let now = Instant::now();
        let mut active = HashMap::new();
        for (digest, entry) in last.iter().flat_map(|last| &last.value) {
            if entry.is_used.load(Relaxed) {
                active.insert(digest.clone(), now);
            } else if now < entry.active_at + MAX_IDLE {
                active.insert(digest.clone(), entry.active_at);
            }
        }
        active.extend(self.wanted.lock().keys().map(|it| (it.clone(), now)));
        let digests: Vec<_> = active.keys().map(String::as_str).collect();
        let entry = |token: Token| {
            let digest = token.digest.clone();
            let entry = Entry {
                active_at: active.get(&digest).copied().unwrap_or(now),
                token: Arc::new(token),
                is_used: AtomicBool::new(false),
            };
            (digest, entry)
        };
        let tokens = store.tokens_with_digests(&digests).await?;
        Ok(tokens.into_iter().map(entry).collect())
    }
}

impl<'a> Want<'a> {
    fn new(tokens: &'a StoredTokens, digest: &'a str) -> Self {
        *tokens.wanted.lock().entry(digest.into()).or_default() += 1;
        Self { tokens, digest }
    }
}

impl Drop for Want<'_> {
    fn drop(&mut self) {
        let mut wanted = self.tokens.wanted.lock();
        match wanted.get_mut(self.digest) {
            Some(calls) if *calls > 1 => *calls -= 1,
            _ => drop(wanted.remove(self.digest)),
        }
    }
}

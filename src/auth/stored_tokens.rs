//! Finds the tokens that are kept in the state database, through a short-lived copy in memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use crate::call::Failure;
use crate::store::{Store, Token, stored_digest};

/// An older copy is never used, so a token works only while the store can confirm that it is not
/// revoked.
pub(super) const MAX_COPY_AGE: Duration = Duration::from_millis(500);

/// A cache of all tokens in the store.
#[derive(Default)]
pub struct StoredTokens {
    copy: ArcSwapOption<TokenCopy>,
    /// When and why a read of the store last failed. The lock also allows only one read at a time.
    last_failure: tokio::sync::Mutex<Option<(Instant, String)>>,
}

struct TokenCopy {
    requested_at: Instant,
    by_digest: HashMap<String, Arc<Token>>,
}

impl StoredTokens {
    /// Drops the copy, so that a token that this replica revoked stops working here at once.
    pub async fn invalidate(&self) {
        let _no_read_in_progress = self.last_failure.lock().await;
        self.copy.store(None);
    }

    /// Returns `None` if the token is unknown, revoked or expired.
    pub async fn find(&self, token: &[u8], store: &Store) -> Result<Option<Arc<Token>>, Failure> {
        let arrived = Instant::now();
        let token_digest = stored_digest(token);
        // The outer `None` means that the store must be read again.
        let find_in_copy = || {
            let copy = self.copy.load_full()?;
            if copy.requested_at + MAX_COPY_AGE <= arrived {
                return None;
            }
            match copy.by_digest.get(&token_digest) {
                Some(token) if token.has_expired() => Some(None),
                Some(token) => Some(Some(token.clone())),
                // The token may have been created after the copy was made.
                None if copy.requested_at < arrived => None,
                None => Some(None),
            }
        };
        if let Some(found) = find_in_copy() {
            return Ok(found);
        }
        let mut last_failure = self.last_failure.lock().await;
        if let Some(found) = find_in_copy() {
            return Ok(found);
        }
        if let Some((failed_at, cause)) = &*last_failure
            && *failed_at > arrived
        {
            return Err(Store::unavailable(cause));
        }
        let requested_at = Instant::now();
        let tokens = store.tokens().await.inspect_err(|failure| {
            *last_failure = Some((Instant::now(), failure.for_operator()))
        })?;
        let by_digest = tokens
            .into_iter()
            .map(|token| (token.digest.clone(), Arc::new(token)))
            .collect();
        self.copy.store(Some(Arc::new(TokenCopy {
            requested_at,
            by_digest,
        })));
        Ok(find_in_copy().flatten())
    }
}

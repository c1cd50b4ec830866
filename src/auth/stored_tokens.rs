//! A recent copy of the store's tokens.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use crate::call::Failure;
use crate::plan::digest;
use crate::store::{Store, Token};

/// An older copy is never used, so a token works only while the store can say that it is not revoked.
const MAX_COPY_AGE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct StoredTokens {
    copy: ArcSwapOption<TokenCopy>,
    /// When and why reading last failed.
    last_failure: tokio::sync::Mutex<Option<(Instant, String)>>,
}

struct TokenCopy {
    requested_at: Instant,
    by_digest: HashMap<String, Arc<Token>>,
}

impl StoredTokens {
    /// So that this replica follows its own revocation at once.
    pub async fn forget(&self) {
        let _no_read_in_progress = self.last_failure.lock().await;
        self.copy.store(None);
    }

    pub async fn find(&self, token: &[u8], store: &Store) -> Result<Option<Arc<Token>>, Failure> {
        let (arrived, token_digest) = (Instant::now(), hex::encode(digest(token)));
        // A token that is not in the copy may have been made since.
        let find_in_copy = || {
            let copy = self
                .copy
                .load_full()
                .filter(|copy| copy.requested_at + MAX_COPY_AGE > arrived)?;
            let found = copy.by_digest.get(&token_digest).cloned();
            (found.is_some() || copy.requested_at >= arrived)
                .then_some(found.filter(|token| !token.has_expired()))
        };
        if let Some(found) = find_in_copy() {
            return Ok(found);
        }
        let mut last_failure = self.last_failure.lock().await;
        if let Some(found) = find_in_copy() {
            return Ok(found);
        }
        if let Some((_, cause)) = last_failure
            .as_ref()
            .filter(|(failed_at, _)| *failed_at > arrived)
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

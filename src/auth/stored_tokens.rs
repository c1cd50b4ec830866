//! A recent copy of the store's tokens.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use crate::call::Failure;
use crate::plan::digest;
use crate::store::{Store, Token};

/// An older copy is never used, so a token works only while the store can say that it is not revoked.
const FRESH: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct StoredTokens {
    copy: ArcSwapOption<Listing>,
    /// When and why reading last failed.
    reading: tokio::sync::Mutex<Option<(Instant, String)>>,
}

struct Listing {
    asked: Instant,
    by_digest: HashMap<String, Arc<Token>>,
}

impl StoredTokens {
    /// So that this replica follows its own revocation at once.
    pub async fn forget(&self) {
        let _reading = self.reading.lock().await;
        self.copy.store(None);
    }

    pub async fn find(&self, token: &[u8], store: &Store) -> Result<Option<Arc<Token>>, Failure> {
        let (arrived, wanted) = (Instant::now(), hex::encode(digest(token)));
        // A token that is not in the copy may have been made since.
        let look = || {
            let copy = self
                .copy
                .load_full()
                .filter(|copy| copy.asked + FRESH > arrived)?;
            let found = copy.by_digest.get(&wanted).cloned();
            (found.is_some() || copy.asked >= arrived)
                .then_some(found.filter(|token| !token.has_expired()))
        };
        if let Some(found) = look() {
            return Ok(found);
        }
        let mut outage = self.reading.lock().await;
        if let Some(found) = look() {
            return Ok(found);
        }
        if let Some((_, cause)) = outage.as_ref().filter(|(failed, _)| *failed > arrived) {
            return Err(Store::unavailable(cause));
        }
        let asked = Instant::now();
        let tokens = store
            .tokens()
            .await
            .inspect_err(|failure| *outage = Some((Instant::now(), failure.for_operator())))?;
        let by_digest = tokens
            .into_iter()
            .map(|token| (token.digest.clone(), Arc::new(token)))
            .collect();
        self.copy
            .store(Some(Arc::new(Listing { asked, by_digest })));
        Ok(look().flatten())
    }
}

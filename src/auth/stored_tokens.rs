//! Finds the tokens that are kept in the state database, through a short-lived copy in memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::recent::Recent;
use crate::call::Failure;
use crate::store::{Store, Token, stored_digest};

/// All tokens in the store, by their digests.
#[derive(Default)]
pub struct StoredTokens(Recent<HashMap<String, Arc<Token>>>);

impl StoredTokens {
    /// Makes a token that this replica has revoked stop working here at once.
    pub async fn invalidate(&self) {
        self.0.invalidate().await;
    }

    /// Returns `None` if the token is unknown, revoked or expired.
    pub async fn find(&self, token: &[u8], store: &Store) -> Result<Option<Arc<Token>>, Failure> {
        let arrived = Instant::now();
        let digest = stored_digest(token);
        let read_all = |_| async {
            let tokens = store.tokens().await?.into_iter();
            Ok(tokens
                .map(|token| (token.digest.clone(), Arc::new(token)))
                .collect())
        };
        // A token that the copy lacks may have been created after it was made.
        let has_token = |tokens: &HashMap<String, _>| tokens.contains_key(&digest);
        let copy = self.0.get_or_read(arrived, has_token, read_all).await?;
        let found = copy.value.get(&digest);
        Ok(found.filter(|token| !token.has_expired()).cloned())
    }
}

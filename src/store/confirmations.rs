//! Stores what replicas share about confirmations: the key that signs them, and which ones are
//! spent.

use std::time::Duration;

use aws_lc_rs::hmac::Key;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Pruning, Store, micros, now};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// A spent confirmation is kept for this long after it expires, for a replica whose clock is
/// behind.
const CLOCK_SKEW: Duration = Duration::from_secs(24 * 60 * 60);

impl Store {
    /// The key that signs confirmations, and from which the keys of cursors are derived. The first
    /// replica that needs it creates it.
    pub async fn confirmation_key(&self) -> Result<&Key, Failure> {
        let fetch = async || self.stored_key("confirm").await;
        self.confirmation_key.get_or_try_init(fetch).await
    }

    pub async fn is_confirmation_spent(&self, nonce: &str) -> Result<bool, Failure> {
        let query = InternalQuery::new(
            "SELECT expires FROM routegate_confirmations WHERE nonce = ?",
            [json!(nonce)],
        );
        Ok(!self.select::<IgnoredAny>(query).await?.is_empty())
    }

    /// Returns false if the confirmation was already spent, on any replica.
    pub async fn spend_confirmation(&self, nonce: &str, expires: i64) -> Result<bool, Failure> {
        let insert = "INSERT INTO routegate_confirmations (nonce, expires) VALUES (?, ?) \
            ON CONFLICT DO NOTHING";
        self.change(vec![
            InternalQuery::new(insert, [json!(nonce), json!(expires)]).must_affect(),
        ])
        .await
    }

    pub async fn prune_confirmations(&self) -> Result<(), Failure> {
        let oldest = [json!(now() - micros(CLOCK_SKEW))];
        self.prune(Pruning::matching(
            "routegate_confirmations",
            "nonce",
            "expires < ?",
            oldest,
        ))
        .await
    }
}

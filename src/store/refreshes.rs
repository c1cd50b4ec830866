//! Replaces a grant's tokens.
//!
//! The new tokens follow from the spent refresh token, the time and the state's key. So any replica
//! can give a copy of the request the same answer, although the state has only digests.

use std::time::Duration;

use serde_json::json;

use super::grant_tokens::{GrantRow, family};
use super::{ACCESS_TOKEN_PREFIX, Grant, Store, micros, now, stored_digest};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

impl GrantRow {
    pub fn has_refresh_token(&self, token: &str) -> bool {
        self.refresh == Some(stored_digest(token))
    }
}

impl Store {
    /// Returns the grant of a refresh token, even if the token is spent.
    pub async fn grant_of_refresh_token(&self, token: &str) -> Result<Option<GrantRow>, Failure> {
        let family = json!(family(token).map(stored_digest));
        self.find_grant("family = ?", vec![family]).await
    }

    /// Returns false if the token is spent, or if another request is spending it.
    pub async fn lease_refresh(
        &self,
        id: &str,
        token: &str,
        time: Duration,
    ) -> Result<bool, Failure> {
        let update =
            "UPDATE routegate_grants SET lease = ? WHERE id = ? AND refresh = ? AND lease < ?";
        let values = [
            json!(now() + micros(time)),
            json!(id),
            json!(stored_digest(token)),
            json!(now()),
        ];
        self.change(vec![InternalQuery::new(update, values).must_affect()])
            .await
    }

    /// Stores the grant's identity and ends the lease. The refresh token stays unspent.
    pub async fn release_refresh(&self, grant: &Grant, token: &str) -> Result<(), Failure> {
        let update = InternalQuery::new(
            "UPDATE routegate_grants SET identity = ?, lease = 0 WHERE id = ? AND refresh = ?",
            [
                json!(grant.identity),
                json!(grant.id),
                json!(stored_digest(token)),
            ],
        );
        self.change(vec![update]).await.map(drop)
    }

    /// Spends the refresh token, stores the grant's identity and ends the lease. The last access
    /// token lasts until it expires, because calls with it may be on their way.
    pub async fn complete_refresh(
        &self,
        grant: &Grant,
        token: &str,
        answered: i64,
        access_expires: i64,
    ) -> Result<(), Failure> {
        let refresh = self.successor(token, answered).await?;
        let access = self.access_token_beside(&refresh).await?;
        let update = "UPDATE routegate_grants SET previous_access = access, \
            previous_expires = access_expires, access = ?, access_expires = ?, refresh = ?, \
            answered = ?, identity = ?, lease = 0 WHERE id = ? AND refresh = ?";
        let values = [
            json!(stored_digest(access)),
            json!(access_expires),
            json!(stored_digest(refresh)),
            json!(answered),
            json!(grant.identity),
            json!(grant.id),
            json!(stored_digest(token)),
        ];
        self.change(vec![InternalQuery::new(update, values)])
            .await
            .map(drop)
    }

    /// Returns the refresh token that replaces `spent` in the refresh that is answered at this time.
    pub async fn successor(&self, spent: &str, answered: i64) -> Result<String, Failure> {
        let secret = self
            .key()
            .await?
            .derive("refresh token", &json!([spent, answered]));
        Ok(format!(
            "{}{}",
            family(spent).unwrap_or_default(),
            hex::encode(secret)
        ))
    }

    /// Returns the access token that a refresh gives together with this refresh token.
    pub async fn access_token_beside(&self, refresh: &str) -> Result<String, Failure> {
        let secret = self.key().await?.derive("access token", &json!(refresh));
        Ok(format!("{ACCESS_TOKEN_PREFIX}{}", hex::encode(secret)))
    }
}

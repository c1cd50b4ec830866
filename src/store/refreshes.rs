//! Replaces a grant's tokens.
//!
//! The new tokens follow from the spent refresh token, the time and the state's key. So any replica
//! can give a copy of the request the same answer, although the state has only digests.

use std::time::Duration;

use serde_json::json;

use super::grant_tokens::{GrantRow, family};
use super::{ACCESS_TOKEN_PREFIX, Grant, GrantTokens, Store, micros, now, stored_digest};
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
        let tokens = self.successors(token, answered, access_expires).await?;
        let update = "UPDATE routegate_grants SET previous_access = access, \
            previous_expires = access_expires, access = ?, access_expires = ?, refresh = ?, \
            answered = ?, identity = ?, lease = 0 WHERE id = ? AND refresh = ?";
        let values = [
            json!(stored_digest(&tokens.access)),
            json!(access_expires),
            json!(tokens.refresh.as_ref().map(stored_digest)),
            json!(answered),
            json!(grant.identity),
            json!(grant.id),
            json!(stored_digest(token)),
        ];
        self.change(vec![InternalQuery::new(update, values)])
            .await
            .map(drop)
    }

    /// Returns the grant's current tokens, if they are the ones that have replaced `spent`.
    pub async fn tokens_after(
        &self,
        row: &GrantRow,
        spent: &str,
    ) -> Result<Option<GrantTokens>, Failure> {
        let tokens = self
            .successors(spent, row.answered, row.access_expires)
            .await?;
        let is_current = |tokens: &GrantTokens| {
            tokens
                .refresh
                .as_ref()
                .is_some_and(|token| row.has_refresh_token(token))
        };
        Ok(Some(tokens).filter(is_current))
    }

    async fn successors(
        &self,
        spent: &str,
        answered: i64,
        access_expires: i64,
    ) -> Result<GrantTokens, Failure> {
        let key = self.key().await?;
        let token = |start: &str, purpose| {
            format!(
                "{start}{}",
                hex::encode(key.derive(purpose, &json!([spent, answered])))
            )
        };
        Ok(GrantTokens {
            access: token(ACCESS_TOKEN_PREFIX, "access token"),
            access_expires,
            refresh: family(spent).map(|family| token(family, "refresh token")),
        })
    }
}

//! Stores the sign-ins that have begun and are not yet a grant. Each is encrypted, and is found by
//! the digest of its handle or of its authorization code.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::quota::Quota;
use super::{Store, now, stored_digest};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// Anyone can begin a sign-in.
const QUOTA: Quota = Quota {
    table: "routegate_sign_ins",
    condition: "is_signed_in = 0",
    max_ordinary_bytes: 2000,
};
/// This also counts the sign-ins whose person is known.
const MAX_SIGN_INS: usize = 10_000;
const DETAILS: &str = "sign_ins.details";

impl Store {
    /// If there is no room, the oldest of those in which nobody has signed in yet are forgotten.
    pub async fn add_sign_in(
        &self,
        handle: &str,
        details: &impl Serialize,
        expires: i64,
    ) -> Result<(), Failure> {
        self.prepare_for_grants().await?;
        self.require_ample_room()?;
        let id = stored_digest(handle);
        let details = self.key().await?.encrypt(DETAILS, &id, details)?;
        let make_room = format!(
            "DELETE FROM routegate_sign_ins WHERE id IN (SELECT id FROM routegate_sign_ins \
             ORDER BY is_signed_in DESC, expires DESC LIMIT 100 OFFSET {})",
            MAX_SIGN_INS - 1
        );
        let insert = "INSERT INTO routegate_sign_ins (id, expires, details) VALUES (?, ?, ?)";
        let statements = vec![
            QUOTA.make_room(&details),
            InternalQuery::new(make_room, []),
            InternalQuery::new(insert, [json!(id), json!(expires), json!(details)]),
        ];
        self.change(statements).await.map(drop)
    }

    /// Replaces a sign-in whose person is now known, so a code that it had stops working. Returns
    /// false if it has ended.
    pub async fn update_sign_in(
        &self,
        handle: &str,
        details: &impl Serialize,
        code: Option<&str>,
        expires: i64,
    ) -> Result<bool, Failure> {
        let id = stored_digest(handle);
        let details = self.key().await?.encrypt(DETAILS, &id, details)?;
        let update = "UPDATE routegate_sign_ins SET is_signed_in = 1, details = ?, code = ?, expires = ? WHERE id = ?";
        let values = [
            json!(details),
            json!(code.map(stored_digest)),
            json!(expires),
            json!(id),
        ];
        self.change(vec![InternalQuery::new(update, values).must_affect()])
            .await
    }

    pub async fn remove_sign_in(&self, handle: &str) -> Result<(), Failure> {
        let removal = InternalQuery::new(
            "DELETE FROM routegate_sign_ins WHERE id = ?",
            [json!(stored_digest(handle))],
        );
        self.change(vec![removal]).await.map(drop)
    }

    pub async fn sign_in<T: DeserializeOwned>(&self, handle: &str) -> Result<Option<T>, Failure> {
        self.find_sign_in("id", handle).await
    }

    pub async fn sign_in_with_code<T: DeserializeOwned>(
        &self,
        code: &str,
    ) -> Result<Option<T>, Failure> {
        self.find_sign_in("code", code).await
    }

    async fn find_sign_in<T: DeserializeOwned>(
        &self,
        column: &str,
        secret: &str,
    ) -> Result<Option<T>, Failure> {
        #[derive(Deserialize)]
        struct Row {
            id: String,
            details: String,
        }
        let query = InternalQuery::new(
            format!(
                "SELECT id, details FROM routegate_sign_ins WHERE {column} = ? AND expires > ?"
            ),
            [json!(stored_digest(secret)), json!(now())],
        );
        let row = self.look_up::<Row>(query).await?;
        let key = self.key().await?;
        Ok(row.and_then(|row| key.decrypt(DETAILS, &row.id, &row.details).ok()))
    }
}

/// Ends the sign-in that has this code. It fails its transaction if another has done so first.
pub(super) fn spend_code(code: &str) -> InternalQuery {
    InternalQuery::new(
        "DELETE FROM routegate_sign_ins WHERE code = ?",
        [json!(stored_digest(code))],
    )
    .must_affect()
}

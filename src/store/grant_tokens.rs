//! The tokens of a grant: how they are made and found.
//!
//! A refresh token is its grant's family secret, followed by a secret of its own. So any spent
//! token still leads to its grant, although only the current one is stored.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Grant, Record, Store, journal, micros, now, random_text, sign_ins, stored_digest};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

pub const ACCESS_TOKEN_PREFIX: &str = "rg_access_";
pub const REFRESH_TOKEN_PREFIX: &str = "rg_refresh_";
const FAMILY_BYTES: usize = 16;
const SECRET_BYTES: usize = 32;

/// New tokens, which cannot be read again later.
pub struct GrantTokens {
    pub access: String,
    pub access_expires: i64,
    pub refresh: Option<String>,
}

/// An authorization code, with the PKCE verifier that proves who asked for it.
pub struct Redemption<'a> {
    pub code: &'a str,
    pub verifier: &'a str,
}

/// A grant, with the digests of its tokens.
#[derive(Deserialize)]
pub struct GrantRow {
    #[serde(flatten)]
    pub grant: Grant,
    pub(super) refresh: Option<String>,
    /// When the answer to the last refresh left, or will leave. It is zero before the first.
    pub answered: i64,
    access: String,
    pub access_expires: i64,
    previous_expires: Option<i64>,
}

impl GrantTokens {
    pub fn first(access_expires: i64, can_refresh: bool) -> Self {
        let token = |start: &str| format!("{start}{}", random_text::<SECRET_BYTES>());
        let family = format!("{REFRESH_TOKEN_PREFIX}{}", random_text::<FAMILY_BYTES>());
        Self {
            access: token(ACCESS_TOKEN_PREFIX),
            access_expires,
            refresh: can_refresh.then(|| token(&family)),
        }
    }
}

impl Redemption<'_> {
    /// The verifier is part of it, so someone who has only seen a spent code cannot end its grant.
    fn digest(&self) -> String {
        stored_digest(json!([self.code, self.verifier]).to_string())
    }
}

pub(super) fn family(refresh: &str) -> Option<&str> {
    refresh.get(..REFRESH_TOKEN_PREFIX.len() + 2 * FAMILY_BYTES)
}

impl Store {
    /// Exchanges a code for a grant. Returns false, and stores nothing, if the code is spent.
    pub async fn add_grant(
        &self,
        grant: &Grant,
        redemption: &Redemption<'_>,
        tokens: &GrantTokens,
        record: Option<Record>,
    ) -> Result<bool, Failure> {
        let insert = "INSERT INTO routegate_grants (id, caller, client_id, client_name, \
            redirect_uri, resource, read_only, created, expires, identity, code, family, refresh, \
            access, access_expires) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let refresh = tokens.refresh.as_deref();
        let values = [
            json!(grant.id),
            json!(grant.caller),
            json!(grant.client_id),
            json!(grant.client_name),
            json!(grant.redirect_uri),
            json!(grant.resource),
            json!(grant.read_only),
            json!(grant.created),
            json!(grant.expires),
            json!(grant.identity),
            json!(redemption.digest()),
            json!(refresh.and_then(family).map(stored_digest)),
            json!(refresh.map(stored_digest)),
            json!(stored_digest(&tokens.access)),
            json!(tokens.access_expires),
        ];
        let mut statements = vec![
            sign_ins::spend_code(redemption.code),
            InternalQuery::new(insert, values),
        ];
        statements.extend(journal::insert_statements(record.as_slice()));
        self.change(statements).await
    }

    pub async fn grant(&self, id: &str) -> Result<Option<Grant>, Failure> {
        let row = self.find_grant("id = ?", vec![json!(id)]).await?;
        Ok(row.map(|row| row.grant))
    }

    /// Returns the grant that this code has already been exchanged for.
    pub async fn grant_of_code(
        &self,
        redemption: &Redemption<'_>,
    ) -> Result<Option<Grant>, Failure> {
        let row = self.find_grant("code = ?", vec![json!(redemption.digest())]);
        Ok(row.await?.map(|row| row.grant))
    }

    /// Returns the grant of an access token, and the time at which the token expires.
    pub async fn grant_of_access_token(
        &self,
        token: &[u8],
    ) -> Result<Option<(Grant, i64)>, Failure> {
        let digest = stored_digest(token);
        let row = self.find_grant("access = ? OR previous_access = ?", vec![json!(digest); 2]);
        Ok(row.await?.map(|row| {
            let expires = if row.access == digest {
                row.access_expires
            } else {
                row.previous_expires.unwrap_or_default()
            };
            (row.grant, expires)
        }))
    }

    pub(super) async fn find_grant(
        &self,
        condition: &str,
        values: Vec<Value>,
    ) -> Result<Option<GrantRow>, Failure> {
        let query = format!("SELECT * FROM routegate_grants WHERE {condition}");
        self.look_up(InternalQuery::new(query, values)).await
    }

    /// Records that the grant is in use, unless that was recorded less than a minute ago.
    pub async fn touch_grant(&self, grant: &Grant) -> Result<(), Failure> {
        if grant.last_used > Some(now() - micros(Grant::LAST_USE_PRECISION)) {
            return Ok(());
        }
        let update = InternalQuery::new(
            "UPDATE routegate_grants SET last_used = ? WHERE id = ?",
            [json!(now()), json!(grant.id)],
        );
        self.change(vec![update]).await.map(drop)
    }
}

//! Stores tokens. Only a token's digest is kept, and a token keeps its row for a while after its end.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::one_of;
use super::{Pruning, Record, Store, iso_second, journal, micros, now, random_text, stored_digest};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The prefix lets secret scanners find a token. A token without it needs no lookup in the store.
pub const TOKEN_PREFIX: &str = "rg_";
const SECRET_BYTES: usize = 32;
/// An expired token is still listed for this long, so that an operator can see why it stopped working.
const KEEP_AFTER_END: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const DIGESTS_PER_QUERY: usize = 512;

#[derive(Deserialize)]
pub struct Token {
    pub id: String,
    pub digest: String,
    pub caller: String,
    read_only: u8,
    pub created: i64,
    pub expires: Option<i64>,
}

impl Token {
    pub fn is_read_only(&self) -> bool {
        self.read_only != 0
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "user": self.caller,
            "read_only": self.is_read_only(),
            "created": iso_second(self.created),
            "expires": self.expires.map(iso_second),
        })
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= now())
    }
}

impl Store {
    /// Returns the token's id and the token itself, which cannot be read again later. `record`
    /// takes the id, and its result is stored in the same transaction.
    pub async fn create_token(
        &self,
        user: &str,
        lifetime: Option<Duration>,
        read_only: bool,
        record: impl FnOnce(&str) -> Option<Record>,
    ) -> Result<(String, String), Failure> {
        let id = random_text::<6>();
        let token = format!("{TOKEN_PREFIX}{}", random_text::<SECRET_BYTES>());
        let expires = lifetime.map(|lifetime| now() + micros(lifetime));
        let values = [
            json!(id),
            json!(stored_digest(&token)),
            json!(user),
            json!(u8::from(read_only)),
            json!(now()),
            json!(expires),
        ];
        let insert = "INSERT INTO routegate_tokens \
            (id, digest, caller, read_only, created, expires) VALUES (?, ?, ?, ?, ?, ?)";
        let mut statements = vec![InternalQuery::new(insert, values)];
        statements.extend(journal::insert_statements(record(&id).as_slice()));
        self.write(statements).await.map(|_| (id, token))
    }

    /// Returns the tokens that are not revoked, oldest first.
    pub async fn tokens(&self) -> Result<Vec<Token>, Failure> {
        self.select(InternalQuery::new(
            "SELECT * FROM routegate_tokens WHERE revoked IS NULL ORDER BY created",
            [],
        ))
        .await
    }

    /// Returns those of these tokens that exist and are not revoked.
    pub async fn tokens_with_digests(&self, digests: &[&str]) -> Result<Vec<Token>, Failure> {
        let mut tokens = Vec::new();
        for chunk in digests.chunks(DIGESTS_PER_QUERY) {
            let chunk: Vec<_> = chunk.iter().map(|digest| json!(digest)).collect();
            let (has_digest, values) = one_of("digest", &chunk);
            let text =
                format!("SELECT * FROM routegate_tokens WHERE {has_digest} AND revoked IS NULL");
            tokens.extend(self.select(InternalQuery::new(text, values)).await?);
        }
        Ok(tokens)
    }

    pub async fn prune_tokens(&self) -> Result<(), Failure> {
        let oldest = json!(now() - micros(KEEP_AFTER_END));
        let has_ended = "expires < ? OR revoked < ?";
        let values = [oldest.clone(), oldest];
        self.prune(Pruning::matching(
            "routegate_tokens",
            "id",
            has_ended,
            values,
        ))
        .await
    }

    /// Returns false if the store has no such token. Otherwise `record` is stored in the same
    /// transaction.
    pub async fn revoke_token(&self, id: &str, record: Option<Record>) -> Result<bool, Failure> {
        let update = "UPDATE routegate_tokens SET revoked = coalesce(revoked, ?) WHERE id = ?";
        let mut statements =
            vec![InternalQuery::new(update, [json!(now()), json!(id)]).must_affect()];
        statements.extend(journal::insert_statements(record.as_slice()));
        self.write(statements).await
    }
}

/// Masks each stored token in `text`, such as one that was pasted into the wrong field.
pub fn redact_tokens(text: &str) -> String {
    let mut parts = text.split(TOKEN_PREFIX);
    let mut masked = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        // The tokens of a grant have a word before their digits.
        let digits = match part.split_once('_') {
            Some((word, digits)) if word.bytes().all(|byte| byte.is_ascii_lowercase()) => digits,
            _ => part,
        };
        let rest = digits.trim_start_matches(|letter: char| letter.is_ascii_hexdigit());
        // Half of a token's digits are enough, so that a truncated token is masked too.
        let is_token = digits.len() - rest.len() >= SECRET_BYTES;
        masked.extend(if is_token {
            ["***", rest]
        } else {
            [TOKEN_PREFIX, part]
        });
    }
    masked
}

//! Encrypts and authenticates values that the state stores, each for one row.
//!
//! The key is `state.key`. If the map has none, the key is made once and kept in the state.

use aws_lc_rs::hmac::{self, HMAC_SHA256, Key};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Store, random_text};
use crate::call::Failure;
use crate::plan::{Digest, digest};
use crate::sources::cipher;
use crate::sources::sql::InternalQuery;

/// An encrypted value starts with the number of its format. The id of its key comes next.
const FORMAT_PREFIX: &str = "1:";
const MIN_KEY_BYTES: usize = 32;

/// The key of the state's encrypted values.
pub struct StateKey(Key);

/// Why an encrypted value cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// It names another key, so a process with that key may still read it.
    OtherKey,
    /// It was edited, or moved from another place.
    Edited,
}

impl StateKey {
    /// Returns the value as encrypted JSON. `column` says what the value is, and `id` names its
    /// row. The text cannot be read under another column or id.
    pub fn encrypt(
        &self,
        column: &str,
        id: &str,
        value: &impl Serialize,
    ) -> Result<String, Failure> {
        let json = serde_json::to_vec(value).map_err(Failure::internal)?;
        let encrypted = cipher::encrypt(&self.derive(column, &json!(id)), json)
            .ok_or_else(|| Failure::internal("a value could not be encrypted"))?;
        Ok(format!("{FORMAT_PREFIX}{}:{encrypted}", self.id()))
    }

    pub fn decrypt<T: DeserializeOwned>(
        &self,
        column: &str,
        id: &str,
        text: &str,
    ) -> Result<T, Unreadable> {
        let parts = text
            .strip_prefix(FORMAT_PREFIX)
            .and_then(|rest| rest.split_once(':'));
        let (key_id, encrypted) = parts.ok_or(Unreadable::Edited)?;
        let json = cipher::decrypt(&self.derive(column, &json!(id)), encrypted);
        match (json, key_id == self.id()) {
            (Some(json), true) => serde_json::from_slice(&json).map_err(|_| Unreadable::Edited),
            (None, false) => Err(Unreadable::OtherKey),
            _ => Err(Unreadable::Edited),
        }
    }

    fn id(&self) -> String {
        hex::encode(&self.derive("key id", &Value::Null)[..4])
    }

    /// Returns a digest of the value. Without the key, a guess at the value cannot be checked.
    pub fn derive(&self, purpose: &str, value: &Value) -> Digest {
        digest(hmac::sign(
            &self.0,
            json!([purpose, value]).to_string().as_bytes(),
        ))
    }
}

impl Store {
    /// Makes the store use the text of `state.key`, and never a key from the database.
    pub fn with_key(mut self, text: &str) -> Result<Self, String> {
        if text.len() < MIN_KEY_BYTES {
            return Err(format!(
                "`key` needs at least {MIN_KEY_BYTES} characters, such as those of `openssl rand -hex 32`"
            ));
        }
        self.key = StateKey(Key::new(HMAC_SHA256, text.as_bytes())).into();
        Ok(self)
    }

    pub async fn key(&self) -> Result<&StateKey, Failure> {
        let fetch = async || self.stored_key("encrypt").await.map(StateKey);
        self.key.get_or_try_init(fetch).await
    }

    /// Returns the key that the state keeps for this purpose. The first replica that needs it
    /// creates it.
    pub(super) async fn stored_key(&self, purpose: &str) -> Result<Key, Failure> {
        #[derive(Deserialize)]
        struct Row {
            secret: String,
        }
        let insert = InternalQuery::new(
            "INSERT INTO routegate_keys (purpose, secret) VALUES (?, ?) ON CONFLICT DO NOTHING",
            [json!(purpose), json!(random_text::<32>())],
        );
        self.change(vec![insert]).await?;
        let query = InternalQuery::new(
            "SELECT secret FROM routegate_keys WHERE purpose = ?",
            [json!(purpose)],
        );
        let row = self.select::<Row>(query).await?.pop();
        let row = row.ok_or_else(|| Self::unavailable("it kept no key"))?;
        self.restores.note_key(&row.secret);
        Ok(Key::new(HMAC_SHA256, row.secret.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> StateKey {
        StateKey(Key::new(HMAC_SHA256, text.as_bytes()))
    }

    #[test]
    fn a_value_is_read_only_in_its_own_place_and_with_its_own_key() {
        let text = key("a").encrypt("details", "1", &7).unwrap();
        let read = |secret, column, id| key(secret).decrypt::<u8>(column, id, &text);
        assert_eq!(read("a", "details", "1"), Ok(7));
        assert_eq!(read("a", "details", "2"), Err(Unreadable::Edited));
        assert_eq!(read("a", "call", "1"), Err(Unreadable::Edited));
        assert_eq!(read("b", "details", "1"), Err(Unreadable::OtherKey));
    }
}

//! The state of a confirmation, which the client keeps between a question and its answer.

use std::time::Duration;

use aws_lc_rs::hmac::{self, Key};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::store::{micros, now, random_text};

/// All steps share one nonce and one expiry time, so the whole dialogue can be used only once.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub nonce: String,
    pub expires: i64,
    /// The index of the question that awaits its answer.
    pub step: usize,
    /// What the person has filled in so far.
    pub answers: Map<String, Value>,
    /// A digest of the questions as they were shown. A reload may change their text.
    pub shown: String,
}

impl Ticket {
    pub fn new(lifetime: Duration) -> Self {
        Self {
            nonce: random_text::<16>(),
            expires: now() + micros(lifetime),
            step: 0,
            answers: Map::new(),
            shown: String::new(),
        }
    }

    /// `call` identifies the caller, the route and the arguments. The signature covers it, but it
    /// is not sent.
    pub fn sign(&self, key: &Key, call: &Value) -> String {
        let payload = BASE64.encode(json!(self).to_string());
        format!(
            "{payload}.{}",
            BASE64.encode(hmac::sign(key, &signed_text(&payload, call)))
        )
    }

    /// Returns `None` if the state is forged, has expired or is for another call.
    pub fn verify(state: &str, key: &Key, call: &Value) -> Option<Self> {
        let (payload, signature) = state.split_once('.')?;
        hmac::verify(
            key,
            &signed_text(payload, call),
            &BASE64.decode(signature).ok()?,
        )
        .ok()?;
        serde_json::from_slice(&BASE64.decode(payload).ok()?)
            .ok()
            .filter(|ticket: &Self| now() < ticket.expires)
    }
}

fn signed_text(payload: &str, call: &Value) -> Vec<u8> {
    json!([payload, call]).to_string().into()
}

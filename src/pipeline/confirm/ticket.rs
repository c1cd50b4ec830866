//! The state of a confirmation, which the client holds between a question and its answer.

use std::time::Duration;

use aws_lc_rs::hmac::{self, Key};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::store::{micros, now, random_text};

/// One nonce and one expiry serve every step, so the whole dialogue is good once.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub nonce: String,
    pub expires: i64,
    /// The index of the question that awaits its answer.
    pub step: usize,
    /// What the person has filled in so far.
    pub answers: Map<String, Value>,
    /// A digest of the questions as they were shown. After a reload they may read otherwise.
    pub shown: String,
}

impl Ticket {
    pub fn new(lifetime: Duration) -> Self {
        let (nonce, expires) = (random_text::<16>(), now() + micros(lifetime));
        Self {
            nonce,
            expires,
            step: 0,
            answers: Map::new(),
            shown: String::new(),
        }
    }

    /// `call` names the caller, the route and the arguments. It is signed, and not sent.
    pub fn sign(&self, key: &Key, call: &Value) -> String {
        let payload = BASE64.encode(json!(self).to_string());
        format!(
            "{payload}.{}",
            BASE64.encode(hmac::sign(key, &signed_text(&payload, call)))
        )
    }

    /// Nothing if it is forged, expired or for another call.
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

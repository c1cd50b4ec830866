//! Encrypts the place where a page ended, so that a caller can neither read nor change it.
//!
//! A cursor is the number of its format and then the encrypted bytes, in Base64. What those bytes
//! mean is up to the handler.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

use crate::call::{Failure, Problem};
use crate::handlers::Call;

const FORMAT: u8 = 1;
/// The bytes are padded to a multiple of this, so that a cursor's length says little about them.
const BLOCK: usize = 48;
/// The padding is this byte and then zeros.
const END: u8 = 0x80;

/// The key of the cursors of one caller, route and set of arguments.
pub struct CursorKey(LessSafeKey);

impl CursorKey {
    /// The arguments at the indices `free` may differ from page to page. `meaning` is whatever
    /// else must stay the same for the bytes to be read correctly.
    pub async fn of(call: &Call<'_>, free: &[usize], meaning: Value) -> Result<Self, Failure> {
        let mut arguments: Value = call
            .route
            .params
            .iter()
            .enumerate()
            .filter(|(index, _)| !free.contains(index))
            .filter_map(|(index, param)| Some((&param.name, call.args.given(index)?.clone())))
            .collect();
        arguments.sort_all_objects();
        let scope = json!({ "cursor": [call.caller.name, call.route.key, arguments, meaning] });
        let secret = call.snapshot.state.store().confirmation_key().await?;
        let derived = hmac::sign(secret, scope.to_string().as_bytes());
        let key = UnboundKey::new(&AES_256_GCM_SIV, derived.as_ref()).map_err(Failure::internal)?;
        Ok(Self(LessSafeKey::new(key)))
    }

    pub fn seal(&self, mut bytes: Vec<u8>) -> Result<String, Failure> {
        bytes.push(END);
        bytes.resize(bytes.len().next_multiple_of(BLOCK), 0);
        self.0
            .seal_in_place_append_tag(nonce(), Aad::from([FORMAT]), &mut bytes)
            .map_err(Failure::internal)?;
        bytes.insert(0, FORMAT);
        Ok(BASE64.encode(bytes))
    }

    /// Returns the place that the argument `cursor` names, or `None` for the first page.
    pub fn open_argument<T>(
        &self,
        argument: &Value,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let place = |cursor| {
            let place = self.open(cursor).and_then(|bytes| read(&bytes));
            place.ok_or_else(|| Failure::invalid("cursor", Problem::ForeignCursor))
        };
        let cursor = argument.as_str().filter(|cursor| !cursor.is_empty());
        cursor.map(place).transpose()
    }

    /// Returns `None` if the cursor was changed, or was sealed with another key.
    fn open(&self, cursor: &str) -> Option<Vec<u8>> {
        let mut decoded = BASE64.decode(cursor).ok()?;
        let [FORMAT, sealed @ ..] = &mut decoded[..] else {
            return None;
        };
        let padded = self
            .0
            .open_in_place(nonce(), Aad::from([FORMAT]), sealed)
            .ok()?;
        let end = padded.iter().rposition(|byte| *byte == END)?;
        Some(padded[..end].to_vec())
    }
}

/// GCM-SIV is made to be safe with a repeated nonce. It then shows only that two cursors are for
/// the same place, and so equal calls get equal answers.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}

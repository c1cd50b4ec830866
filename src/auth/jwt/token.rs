//! Reads the three parts of a JWT (RFC 7515).

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::signature::{Algorithm, PublicKey};
use crate::call::TokenProblem;

/// A JWT whose signature has not been checked.
pub struct SignedToken<'a> {
    algorithm: Algorithm,
    key_id: Option<String>,
    /// The header and the payload, as they were sent.
    message: &'a [u8],
    payload: &'a [u8],
    signature: Vec<u8>,
}

/// A key or a key's URL in the header is never used.
#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    crit: Option<Vec<String>>,
    b64: Option<bool>,
}

impl<'a> SignedToken<'a> {
    pub fn parse(token: &'a [u8]) -> Result<Self, TokenProblem> {
        let parts: Vec<_> = token.splitn(4, |byte| *byte == b'.').collect();
        let [header, payload, signature] = parts[..] else {
            return Err(TokenProblem::Malformed);
        };
        let message = &token[..header.len() + 1 + payload.len()];
        let header: Header = decode_json(header)?;
        let algorithm = Algorithm::named(&header.alg)
            .ok_or_else(|| TokenProblem::Algorithm(TokenProblem::shown(&header.alg)))?;
        // `b64: true` (RFC 7797) only states the default.
        match (header.crit, header.b64) {
            (None, None | Some(true)) => {}
            (Some(names), Some(true)) if names == ["b64"] => {}
            _ => return Err(TokenProblem::Extension),
        }
        Ok(Self {
            algorithm,
            key_id: header.kid,
            message,
            payload,
            signature: decode(signature)?,
        })
    }

    pub fn may_be_signed_by(&self, key: &PublicKey) -> bool {
        key.fits(self.algorithm, self.key_id.as_deref())
    }

    /// Returns the claims if one of the keys has signed the token.
    pub fn verify(
        &self,
        keys: &[impl AsRef<PublicKey>],
    ) -> Result<Map<String, Value>, TokenProblem> {
        if keys.is_empty() {
            return Err(TokenProblem::NoKey {
                algorithm: self.algorithm.name,
                id: self.key_id.as_deref().map(TokenProblem::shown),
            });
        }
        let mut keys = keys.iter().map(AsRef::as_ref);
        if !keys.any(|key| key.has_signed(self.algorithm, self.message, &self.signature)) {
            return Err(TokenProblem::Signature);
        }
        decode_json(self.payload)
    }
}

/// Returns the claims of a token that has already been accepted. It checks nothing.
pub fn claims_of_accepted(token: &[u8]) -> Option<Map<String, Value>> {
    decode_json(SignedToken::parse(token).ok()?.payload).ok()
}

fn decode(part: &[u8]) -> Result<Vec<u8>, TokenProblem> {
    BASE64_URL_SAFE_NO_PAD
        .decode(part)
        .map_err(|_| TokenProblem::Malformed)
}

fn decode_json<T: DeserializeOwned>(part: &[u8]) -> Result<T, TokenProblem> {
    serde_json::from_slice(&decode(part)?).map_err(|_| TokenProblem::Malformed)
}

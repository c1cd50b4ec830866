//! Encrypts a value for the state database, with a key that is never stored there.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::plan::Digest;

/// Returns a random nonce and the encrypted bytes, in Base64.
pub fn encrypt(key: &Digest, mut bytes: Vec<u8>) -> Option<String> {
    let nonce = cipher(key)?
        .seal_in_place_append_tag(Aad::empty(), &mut bytes)
        .ok()?;
    Some(BASE64_STANDARD.encode([nonce.as_ref(), &bytes[..]].concat()))
}

/// Returns `None` if the text is not what `encrypt` returned for this key.
pub fn decrypt(key: &Digest, encrypted: &str) -> Option<Vec<u8>> {
    let mut bytes = BASE64_STANDARD.decode(encrypted).ok()?;
    let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
    let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
    let plain = cipher(key)?.open_in_place(nonce, Aad::empty(), rest).ok()?;
    Some(plain.to_vec())
}

fn cipher(key: &Digest) -> Option<RandomizedNonceKey> {
    RandomizedNonceKey::new(&AES_256_GCM, key).ok()
}

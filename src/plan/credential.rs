//! The forms that a token or password takes in a map. Neither is kept as it was typed.

use argon2::password_hash::phc::PasswordHash;
use argon2::{Algorithm, Params};
use sha2::{Digest as _, Sha256};

/// Comparing digests leaks nothing useful through timing, as comparing the secrets would.
pub type Digest = [u8; 32];

pub fn digest(secret: impl AsRef<[u8]>) -> Digest {
    Sha256::digest(secret).into()
}

/// The digest of a token written as itself or as `sha256:HEX`.
pub fn token_digest(written: &str) -> Result<Digest, &'static str> {
    // A header cannot carry the blanks, and a secret read from a file often ends in one.
    let written = written.trim();
    match written.split_at_checked("sha256:".len()) {
        Some((prefix, digits)) if prefix.eq_ignore_ascii_case("sha256:") => {
            let mut bytes = Digest::default();
            hex::decode_to_slice(digits, &mut bytes)
                .map_err(|_| "`sha256:` must be followed by 64 hex digits")?;
            Ok(bytes)
        }
        _ => Ok(digest(written)),
    }
}

#[derive(Clone)]
pub enum Password {
    Plain(Digest),
    Argon2(Box<PasswordHash>),
}

impl Password {
    pub fn parse(written: &str) -> Result<Self, &'static str> {
        if !written.starts_with("$argon2") {
            return Ok(Self::Plain(digest(written)));
        }
        PasswordHash::new(written.trim())
            .ok()
            .filter(|hash| hash.hash.is_some() && Params::try_from(hash).is_ok())
            .filter(|hash| Algorithm::new(hash.algorithm.as_str()).is_ok())
            .map(|hash| Self::Argon2(Box::new(hash)))
            .ok_or("it starts as an Argon2 hash but is not a whole one")
    }
}

//! Parses the tokens and passwords of a map. Only their digests or hashes are kept.
//!
//! This file also recognizes the names under which credentials are usually sent.

use argon2::password_hash::phc::PasswordHash;
use argon2::{Algorithm, Params};
use sha2::{Digest as _, Sha256};
use url::Url;

/// A SHA-256 digest. The gateway compares digests, because the time that it takes to compare the
/// secrets themselves could reveal them.
pub type Digest = [u8; 32];

pub fn digest(secret: impl AsRef<[u8]>) -> Digest {
    Sha256::digest(secret).into()
}

/// Returns the digest of a token that is written either as plain text or as `sha256:HEX`.
pub fn token_digest(written: &str) -> Result<Digest, &'static str> {
    // A header cannot carry surrounding whitespace, and a secret from a file often ends with some.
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

/// A user's password, in the form that sign-in checks against.
#[derive(Clone)]
pub enum Password {
    /// The digest of a password that was given as plain text.
    Plain(Digest),
    Argon2(Box<PasswordHash>),
}

impl Password {
    pub fn parse(written: &str) -> Result<Self, &'static str> {
        if !written.starts_with("$argon2") {
            return Ok(Self::Plain(digest(written)));
        }
        let is_complete = |hash: &PasswordHash| {
            hash.hash.is_some()
                && Params::try_from(hash).is_ok()
                && Algorithm::new(hash.algorithm.as_str()).is_ok()
        };
        match PasswordHash::new(written.trim()) {
            Ok(hash) if is_complete(&hash) => Ok(Self::Argon2(Box::new(hash))),
            _ => Err("it starts as an Argon2 hash but is not a whole one"),
        }
    }
}

/// Whether a source's header or query parameter with this name is likely to carry a secret.
pub fn may_be_credential_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "cookie", "pass", "sig"]
        .iter()
        .any(|word| name.contains(word))
}

/// Whether this is clearly the name of a credential. The test is stricter than
/// `may_be_credential_name`, because a route has fields such as `author` and `sort_key`.
pub fn is_credential_name(name: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(['-', '_'], "");
    let keys = ["apikey", "accesskey", "authkey", "privatekey", "secretkey"];
    ["authorization", "token", "secret", "password"]
        .iter()
        .chain(&keys)
        .any(|word| letters.ends_with(word))
}

/// Whether a program's variable or option with this name, such as `MAPS_KEY`, is a credential.
pub fn is_credential_variable(name: &str) -> bool {
    let last_word = name.rsplit(['_', '-']).next().unwrap_or_default();
    let words = ["key", "pass", "passwd", "pat", "cookie"];
    is_credential_name(name)
        || words
            .iter()
            .any(|word| last_word.eq_ignore_ascii_case(word))
}

/// Returns where a credential starts in an argument of a command, if its name or the option before
/// it says that it is one. The forms are `--token X`, `--token=X`, `TOKEN=X` and `Authorization: X`.
pub fn credential_in_argument(previous: &str, argument: &str) -> Option<usize> {
    let is_name = |text: &str| !text.contains(['/', '@', ' ', '=']) && is_credential_variable(text);
    if previous.starts_with('-') && is_name(previous) && !argument.starts_with("--") {
        return Some(0);
    }
    // In `--env=TOKEN=X` the name is the second one.
    let mut start = 0;
    for part in argument.split_inclusive(['=', ':']) {
        start += part.len();
        if is_name(part.strip_suffix(['=', ':'])?) {
            return Some(argument.len() - argument[start..].trim_start().len());
        }
    }
    None
}

/// Whether the value also stands in a part of the URL that is no secret: its scheme, its user, its
/// host or its database's name. The password of `postgres://postgres:postgres@db` is such a value.
pub fn is_public_in(url: &Url, value: &str) -> bool {
    // The path of a web address may have a key.
    let database = Some(url.path()).filter(|_| !url.scheme().starts_with("http"));
    let parts = [
        Some(url.scheme()),
        Some(url.username()),
        url.host_str(),
        database,
    ];
    parts.iter().flatten().any(|part| part.contains(value))
}

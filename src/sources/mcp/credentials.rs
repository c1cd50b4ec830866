//! Finds a source's credentials among its settings, and masks them in a server's results.

use std::cell::RefCell;
use std::collections::HashMap;

use bytes::Bytes;
use memchr::{memchr2, memmem};
use percent_encoding::percent_decode_str;
use url::Url;

use super::Response;
use crate::call::{redacted, write_json};
use crate::plan::{Expanded, is_credential_name, is_public_in, may_be_credential_name};

/// A shorter value could be a part of the data, and masking it there would garble the result.
const MIN_LENGTH_IN_RESULTS: usize = 8;

tokio::task_local! {
    /// Each string as it reads after masking, with the credential that it had.
    static MASKED: RefCell<HashMap<String, String>>;
}

impl Response {
    /// Runs a request, and also returns each string that was masked in its results, with the
    /// credential that it had. Nothing else tells a mask from a server's own `***`.
    pub async fn noting_masks<T>(request: impl Future<Output = T>) -> (T, HashMap<String, String>) {
        let noted = async { (request.await, MASKED.with(RefCell::take)) };
        MASKED.scope(RefCell::default(), noted).await
    }
}

/// Returns the credentials in the setting `name`: a caller's secrets, the variables if the name
/// suggests a credential, and the password and keys in a URL.
pub fn in_setting(name: &str, value: &Expanded) -> Vec<String> {
    let mut found: Vec<String> = value.secrets().map(Into::into).collect();
    if may_be_credential_name(name) {
        found.extend(value.values().map(|value| value.trim().into()));
    }
    let variables = value.variables().filter(|(name, _)| names_credential(name));
    found.extend(variables.map(|(_, value)| value.trim().into()));
    let text = value.url();
    if let Ok(url) = Url::parse(&text) {
        let in_url = in_url(&url);
        // Results keep such a value, so there the whole URL is masked in its place.
        let is_kept = |it: &String| {
            // The user's name is not public if it is a caller's secret too.
            let secrets = value.secrets().filter(|secret| secret.contains(it));
            it.len() >= MIN_LENGTH_IN_RESULTS && is_public_in(&url, it) && secrets.count() < 2
        };
        if in_url.iter().any(is_kept) {
            found.push(text);
        }
        found.extend(in_url);
    }
    found
}

/// Only whole words count, so that the value of `DESIGN_DIR` or `KEYCLOAK_URL` stays in results.
fn names_credential(variable: &str) -> bool {
    let mut words = variable.split('_');
    words.any(|word| is_credential_name(word) || word.eq_ignore_ascii_case("key"))
}

fn in_url(url: &Url) -> Vec<String> {
    let password = url.password().map(percent_decode_str);
    let password = password.map(|password| password.decode_utf8_lossy().into());
    let pairs = url.query_pairs();
    let keys = pairs.filter(|(name, _)| may_be_credential_name(name));
    let keys = keys.map(|(_, key)| key.into());
    password.into_iter().chain(keys).collect()
}

/// Whether the credential comes from a URL among `credentials` that also shows it openly.
fn is_public(credential: &String, credentials: &[String]) -> bool {
    let mut urls = credentials.iter().filter_map(|it| Url::parse(it).ok());
    urls.any(|url| is_public_in(&url, credential) && in_url(&url).contains(credential))
}

/// Masks the credentials in the strings of `json`, which stays valid.
pub fn masked(json: Bytes, credentials: &[String]) -> Bytes {
    let is_suspect = |text: &[u8], credential: &String| {
        credential.len() >= MIN_LENGTH_IN_RESULTS && may_contain(text, credential)
    };
    let suspects = credentials.iter().filter(|it| is_suspect(&json, it));
    let suspects = suspects.filter(|it| !is_public(it, credentials));
    let suspects: Vec<_> = suspects.cloned().collect();
    if suspects.is_empty() {
        return json;
    }
    let mut out = Vec::with_capacity(json.len());
    let mut rest = &json[..];
    while let Some((before, string, after)) = next_string(rest) {
        out.extend(before);
        rest = after;
        if !suspects.iter().any(|it| is_suspect(string, it)) {
            out.extend(string);
            continue;
        }
        // A string with half of a surrogate pair cannot be read, and so cannot be checked.
        let text: String = serde_json::from_slice(string).unwrap_or_else(|_| "***".into());
        let hidden = redacted(&text, &suspects);
        write_json(&mut out, &hidden);
        if hidden != text {
            let credential = suspects.iter().find(|it| is_suspect(string, it));
            let credential = credential.cloned().unwrap_or_default();
            let _ = MASKED.try_with(|noted| noted.borrow_mut().insert(hidden, credential));
        }
    }
    out.extend(rest);
    out.into()
}

/// This is much cheaper than masking. Encoders leave the letters and digits of ASCII as they are.
fn may_contain(text: &[u8], credential: &str) -> bool {
    let mut runs = credential.split(|it: char| !it.is_ascii_alphanumeric());
    runs.all(|run| memmem::find(text, run.as_bytes()).is_some())
}

/// Splits JSON around its first string, which keeps its quotes.
fn next_string(json: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let start = memchr::memchr(b'"', json)?;
    let mut end = start + 1;
    loop {
        end += memchr2(b'"', b'\\', json.get(end..)?)?;
        if json[end] == b'"' {
            return Some((&json[..start], &json[start..=end], &json[end + 1..]));
        }
        end += 2;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn masking_keeps_json_valid() {
        let credentials = ["k3y\"é\\+/value".into(), "12345678".into(), "short".into()];
        let inner = json!({ "KEY": credentials[0] }).to_string();
        let result = json!({ "a\\": inner, "n": 12345678, "s": "12345678 short" });
        let masked = masked(result.to_string().into(), &credentials);
        assert_eq!(
            serde_json::from_slice::<Value>(&masked).unwrap(),
            json!({ "a\\": r#"{"KEY":"***"}"#, "n": 12345678, "s": "*** short" })
        );
    }
}

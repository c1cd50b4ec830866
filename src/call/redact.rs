//! Redacts secrets in text that came from a source, because a source may repeat what it was sent.

use super::url_encoded;

/// The mark at the end of a truncated text.
pub const ELLIPSIS: &str = "…";

/// All secrets are found before any is replaced, because one secret may be a part of another.
pub fn redacted(text: &str, secrets: &[String]) -> String {
    // Encoders differ in the case of their hex digits.
    let lowercase = text.to_ascii_lowercase();
    let mut is_hidden = vec![false; text.len()];
    for spelling in secrets
        .iter()
        .filter(|secret| !secret.is_empty())
        .flat_map(|secret| spellings(secret))
    {
        for (start, found) in lowercase.match_indices(&spelling) {
            is_hidden[start..start + found.len()].fill(true);
        }
        if let Some(remaining) = lowercase.strip_suffix(ELLIPSIS).map(str::as_bytes)
            && let Some(start) = (0..remaining.len())
                .find(|start| spelling.as_bytes().starts_with(&remaining[*start..]))
        {
            is_hidden[start..remaining.len()].fill(true);
        }
    }
    let mut masked = String::new();
    for (at, character) in text.char_indices() {
        if !is_hidden[at] {
            masked.push(character);
        } else if at == 0 || !is_hidden[at - 1] {
            masked.push_str("***");
        }
    }
    masked
}

/// Returns the secret itself, and the forms that common encoders give it in JSON, a URL, a form and
/// XML.
fn spellings(secret: &str) -> [String; 7] {
    let quoted = serde_json::Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let escape = |unit: u16| match char::from_u32(unit.into()).filter(char::is_ascii) {
        Some(plain) => plain.into(),
        None => format!("\\u{unit:04x}"),
    };
    let ascii: String = json.encode_utf16().map(escape).collect();
    let url = url_encoded(secret);
    let xml = minijinja::HtmlEscape(secret).to_string();
    [
        secret,
        json,
        &ascii,
        &ascii.replace('/', "\\/"),
        &url,
        &url.replace("%20", "+"),
        &xml,
    ]
    .map(str::to_ascii_lowercase)
}

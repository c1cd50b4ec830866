//! Redacts secrets in text that came from a source, because a source may repeat what it was sent.

use std::ops::Range;

use memchr::memmem;

use super::unescape::Unescaped;

/// The mark at the end of a truncated text.
pub const ELLIPSIS: &str = "…";

/// Returns at most `max_bytes` of the text, followed by `ELLIPSIS` if more is left out.
pub fn abridged(text: &str, max_bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(max_bytes)];
    let ending = if kept.len() < text.len() {
        ELLIPSIS
    } else {
        ""
    };
    format!("{kept}{ending}")
}

/// Masks each secret, as it is and in any encoding. All secrets are found before any is replaced,
/// because one secret may be a part of another.
pub fn redacted(text: &str, secrets: &[String]) -> String {
    if secrets.is_empty() {
        return text.into();
    }
    let before_cut = text.strip_suffix(ELLIPSIS);
    let lowercase = text.to_ascii_lowercase();
    let unescaped = Unescaped::new(text);
    let cut = before_cut.map(Unescaped::new);

    let mut is_hidden = vec![false; text.len()];
    let mut hide = |range: Range<usize>| is_hidden[range].fill(true);
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        // A sign beside the secret, such as `%`, can make its first bytes look like an escape.
        let plain = secret.to_ascii_lowercase();
        for range in occurrences(lowercase.as_bytes(), plain.as_bytes()) {
            hide(range);
        }
        let wanted = Unescaped::new(secret).bytes;
        for range in occurrences(&unescaped.bytes, &wanted) {
            hide(unescaped.original(range));
        }
        if let Some(cut) = &cut {
            for end in [cut.bytes.len(), cut.length_before_cut_escape] {
                let start = start_of_cut_secret(&cut.bytes[..end], &wanted);
                if let Some(start) = start {
                    hide(cut.original(start..cut.bytes.len()));
                }
            }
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

fn occurrences(text: &[u8], secret: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, secret).map(|start| start..start + secret.len())
}

/// Returns where the longest end of `text` starts that is also a start of `secret`.
fn start_of_cut_secret(text: &[u8], secret: &[u8]) -> Option<usize> {
    let earliest = text.len().saturating_sub(secret.len());
    (earliest..text.len()).find(|start| secret.starts_with(&text[*start..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::url_encoded;

    const SECRET: &str = "k3y +/\"é<&'😀%41\\z";

    const ENCODERS: [fn(&str) -> String; 6] = [
        |text| url_encoded(text).into(),
        |text| url_encoded(text).replace("%20", "+").replace("%2F", "/"),
        json,
        json_in_ascii,
        |text| minijinja::HtmlEscape(text).to_string(),
        numeric_entities,
    ];

    fn json(text: &str) -> String {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].into()
    }

    /// This is how .NET writes JSON.
    fn json_in_ascii(text: &str) -> String {
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(b'\\') => r"\\".into(),
            Ok(plain) if plain.is_ascii_alphanumeric() => char::from(plain).into(),
            _ => format!("\\u{unit:04X}"),
        };
        text.encode_utf16().map(escape).collect()
    }

    fn numeric_entities(text: &str) -> String {
        let entity = |character| format!("&#{};", u32::from(character));
        text.chars().map(entity).collect()
    }

    #[test]
    fn a_secret_is_masked_under_any_two_encodings() {
        for inner in ENCODERS {
            for outer in ENCODERS {
                let text = format!("got {}, sorry", outer(&inner(SECRET)));
                assert_eq!(
                    redacted(&text, &[SECRET.into()]),
                    "got ***, sorry",
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn a_secret_that_is_cut_anywhere_is_masked() {
        for encode in &ENCODERS[..3] {
            let encoded = encode(SECRET);
            for (end, _) in encoded.char_indices().skip(1) {
                let text = format!("got {}…", &encoded[..end]);
                assert_eq!(redacted(&text, &[SECRET.into()]), "got ***…", "{text}");
            }
        }
    }

    #[test]
    fn a_backslash_before_an_escape_does_not_hide_a_secret() {
        assert_eq!(redacted(r#""ab\\\u00e9z""#, &[r"ab\éz".into()]), r#""***""#);
    }

    #[test]
    fn a_sign_before_a_secret_does_not_hide_it() {
        assert_eq!(redacted("100%abcdef", &["abcdef".into()]), "100%***");
    }

    #[test]
    fn other_text_keeps_its_escapes() {
        let text = r"A+b %2F &amp; \u00e9 %zz &#99999999; \ud83d";
        assert_eq!(redacted(text, &[SECRET.into()]), text);
    }
}

//! Works out how much memory a text will take once it is parsed, without parsing it. The two bytes
//! `0,` become a value of 72 bytes, so the size of a text says little.

use serde_json::Value;

const VALUE_BYTES: usize = size_of::<Value>();
/// A member has a hash, a name and a value, and a place in its object's index.
const MEMBER_BYTES: usize = size_of::<(u64, String, Value)>() + 16;
/// The allocator rounds the text of each string up.
const STRING_BYTES: usize = 16;
/// The parser gives up at 128 levels.
const MAX_DEPTH: usize = 130;

/// The text need not be valid.
pub fn weight_of_json(json: &[u8]) -> usize {
    let mut weight = json.len();
    // For each container that is open, the size of one entry and the number of entries so far.
    let mut open = Vec::<(usize, usize)>::new();
    let mut skipped_levels = 0_usize;
    let mut rest = json;
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b'"' => {
                weight += STRING_BYTES;
                rest = after_string(rest);
            }
            b'[' | b'{' if matches!(rest.trim_ascii_start(), [b']' | b'}', ..]) => {
                rest = &rest.trim_ascii_start()[1..];
            }
            b'[' | b'{' if open.len() == MAX_DEPTH => skipped_levels += 1,
            b'[' => open.push((VALUE_BYTES, 1)),
            b'{' => open.push((MEMBER_BYTES, 1)),
            b']' | b'}' if skipped_levels > 0 => skipped_levels -= 1,
            b']' | b'}' => weight += open.pop().map_or(0, capacity),
            b',' if let Some((_, entries)) = open.last_mut() => *entries += 1,
            _ => {}
        }
    }
    weight + open.into_iter().map(capacity).sum::<usize>()
}

/// A container doubles whenever it is full, and starts with room for four entries. The far end of a
/// long one is never touched, so it takes no memory.
fn capacity((entry_bytes, entries): (usize, usize)) -> usize {
    const MAX_SPARE: usize = 1 << 16;
    entry_bytes * entries.next_power_of_two().clamp(4, entries + MAX_SPARE)
}

fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// Each pair becomes a named argument, and then an item of a list.
pub fn weight_of_form(form: &[u8]) -> usize {
    let pairs = memchr::memchr_iter(b'&', form).count() + 1;
    form.len() + pairs * (MEMBER_BYTES + 2 * VALUE_BYTES)
}

/// Each element and attribute may become a member of an object of its own.
pub fn weight_of_xml(xml: &[u8]) -> usize {
    let tags = memchr::memchr2_iter(b'<', b'=', xml).count();
    let end_tags = memchr::memmem::find_iter(xml, b"</").count();
    2 * xml.len() + (tags - end_tags) * 2 * MEMBER_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns what the parsed value has allocated, as far as its types tell.
    fn allocated(value: &Value) -> usize {
        match value {
            Value::String(text) => text.capacity(),
            Value::Array(items) => {
                items.capacity() * VALUE_BYTES + items.iter().map(allocated).sum::<usize>()
            }
            Value::Object(members) => members
                .iter()
                .map(|(name, value)| MEMBER_BYTES + name.capacity() + allocated(value))
                .sum(),
            _ => 0,
        }
    }

    #[test]
    fn the_weight_covers_what_the_parser_allocates() {
        let items = [
            "0",
            "[]",
            "{ }",
            "[0]",
            "[[[[0]]]]",
            "[0,0,0,0,0]",
            r#""a""#,
            r#""\\""#,
            r#"["\"]",0]"#,
            r#"{"a":{"b":[1,2]},"c":"[,,,]","d":1}"#,
        ];
        for item in items {
            let json = format!("[{}]", vec![item; 1025].join(","));
            let real = allocated(&serde_json::from_str(&json).unwrap());
            let weight = weight_of_json(json.as_bytes());
            assert!(
                (real..2 * real).contains(&weight),
                "{item}: {weight} for {real}"
            );
        }
    }

    #[test]
    fn the_signs_in_a_string_weigh_no_more_than_letters() {
        let of = |text: &str| weight_of_json(format!(r#"{{"a":"{text}"}}"#).as_bytes());
        assert_eq!(of(r#"[,{\",,}]"#), of("abcdefghi"));
    }

    #[test]
    fn levels_that_the_parser_refuses_weigh_nothing() {
        assert!(weight_of_json(&vec![b'['; 1 << 20]) < 2 << 20);
    }
}

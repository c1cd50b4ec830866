//! Writes YAML as a person would. serde_yaml alone puts every item of every list on its own line.

use serde_json::Value;

use crate::diagnostic::{ALLOW_MARKER, ESCAPED_ALLOW_MARKER};

const MAX_INLINE_LIST_BYTES: usize = 80;

/// Returns the members of `section` as YAML, indented by one level.
pub fn indented(section: &Value) -> String {
    let mut yaml = String::new();
    write_members(section, "  ", &mut yaml);
    yaml
}

fn write_members(section: &Value, indent: &str, out: &mut String) {
    for (key, value) in section.as_object().into_iter().flatten() {
        out.extend([indent, &inline_value(&key.as_str().into()), ":"]);
        write_value(value, &format!("{indent}  "), out);
    }
}

/// Writes what follows a key's colon or an item's dash. `indent` is the indentation of the lines
/// below it.
fn write_value(value: &Value, indent: &str, out: &mut String) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            out.push('\n');
            write_members(value, indent, out);
        }
        Value::Array(items) if let Some(line) = inline_list(items) => {
            out.extend([" ", &line, "\n"])
        }
        Value::Array(items) => {
            out.push('\n');
            for item in items {
                let mut text = String::new();
                let inner = format!("{indent}  ");
                write_value(item, &inner, &mut text);
                out.extend([indent, "- ", text.trim_start()]);
            }
        }
        Value::String(text)
            if text.ends_with('\n')
                && !text.ends_with("\n\n")
                && text.starts_with(char::is_alphabetic)
                && is_printable(text) =>
        {
            out.push_str(" |\n");
            for line in text.lines() {
                out.extend([indent, line, "\n"]);
            }
        }
        single => out.extend([" ", &inline_value(single), "\n"]),
    }
}

/// Returns the list as `[a, b]`, or `None` if that is too long or an item has YAML punctuation.
fn inline_list(items: &[Value]) -> Option<String> {
    let items: Vec<_> = items.iter().map(inline_value).collect();
    let has_punctuation = |item: &String| item.contains([',', ':', '?', '[', ']', '{', '}']);
    if items.iter().any(has_punctuation) {
        return None;
    }
    let line = format!("[{}]", items.join(", "));
    (line.len() <= MAX_INLINE_LIST_BYTES).then_some(line)
}

/// Returns a value on one line. JSON is valid YAML, so it is used where YAML would take several
/// lines.
fn inline_value(value: &Value) -> String {
    let yaml = value
        .as_str()
        .filter(|text| !text.contains(is_invisible) && !text.contains(ALLOW_MARKER))
        .and_then(|text| serde_yaml::to_string(text).ok());
    let one_line = yaml
        .map(|yaml| yaml.trim_end_matches('\n').to_owned())
        .filter(|yaml| !yaml.contains('\n'));
    one_line.unwrap_or_else(|| escaped(&value.to_string()))
}

fn is_printable(text: &str) -> bool {
    text.chars().all(|c| c == '\n' || !is_invisible(c)) && !text.contains(ALLOW_MARKER)
}

/// Like `visible`, for a map's own text. `lint` finds an allowance even inside a string, so one
/// character of its marker is escaped too.
pub fn escaped(text: &str) -> String {
    visible(text).replace(ALLOW_MARKER, ESCAPED_ALLOW_MARKER)
}

/// Writes each character that a reviewer could not see as YAML's escape for it.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c) {
            _ if !is_invisible(c) => shown.push(c),
            code @ ..=0xFFFF => shown += &format!("\\u{code:04X}"),
            code => shown += &format!("\\U{code:08X}"),
        }
    }
    shown
}

/// Whether the character shows as nothing, breaks a line or changes the direction of text. These
/// are the control characters and Unicode's default ignorable code points, with a few like them.
#[rustfmt::skip]
fn is_invisible(c: char) -> bool {
    c.is_control() || matches!(
        u32::from(c),
        0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F | 0x200B..=0x200F
            | 0x2028..=0x202E | 0x2060..=0x206F | 0x2800 | 0x3164 | 0xE000..=0xF8FF | 0xFE00..=0xFE0F
            | 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFFB | 0xFFFE..=0xFFFF | 0x1BCA0..=0x1BCA3
            | 0x1D173..=0x1D17A | 0xE0000..
    )
}

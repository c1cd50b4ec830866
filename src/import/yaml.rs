//! YAML as a person would write it. serde_yaml alone gives each item of every list a line.

use serde_json::Value;

const MAX_INLINE_LIST_BYTES: usize = 80;

/// The members of `section`, one level deep.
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

/// Writes what follows a key's colon or an item's dash. `indent` is that of the lines below it.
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
                let (mut text, inner) = (String::new(), format!("{indent}  "));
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
            text.lines()
                .for_each(|line| out.extend([indent, line, "\n"]));
        }
        single => out.extend([" ", &inline_value(single), "\n"]),
    }
}

fn inline_list(items: &[Value]) -> Option<String> {
    let inline_item = |item: &Value| {
        Some(inline_value(item))
            .filter(|inline_value| !inline_value.contains([',', ':', '?', '[', ']', '{', '}']))
    };
    let line = format!(
        "[{}]",
        items
            .iter()
            .map(inline_item)
            .collect::<Option<Vec<_>>>()?
            .join(", ")
    );
    (line.len() <= MAX_INLINE_LIST_BYTES).then_some(line)
}

/// A value on one line. JSON is YAML too, and serves for whatever would take several.
fn inline_value(value: &Value) -> String {
    let yaml = value
        .as_str()
        .and_then(|text| serde_yaml::to_string(text).ok());
    let one_line = yaml
        .map(|yaml| yaml.trim_end_matches('\n').to_owned())
        .filter(|yaml| !yaml.contains('\n'));
    one_line.unwrap_or_else(|| value.to_string())
}

fn is_printable(text: &str) -> bool {
    text.chars()
        .all(|c| c == '\n' || !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}'))
}

//! Writes nodes as YAML in block style. Numbers keep their spelling, because `1.10` may be text.

use crate::diagnostic::{ALLOW_MARKER, AllowedWarning, ESCAPED_ALLOW_MARKER, Report, Span};
use crate::map::{MapEntry, Node, NodeKind};

/// Each of the `allowed` warnings gets its comment again, above the key that it is about.
pub fn yaml(root: &Node, allowed: &[AllowedWarning], report: &Report) -> String {
    let mut printer = Printer {
        out: String::new(),
        allowed,
        report,
    };
    for (index, section) in root.entries().iter().enumerate() {
        if index > 0 {
            printer.out.push('\n');
        }
        printer.entry(section, "");
    }
    printer.out
}

struct Printer<'a> {
    out: String,
    allowed: &'a [AllowedWarning],
    report: &'a Report,
}

impl Printer<'_> {
    fn entry(&mut self, entry: &MapEntry, indent: &str) {
        self.comments(entry, indent);
        self.out.extend([indent, &text(&entry.key), ":"]);
        self.value(&entry.value, &format!("{indent}  "));
    }

    fn comments(&mut self, entry: &MapEntry, indent: &str) {
        let mut spans = vec![entry.span];
        // A block of text carries its own comments.
        if !entry.value.text().is_some_and(fits_block) {
            spans.extend(entry.value.items().iter().map(|item| item.span));
        }
        for AllowedWarning { span, rule, reason } in self.allowed {
            let is_around = |outer: &Span| {
                outer.file == span.file && (outer.start..outer.end).contains(&span.start)
            };
            if spans.iter().any(is_around) {
                self.out += &format!("{indent}# routegate-allow {rule}: {reason}\n");
            }
        }
    }

    /// Writes what follows a key's colon or an item's dash. `indent` is that of the lines below it.
    fn value(&mut self, node: &Node, indent: &str) {
        let has_escaped_item = node.items().iter().any(|it| self.has_escaped_marker(it));
        match &node.kind {
            NodeKind::Text(text) if self.has_escaped_marker(node) => {
                let line = quoted(text).replace(ALLOW_MARKER, ESCAPED_ALLOW_MARKER);
                self.out.extend([" ", &line, "\n"]);
            }
            NodeKind::Text(text) if fits_block(text) => {
                self.out += if text.ends_with('\n') {
                    " |\n"
                } else {
                    " |-\n"
                };
                for line in text.lines() {
                    let indent = if line.is_empty() { "" } else { indent };
                    self.out.extend([indent, line, "\n"]);
                }
            }
            _ if !has_escaped_item && let Some(line) = one_line(node) => {
                self.out.extend([" ", &line, "\n"])
            }
            NodeKind::List(items) => {
                self.out.push('\n');
                for item in items.iter() {
                    self.item(item, indent);
                }
            }
            _ => {
                self.out.push('\n');
                for entry in node.entries() {
                    self.entry(entry, indent);
                }
            }
        }
    }

    /// Such a text would become an allowance if it were written plainly.
    fn has_escaped_marker(&self, node: &Node) -> bool {
        let Span { file, start, end } = node.span;
        let written = || self.report.file(file).text.get(start..end);
        node.text().is_some_and(|text| text.contains(ALLOW_MARKER))
            && written().is_some_and(|text| text.contains(ESCAPED_ALLOW_MARKER))
    }

    /// Writes an item of a list, starting on the line of its dash.
    fn item(&mut self, item: &Node, indent: &str) {
        let start = self.out.len();
        self.value(item, &format!("{indent}  "));
        let written = self.out.split_off(start);
        self.out.extend([indent, "- ", written.trim_start()]);
    }
}

/// Returns `None` for a section or a list that needs lines of its own.
fn one_line(node: &Node) -> Option<String> {
    Some(match &node.kind {
        NodeKind::Null | NodeKind::Invalid => "null".into(),
        NodeKind::Bool(_, spelling) | NodeKind::Number(_, spelling) => spelling.to_string(),
        NodeKind::Text(value) => text(value),
        NodeKind::Map(entries) => entries.is_empty().then_some("{}")?.into(),
        NodeKind::List(items) => {
            let is_word = |text: &str| !text.contains([',', ':', '{', '}', '\n']);
            let word = |item: &Node| is_word(item.text()?).then(|| one_line(item))?;
            let words: Option<Vec<_>> = items.iter().map(word).collect();
            format!("[{}]", words?.join(", "))
        }
    })
}

/// Returns the text as it is if YAML reads that as the same text, and otherwise in double quotes.
fn text(value: &str) -> String {
    let is_plain = !value.contains(['[', ']', '?', '\n'])
        && !value.contains("${")
        && (!value.contains(['{', '}']) || value.contains(" /"))
        && serde_yaml::to_string(value).is_ok_and(|yaml| yaml.trim_end_matches('\n') == value);
    if is_plain {
        value.into()
    } else {
        quoted(value)
    }
}

fn quoted(value: &str) -> String {
    let mut quoted = String::from('"');
    for character in value.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted += "\\n",
            _ if is_printable(character) => quoted.push(character),
            _ => quoted += &format!("\\u{:04x}", u32::from(character)),
        }
    }
    quoted + "\""
}

/// Whether the text has several lines, and is the same when it is written as a block under `|`.
fn fits_block(text: &str) -> bool {
    let last_line = text.lines().next_back().unwrap_or_default();
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !last_line.trim().is_empty()
        && text.chars().all(|c| c == '\n' || is_printable(c))
}

fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffd}'..='\u{ffff}'
        )
}

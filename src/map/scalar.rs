//! Reads simple values, such as booleans, durations and sizes, in the forms that people write them.

use std::time::Duration;

use jiff::civil::Date;

use super::variables;
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Spanned, quoted_list};
use crate::plan::{Setting, parse_duration};

/// A type that can be read from a YAML node.
pub trait FromNode: Sized {
    /// Returns `None` only after the mistake has been reported.
    fn read(node: &Node, report: &mut Report) -> Option<Self>;
}

/// Reports that the node is not of the `expected` type. Always returns `None`.
pub fn report_wrong_type<T>(node: &Node, expected: &str, report: &mut Report) -> Option<T> {
    let (found, hint) = match &node.kind {
        NodeKind::Invalid => return None,
        NodeKind::Null => (
            "no value",
            "give a value, or remove the key; quote a value that starts with `#`",
        ),
        NodeKind::List(_) => (
            "a list",
            "remove the `-` or the brackets; quote text that starts with `[`",
        ),
        NodeKind::Map(_) => (
            "a section",
            "check the indentation; quote text that starts with `{` or holds `: `",
        ),
        NodeKind::Bool(..) | NodeKind::Number(..) | NodeKind::Text(_) => (
            "a single value",
            "put each key on its own line below, indented, with a space after its colon",
        ),
    };
    report
        .error(
            "wrong-type",
            node.span,
            format!("expected {expected}, found {found}"),
        )
        .hint(hint);
    None
}

/// Reads a scalar with `parse`. If that returns `None`, the node is reported as not being
/// `expected`.
pub fn parse_scalar<T>(
    node: &Node,
    expected: &str,
    hint: &str,
    report: &mut Report,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let Some(text) = node.text() else {
        return report_wrong_type(node, expected, report);
    };
    let value = parse(text.trim());
    if value.is_none() {
        report
            .error("invalid-value", node.span, format!("expected {expected}"))
            .hint(hint);
    }
    value
}

/// Reads one of the words in `options`, ignoring case.
pub fn parse_choice<T: Copy>(
    node: &Node,
    what: &str,
    options: &[(&'static str, T)],
    report: &mut Report,
) -> Option<T> {
    let Some(text) = node.text() else {
        return report_wrong_type(node, &format!("a {what}"), report);
    };
    let found = options
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
    if found.is_none() {
        let words = || options.iter().map(|(word, _)| *word);
        let message = format!("unknown {what} `{text}`");
        let hint = format!("write one of {}", quoted_list(words()));
        report
            .error("invalid-value", node.span, message)
            .suggest(text, words(), hint);
    }
    found.map(|(_, value)| *value)
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

impl FromNode for Node {
    fn read(node: &Node, _: &mut Report) -> Option<Self> {
        Some(node.clone())
    }
}

impl<T: FromNode> FromNode for Spanned<T> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        Some(node.span.with_value(T::read(node, report)?))
    }
}

impl<T: FromNode> FromNode for Vec<T> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        Some(
            node.items()
                .iter()
                .filter_map(|item| T::read(item, report))
                .collect(),
        )
    }
}

impl FromNode for String {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let Some(text) = node.text() else {
            return report_wrong_type(node, "text", report);
        };
        variables::warn_if_only_a_variable(text, node.span, report);
        Some(text.to_owned())
    }
}

impl FromNode for Setting {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let setting = read_setting(node, report)?;
        if setting.secrets().next().is_some() {
            variables::report_misplaced_secret(node.span, report);
            return None;
        }
        Some(setting)
    }
}

/// Unlike `Setting::read`, this accepts `${secret:NAME}`.
pub fn read_setting(node: &Node, report: &mut Report) -> Option<Setting> {
    let Some(text) = node.text() else {
        return report_wrong_type(node, "text", report);
    };
    if text.starts_with(['“', '‘', '«']) {
        let message = "these quotes are part of the value: YAML knows only straight ones";
        report
            .error("invalid-value", node.span, message)
            .hint("replace them with \" and \"");
        return None;
    }
    match Setting::parse(text) {
        Ok(setting) => {
            let folder = report.file(node.span.file).folder();
            Some(setting.in_folder(folder, report.root_folder()))
        }
        Err(problem) => {
            report
                .error("invalid-variable", node.span, problem)
                .hint("write ${NAME}, ${NAME:-default} or ${file:PATH}");
            None
        }
    }
}

impl FromNode for bool {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write `true` or `false`";
        parse_scalar(node, "a boolean", hint, report, parse_boolean)
    }
}

impl FromNode for u64 {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_scalar(
            node,
            "a whole number, 0 or more",
            "write digits only",
            report,
            |text| text.parse().ok(),
        )
    }
}

impl FromNode for Date {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write it as year, month and day: 2027-12-31";
        parse_scalar(node, "a date", hint, report, |text| {
            let date = Date::strptime("%Y-%m-%d", text).ok()?;
            (date.year() >= 1000).then_some(date)
        })
    }
}

impl FromNode for Duration {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_scalar(
            node,
            "a time from 1ms to 24h",
            "give it with a unit: `500ms`, `30s` or `2m`",
            report,
            |text| parse_duration(text).filter(|time| *time <= Self::from_hours(24)),
        )
    }
}

/// A number of bytes, which may be written with a unit.
pub struct ByteSize(pub usize);

impl FromNode for ByteSize {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let allowed = 1.0..=f64::from(1 << 30);
        let hint = "write it as `512KiB`, `4MiB` or a number of bytes";
        parse_scalar(node, "a size from 1B to 1GiB", hint, report, |text| {
            let bytes = parse_bytes(text)?;
            allowed.contains(&bytes).then_some(Self(bytes as usize))
        })
    }
}

pub fn parse_bytes(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match text[number.len()..].to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        _ => return None,
    };
    Some(number.trim().parse::<f64>().ok()? * f64::from(unit))
}

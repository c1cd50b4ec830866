//! Which records of the journal are wanted, as SQL.

use serde_json::Value;

use super::journal::WRITE_OUTCOME;
use crate::plan::Engine;

/// A record must meet each part that is given.
#[derive(Default)]
pub struct Filter {
    pub user: Option<String>,
    /// Leaves out the calls that came from a command, which have no address.
    pub only_remote: bool,
    pub since: i64,
    pub until: Option<i64>,
    pub level: Option<String>,
    pub event: Option<String>,
    pub subject: Option<String>,
    /// A part of it, in any case.
    pub comment: Option<String>,
    pub only_writes: bool,
    pub write_outcome: Option<String>,
}

impl Filter {
    pub(super) fn condition(&self, since: i64, engine: Engine) -> (String, Vec<Value>) {
        let matches = if engine == Engine::Postgres {
            "comment ~ ?"
        } else {
            "comment GLOB ?"
        };
        let has_write_outcome = format!("{WRITE_OUTCOME} = ?");
        let parts = [
            ("time >= ?", Some(since.into())),
            ("time <= ?", self.until.map(Value::from)),
            ("caller = ?", self.user.as_deref().map(text)),
            ("address <> ?", self.only_remote.then(|| "".into())),
            ("level = ?", self.level.as_deref().map(text)),
            ("event = ?", self.event.as_deref().map(text)),
            ("subject = ?", self.subject.as_deref().map(text)),
            ("writes = ?", self.only_writes.then_some(1.into())),
            (&has_write_outcome, self.write_outcome.as_deref().map(text)),
            (
                matches,
                self.comment
                    .as_deref()
                    .map(|part| text(&in_any_case(part, engine))),
            ),
        ];
        let (conditions, values): (Vec<_>, _) = parts
            .into_iter()
            .filter_map(|(condition, value)| Some((condition, value?)))
            .unzip();
        (conditions.join(" AND "), values)
    }
}

/// A pattern that lists both cases of each letter, since a database may know the cases of Latin ones alone.
fn in_any_case(part: &str, engine: Engine) -> String {
    let piece = |letter: char| match (letter.to_lowercase().next(), letter.to_uppercase().next()) {
        (Some(lower), Some(upper)) if lower != upper => format!("[{letter}{lower}{upper}]"),
        _ if engine == Engine::Postgres && letter.is_ascii_punctuation() => format!("\\{letter}"),
        _ if matches!(letter, '*' | '?' | '[') => format!("[{letter}]"),
        _ => letter.into(),
    };
    let pattern: String = part.chars().map(piece).collect();
    if engine == Engine::Postgres {
        pattern
    } else {
        format!("*{pattern}*")
    }
}

/// As it is stored, since PostgreSQL has no NUL in text.
fn text(text: &str) -> Value {
    text.replace('\0', "\u{fffd}").into()
}

//! Finds the arguments that the server compared with a value of another type.
//!
//! MySQL and MariaDB turn text into a number by reading as many digits as it starts with. So
//! `'1f3a'` equals 1, and `'abc'` equals 0. They report this only as a warning, which quotes the
//! text. The same warning comes from SQL that converts a column on purpose, as `ORDER BY name + 0`
//! does, so a warning counts only if it can be traced to an argument.

use std::iter::repeat;

use mysql_common::constants::ColumnType;
use mysql_common::value::Value as Parameter;
use serde_json::Value;

use super::connection::{Connection, Prepared};
use super::values::to_parameter;
use crate::call::Args;
use crate::plan::{Slot, SlotKind, Statement};
use crate::sources::sql::error::DriverError;
use crate::sources::sql::list_expansion;

/// How many warnings of one statement the server keeps.
pub const MAX_WARNINGS: usize = 1024;
const TRUNCATED_VALUE: &str = "1292";
/// A warning shortens a long text, but keeps at least this many bytes of it.
const MIN_QUOTED_BYTES: usize = 24;

/// A text of which the server used only a part.
struct Conversion {
    target: Target,
    text: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Integer,
    Decimal,
    Double,
    Time,
}

/// A prepared statement with the values that it is executed with.
pub struct Bound<'a> {
    pub statement: &'a Statement,
    pub prepared: Prepared,
    pub values: Vec<Parameter>,
    /// The slot and the argument that each value came from.
    origins: Vec<(&'a Slot, &'a Value)>,
}

/// An argument that may have matched the wrong rows.
pub struct Mismatch<'a> {
    slot: &'a Slot,
    reason: &'static str,
}

impl From<Mismatch<'_>> for DriverError {
    fn from(mismatch: Mismatch) -> Self {
        Self::value(Some(mismatch.slot.name.clone()), mismatch.reason)
    }
}

impl<'a> Bound<'a> {
    pub fn new(statement: &'a Statement, prepared: Prepared, args: &'a Args) -> Self {
        let of_slot = |slot| repeat(slot).zip(list_expansion::of_slot(slot, args));
        let origins: Vec<_> = statement.slots.iter().flat_map(of_slot).collect();
        let arguments = origins.iter().map(|(_, argument)| *argument);
        Self {
            statement,
            prepared,
            values: arguments.map(to_parameter).collect(),
            origins,
        }
    }

    /// Reads the warnings of the execution that has just ended.
    pub async fn find_mismatch(
        &self,
        connection: &mut Connection,
    ) -> Result<Option<Mismatch<'a>>, DriverError> {
        if self.values.is_empty() {
            return Ok(None);
        }
        // If some warnings are lost, a write is not given the benefit of the doubt.
        let is_strict =
            !self.statement.only_queries && usize::from(connection.warnings) >= MAX_WARNINGS;
        let conversions = Conversion::read_all(connection).await?;
        let mismatch = |position: usize| {
            let (slot, argument) = self.origins[position];
            let stands_for = self.prepared.parameters[position].column_type();
            let reason = match argument {
                _ if slot.kind == SlotKind::NullTest => None,
                _ if self.values[position] == Parameter::NULL => None,
                Value::String(text) => why_text_is_spoilt(text, stands_for, &conversions),
                Value::Null | Value::Array(_) | Value::Object(_) => {
                    why_text_is_spoilt(&argument.to_string(), stands_for, &conversions)
                }
                Value::Number(_) | Value::Bool(_) => {
                    let number = argument.as_f64().or(argument.as_bool().map(f64::from));
                    let mut equal = conversions
                        .iter()
                        .filter(|conversion| is_strict || number == Some(conversion.number()));
                    equal
                        .any(|conversion| self.is_for_comparing(conversion, stands_for))
                        .then_some("it is compared with text")
                }
            };
            reason.map(|reason| Mismatch { slot, reason })
        };
        Ok((0..self.values.len()).find_map(mismatch))
    }

    /// MariaDB compares text with an exact number as a decimal. MySQL compares them as doubles, as
    /// it does for arithmetic, but it says which type each parameter stands for.
    fn is_for_comparing(&self, conversion: &Conversion, stands_for: ColumnType) -> bool {
        match conversion.target {
            Target::Decimal => !self.statement.text.to_ascii_uppercase().contains("DECIMAL"),
            Target::Double => stands_for.is_character_type(),
            Target::Integer | Target::Time => false,
        }
    }

    /// Makes text equal no number in a search such as `id = :q OR name = :q`, and returns whether
    /// it changed a value. It executes the statement, so the statement must only read.
    ///
    /// Each use of the argument is given a text of its own. The warnings then show which uses are
    /// numbers, and those become NULL.
    pub async fn unbind_numbers(
        &mut self,
        mismatch: &Mismatch<'_>,
        connection: &mut Connection,
    ) -> Result<bool, DriverError> {
        let is_use =
            |slot: &Slot| slot.param == mismatch.slot.param && slot.kind == SlotKind::Value;
        let slots = self.statement.slots.iter();
        if slots.filter(|slot| is_use(slot)).count() < 2 {
            return Ok(false);
        }
        let label = |position: usize| format!("use {position}").into_bytes();
        let mut labelled = self.values.clone();
        for (position, (slot, _)) in self.origins.iter().enumerate() {
            let is_text = matches!(labelled[position], Parameter::Bytes(_));
            if is_text && is_use(slot) && follows_equals(&self.statement.text[..slot.at]) {
                labelled[position] = Parameter::Bytes(label(position));
            }
        }
        connection.execute(&self.prepared, &labelled).await?;
        connection.finish().await?;
        let conversions = Conversion::read_all(connection).await?;
        let mut has_changed = false;
        for (position, value) in self.values.iter_mut().enumerate() {
            let label = label(position);
            if *value != Parameter::NULL && conversions.iter().any(|seen| seen.text == label) {
                *value = Parameter::NULL;
                has_changed = true;
            }
        }
        Ok(has_changed)
    }
}

/// Anywhere else, NULL would not simply mean that nothing matches.
fn follows_equals(before: &str) -> bool {
    let before = before.trim_end().strip_suffix('=');
    before.is_some_and(|before| !before.ends_with(['<', '>', '!', ':']))
}

fn why_text_is_spoilt(
    text: &str,
    stands_for: ColumnType,
    conversions: &[Conversion],
) -> Option<&'static str> {
    const NO_NUMBER: &str = "it is not a number";
    // MySQL gives no warning when it takes blank text for the double 0.
    let doubles = [ColumnType::MYSQL_TYPE_DOUBLE, ColumnType::MYSQL_TYPE_FLOAT];
    if doubles.contains(&stands_for) && text.trim().is_empty() {
        return Some(NO_NUMBER);
    }
    let mut conversions = conversions.iter();
    Some(match conversions.find(|seen| seen.spoils(text))?.target {
        Target::Time => "it is not a date or a time that the server can read",
        Target::Integer | Target::Decimal | Target::Double => NO_NUMBER,
    })
}

impl Conversion {
    async fn read_all(connection: &mut Connection) -> Result<Vec<Self>, DriverError> {
        if connection.warnings == 0 {
            return Ok(Vec::new());
        }
        // The session's limit on rows would apply to a list that has no LIMIT.
        let query = format!("SHOW WARNINGS LIMIT {MAX_WARNINGS}");
        let warnings = connection.select(&query).await?;
        Ok(warnings.iter().filter_map(|row| Self::of(row)).collect())
    }

    /// Reads a row such as `Warning, 1292, Truncated incorrect DOUBLE value: '1f3a'`. The type has
    /// the same name in each language of the server's messages.
    fn of(warning: &[String]) -> Option<Self> {
        let [_, code, message] = warning else {
            return None;
        };
        let (start, quoted) = message.strip_suffix('\'')?.split_once('\'')?;
        let target = match start {
            _ if code != TRUNCATED_VALUE => return None,
            _ if start.contains("INTEGER") => Target::Integer,
            _ if start.contains("DECIMAL") => Target::Decimal,
            _ if start.contains("DOUBLE") => Target::Double,
            // This text became NULL, which matches nothing.
            _ if start.starts_with("Incorrect") => return None,
            _ if start.contains("date") || start.contains("time") => Target::Time,
            _ => return None,
        };
        let text = unescape(quoted);
        Some(Self { target, text })
    }

    /// Returns whether the text is this argument, and lost some of its meaning.
    fn spoils(&self, argument: &str) -> bool {
        let is_utc = || {
            argument.parse::<jiff::Timestamp>().is_ok()
                && (argument.ends_with(['Z', 'z']) || argument.ends_with("+00:00"))
        };
        self.quotes(argument.as_bytes()) && !(self.target == Target::Time && is_utc())
    }

    /// The server writes `?` or an escape for a character that it cannot print.
    fn quotes(&self, argument: &[u8]) -> bool {
        let pairs = self.text.iter().zip(argument);
        let same = pairs.take_while(|(shown, given)| shown == given).count();
        same >= MIN_QUOTED_BYTES
            || matches!(
                (self.text.get(same), argument.get(same)),
                (None, None) | (Some(b'?' | b'\\'), Some(_)) | (_, Some(b'\\'))
            )
    }

    /// Returns the number that the server took the text for.
    fn number(&self) -> f64 {
        let text = String::from_utf8_lossy(&self.text);
        let text = text.trim_start();
        let is_numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
        let longest = text.bytes().take_while(is_numeric).count();
        let mut starts = (1..=longest).rev();
        starts
            .find_map(|end| text[..end].parse().ok())
            .unwrap_or(0.0)
    }
}

/// MySQL writes each byte outside ASCII as `\xD1`.
fn unescape(quoted: &str) -> Vec<u8> {
    let mut pieces = quoted.split("\\x");
    let mut text = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| hex::decode(digits).ok());
        match byte {
            Some(byte) => text.extend(byte.into_iter().chain(piece[2..].bytes())),
            None => text.extend("\\x".bytes().chain(piece.bytes())),
        }
    }
    text
}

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
use super::warnings::{Conversion, Likeness, MAX_WARNINGS, Target, plain, read_warnings};
use crate::call::Args;
use crate::plan::{Slot, SlotKind, Statement};
use crate::sources::sql::error::DriverError;
use crate::sources::sql::list_expansion;

/// A warning still has room for a label after this much of a number.
const MAX_CONVERTIBLE_BYTES: usize = 48;
/// A number that no row is expected to hold. Unlike NULL, it leaves `NOT (id = ?)` true.
const UNEQUAL: f64 = -1e300;
/// The start of a text that is tried in place of an argument. No piece of it is likely in a row.
const LABEL: &str = "qzxjqzvq";

/// A prepared statement with the values that it is executed with.
pub struct Bound<'a> {
    pub statement: &'a Statement,
    pub prepared: Prepared,
    pub values: Vec<Parameter>,
    /// The slot and the argument that each value came from.
    origins: Vec<(&'a Slot, &'a Value)>,
    /// Whether each value is known to match no wrong row.
    is_cleared: Vec<bool>,
}

/// An argument that may have matched the wrong rows.
pub struct Mismatch<'a> {
    position: usize,
    slot: &'a Slot,
    reason: &'static str,
    /// All the conversions of the execution.
    conversions: Vec<Conversion>,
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
            is_cleared: vec![false; origins.len()],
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
        let writes = !self.statement.only_queries;
        // If some warnings are lost, a write is not given the benefit of the doubt.
        let is_strict = writes && usize::from(connection.warnings) >= MAX_WARNINGS;
        let conversions = Conversion::read_all(connection).await?;
        let reason = |position: usize| {
            let (slot, argument) = self.origins[position];
            let stands_for = self.prepared.parameters[position].column_type();
            let of_text = |text: &str| {
                let is_word = text.parse::<f64>().is_err() && !plain(text).is_empty();
                let likeness = match (writes, is_word) {
                    (false, _) => Likeness::Whole,
                    (true, false) => Likeness::Part,
                    (true, true) => Likeness::PartOrPadded,
                };
                why_text_is_spoilt(text, stands_for, &conversions, likeness)
            };
            match argument {
                _ if slot.kind == SlotKind::NullTest || self.is_cleared[position] => None,
                Value::Null => None,
                Value::String(text) => of_text(text),
                Value::Array(_) | Value::Object(_) => of_text(&argument.to_string()),
                Value::Number(_) | Value::Bool(_) => {
                    let count = self.count_equal_texts(position, &conversions, is_strict);
                    (count > 0).then_some("it is compared with text")
                }
            }
        };
        let found = (0..self.values.len()).find_map(|at| Some((at, reason(at)?)));
        Ok(found.map(|(position, reason)| Mismatch {
            position,
            slot: self.origins[position].0,
            reason,
            conversions,
        }))
    }

    /// Counts the texts that may have been taken for the number at `position`.
    ///
    /// MariaDB compares text with an exact number as a decimal. MySQL compares them as doubles, as
    /// it does for arithmetic, but it says which type each parameter stands for.
    fn count_equal_texts(&self, position: usize, all: &[Conversion], is_strict: bool) -> usize {
        let (_, argument) = self.origins[position];
        let number = argument.as_f64().or(argument.as_bool().map(f64::from));
        let stands_for = self.prepared.parameters[position].column_type();
        let Statement {
            text, only_queries, ..
        } = self.statement;
        let is_for_comparing = |conversion: &&Conversion| match conversion.target {
            Target::Decimal => !(*only_queries && text.to_ascii_uppercase().contains("DECIMAL")),
            Target::Double => stands_for.is_character_type(),
            Target::Integer | Target::Time => false,
        };
        let equal = all
            .iter()
            .filter(|conversion| is_strict || number == Some(conversion.number()));
        equal.filter(is_for_comparing).count()
    }

    /// Tries other values in place of the argument, to learn what the server does with it. Returns
    /// whether the statement may now run again. It executes the statement, so that must only read.
    pub async fn resolve(&mut self, mismatch: &Mismatch<'_>, connection: &mut Connection) -> bool {
        let is_use = |position: &usize| {
            let (slot, _) = self.origins[*position];
            slot.param == mismatch.slot.param && !self.is_cleared[*position]
        };
        let uses: Vec<_> = (0..self.values.len()).filter(is_use).collect();
        let cleared = if matches!(self.values[mismatch.position], Parameter::Bytes(_)) {
            self.clear_text(&uses, connection).await
        } else {
            self.clear_number(&uses, mismatch, connection).await
        };
        // If the server refuses the other values, the mismatch stands.
        let cleared = cleared.unwrap_or_default();
        for position in &cleared {
            self.is_cleared[*position] = true;
        }
        !cleared.is_empty()
    }

    /// Returns the uses that can match no wrong row any more. A use that is no text stays in doubt.
    async fn clear_text(
        &mut self,
        uses: &[usize],
        connection: &mut Connection,
    ) -> Result<Vec<usize>, DriverError> {
        let is_text = |position: &usize| matches!(self.values[*position], Parameter::Bytes(_));
        let texts: Vec<_> = uses.iter().copied().filter(is_text).collect();
        let unbound = self.unbind_numbers(&texts, connection).await?;
        if !unbound.is_empty() {
            return Ok(unbound);
        }
        // The warning may be about a column that holds the same text. Each slot is tried alone,
        // because its label may keep the server from reaching another slot.
        for slot in texts.chunk_by(|a, b| self.origins[*a].0.at == self.origins[*b].0.at) {
            if self.converts(slot, label, connection).await? {
                return Ok(Vec::new());
            }
            // MariaDB warns about a lookup by a unique key only if it finds a row. So the label is
            // also tried after the start of the argument, which found one.
            let start = |position: usize| convertible_start(self.origins[position].1);
            let after_start = |position: usize| start(position) + &label(position);
            if slot
                .iter()
                .any(|position| start(*position).len() > MAX_CONVERTIBLE_BYTES)
                || self.converts(slot, after_start, connection).await?
            {
                return Ok(Vec::new());
            }
        }
        Ok(texts)
    }

    /// Returns whether the server converts the labelled texts that stand in for some values.
    async fn converts(
        &self,
        positions: &[usize],
        text: impl Fn(usize) -> String,
        connection: &mut Connection,
    ) -> Result<bool, DriverError> {
        self.try_values(positions, text, connection).await?;
        let warnings = read_warnings(connection).await?;
        Ok(warnings.iter().any(|warning| is_about_label(warning)))
    }

    /// Makes text equal no number in a search such as `id = :q OR name = :q`, and returns the uses
    /// that it changed. Each use is given a label, and the warnings show which ones are numbers.
    async fn unbind_numbers(
        &mut self,
        texts: &[usize],
        connection: &mut Connection,
    ) -> Result<Vec<usize>, DriverError> {
        let is_equated = |position: &usize| is_equated(self.statement, self.origins[*position].0);
        let equated: Vec<_> = texts.iter().copied().filter(is_equated).collect();
        if self.count_value_slots(texts) < 2 || equated.is_empty() {
            return Ok(Vec::new());
        }
        self.try_values(&equated, label, connection).await?;
        let conversions = Conversion::read_all(connection).await?;
        let mut unbound = Vec::new();
        for position in equated {
            let label = label(position);
            let Some(seen) = conversions
                .iter()
                .find(|seen| seen.text == label.as_bytes())
            else {
                continue;
            };
            self.values[position] = match seen.target {
                Target::Time => Parameter::NULL,
                Target::Integer | Target::Decimal | Target::Double => UNEQUAL.into(),
            };
            unbound.push(position);
        }
        Ok(unbound)
    }

    fn count_value_slots(&self, positions: &[usize]) -> usize {
        let slots = positions.iter().map(|position| self.origins[*position].0);
        slots.filter(|slot| slot.kind == SlotKind::Value).count()
    }

    /// Text is compared with text as it is. So if the server converts as many texts when the number
    /// is sent as text, it converts them for another reason.
    async fn clear_number(
        &self,
        uses: &[usize],
        mismatch: &Mismatch<'_>,
        connection: &mut Connection,
    ) -> Result<Vec<usize>, DriverError> {
        // The statement casts a fraction, so that would be a number even as text.
        let is_whole =
            |at: &usize| matches!(self.values[*at], Parameter::Int(_) | Parameter::UInt(_));
        if !uses.iter().all(is_whole) {
            return Ok(Vec::new());
        }
        let as_text = |position: usize| self.values[position].as_sql(true);
        self.try_values(uses, as_text, connection).await?;
        let remaining = Conversion::read_all(connection).await?;
        let is_unrelated = |position: &usize| {
            let count = |conversions| self.count_equal_texts(*position, conversions, false);
            count(&remaining) >= count(&mismatch.conversions)
        };
        let are_unrelated = uses.iter().all(is_unrelated);
        Ok(if are_unrelated { uses } else { &[] }.into())
    }

    /// Executes the statement with texts in place of some values, and discards its rows.
    async fn try_values(
        &self,
        positions: &[usize],
        text: impl Fn(usize) -> String,
        connection: &mut Connection,
    ) -> Result<(), DriverError> {
        let mut values = self.values.clone();
        for position in positions {
            values[*position] = text(*position).into();
        }
        // MySQL would convert the texts to the types that the first execution had.
        let fresh = connection.prepare(&self.prepared.text).await?;
        connection.execute(&fresh, &values).await?;
        connection.finish().await
    }
}

fn label(position: usize) -> String {
    format!("{LABEL}{position}")
}

/// Returns the start of an argument that the server could read as a number or a time.
fn convertible_start(argument: &Value) -> String {
    let may_belong =
        |c: &char| c.is_ascii_digit() || c.is_ascii_whitespace() || "+-.:/eET".contains(*c);
    let text = argument.as_str().unwrap_or_default();
    text.chars().take_while(may_belong).collect()
}

/// A function such as LEFT leaves only a part of the label.
fn is_about_label(warning: &[String]) -> bool {
    let ends_in_label = |seen: Conversion| {
        let text = plain(&String::from_utf8_lossy(&seen.text));
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        seen.derives_from(LABEL, Likeness::Part) || (!rest.is_empty() && LABEL.starts_with(rest))
    };
    plain(&warning.concat()).contains(LABEL) || Conversion::of(warning).is_some_and(ends_in_label)
}

/// Returns whether the slot stands beside `=`. Elsewhere no number could stand for "nothing".
fn is_equated(statement: &Statement, slot: &Slot) -> bool {
    let before = statement.text[..slot.at].trim_end().strip_suffix('=');
    let after = statement.text[slot.at + 1..].trim_start();
    after.starts_with('=') || before.is_some_and(|before| !before.ends_with(['<', '>', '!', ':']))
}

fn why_text_is_spoilt(
    text: &str,
    stands_for: ColumnType,
    conversions: &[Conversion],
    likeness: Likeness,
) -> Option<&'static str> {
    const NO_NUMBER: &str = "it is not a number";
    // MySQL gives no warning when it takes blank text for the double 0.
    let doubles = [ColumnType::MYSQL_TYPE_DOUBLE, ColumnType::MYSQL_TYPE_FLOAT];
    if doubles.contains(&stands_for) && text.trim().is_empty() {
        return Some(NO_NUMBER);
    }
    if conversions.is_empty() {
        return None;
    }
    let plain = plain(text);
    let mut conversions = conversions.iter();
    let seen = conversions.find(|seen| seen.spoils(text) || seen.derives_from(&plain, likeness))?;
    Some(match seen.target {
        Target::Time => "it is not a date or a time that the server can read",
        Target::Integer | Target::Decimal | Target::Double => NO_NUMBER,
    })
}

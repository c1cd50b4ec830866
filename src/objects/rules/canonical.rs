//! Gives each value one spelling, so that a condition on a call judges what the store will get.
//!
//! Each function returns `None` for input that the tool or the store may take for another value.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use serde_json::Value;

use super::value::{to_boolean, to_presented, to_stored};
use crate::call::{are_all_exact, without_zero_fractions};
use crate::objects::model::{Column, Entity, Kind, Model, Row, to_number, to_text};

pub struct Canonical<'a> {
    pub model: &'a Model,
    pub entity: &'a Entity,
    /// Whether the condition names this field. It would take the field's null for "not sent",
    /// although that null erases a value.
    pub is_named: &'a dyn Fn(&str) -> bool,
}

impl Canonical<'_> {
    /// A key of one column is its value, and a longer one is an object of exactly its columns.
    pub fn id(&self, sent: &Value) -> Option<Value> {
        let Entity { head, key, .. } = self.entity;
        match (&key[..], sent) {
            _ if self.entity.constant.is_some() => sent.is_null().then_some(Value::Null),
            ([_], Value::Object(_)) => None,
            ([only], _) => self.value(sent, head.column(only)?),
            (_, Value::Object(fields)) if fields.len() == key.len() => {
                let field = |name: &String| {
                    Some((
                        name.clone(),
                        self.value(fields.get(name)?, head.column(name)?)?,
                    ))
                };
                key.iter().map(field).collect()
            }
            _ => None,
        }
    }

    pub fn constant(&self, sent: &Value) -> Option<Value> {
        self.value(sent, self.entity.head.visible().next()?)
    }

    /// Takes the `data` of an object, or the `record` of a register.
    pub fn fields(&self, sent: &Value) -> Option<Value> {
        let Entity { head, sections, .. } = self.entity;
        let member = |(name, sent): (&String, &Value)| {
            let Some(section) = sections.iter().find(|section| section.name == *name) else {
                return self.field(name, sent, head.visible());
            };
            let line = |line: &Value| -> Option<Value> {
                let fields = line.as_object()?.iter();
                fields
                    .map(|(name, sent)| self.field(name, sent, section.fields()))
                    .collect()
            };
            let lines: Option<Value> = sent.as_array()?.iter().map(line).collect();
            Some((name.clone(), lines?))
        };
        sent.as_object()?.iter().map(member).collect()
    }

    /// Returns the columns of the key that an `id` or a `record` gives as text.
    pub fn texts_of_key(&self, id: &Value) -> Row {
        let text = |name: &String| {
            let value = if id.is_object() { id.get(name)? } else { id };
            value.is_string().then(|| (name.clone(), value.clone()))
        };
        self.entity.key.iter().filter_map(text).collect()
    }

    fn field<'c>(
        &self,
        name: &str,
        sent: &Value,
        mut columns: impl Iterator<Item = &'c Column>,
    ) -> Option<(String, Value)> {
        let column = columns.find(|column| column.name == name)?;
        let value = match sent {
            Value::Null if !(self.is_named)(name) => Value::Null,
            _ => self.value(sent, column)?,
        };
        Some((name.into(), value))
    }

    /// A flag as 1 or 0 and a decimal as text are converted, because `getObject` may give them so.
    fn value(&self, sent: &Value, column: &Column) -> Option<Value> {
        let stored = to_stored(sent, column, self.model.capabilities).ok()?;
        let is_canonical = match (column.kind, sent) {
            (_, Value::Null) => false,
            (Kind::Boolean, Value::Bool(_) | Value::Number(_)) => {
                return to_boolean(sent).map(Value::from);
            }
            (Kind::Decimal, _) => return decimal(sent, column),
            (Kind::Number | Kind::Untyped, Value::Number(_)) => {
                return Some(without_zero_fractions(sent));
            }
            (Kind::Float32, Value::Number(number)) => {
                let wide = number.as_f64()?;
                let is_kept = (wide as f32).to_string().parse() == Ok(wide);
                return is_kept.then(|| without_zero_fractions(sent));
            }
            (Kind::Integer | Kind::Bytes | Kind::Json, _) => true,
            (_, Value::String(text)) => self.is_canonical_text(text, column),
            _ => false,
        };
        (is_canonical && to_presented(&stored, column.kind) == *sent).then(|| sent.clone())
    }

    fn is_canonical_text(&self, text: &str, column: &Column) -> bool {
        let is_whole_second = !text.contains('.');
        let base_type = column.base_type();
        match column.kind {
            // A column of fixed length ignores the spaces at the end.
            Kind::Text => {
                column.loose_collation.is_none()
                    && !base_type.ends_with("citext")
                    && !(text.ends_with(' ') && column.length().is_some())
            }
            Kind::Untyped => text.trim().parse::<f64>().is_err(),
            Kind::Date => is_printed_so::<Date>(text),
            Kind::LocalDateTime => is_whole_second && is_printed_so::<DateTime>(text),
            Kind::ZonedDateTime => is_whole_second && is_printed_so::<Timestamp>(text),
            Kind::TextForm => {
                let name = base_type
                    .rsplit('.')
                    .next()
                    .unwrap_or_default()
                    .trim_matches('"');
                is_lowercase_guid(text) || self.model.enum_types.iter().any(|it| it.name == name)
            }
            _ => false,
        }
    }
}

/// The store rounds a number that has more decimal places than its column.
fn decimal(sent: &Value, column: &Column) -> Option<Value> {
    let number = to_number(sent).filter(|_| are_all_exact(to_text(sent).as_bytes()))?;
    let digits = number.as_f64()?.to_string();
    let places = digits
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    let mut sizes = column.declared.split(['(', ',', ')']).skip(1);
    let scale = match (sizes.next(), sizes.next()) {
        (None, _) => usize::MAX,
        (_, None | Some("")) => 0,
        (_, Some(scale)) => scale.trim().parse().ok()?,
    };
    (places <= scale).then(|| without_zero_fractions(&number.into()))
}

fn is_printed_so<T: std::str::FromStr + ToString>(text: &str) -> bool {
    text.parse::<T>()
        .is_ok_and(|value| value.to_string() == text)
}

fn is_lowercase_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'))
}

//! Writes a predicate as a filter that keeps at least the rows which SQL would keep.
//!
//! 1C compares strings without case and without the spaces at their ends. So a string is tested
//! only for being equal or for having a part, where that can only let more rows in.

use serde_json::Value;

use super::source::composite_typed_by;
use super::times;
use crate::objects::query::outline::{Operand, Predicate};
use crate::plan::TYPE_SUFFIX;
use crate::sources::odata::{Comparison, Edm, Filter, Property, Protocol, Schema};

/// More comparisons than this fit in no URL.
pub const MAX_OPTIONS: usize = 128;
/// Up to here, a float and the base's decimal agree on how two numbers compare.
const MAX_DIGITS: usize = 15;
/// A float of four bytes holds every whole number below this.
const EXACT_IN_ANY_FLOAT: f64 = 16_777_216.0;
const TYPE_PREFIX: &str = "StandardODATA.";

/// The rows to ask for.
#[derive(Clone, PartialEq)]
pub enum Wanted {
    Everything,
    Matching(Filter),
    Nothing,
}

pub struct Translator<'a> {
    pub schema: &'a Schema,
    /// Returns a column as the filter names it, or `None` if the filter cannot test it.
    pub property: &'a dyn Fn(&str) -> Option<Property>,
    /// Predicates that hold too. One of them may give the type of a composite field.
    pub known: &'a [Predicate],
    pub sends_strings: bool,
}

impl Wanted {
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(parts, Self::Nothing, Self::Everything, Filter::all)
    }

    pub fn any(options: impl IntoIterator<Item = Self>) -> Self {
        Self::join(options, Self::Everything, Self::Nothing, Filter::any)
    }

    pub fn map(self, change: impl FnOnce(Filter) -> Filter) -> Self {
        match self {
            Self::Matching(filter) => Self::Matching(change(filter)),
            other => other,
        }
    }

    fn join(
        parts: impl IntoIterator<Item = Self>,
        decisive: Self,
        neutral: Self,
        join: fn(Vec<Filter>) -> Option<Filter>,
    ) -> Self {
        let mut filters = Vec::new();
        for part in parts {
            match part {
                Self::Matching(filter) => filters.push(filter),
                _ if part == decisive => return decisive,
                _ => {}
            }
        }
        join(filters).map_or(neutral, Self::Matching)
    }
}

impl From<Option<Filter>> for Wanted {
    fn from(filter: Option<Filter>) -> Self {
        filter.map_or(Self::Everything, Self::Matching)
    }
}

impl Translator<'_> {
    pub fn translate(&self, predicate: &Predicate) -> Wanted {
        match predicate {
            Predicate::Compare(operand, comparison, value) => {
                self.compare(operand, *comparison, value)
            }
            Predicate::Among(column, values) => self.among(column, values),
            Predicate::Like(column, pattern) => self.like(column, pattern),
            Predicate::Any(options) => {
                Wanted::any(options.iter().map(|option| self.translate(option)))
            }
            Predicate::All(parts) => {
                let inner = Translator {
                    known: parts,
                    ..*self
                };
                Wanted::all(parts.iter().map(|part| inner.translate(part)))
            }
        }
    }

    pub fn among(&self, column: &str, values: &[Value]) -> Wanted {
        if values.len() > MAX_OPTIONS {
            return Wanted::Everything;
        }
        let operand = Operand {
            column: column.into(),
            length: None,
        };
        Wanted::any(
            values
                .iter()
                .map(|value| self.compare(&operand, Comparison::Equal, value)),
        )
    }

    fn compare(&self, operand: &Operand, comparison: Comparison, value: &Value) -> Wanted {
        let protocol = self.schema.protocol;
        let Some(property) = (self.property)(&operand.column) else {
            return Wanted::Everything;
        };
        let plain = |value: &Value| Filter::compare(&property, comparison, value, protocol).into();
        let is_equality = comparison == Comparison::Equal;
        let number = value.as_f64().or(value.as_bool().map(f64::from));
        match (property.edm, value.as_str(), number) {
            _ if value.is_null() => Wanted::Nothing,
            (Edm::Date | Edm::DateTime | Edm::DateTimeOffset, Some(text), _) => {
                self.time(&property, operand.length, comparison, text)
            }
            _ if operand.length.is_some() => Wanted::Everything,
            (Edm::Guid, Some(text), _) if is_equality && !self.is_guid(text) => Wanted::Nothing,
            (Edm::Guid, Some(text), _)
                if self.is_guid(text) && (is_equality || comparison == Comparison::NotEqual) =>
            {
                plain(value)
            }
            (Edm::String, Some(text), _) if is_equality && self.sends_strings => {
                self.text(&operand.column, &property, text).into()
            }
            (Edm::Boolean, _, Some(number @ (0.0 | 1.0)))
                if is_equality || comparison == Comparison::NotEqual =>
            {
                let flag = ((number == 1.0) == is_equality).into();
                Filter::compare(&property, Comparison::Equal, &flag, protocol).into()
            }
            (edm, _, Some(number)) if self.compares_exactly(edm, number) => plain(&number.into()),
            _ => Wanted::Everything,
        }
    }

    fn compares_exactly(&self, edm: Edm, number: f64) -> bool {
        let is_short = number.abs().to_string().len() <= MAX_DIGITS;
        match (edm, self.schema.protocol) {
            (Edm::Integer, _) => number.abs() <= i32::MAX.into(),
            (Edm::Double, Protocol::V4) => {
                number.fract() == 0.0 && number.abs() < EXACT_IN_ANY_FLOAT
            }
            (Edm::Int64 | Edm::Double | Edm::Decimal, _) => is_short,
            _ => false,
        }
    }

    fn time(
        &self,
        property: &Property,
        length: Option<usize>,
        comparison: Comparison,
        text: &str,
    ) -> Wanted {
        let Some(bounds) = times::bounds(property.edm, length, comparison, text) else {
            return Wanted::Nothing;
        };
        let filter = |(side, time): (_, String)| {
            Filter::compare(property, side, &time.into(), self.schema.protocol).into()
        };
        Wanted::all(bounds.into_iter().map(filter))
    }

    /// A composite field can be compared only together with its type.
    fn text(&self, column: &str, property: &Property, text: &str) -> Option<Filter> {
        let protocol = self.schema.protocol;
        if let Some(field) = composite_typed_by(column, self.property) {
            return Filter::is_of(&field, self.set_of_type(text)?, protocol);
        }
        if !property.is_composite {
            let filter = Filter::compare(property, Comparison::Equal, &text.into(), protocol);
            return filter.filter(|_| !text.contains(char::is_control));
        }
        let set = self.known.iter().find_map(|known| match known {
            Predicate::Compare(
                Operand {
                    column: other,
                    length: None,
                },
                Comparison::Equal,
                name,
            ) if other.strip_suffix(TYPE_SUFFIX) == Some(column) => {
                self.set_of_type(name.as_str()?)
            }
            _ => None,
        });
        Filter::refers_to(property, set?, &text.into(), protocol)
    }

    fn like(&self, column: &str, pattern: &str) -> Wanted {
        let protocol = self.schema.protocol;
        let property = (self.property)(column);
        let Some(property) =
            property.filter(|_| composite_typed_by(column, self.property).is_none())
        else {
            return Wanted::Everything;
        };
        if matches!(
            property.edm,
            Edm::Date | Edm::DateTime | Edm::DateTimeOffset
        ) {
            let start = pattern
                .split(|letter: char| !letter.is_ascii_digit() && letter != '-')
                .next();
            let start = start.unwrap_or_default();
            return self.time(&property, Some(start.len()), Comparison::Equal, start);
        }
        if !self.sends_strings {
            return Wanted::Everything;
        }
        let parts = pattern.split(|letter| !is_searchable(letter, protocol));
        let parts = parts.map(str::trim).filter(|part| !part.is_empty());
        Wanted::all(
            parts
                .take(MAX_OPTIONS)
                .map(|part| Filter::contains(&property, part, protocol).into()),
        )
    }

    fn set_of_type<'t>(&self, name: &'t str) -> Option<&'t str> {
        let set = name.strip_prefix(TYPE_PREFIX)?;
        self.schema.sets.contains_key(set).then_some(set)
    }

    /// A row spells a GUID in one way, and equals no other text.
    fn is_guid(&self, text: &str) -> bool {
        let normal = self.schema.protocol.normalize(&text.into(), Edm::Guid);
        normal.is_ok_and(|normal| normal == text)
    }
}

/// Whether the service finds this character wherever LIKE does. The others are wildcards of LIKE or
/// of the base's own patterns, or letters whose case the service may not ignore.
fn is_searchable(letter: char, protocol: Protocol) -> bool {
    let has_case = letter.is_lowercase() || letter.is_uppercase();
    let ignores_case =
        protocol == Protocol::OneC && matches!(letter, 'A'..='Z' | 'a'..='z' | 'Ѐ'..='џ');
    !"%_[]^\\".contains(letter) && !letter.is_control() && (!has_case || ignores_case)
}

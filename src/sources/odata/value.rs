//! Converts values between the gateway's rows, a service's JSON and the literals of a URL.
//!
//! In a row, each value has exactly one form. So two rows that mean the same are equal.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use serde_json::{Map, Number, Value};

use super::{Edm, Property, Protocol, RowType};
use crate::call::{MAX_EXACT_INTEGER, Problem, are_all_exact};

pub type Row = Map<String, Value>;

/// The key that 1C gives a reference which leads nowhere.
pub const EMPTY_REFERENCE: &str = "00000000-0000-0000-0000-000000000000";
const EMPTY_DATE: &str = "0001-01-01T00:00:00";

/// Whether a value is null, or a reference or a string that is not filled.
pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value == EMPTY_REFERENCE || value == ""
}

/// Returns the set that the type of a composite field names, as in `StandardODATA.Catalog_Goods`.
pub fn set_named_by(type_name: &Value) -> Option<&str> {
    type_name.as_str()?.rsplit('.').next()
}

impl Protocol {
    /// Returns the form that a value has in a row, or why the type cannot hold it.
    pub fn normalize(self, value: &Value, edm: Edm) -> Result<Value, Problem> {
        let expected = |json_type| Problem::Type(vec![json_type]);
        let text = || value.as_str().ok_or(expected("string"));
        Ok(match edm {
            _ if value.is_null() => Value::Null,
            // 1C pads a string of fixed length, and ignores those spaces when it compares.
            Edm::String if self == Self::OneC => text()?.trim_end_matches(' ').into(),
            Edm::String | Edm::Binary | Edm::Other => text()?.into(),
            Edm::Guid => guid(text()?).ok_or(Problem::Format("GUID".into()))?.into(),
            Edm::Boolean => match (value.as_bool(), value.as_u64()) {
                (Some(flag), _) => flag.into(),
                (_, Some(number @ 0..=1)) => (number == 1).into(),
                _ => return Err(expected("boolean")),
            },
            Edm::Integer | Edm::Int64 => {
                let integer = number(value).and_then(|number| number.as_i64());
                integer.ok_or(expected("integer"))?.into()
            }
            Edm::Double | Edm::Decimal => match (number(value), value.as_str()) {
                (Some(_), Some(digits)) if !are_all_exact(digits.as_bytes()) => value.clone(),
                (number, _) => number.ok_or(expected("number"))?.into(),
            },
            Edm::Date => {
                let date: Date = text()?.parse().map_err(|_| Problem::Date)?;
                date.to_string().into()
            }
            Edm::DateTime => wall_clock_time(text()?)?.into(),
            Edm::DateTimeOffset => instant(text()?).ok_or(Problem::Time)?.into(),
        })
    }

    /// Returns the fields of `row_type` from an entity of an answer. A value that does not fit its
    /// type is kept as it came.
    pub fn read_row(self, row_type: &RowType, entity: &Row) -> Row {
        let field = |property: &Property| {
            let sent = entity.get(&property.name)?;
            let value = self.normalize(sent, property.edm);
            Some((property.name.clone(), value.unwrap_or(sent.clone())))
        };
        row_type.properties.iter().filter_map(field).collect()
    }

    /// Returns what the service stores when it is given `value`. 1C has no NULL to store, so there
    /// NULL stands for the empty value of the type.
    pub fn stored(self, value: &Value, edm: Edm) -> Value {
        if !value.is_null() || self == Self::V4 {
            return self.normalize(value, edm).unwrap_or(value.clone());
        }
        match edm {
            Edm::Guid => EMPTY_REFERENCE.into(),
            Edm::DateTime => EMPTY_DATE.into(),
            Edm::Boolean => false.into(),
            Edm::Integer | Edm::Int64 | Edm::Double | Edm::Decimal => 0.into(),
            Edm::String | Edm::Binary | Edm::Other | Edm::Date | Edm::DateTimeOffset => "".into(),
        }
    }

    /// Returns a value as the body of a request has it.
    pub fn to_json(self, value: &Value, edm: Edm) -> Value {
        match self.stored(value, edm) {
            Value::Number(number) if edm == Edm::Int64 && self == Self::OneC => {
                number.to_string().into()
            }
            stored => stored,
        }
    }

    /// Returns the literal for a value, or `None` if the type has none for it. Only a string can
    /// hold a caller's text, and its quotes are doubled.
    pub fn literal(self, value: &Value, edm: Edm) -> Option<String> {
        let text = match self.normalize(value, edm).ok()? {
            Value::Null => return None,
            Value::String(text) => text,
            // Not every service reads an exponent.
            Value::Number(number) if number.is_f64() => number.as_f64()?.to_string(),
            other => other.to_string(),
        };
        Some(match (edm, self) {
            (Edm::Binary | Edm::Other, _) => return None,
            (Edm::String, _) => format!("'{}'", text.replace('\'', "''")),
            (Edm::Guid, Self::OneC) => format!("guid'{text}'"),
            (Edm::DateTime, Self::OneC) => format!("datetime'{text}'"),
            _ => text.trim().to_owned(),
        })
    }
}

impl Edm {
    const NAMED: [(Self, &str); 12] = [
        (Self::String, "Edm.String"),
        (Self::Guid, "Edm.Guid"),
        (Self::Boolean, "Edm.Boolean"),
        (Self::Integer, "Edm.Int32"),
        (Self::Int64, "Edm.Int64"),
        (Self::Double, "Edm.Double"),
        (Self::Decimal, "Edm.Decimal"),
        (Self::Date, "Edm.Date"),
        (Self::DateTime, "Edm.DateTime"),
        (Self::DateTimeOffset, "Edm.DateTimeOffset"),
        (Self::Binary, "Edm.Binary"),
        (Self::Other, "text"),
    ];

    /// The name by which an agent is told of the type.
    pub fn title(self) -> &'static str {
        Self::NAMED[self as usize].1
    }

    pub fn titled(title: &str) -> Self {
        let found = Self::NAMED.iter().find(|(_, known)| *known == title);
        found.map_or(Self::Other, |(edm, _)| *edm)
    }
}

fn guid(text: &str) -> Option<String> {
    let text = text.trim();
    let fits = |(byte, pattern): (u8, u8)| match pattern {
        b'-' => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    let is_guid =
        text.len() == EMPTY_REFERENCE.len() && text.bytes().zip(EMPTY_REFERENCE.bytes()).all(fits);
    is_guid.then(|| text.to_ascii_lowercase())
}

/// A whole number is an integer, however it was written.
fn number(value: &Value) -> Option<Number> {
    let number: Number = match value {
        Value::Number(number) => number.clone(),
        _ => value.as_str()?.trim().parse().ok()?,
    };
    let float = number.as_f64()?;
    let is_whole = float.fract() == 0.0 && float.abs() < MAX_EXACT_INTEGER as f64;
    Some(if is_whole {
        (float as i64).into()
    } else {
        number
    })
}

/// A time with a zone is refused, because the base's own zone is unknown. A guess could move a
/// document to another day.
fn wall_clock_time(text: &str) -> Result<String, Problem> {
    if text.parse::<Timestamp>().is_ok() {
        return Err(Problem::HasZone);
    }
    let time: DateTime = text.parse().map_err(|_| Problem::Time)?;
    Ok(time.strftime("%Y-%m-%dT%H:%M:%S").to_string())
}

/// A time without a zone is in UTC.
fn instant(text: &str) -> Option<String> {
    match text.parse::<Timestamp>() {
        Ok(instant) => Some(instant.to_string()),
        Err(_) => Some(format!("{}Z", text.parse::<DateTime>().ok()?)),
    }
}

//! The types of fields, and how the base stores and compares their values.

use std::cmp::Ordering;

use serde_json::{Value, json};

use super::refusal::{Outcome, Refusal};

pub const EMPTY_KEY: &str = "00000000-0000-0000-0000-000000000000";
pub const EMPTY_DATE: &str = "0001-01-01T00:00:00";
const UNDEFINED: &str = "StandardODATA.Undefined";

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A longer string is cut to this length. Zero means no limit.
    String(usize),
    /// A string that is also padded with spaces to this length.
    Fixed(usize),
    Number,
    /// A number that is rounded to two places.
    Money,
    Int16,
    Int64,
    Bool,
    Date,
    /// A key that has no navigation.
    Guid,
    /// Holds the name of the target set.
    Reference(String),
    Composite,
    /// The `X_Type` half of a composite field.
    Discriminator,
    Rows(Vec<Property>),
}

pub fn reference(set: &str) -> Type {
    Type::Reference(set.to_owned())
}

/// A field under the name that it has on the wire.
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub name: String,
    pub kind: Type,
}

impl Property {
    /// Returns the one or two properties that stand for a field of the configuration.
    pub fn of(name: &str, kind: Type) -> Vec<Self> {
        let property = |suffix, kind| Self {
            name: format!("{name}{suffix}"),
            kind,
        };
        match kind {
            Type::Guid | Type::Reference(_) => vec![property("_Key", kind)],
            Type::Composite => vec![property("", kind), property("_Type", Type::Discriminator)],
            _ => vec![property("", kind)],
        }
    }

    /// Returns the name of the field in the configuration.
    pub fn field(&self) -> &str {
        match self.kind {
            Type::Guid | Type::Reference(_) => &self.name[..self.name.len() - "_Key".len()],
            Type::Discriminator => &self.name[..self.name.len() - "_Type".len()],
            _ => &self.name,
        }
    }

    pub fn target(&self) -> Option<&str> {
        match &self.kind {
            Type::Reference(target) => Some(target),
            _ => None,
        }
    }

    pub fn empty(&self) -> Value {
        match self.kind {
            Type::String(_) | Type::Composite => json!(""),
            Type::Fixed(length) => json!(" ".repeat(length)),
            Type::Number | Type::Money | Type::Int16 => json!(0),
            Type::Int64 => json!("0"),
            Type::Bool => json!(false),
            Type::Date => json!(EMPTY_DATE),
            Type::Guid | Type::Reference(_) => json!(EMPTY_KEY),
            Type::Discriminator => json!(UNDEFINED),
            Type::Rows(_) => json!([]),
        }
    }

    /// Returns what the base keeps of a value that it is sent.
    fn store(&self, value: &Value) -> Outcome<Value> {
        let string = value.as_str();
        let cut = |length| Some(string?.chars().take(length).collect::<String>());
        let stored = match &self.kind {
            _ if value.is_null() => Some(self.empty()),
            Type::String(0) | Type::Composite => string.map(Value::from),
            Type::String(length) => cut(*length).map(Value::from),
            Type::Fixed(length) => cut(*length).map(|text| format!("{text:length$}").into()),
            Type::Number => value.as_f64().map(number),
            Type::Money => value
                .as_f64()
                .map(|sum| number((sum * 100.0).round() / 100.0)),
            Type::Int16 => value
                .as_i64()
                .and_then(|whole| i16::try_from(whole).ok())
                .map(Value::from),
            Type::Int64 => integer(value).map(|whole| whole.to_string().into()),
            Type::Bool => value.as_bool().map(Value::from),
            Type::Date => string.filter(|text| is_date(text)).map(Value::from),
            Type::Guid | Type::Reference(_) => string.and_then(guid).map(Value::from),
            Type::Discriminator => string
                .filter(|name| name.starts_with("StandardODATA.") || name.starts_with("Edm."))
                .map(Value::from),
            Type::Rows(columns) => value
                .as_array()
                .map(|rows| lines(columns, rows))
                .transpose()?,
        };
        let text = || {
            format!(
                "Не удалось разобрать значение {value} свойства {}",
                self.name
            )
        };
        stored.ok_or_else(|| Refusal::new(400, 1, text()))
    }
}

pub fn find<'a>(properties: &'a [Property], name: &str) -> Option<&'a Property> {
    properties.iter().find(|property| property.name == name)
}

/// Finds the reference behind a navigation, and returns it with its target.
pub fn navigation<'a>(properties: &'a [Property], name: &str) -> Option<(&'a str, &'a str)> {
    let property = find(properties, &format!("{name}_Key"))?;
    Some((&property.name, property.target()?))
}

pub fn empty_row(properties: &[Property]) -> Value {
    properties
        .iter()
        .map(|property| (property.name.clone(), property.empty()))
        .collect()
}

/// Copies the known fields of `sent` into `row`, and drops the others without a word.
pub fn assign(properties: &[Property], row: &mut Value, sent: &Value) -> Outcome<()> {
    for property in properties {
        let Some(value) = sent.get(&property.name) else {
            continue;
        };
        let type_name = format!("{}_Type", property.name);
        if property.kind == Type::Composite && sent.get(&type_name).is_none() {
            return Err(Refusal::new(
                400,
                5,
                format!("Не указано свойство {type_name}"),
            ));
        }
        row[&property.name] = property.store(value)?;
    }
    Ok(())
}

fn lines(columns: &[Property], sent: &[Value]) -> Outcome<Value> {
    let line = |(line, expected): (&Value, i64)| match integer(&line["LineNumber"]) {
        None => Err(Refusal::business(
            "Произошла внутренняя ошибка OData сервиса",
        )),
        Some(number) if number != expected => Err(Refusal::new(
            400,
            4,
            format!("Недопустимый номер строки {number}"),
        )),
        Some(_) => {
            let mut row = empty_row(columns);
            assign(columns, &mut row, line).map(|()| row)
        }
    };
    sent.iter().zip(1..).map(line).collect()
}

/// A whole number is written without a fraction.
pub fn number(value: f64) -> Value {
    match value.fract() == 0.0 && value.abs() < 1e15 {
        true => json!(value as i64),
        false => json!(value),
    }
}

pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

pub fn amount(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn guid(text: &str) -> Option<String> {
    let fits = |(given, model): (u8, u8)| match model {
        b'-' => given == b'-',
        _ => given.is_ascii_hexdigit(),
    };
    (text.len() == EMPTY_KEY.len() && text.bytes().zip(EMPTY_KEY.bytes()).all(fits))
        .then(|| text.to_lowercase())
}

/// A date has neither a zone nor a fraction of a second.
pub fn is_date(text: &str) -> bool {
    text.parse::<jiff::civil::DateTime>()
        .is_ok_and(|date| text.len() == EMPTY_DATE.len() && date.to_string() == text)
}

/// The collation of a base ignores case and trailing spaces.
pub fn collate(text: &str) -> String {
    text.trim_end_matches(' ').to_lowercase()
}

pub fn compare(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::String(left), Value::String(right)) => collate(left).cmp(&collate(right)),
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        (Value::Number(_), Value::Number(_)) => match (left.as_i64(), right.as_i64()) {
            (Some(left), Some(right)) => left.cmp(&right),
            _ => amount(left).total_cmp(&amount(right)),
        },
        (Value::Array(left), Value::Array(right)) => (left.iter().zip(right))
            .map(|(left, right)| compare(left, right))
            .fold(Ordering::Equal, Ordering::then),
        _ => right.is_null().cmp(&left.is_null()),
    }
}

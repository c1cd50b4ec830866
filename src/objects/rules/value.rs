//! Converts a column's value between the form that the store holds and the form that a caller uses.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use serde_json::{Value, json};

use crate::call::{MAX_EXACT_INTEGER, Problem, are_all_exact};
use crate::objects::model::{Capabilities, Column, Kind, to_number, to_text};

/// Returns a stored value as a caller sees it. A route's own SQL returns values in the same form.
pub fn to_presented(stored: &Value, kind: Kind) -> Value {
    let is_inexact_in_json = |integer: i64| u128::from(integer.unsigned_abs()) > MAX_EXACT_INTEGER;
    match stored {
        Value::Number(number) if number.as_i64().is_some_and(is_inexact_in_json) => {
            number.to_string().into()
        }
        Value::String(text) if kind == Kind::Json && are_all_exact(text.as_bytes()) => {
            serde_json::from_str(text).unwrap_or_else(|_| stored.clone())
        }
        Value::Array(items) => items
            .iter()
            .map(|item| to_presented(item, Kind::Other))
            .collect(),
        Value::Object(_) => {
            let digits = stored["hex"].as_str();
            match digits.and_then(|digits| hex::decode(digits).ok()) {
                Some(bytes) => BASE64_STANDARD.encode(bytes).into(),
                None => stored["real"].clone(),
            }
        }
        _ => stored.clone(),
    }
}

/// Returns what to write for a value that a caller sent.
///
/// The type and the length are checked here, because some stores accept any value in any column.
pub fn to_stored(
    sent: &Value,
    column: &Column,
    capabilities: Capabilities,
) -> Result<Value, Problem> {
    (capabilities.narrow)(to_kind(sent, column, capabilities)?, column)
}

fn to_kind(sent: &Value, column: &Column, capabilities: Capabilities) -> Result<Value, Problem> {
    let expected = |json_type| Problem::Type(vec![json_type]);
    match (column.kind, sent) {
        (_, Value::Null) => Ok(Value::Null),
        (Kind::Json, _) => Ok(sent.to_string().into()),
        (Kind::List, Value::Array(_)) => Ok(sent.clone()),
        (Kind::List, _) => Err(expected("array")),
        (Kind::Boolean, _) => match to_boolean(sent) {
            Some(flag) if capabilities.has_boolean_type => Ok(flag.into()),
            Some(flag) => Ok(u8::from(flag).into()),
            None => Err(expected("boolean")),
        },
        (Kind::Integer | Kind::Untyped, Value::Bool(flag)) => Ok(u8::from(*flag).into()),
        (Kind::Integer, _) => to_integer(sent).map(Value::from).ok_or(expected("integer")),
        (Kind::Decimal, _) => match to_number(sent) {
            Some(_) => Ok(to_text(sent).trim().into()),
            None => Err(expected("number")),
        },
        (Kind::Number | Kind::Float32, _) if !are_all_exact(to_text(sent).as_bytes()) => {
            Err(Problem::Inexact)
        }
        (Kind::Number | Kind::Float32, _) => {
            to_number(sent).map(Value::Number).ok_or(expected("number"))
        }
        (Kind::Untyped, Value::Number(_)) => Ok(sent.clone()),
        // Where the store has no type for time, many databases keep seconds in such a column.
        (Kind::Date | Kind::LocalDateTime | Kind::TextForm, Value::Number(_))
            if !capabilities.has_time_types =>
        {
            Ok(sent.clone())
        }
        (Kind::Date, _) => to_iso_time(sent).ok_or(Problem::Date),
        (Kind::LocalDateTime | Kind::ZonedDateTime, _) => to_iso_time(sent).ok_or(Problem::Time),
        (Kind::Bytes, _) => {
            let bytes = sent
                .as_str()
                .and_then(|text| BASE64_STANDARD.decode(text).ok())
                .ok_or(Problem::Format("Base64".into()))?;
            Ok(json!({ "hex": hex::encode(bytes) }))
        }
        (_, Value::String(_) | Value::Number(_)) => {
            let text = to_text(sent);
            match column.length() {
                Some(limit) if text.chars().count() as u64 > limit => {
                    Err(Problem::Length { sign: "<=", limit })
                }
                _ => Ok(text.into()),
            }
        }
        _ => Err(expected("string")),
    }
}

pub fn to_boolean(sent: &Value) -> Option<bool> {
    match to_text(sent).to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn to_integer(sent: &Value) -> Option<i64> {
    let number = to_number(sent)?;
    if let Some(integer) = number.as_i64() {
        return Some(integer);
    }
    let float = number.as_f64()?;
    let is_exact_integer = float.fract() == 0.0 && float.abs() < MAX_EXACT_INTEGER as f64;
    is_exact_integer.then_some(float as i64)
}

/// Keeps ISO 8601 as it is. Converts `31.01.2025`, which a database may read with the month first.
fn to_iso_time(sent: &Value) -> Option<Value> {
    let text = sent.as_str()?.trim();
    let is_iso = text.get(4..5) == Some("-")
        && (text.parse::<DateTime>().is_ok() || text.parse::<Timestamp>().is_ok());
    if is_iso {
        return Some(text.into());
    }
    let date = Date::strptime("%d.%m.%Y", text).ok()?;
    (date.year() >= 1000).then(|| date.to_string().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::model::fixtures::{LOOSE_STORE, STRICT_STORE, column};

    fn stored(sent: Value, kind: Kind, store: Capabilities) -> Option<Value> {
        to_stored(&sent, &column("c", kind), store).ok()
    }

    #[test]
    fn a_boolean_takes_the_form_of_its_store() {
        let stored_in = |store| stored(json!("TRUE"), Kind::Boolean, store);
        assert_eq!(stored_in(STRICT_STORE), Some(json!(true)));
        assert_eq!(stored_in(LOOSE_STORE), Some(json!(1)));
    }

    #[test]
    fn a_number_is_a_date_only_where_the_store_has_no_time_types() {
        assert_eq!(stored(json!(5), Kind::Date, LOOSE_STORE), Some(json!(5)));
        assert_eq!(stored(json!(5), Kind::Date, STRICT_STORE), None);
    }

    #[test]
    fn a_dotted_date_has_its_day_first() {
        let date = |text| stored(json!(text), Kind::Date, STRICT_STORE);
        assert_eq!(date("01.02.2025"), Some(json!("2025-02-01")));
        assert_eq!(date("01.02.25"), None);
        assert_eq!(date("30.02.2025"), None);
    }

    #[test]
    fn an_integer_is_never_rounded() {
        let integer = |sent| stored(sent, Kind::Integer, STRICT_STORE);
        assert_eq!(integer(json!(" 7 ")), Some(json!(7)));
        assert_eq!(integer(json!(7.0)), Some(json!(7)));
        assert_eq!(integer(json!(7.5)), None);
        assert_eq!(integer(json!(1e18)), None);
    }

    #[test]
    fn the_length_of_a_text_is_counted_in_characters() {
        let mut short = column("c", Kind::Text);
        short.declared = "VARCHAR(3)".into();
        assert!(to_stored(&json!("чай"), &short, LOOSE_STORE).is_ok());
        assert!(to_stored(&json!("teas"), &short, LOOSE_STORE).is_err());
    }

    #[test]
    fn a_presented_value_can_be_sent_back() {
        for (kind, value, presented) in [
            (Kind::Bytes, json!({ "hex": "00ff" }), json!("AP8=")),
            (Kind::Integer, json!(i64::MAX), json!("9223372036854775807")),
            (Kind::Json, json!(r#"{"a":1}"#), json!({ "a": 1 })),
        ] {
            assert_eq!(to_presented(&value, kind), presented);
            assert_eq!(stored(presented, kind, STRICT_STORE), Some(value));
        }
    }
}

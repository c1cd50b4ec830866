//! Binds arguments as PostgreSQL parameters. Each behaves as a literal of its value would.

use std::borrow::Cow;

use serde_json::Value;
use tokio_postgres::types::{Kind, Type};

use crate::call::Args;
use crate::dialect::postgres::{array_text, value_text};
use crate::plan::{Scalar, Slot, SlotKind, Statement};

/// Parameters are sent as text, which the server reads into whatever type each of them has.
pub type Values<'a> = Vec<Option<Cow<'a, str>>>;

pub fn stated_types(statement: &Statement, args: &Args) -> Vec<Type> {
    let slots = statement.slots.iter();
    slots
        .map(|slot| stated_type(slot, &args[slot.param]))
        .collect()
}

/// Returns whether [`values`] depends on the types of the parameters.
pub fn has_array(statement: &Statement, args: &Args) -> bool {
    statement
        .slots
        .iter()
        .any(|slot| args[slot.param].is_array())
}

/// `types` are those that the server gives to the parameters. It is empty if all are stated.
pub fn values<'a>(statement: &Statement, args: &'a Args, types: &[Type]) -> Values<'a> {
    let value = |(index, slot): (usize, &Slot)| {
        let item_type = types.get(index).and_then(item_type);
        Some(match (&args[slot.param], slot.kind) {
            (Value::Null, _) => return None,
            (_, SlotKind::NullTest) => "".into(),
            (Value::Array(items), _) if let Some(item_type) = item_type => {
                array_text(items, matches!(*item_type, Type::JSON | Type::JSONB)).into()
            }
            (single, SlotKind::List) => array_text(std::slice::from_ref(single), false).into(),
            (Value::String(text), _) => text.into(),
            (value, _) => value_text(value).into(),
        })
    };
    statement.slots.iter().enumerate().map(value).collect()
}

/// Numbers and booleans have a type of their own. The server infers any other from the statement.
fn stated_type(slot: &Slot, value: &Value) -> Type {
    match (slot.kind, value, slot.declared) {
        (SlotKind::NullTest, ..) => Type::TEXT,
        (SlotKind::List, ..) => Type::UNKNOWN,
        (_, Value::Number(number), _)
            if number
                .as_i64()
                .is_some_and(|integer| i32::try_from(integer).is_err()) =>
        {
            Type::INT8
        }
        (_, Value::Number(number), declared)
            if number.is_i64() && declared != Some(Scalar::Number) =>
        {
            Type::INT4
        }
        (_, Value::Number(_), _)
        | (_, Value::Null, Some(Scalar::Number))
        | (_, _, Some(Scalar::Decimal)) => Type::NUMERIC,
        (_, Value::Null, Some(Scalar::Integer)) => Type::INT4,
        (_, Value::Bool(_), _) | (_, Value::Null, Some(Scalar::Boolean)) => Type::BOOL,
        _ => Type::UNKNOWN,
    }
}

fn item_type(of: &Type) -> Option<&Type> {
    match of.kind() {
        Kind::Array(item) => Some(item),
        Kind::Domain(base) => item_type(base),
        _ => None,
    }
}

//! Binds arguments as PostgreSQL parameters. Each behaves as a literal of its value would.

use std::error::Error;

use bytes::BytesMut;
use serde_json::Value;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::dialect::postgres::{array_text, value_text};
use crate::plan::{Scalar, Slot, SlotKind};

/// A parameter that is sent as text, which the server reads into whatever type the parameter has.
#[derive(Debug)]
pub struct TextParameter<'a> {
    pub value: &'a Value,
    pub kind: SlotKind,
}

/// Numbers and booleans have a type of their own. The server infers any other from the statement.
pub fn stated_type(slot: &Slot, value: &Value) -> Type {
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
        (_, Value::Number(_), _) | (_, Value::Null, Some(Scalar::Number)) => Type::NUMERIC,
        (_, Value::Null, Some(Scalar::Integer)) => Type::INT4,
        (_, Value::Bool(_), _) | (_, Value::Null, Some(Scalar::Boolean)) => Type::BOOL,
        _ => Type::UNKNOWN,
    }
}

impl ToSql for TextParameter<'_> {
    fn to_sql(
        &self,
        wanted: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let text = match (self.value, self.kind) {
            (Value::Null, _) => return Ok(IsNull::Yes),
            (_, SlotKind::NullTest) => String::new(),
            (Value::Array(items), _) if let Some(item_type) = item_type(wanted) => {
                array(items, item_type)
            }
            (single, SlotKind::List) => array(std::slice::from_ref(single), wanted),
            (value, _) => value_text(value),
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

fn item_type(of: &Type) -> Option<&Type> {
    match of.kind() {
        Kind::Array(item) => Some(item),
        Kind::Domain(base) => item_type(base),
        _ => None,
    }
}

fn array(items: &[Value], item_type: &Type) -> String {
    array_text(items, matches!(*item_type, Type::JSON | Type::JSONB))
}

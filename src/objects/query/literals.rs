//! Prints the values that a filter compares a column with.
//!
//! Such a value is bound, both in the filter and in the caller's own condition. Lookups of
//! different rows then share one statement, which is planned only once. The column gives the
//! parameter its type, so it means the same as the literal.

use std::collections::HashMap;

use serde_json::Value as Json;
use sqlparser::ast::{CastKind, DataType, Expr, UnaryOperator, Value};

use super::filter::Literal;
use super::views::SafeColumn;
use super::{Printer, allowed};
use crate::dialect::LiteralKind;

/// Further values stay literals. A query with so many is not a quick lookup.
const MAX_BOUND_VALUES: usize = 64;

#[derive(Default)]
pub struct BoundValues {
    /// Each value, with the type of its column and its marker. An expression that the caller
    /// repeats must be printed the same, or GROUP BY would not recognize it.
    markers: Vec<(Json, String, String)>,
    /// What to print in place of an expression, by its address in the tree.
    replacements: HashMap<usize, String>,
}

impl BoundValues {
    pub fn replacement(&self, expr: &Expr) -> Option<String> {
        self.replacements.get(&address(expr)).cloned()
    }
}

impl Printer<'_> {
    pub(super) fn compared(&mut self, expr: &Expr, column: SafeColumn) -> Option<Literal> {
        let mut literal = self.literal(expr)?;
        if let Some(value) = self.as_json(expr)
            && let Some(marker) = self.marker(&value, column)
        {
            self.bound
                .replacements
                .insert(address(expr), marker.clone());
            literal.sql = marker;
        }
        Some(literal)
    }

    pub(super) fn compared_list(
        &mut self,
        items: &[Expr],
        column: SafeColumn,
    ) -> Option<Vec<Literal>> {
        let (only, values) = match items {
            [only] if let Some(values) = self.list_parameter(only).ok()? => (only, values),
            _ => {
                return items
                    .iter()
                    .map(|item| self.compared(item, column))
                    .collect();
            }
        };
        let literals = values.iter().map(|value| self.json_literal(value));
        let mut literals: Vec<_> = literals.collect::<Option<_>>()?;
        let mut has_marker = false;
        for (literal, value) in literals.iter_mut().zip(values) {
            if let Some(marker) = self.marker(value, column) {
                literal.sql = marker;
                has_marker = true;
            }
        }
        if has_marker {
            let texts: Vec<_> = literals.iter().map(|literal| &*literal.sql).collect();
            self.bound
                .replacements
                .insert(address(only), texts.join(", "));
        }
        Some(literals)
    }

    pub(super) fn compared_array(&mut self, expr: &Expr) -> Option<Literal> {
        let items = self.list_parameter(expr).ok()??;
        self.spend(items.len())?;
        self.text_literal(&self.model.dialect.array_text(items)?)
    }

    fn as_json(&self, expr: &Expr) -> Option<Json> {
        let Expr::Value(value) = expr else {
            return None;
        };
        match &value.value {
            Value::Number(digits, _) => digits.parse::<i64>().ok().map(Json::from),
            Value::SingleQuotedString(text) => Some(text.as_str().into()),
            Value::Placeholder(name) => self.parameter(name).ok().cloned(),
            _ => None,
        }
    }

    /// Only texts and integers are bound. The database converts a parameter when a row reaches it,
    /// and the conversion of a larger number could fail.
    fn marker(&mut self, value: &Json, column: SafeColumn) -> Option<String> {
        if !value.is_string() && !value.is_i64() {
            return None;
        }
        let declared = &column.stored.declared;
        let markers = &mut self.bound.markers;
        let mut known = markers.iter();
        if let Some((.., marker)) = known.find(|known| (&known.0, &known.1) == (value, declared)) {
            return Some(marker.clone());
        }
        if markers.len() == MAX_BOUND_VALUES {
            return None;
        }
        let marker = self.binder.literal("text", value);
        markers.push((value.clone(), declared.clone(), marker.clone()));
        Some(marker)
    }

    /// An expression that is computed is not a literal, even if it has no column. It could fail
    /// when the first row reaches it, and so reveal that row.
    fn literal(&mut self, expr: &Expr) -> Option<Literal> {
        match expr {
            Expr::Nested(inner) => self.literal(inner),
            Expr::Value(value) => self.plain_literal(&value.value),
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } if let Expr::Value(value) = &**expr
                && let Value::Number(..) = value.value =>
            {
                let number = self.plain_literal(&value.value)?;
                self.counted(number.kind, format!("- {}", number.sql))
            }
            Expr::TypedString(typed) => self.typed_literal(&typed.value.value, &typed.data_type),
            Expr::Cast {
                kind: CastKind::Cast | CastKind::DoubleColon,
                expr,
                data_type,
                ..
            } if let Expr::Value(value) = &**expr => self.typed_literal(&value.value, data_type),
            _ => None,
        }
    }

    fn typed_literal(&mut self, value: &Value, data_type: &DataType) -> Option<Literal> {
        let text = self.plain_literal(value)?;
        let name = allowed::data_type(data_type, self.model).ok()?;
        let kind = match (text.kind, name.as_str()) {
            (LiteralKind::Text, "date" | "timestamp" | "timestamptz") => LiteralKind::Time,
            _ => return None,
        };
        let sql = format!("CAST({} AS {name})", text.sql);
        Some(Literal { kind, sql })
    }

    fn plain_literal(&mut self, value: &Value) -> Option<Literal> {
        match value {
            Value::Number(..) => {
                let digits = self.value(value).ok()?;
                self.counted(LiteralKind::Number, digits)
            }
            Value::SingleQuotedString(text) => self.text_literal(text),
            Value::Boolean(flag) => self.json_literal(&Json::Bool(*flag)),
            Value::Null => self.json_literal(&Json::Null),
            Value::Placeholder(name) => self.json_literal(self.parameter(name).ok()?),
            _ => None,
        }
    }

    fn json_literal(&mut self, value: &Json) -> Option<Literal> {
        match value {
            Json::String(text) => self.text_literal(text),
            Json::Number(number) => self.counted(LiteralKind::Number, format!("({number})")),
            // SQLite would take the word TRUE for a column of that name, even a hidden one.
            Json::Bool(flag) => {
                let stored = self.model.dialect.stored_boolean(*flag);
                self.counted(LiteralKind::Boolean, stored.to_string())
            }
            // Like a text in quotes, it takes the type of the column.
            Json::Null => self.counted(LiteralKind::Text, "NULL".into()),
            Json::Array(_) | Json::Object(_) => None,
        }
    }

    fn text_literal(&mut self, text: &str) -> Option<Literal> {
        self.spend(text.len() + "''".len())?;
        Some(Literal {
            kind: LiteralKind::Text,
            sql: self.string(text).ok()?,
        })
    }

    fn counted(&mut self, kind: LiteralKind, sql: String) -> Option<Literal> {
        self.spend(sql.len())?;
        Some(Literal { kind, sql })
    }

    /// Once the limit on copied values is reached, nothing more is copied.
    fn spend(&mut self, bytes: usize) -> Option<()> {
        let remaining = self.remaining_copied_bytes.checked_sub(bytes);
        self.remaining_copied_bytes = remaining.unwrap_or(0);
        remaining.map(drop)
    }
}

/// Tells a node of the tree from an equal one elsewhere.
pub fn address<T>(node: &T) -> usize {
    std::ptr::from_ref(node).addr()
}

//! Prints names and values, the only pieces whose text the caller chooses.

use serde_json::Value as Json;
use sqlparser::ast::{Expr, Ident, ObjectName, Value};

use super::{PrintResult, Printer, RESERVED, refuse_unlisted, truncate_for_message};
use crate::call::Problem;
use crate::dialect::quoted;

impl Printer<'_> {
    /// The name as the database would understand it.
    pub(super) fn fold_name(&self, name: &Ident) -> PrintResult {
        if name.value.contains('\0') || name.value.to_ascii_lowercase().starts_with(RESERVED) {
            return refuse_unlisted(name);
        }
        self.note_name(&name.value);
        Ok(match name.quote_style {
            Some(_) => name.value.clone(),
            None => self.model.dialect.fold_unquoted_name(&name.value),
        })
    }

    pub(super) fn parts(&self, name: &ObjectName) -> Result<Vec<String>, Problem> {
        name.0
            .iter()
            .map(|part| {
                part.as_ident()
                    .map_or_else(|| refuse_unlisted(name), |part| self.fold_name(part))
            })
            .collect()
    }

    pub(super) fn name(&self, name: &Ident) -> PrintResult {
        Ok(quoted(&self.fold_name(name)?))
    }

    pub(super) fn single_name(&self, name: &ObjectName) -> PrintResult {
        match &self.parts(name)?[..] {
            [only] => Ok(quoted(only)),
            _ => refuse_unlisted(name),
        }
    }

    pub(super) fn column(&mut self, parts: &[Ident]) -> PrintResult {
        let [table, column] = parts else {
            return refuse_unlisted(ObjectName::from(parts.to_vec()));
        };
        let (table, column) = (self.fold_name(table)?, self.fold_name(column)?);
        self.aliases.note_use(&table, &column, self.model);
        Ok(format!("{}.{}", quoted(&table), quoted(&column)))
    }

    pub(super) fn value(&mut self, value: &Value) -> PrintResult {
        match value {
            Value::Number(digits, false)
                if digits.starts_with(|c: char| c.is_ascii_digit() || c == '.')
                    && digits.parse::<f64>().is_ok() =>
            {
                Ok(digits.clone())
            }
            Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => {
                self.string(text)
            }
            Value::DollarQuotedString(text) => self.string(&text.value),
            Value::Boolean(_) | Value::Null => Ok(value.to_string()),
            Value::Placeholder(name) => self.parameter_value(self.parameter(name)?),
            _ => refuse_unlisted(value),
        }
    }

    pub(super) fn string(&self, text: &str) -> PrintResult {
        if text.contains('\0') {
            return refuse_unlisted("NUL");
        }
        Ok(self.model.dialect.string_literal(text))
    }

    /// A value of `params` is printed as the literal that the caller could have written.
    pub(super) fn parameter_value(&mut self, value: &Json) -> PrintResult {
        let literal = match value {
            Json::String(text) => self.string(text)?,
            Json::Array(_) | Json::Object(_) => self.string(&value.to_string())?,
            Json::Null | Json::Bool(_) | Json::Number(_) => format!("({value})"),
        };
        self.count_bytes(literal)
    }
}

impl<'a> Printer<'a> {
    /// Returns the items if the expression is a parameter whose value is an array.
    pub(super) fn list_parameter(&self, expr: &Expr) -> Result<Option<&'a Vec<Json>>, Problem> {
        match expr {
            Expr::Value(value) if let Value::Placeholder(name) = &value.value => {
                Ok(self.parameter(name)?.as_array())
            }
            _ => Ok(None),
        }
    }

    pub(super) fn parameter(&self, placeholder: &str) -> Result<&'a Json, Problem> {
        let Some(name) = placeholder.strip_prefix(':') else {
            return refuse_unlisted(placeholder);
        };
        self.params
            .get(name)
            .ok_or_else(|| Problem::NoValue(truncate_for_message(name)))
    }
}

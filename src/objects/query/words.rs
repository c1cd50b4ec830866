//! Prints names and values, the only pieces whose text the caller chooses.

use serde_json::Value as Json;
use sqlparser::ast::{Expr, Ident, ObjectName, Value};

use super::{OWN, Printed, Printer, shortened, unlisted};
use crate::call::Problem;
use crate::dialect::quoted;

impl Printer<'_> {
    /// The name as the database would understand it.
    pub(super) fn folded(&self, name: &Ident) -> Printed {
        if name.value.contains('\0') || name.value.to_ascii_lowercase().starts_with(OWN) {
            return unlisted(name);
        }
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
                    .map_or_else(|| unlisted(name), |part| self.folded(part))
            })
            .collect()
    }

    pub(super) fn name(&self, name: &Ident) -> Printed {
        Ok(quoted(&self.folded(name)?))
    }

    pub(super) fn single_name(&self, name: &ObjectName) -> Printed {
        match &self.parts(name)?[..] {
            [only] => Ok(quoted(only)),
            _ => unlisted(name),
        }
    }

    pub(super) fn column(&self, parts: &[Ident]) -> Printed {
        // PostgreSQL may read `row.name` as a call of the function `name`. It truncates names to 63
        // bytes.
        let is_call = |name: String| {
            self.model
                .row_functions
                .iter()
                .any(|function| *function == name[..name.floor_char_boundary(63)])
        };
        match parts {
            [table, column] if !is_call(self.folded(column)?) => {
                Ok(format!("{}.{}", self.name(table)?, self.name(column)?))
            }
            _ => unlisted(ObjectName::from(parts.to_vec())),
        }
    }

    pub(super) fn value(&mut self, value: &Value) -> Printed {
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
            Value::Placeholder(name) => self.given(self.parameter(name)?),
            _ => unlisted(value),
        }
    }

    pub(super) fn string(&self, text: &str) -> Printed {
        if text.contains('\0') {
            return unlisted("NUL");
        }
        Ok(self.model.dialect.string_literal(text))
    }

    /// A value of `params` is printed as the literal that the caller could have written.
    pub(super) fn given(&mut self, value: &Json) -> Printed {
        let literal = match value {
            Json::String(text) => self.string(text)?,
            Json::Array(_) | Json::Object(_) => self.string(&value.to_string())?,
            Json::Null | Json::Bool(_) | Json::Number(_) => format!("({value})"),
        };
        self.counted(literal)
    }
}

impl<'a> Printer<'a> {
    /// Returns the items if the expression is a parameter whose value is an array.
    pub(super) fn given_list(&self, expr: &Expr) -> Result<Option<&'a Vec<Json>>, Problem> {
        match expr {
            Expr::Value(value) if let Value::Placeholder(name) = &value.value => {
                Ok(self.parameter(name)?.as_array())
            }
            _ => Ok(None),
        }
    }

    fn parameter(&self, placeholder: &str) -> Result<&'a Json, Problem> {
        let Some(name) = placeholder.strip_prefix(':') else {
            return unlisted(placeholder);
        };
        self.params
            .get(name)
            .ok_or_else(|| Problem::NoValue(shortened(name)))
    }
}

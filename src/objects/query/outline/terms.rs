//! Reads the sides of a comparison: constants, and calls of functions.

use serde_json::Value as Json;
use sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator,
    Value,
};

use crate::objects::query::Printer;

impl Printer<'_> {
    /// Returns the value of a literal, of a parameter, or of such strings joined by `||`.
    pub(super) fn constant(&self, expr: &Expr) -> Option<Json> {
        match expr {
            Expr::Nested(inner) => self.constant(inner),
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } => {
                let number = self.constant(expr)?;
                let integer = number.as_i64().and_then(i64::checked_neg).map(Json::from);
                integer.or_else(|| Some((-number.as_f64()?).into()))
            }
            Expr::BinaryOp {
                left,
                op: BinaryOperator::StringConcat,
                right,
            } => Some(
                [
                    self.constant(left)?.as_str()?,
                    self.constant(right)?.as_str()?,
                ]
                .concat()
                .into(),
            ),
            Expr::Value(value) => match &value.value {
                Value::Number(digits, _) => digits.parse().ok(),
                Value::SingleQuotedString(text) => Some(text.as_str().into()),
                Value::Boolean(flag) => Some((*flag).into()),
                Value::Null => Some(Json::Null),
                Value::Placeholder(name) => self.parameter(name).ok().cloned(),
                _ => None,
            },
            _ => None,
        }
    }
}

/// Returns the name of a function in lower case, and its arguments.
pub fn call(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(Function {
        name,
        args: FunctionArguments::List(list),
        ..
    }) = expr
    else {
        return None;
    };
    let arguments = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    Some((
        name.to_string().to_lowercase(),
        arguments.collect::<Option<_>>()?,
    ))
}

/// LIKE ignores case, so a function that changes only the case of one side changes nothing.
pub fn in_any_case(expr: &Expr) -> &Expr {
    let changes_case = |name: &str| ["lower", "upper", "casefold"].contains(&name);
    let call = call(expr).filter(|(name, _)| changes_case(name));
    call.and_then(|(_, arguments)| arguments.first().copied())
        .unwrap_or(expr)
}

//! Checks the functions, types and operators of a query against the dialect's lists.

use sqlparser::ast::{BinaryOperator, DataType, DateTimeField, TrimWhereField};

use super::{PrintResult, refuse_unlisted, refuse_with_alternative};
use crate::dialect::QueryDialect;

#[rustfmt::skip]
const TIME_FIELDS: &[&str] = &[
    "century", "day", "decade", "dow", "doy", "epoch", "hour", "isodow", "isoyear", "microseconds",
    "milliseconds", "minute", "month", "quarter", "second", "week", "year",
];

pub fn function(name: &str, dialect: &dyn QueryDialect) -> PrintResult {
    let lower = name.to_ascii_lowercase();
    if dialect.keyword_functions().contains(&lower.as_str()) {
        Ok(lower)
    } else if dialect.allows_function(&lower) {
        Ok(dialect.builtin_function(&lower))
    } else {
        refuse_unlisted(format!("{name}()"))
    }
}

/// Checks a function in FROM.
pub fn series(name: &[String], dialect: &dyn QueryDialect) -> PrintResult {
    let functions = dialect.table_functions();
    match name {
        [name] if !functions.is_empty() => listed(name, functions),
        _ => refuse_with_alternative("FROM function()", "WITH RECURSIVE"),
    }
}

/// Checks a function that is written with no brackets.
pub fn clock(name: &str, dialect: &dyn QueryDialect) -> PrintResult {
    listed(name, dialect.clock_functions())
}

pub fn operator(operator: &BinaryOperator, dialect: &dyn QueryDialect) -> PrintResult {
    let text = operator.to_string();
    // The parser takes `>-1` for one operator, where PostgreSQL sees a comparison and a sign.
    match text
        .strip_suffix('-')
        .filter(|start| ["<", "<=", "=", "<>", ">=", ">", "*", "/"].contains(start))
    {
        Some(start) => Ok(format!("{start} -")),
        None => listed(&text, dialect.allowed_operators()),
    }
}

pub fn time_field(field: &DateTimeField) -> PrintResult {
    let text = field.to_string().to_ascii_lowercase();
    let name = text.trim_matches('\'');
    listed(name.trim_end_matches('s'), TIME_FIELDS).or_else(|_| listed(name, TIME_FIELDS))
}

/// Allows a listed type, which may have a size such as `(10,2)` and the brackets of an array.
pub fn data_type(data_type: &DataType, dialect: &dyn QueryDialect) -> PrintResult {
    let text = data_type.to_string();
    let (item, brackets) = text
        .strip_suffix("[]")
        .map_or((text.as_str(), ""), |item| (item, "[]"));
    let is_size = |size: &str| {
        size.split(',')
            .all(|number| number.trim().parse::<u16>().is_ok())
    };
    let (name, size) = match item
        .strip_suffix(')')
        .and_then(|start| start.split_once('('))
    {
        Some((name, size)) if is_size(size) => (name, format!("({size})")),
        _ => (item, String::new()),
    };
    Ok(format!(
        "{}{size}{brackets}",
        listed(name, dialect.allowed_types())?
    ))
}

pub fn trim_function(side: Option<&TrimWhereField>, dialect: &dyn QueryDialect) -> &'static str {
    match side {
        Some(TrimWhereField::Leading) => "ltrim",
        Some(TrimWhereField::Trailing) => "rtrim",
        Some(TrimWhereField::Both) | None => dialect.trim_function(),
    }
}

/// Returns the list's spelling of the word, so that the caller's text is never printed.
fn listed(word: &str, list: &[&str]) -> PrintResult {
    list.iter()
        .find(|listed| listed.eq_ignore_ascii_case(word))
        .map_or_else(|| refuse_unlisted(word), |listed| Ok(listed.to_string()))
}

//! Checks the functions, types and operators of a query against the dialect's lists.

use sqlparser::ast::{BinaryOperator, DataType, DateTimeField, TrimWhereField};

use super::{PrintResult, refuse_unlisted, refuse_with_alternative};
use crate::call::Problem;
use crate::dialect::{QueryDialect, SchemaName, TableFunction};
use crate::objects::model::Model;
use crate::objects::sql::resolve::find_in_schema;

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

/// Checks a built-in function in FROM, and returns the list's spelling of its name.
pub fn table_function(
    name: &str,
    dialect: &dyn QueryDialect,
) -> Result<(&'static str, TableFunction), Problem> {
    let mut functions = dialect.table_functions().iter();
    match functions.find(|(listed, _)| listed.eq_ignore_ascii_case(name)) {
        Some(function) => Ok(*function),
        None if name.eq_ignore_ascii_case("generate_series") => {
            refuse_with_alternative("generate_series()", "WITH RECURSIVE")
        }
        None => refuse_unlisted(name),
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

/// Allows an enum, or a listed type with a size such as `(10,2)`. Each may have the brackets of an
/// array.
pub fn data_type(data_type: &DataType, model: &Model) -> PrintResult {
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
    let name = listed(name, model.dialect.allowed_types()).or_else(|refusal| {
        let found = find_in_schema(&model.enum_types, &name.replace('"', ""));
        found.map(SchemaName::full_name).ok_or(refusal)
    })?;
    Ok(format!("{name}{size}{brackets}"))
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

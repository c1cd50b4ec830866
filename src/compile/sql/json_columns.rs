//! Which result columns a SQLite query builds as JSON.
//!
//! SQLite gives such a column no type, so without this it would reach the caller as a string.

use sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Query, SelectItem, SetExpr, Statement};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::Parser;

const BUILDERS: [&str; 10] = [
    "json",
    "json_array",
    "json_group_array",
    "json_group_object",
    "json_insert",
    "json_object",
    "json_patch",
    "json_remove",
    "json_replace",
    "json_set",
];
/// The parser nests a chain of operators as deep as it is long, and frees it recursively.
const LONGEST_PARSED: usize = 16 << 10;

/// The aliases of those columns. SQL that the parser does not know has none.
pub fn json_columns(sql: &str) -> Vec<String> {
    if sql.len() > LONGEST_PARSED || !sql.to_ascii_lowercase().contains("json") {
        return Vec::new();
    }
    let statements = Parser::parse_sql(&SQLiteDialect {}, sql).unwrap_or_default();
    let items = match statements.first() {
        Some(Statement::Query(query)) => projection(query),
        Some(Statement::Insert(insert)) => insert.returning.as_deref().unwrap_or_default(),
        Some(Statement::Update(update)) => update.returning.as_deref().unwrap_or_default(),
        Some(Statement::Delete(delete)) => delete.returning.as_deref().unwrap_or_default(),
        _ => &[],
    };
    let alias = |item: &SelectItem| match item {
        SelectItem::ExprWithAlias { expr, alias } if builds_json(expr) => Some(alias.value.clone()),
        _ => None,
    };
    items.iter().filter_map(alias).collect()
}

fn projection(query: &Query) -> &[SelectItem] {
    let mut body = &*query.body;
    while let SetExpr::SetOperation { left, .. } = body {
        body = left;
    }
    body.as_select().map_or(&[], |select| &select.projection)
}

fn builds_json(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(inner) => builds_json(inner),
        Expr::Subquery(query) => matches!(
            projection(query),
            [SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }] if builds_json(expr)
        ),
        Expr::Function(function) => match (function.name.to_string().to_ascii_lowercase().as_str(), &function.args) {
            ("coalesce" | "ifnull", FunctionArguments::List(list)) => matches!(
                list.args.first(),
                Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(first))) if builds_json(first)
            ),
            (name, _) => BUILDERS.contains(&name),
        },
        _ => false,
    }
}

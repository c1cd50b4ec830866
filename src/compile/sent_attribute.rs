//! Recognizes a template that is only one attribute of the caller, however it is spelt.

use minijinja::machinery::ast::Expr;
use minijinja::machinery::parse_expr;

use super::pattern::only_expression;
use crate::plan::Template;

/// Each of these filters fails on a missing value, and leaves an empty value empty.
const PLAIN_FILTERS: [&str; 7] = [
    "join",
    "lower",
    "sort",
    "trim",
    "unique",
    "upper",
    "urlencode",
];

/// An attribute that is the whole value of a field in an upstream request.
pub struct SentAttribute {
    pub name: String,
    /// Whether the template has a default. It replaces an absent value, but not an empty one.
    pub has_default: bool,
}

/// Returns the attribute that the template consists of, or `None` if it is anything else.
pub fn sent_attribute(template: &Template) -> Option<SentAttribute> {
    if !template.names.iter().any(|name| name.starts_with("caller")) {
        return None;
    }
    let source = template.sources().into_values().next()?;
    let whole = parse_expr(only_expression(&source)?).ok()?;
    let mut expression = &whole;
    let mut has_default = false;
    while let Expr::Filter(filter) = expression {
        let is_default = matches!(filter.name, "default" | "d") && filter.args.len() == 1;
        if !is_default && !PLAIN_FILTERS.contains(&filter.name) {
            return None;
        }
        has_default |= is_default;
        expression = filter.expr.as_ref()?;
    }
    let is_caller =
        |expression: &Expr| matches!(expression, Expr::Var(variable) if variable.id == "caller");
    let (owner, name) = member(expression)?;
    let is_attribute = match member(owner) {
        Some((root, "attrs")) => is_caller(root),
        _ => is_caller(owner) && !["name", "groups", "attrs"].contains(&name),
    };
    is_attribute.then(|| SentAttribute {
        name: name.into(),
        has_default,
    })
}

/// Splits `owner.name` or `owner['name']` into its two parts.
fn member<'e, 's>(expression: &'e Expr<'s>) -> Option<(&'e Expr<'s>, &'e str)> {
    match expression {
        Expr::GetAttr(lookup) => Some((&lookup.expr, lookup.name)),
        Expr::GetItem(lookup) if let Expr::Const(key) = &lookup.subscript_expr => {
            Some((&lookup.expr, key.value.as_str()?))
        }
        _ => None,
    }
}

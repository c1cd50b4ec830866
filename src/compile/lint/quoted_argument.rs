//! Warns of free text that an upstream request puts between quotes. The service may read the value
//! as a query, and a quote in the argument would then end the string early.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::call::items;
use crate::compile::quoting::{Insertion, Outline};
use crate::diagnostic::Report;
use crate::map::{Http, RouteMap};
use crate::plan::{Param, PathPiece, Plan, Route, SchemaView, Upstream};

const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "null", "array", "object",
];
const FORMATS_WITHOUT_QUOTES: [&str; 8] = [
    "date",
    "date-time",
    "time",
    "duration",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];
/// The depth is limited because the schema of a list may refer to itself.
const MAX_DEPTH: usize = 8;

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        for (http, request) in written.all_requests().zip(route.requests()) {
            check_request(request, http, route, report);
        }
    }
}

fn check_request(request: &Upstream, written: &Http, route: &Route, report: &mut Report) {
    let mut outlines = Vec::new();
    for template in request.fields().flat_map(|field| field.value.templates()) {
        let first_argument = template.names.iter().find(|name| name.starts_with("args"));
        let span = first_argument.map(|name| name.span);
        for (name, source) in template.sources() {
            outlines.push((Outline::of_template(name, &source), span));
        }
    }
    outlines.push((
        path_outline(request),
        written.path.as_ref().map(|path| path.span),
    ));

    let mut reported = BTreeSet::new();
    for (outline, span) in outlines {
        for (insertion, quote) in outline.unescaped_in_quotes() {
            let argument = &insertion.argument;
            let is_free_text = route
                .params
                .iter()
                .find(|param| param.name == *argument && !param.is_filled())
                .is_some_and(|param| may_contain_quote(param, insertion.member.as_deref(), quote));
            if is_free_text && reported.insert(argument.clone()) {
                let message = format!(
                    "`{argument}` is free text between quotes, and a {quote} in it would end them"
                );
                let hint = "escape it as the service expects, such as `| replace(\"'\", \"''\")` \
                            for OData, or give it a `pattern` that has no quote";
                report
                    .warning("quoted-argument", span.unwrap_or(written.span), message)
                    .hint(hint);
            }
        }
    }
}

/// Returns the outline of the path. Percent-encoding does not protect a path such as
/// `/Customers('{name}')`, because the service decodes it before it reads the quotes.
fn path_outline(upstream: &Upstream) -> Outline {
    let mut outline = Outline::default();
    for piece in &upstream.path {
        match piece {
            PathPiece::Text(text) => {
                outline.add_text(&text.replace("%27", "'").replace("%22", "\""))
            }
            PathPiece::Placeholder(field) => outline.add(Insertion::of(&field.argument)),
        }
    }
    outline
}

/// Whether the argument, or this member of it, may contain the quote character.
fn may_contain_quote(param: &Param, member: Option<&str>, quote: char) -> bool {
    let schema = SchemaView::of(&param.schema.json);
    let schema = match member {
        Some(member) if schema.declares_type("object") => schema.member(member),
        _ => schema,
    };
    allows_quote(schema, quote, 0)
}

/// Whether the schema allows the quote character. It does unless one of its keywords excludes it.
fn allows_quote(schema: SchemaView, quote: char, depth: usize) -> bool {
    if depth == MAX_DEPTH {
        return true;
    }
    let alternatives = schema.alternatives();
    if !alternatives.is_empty() {
        return alternatives
            .into_iter()
            .any(|branch| allows_quote(branch, quote, depth + 1));
    }
    let listed = [schema.keyword("enum"), schema.keyword("const")]
        .into_iter()
        .find(|values| !values.is_null());
    if let Some(values) = listed {
        return items(values)
            .iter()
            .any(|value| value.as_str().is_some_and(|text| text.contains(quote)));
    }
    let is_typed = TYPES.iter().any(|name| schema.declares_type(name));
    let format_excludes_quotes = schema
        .format()
        .is_some_and(|format| FORMATS_WITHOUT_QUOTES.contains(&format));
    let pattern = schema.keyword("pattern").as_str();
    let allows_in_text = (schema.declares_type("string") || !is_typed)
        && !format_excludes_quotes
        && pattern.is_none_or(|pattern| pattern_allows_quote(pattern, quote));
    allows_in_text
        || (schema.declares_type("array") && allows_quote(schema.item(), quote, depth + 1))
        || schema.declares_type("object")
}

/// Whether a text that matches the pattern may contain the quote character. A pattern that is not
/// anchored at both ends allows any text next to its match.
fn pattern_allows_quote(pattern: &str, quote: char) -> bool {
    let Ok(tree) = regex_syntax::parse(pattern) else {
        return true;
    };
    let properties = tree.properties();
    !properties.look_set_prefix().contains(Look::Start)
        || !properties.look_set_suffix().contains(Look::End)
        || matches_character(&tree, quote)
}

fn matches_character(tree: &Hir, character: char) -> bool {
    match tree.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).contains(character),
        HirKind::Class(Class::Unicode(class)) => class
            .iter()
            .any(|range| (range.start()..=range.end()).contains(&character)),
        HirKind::Class(Class::Bytes(_)) => true,
        other => other
            .subs()
            .iter()
            .any(|part| matches_character(part, character)),
    }
}

//! A service may read a value of a request as a query of its own. A quote in an argument then ends the text early.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::compile::quoting::{Insertion, Outline};
use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Expected, Handler, Param, PathPiece, Plan, Upstream};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let (Some(http), Handler::Http(upstream)) = (&written.http, &route.handler) else { continue };
        let templates = upstream.fields().flat_map(|field| field.value.templates());
        let in_templates = templates.flat_map(|template| {
            let span = template.names.iter().find(|name| name.starts_with("args")).map(|name| name.span);
            template.sources().into_iter().map(move |(name, source)| (Outline::of_template(name, &source), span))
        });
        let in_path = (path_outline(upstream), http.path.as_ref().map(|path| path.span));
        let mut reported = BTreeSet::new();
        for (outline, span) in in_templates.chain([in_path]) {
            for (Insertion { argument, member, .. }, quote) in outline.unescaped_in_quotes() {
                let param = route.params.iter().find(|param| param.name == *argument && param.attribute().is_none());
                if param.is_some_and(|param| may_hold(param, member.as_deref(), quote))
                    && reported.insert(argument.clone())
                {
                    let message =
                        format!("`{argument}` is free text between quotes, and a {quote} in it would end them");
                    report.warning("quoted-argument", span.unwrap_or(http.span), message).hint(
                        "escape it as the service expects, such as `| replace(\"'\", \"''\")` for OData, or give it a `pattern` that has no quote",
                    );
                }
            }
        }
    }
}

/// The service decodes a placeholder before it reads the quotes of a path such as `/Customers('{name}')`.
fn path_outline(upstream: &Upstream) -> Outline {
    let mut outline = Outline::default();
    for piece in &upstream.path {
        match piece {
            PathPiece::Text(text) => outline.add_text(&text.replace("%27", "'").replace("%22", "\"")),
            PathPiece::Placeholder(field) => outline.add(Insertion::of(&field.argument)),
        }
    }
    outline
}

fn may_hold(param: &Param, member: Option<&str>, quote: char) -> bool {
    let schema = Expected::of(&param.schema.json);
    if schema.takes("object") {
        return !member.is_some_and(|member| schema.member(member).excludes_free_text());
    }
    // One sample for each usual bound of length, and for the formats that allow a quote.
    let samples = ["Q", "aQa", "aaaaaaaaaaaaaaaaQ", "aQa@example.com", "https://example.com/aQa"];
    let texts = samples.map(|sample| Value::from(sample.replace('Q', &quote.to_string())));
    texts.iter().any(|text| param.schema.validator.is_valid(text) || param.schema.validator.is_valid(&json!([text])))
}

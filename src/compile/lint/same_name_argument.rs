//! Reports a caller's argument that goes to the upstream under the name of a `from` argument. The
//! service may read the caller's value, and `from` then restricts nothing.

use crate::call::ArgumentLocation;
use crate::compile::sent_fields::{callers_arguments, named_values, spread_values};
use crate::diagnostic::{Report, Span};
use crate::map::{self, RouteMap};
use crate::plan::{Param, Pattern, Plan, SchemaView, Upstream, may_pass_for_pin, names_overlap};

/// A name that a caller's argument sends.
struct SentName<'a> {
    name: &'a str,
    argument: &'a str,
    /// Where the name goes, if it is a member of the argument.
    as_member_in: Option<ArgumentLocation>,
}

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    // Two arguments with one name in one part of a request are already an error.
    let invalid = report.spans_of(&["invalid-param"]);
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        if route.params.iter().all(|param| param.attribute().is_none()) {
            continue;
        }
        for request in route.operation().requests() {
            let sent = sent_names(request, &route.params);
            for (_, field, value) in named_values(request) {
                if let Pattern::Argument(index) = value
                    && let Some(from) = from_span(written, &route.params[*index])
                    && let Some(other) = sent.iter().find(|sent| is_alike(field, sent.name))
                    && !invalid.contains(&written.span_of(other.argument))
                {
                    let may_have_moved = map.unlocated_from_edits.contains(&from);
                    report_name(other, from, may_have_moved, written, report);
                }
            }
        }
    }
}

/// A pin to an attribute is left out, because pins have a stricter check of their own.
fn from_span(route: &map::Route, param: &Param) -> Option<Span> {
    let declared = route.params.iter().find(|it| *it.name == param.name)?;
    let written = declared.body.as_ref().filter(|body| body.pin.is_none())?;
    Some(written.from.as_ref()?.span)
}

/// The importer drops the signs from a name to make its key, so `region` can take the key that
/// `$region` had.
fn is_alike(one: &str, other: &str) -> bool {
    let letters = |name: &str| {
        name.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    may_pass_for_pin(one, other) || letters(one) == letters(other)
}

fn sent_names<'a>(request: &'a Upstream, params: &'a [Param]) -> Vec<SentName<'a>> {
    let fields = named_values(request);
    let mut sent = Vec::new();
    for (_, name, value) in &fields {
        sent.extend(
            callers_arguments(value, params)
                .first()
                .map(|index| SentName {
                    name,
                    argument: &params[*index].name,
                    as_member_in: None,
                }),
        );
    }
    for (location, value) in spread_values(request) {
        // A call is refused if a member would replace a field beside it.
        let is_refused = |name: &str| {
            let mut beside = fields.iter().filter(|(at, ..)| *at == location);
            beside.any(|(_, field, _)| names_overlap(field, name))
        };
        for index in callers_arguments(value, params) {
            let schema = SchemaView::of(&params[index].schema.json);
            let members = schema.members().into_iter().chain(schema.item().members());
            let names = members
                .map(|(name, _)| name)
                .filter(|name| !is_refused(name));
            sent.extend(names.map(|name| SentName {
                name,
                argument: &params[index].name,
                as_member_in: Some(location),
            }));
        }
    }
    sent
}

fn report_name(
    other: &SentName,
    from: Span,
    may_have_moved: bool,
    route: &map::Route,
    report: &mut Report,
) {
    let SentName {
        name,
        argument,
        as_member_in,
    } = other;
    let message = format!("callers can also send `{name}` to the upstream, through `{argument}`");
    // Removing a member from a schema does not keep callers from sending it.
    let remedy = match as_member_in {
        Some(ArgumentLocation::Body) => {
            format!(
                "give `{argument}` `type: object` and fill `{name}` with a `from` argument `in: body`"
            )
        }
        Some(_) => format!("also fill `{name}` with a `from` argument `in: query`"),
        None => format!("give `{argument}` a `from` too"),
    };
    let remedy = format!("{remedy}, or remove `{argument}`");
    let diagnostic = if may_have_moved {
        let hint = format!("{remedy}; to keep both as they are, write `in` beside this `from`");
        report.error("invalid-override", from, message).hint(hint)
    } else {
        report
            .warning("same-name-argument", from, message)
            .hint(remedy)
    };
    diagnostic.related(route.span_of(argument), "the caller's argument");
}

//! Rewrites the routes of a source that has pins, before they are compiled.
//!
//! A pin to an attribute becomes `from`, so every check and tool treats the two alike.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::CONFLICT_HINT;
use super::schemas::{may_be_other_than_object, only_types, remove_member};
use crate::call::ArgumentLocation;
use crate::compile::http::has_template_with;
use crate::compile::sources::{DATABASE, SERVER, SERVICE, SourceKind, only_source};
use crate::diagnostic::{Report, Span, Spanned};
use crate::map::{self, Definition, PinValue, RouteMap};
use crate::plan::{Method, SchemaView, Target, is_pinned_name};

/// Gives each route the pins of its source, and fills the arguments that it declares or that its
/// request names.
pub fn apply(map: &mut RouteMap, report: &mut Report) {
    if map.pins.is_empty() {
        return;
    }
    for route in &mut map.routes {
        let of_sql = |sql: &map::Sql| source_name(&sql.source, &map.sources, &DATABASE);
        let of_http = |http: &map::Http| source_name(&http.source, &map.sources, &SERVICE);
        let of_forward = |it: &map::Forward| source_name(&it.source, &map.sources, &SERVER);
        let sources: Vec<_> = (route.all_sql().filter_map(of_sql))
            .chain(route.all_requests().filter_map(of_http))
            .chain(route.all_forwards().filter_map(of_forward))
            .collect();
        let is_its_own = |pin: &usize| sources.contains(&map.pins[*pin].source);
        route.pins = (0..map.pins.len()).filter(is_its_own).collect();
        for pin in distinct_pins(route, &map.pins, report) {
            declare_arguments(route, &map.pins[pin], report);
            fill_arguments(route, pin, &map.pins[pin], report);
        }
    }
}

/// Returns the route's pins, with one for each name that several of its sources pin. Its steps share
/// their arguments, so such pins must have one value.
fn distinct_pins(route: &map::Route, pins: &[map::Pin], report: &mut Report) -> Vec<usize> {
    let mut distinct: Vec<usize> = Vec::new();
    for &index in &route.pins {
        let pin = &pins[index];
        let is_namesake = |other: &&map::Pin| {
            other.source != pin.source && is_pinned_name(&other.name, &pin.name)
        };
        match distinct.iter().map(|it| &pins[*it]).find(is_namesake) {
            None => distinct.push(index),
            Some(first) if first.value.value == pin.value.value => {}
            Some(first) => {
                let message = format!(
                    "this route uses `{}` and `{}`, which pin `{}` to different values",
                    first.source, pin.source, *pin.name
                );
                report
                    .error("invalid-pin", route.key.span, message)
                    .related(pin.name.span, "pinned here")
                    .hint("rename one of the pins, or split the route");
            }
        }
    }
    distinct
}

fn source_name(
    named: &Option<Spanned<String>>,
    sources: &[Definition<map::Source>],
    kind: &SourceKind,
) -> Option<String> {
    let name = named.as_deref().or_else(|| only_source(sources, kind));
    name.cloned()
}

/// Declares the arguments that the route uses under the pin's name, and that `params` lacks.
fn declare_arguments(route: &mut map::Route, pin: &map::Pin, report: &mut Report) {
    let mut used = route.key.placeholders.clone();
    let reads = [".", "['", "[\""].map(|access| format!("args{access}{}", *pin.name));
    let reads_pin = |node| reads.iter().any(|text| has_template_with(node, text));
    for http in route.all_requests() {
        let path = http.path.as_deref().map_or("", String::as_str);
        used.extend(path.split(['{', '}']).skip(1).step_by(2).map(str::to_owned));
        if reads.iter().any(|text| path.contains(text)) || http.templates().any(reads_pin) {
            used.push(pin.name.value.clone());
        }
    }
    for forward in route.all_forwards() {
        if let Target::Resource(uri) = &forward.target.value {
            used.extend(uri.variables().map(str::to_owned));
        }
        if forward.templates().any(reads_pin) {
            used.push(pin.name.value.clone());
        }
    }
    for name in used.iter().filter(|name| is_pinned_name(&pin.name, name)) {
        if !route.params.iter().any(|param| has_name(param, name)) {
            let param = declaration(name, pin.name.span, ArgumentLocation::Path, Map::new());
            route.params.push(param);
        }
    }
    if route.http().is_some() {
        for (name, schema) in take_body_members(route, pin, report) {
            let param = declaration(&name, pin.name.span, ArgumentLocation::Body, schema);
            route.params.push(Definition {
                // The route's path may have a placeholder with the member's name.
                name: pin.name.span.with_value(format!("body.{name}")),
                body: param.body.map(|body| map::Param {
                    alias: Some(param.name),
                    ..body
                }),
            });
        }
    }
}

fn has_name(param: &Definition<map::Param>, name: &str) -> bool {
    let alias = param.body.as_ref().and_then(|body| body.alias.as_deref());
    *param.name == name || alias.is_some_and(|alias| alias == name)
}

fn declaration(
    name: &str,
    span: Span,
    location: ArgumentLocation,
    schema: Map<String, Value>,
) -> Definition<map::Param> {
    Definition {
        name: span.with_value(name.into()),
        body: Some(map::Param {
            location: Some(span.with_value(location)),
            ..map::Param::of_schema(map::WrittenSchema::implied(schema, span))
        }),
    }
}

/// Removes the pinned members from the schema of an argument that is the whole body, and returns
/// them with their types.
fn take_body_members(
    route: &mut map::Route,
    pin: &map::Pin,
    report: &mut Report,
) -> Vec<(String, Map<String, Value>)> {
    let whole = route.params.iter_mut().find_map(|param| {
        let body = param.body.as_mut()?;
        let is_whole = body.location.as_deref() == Some(&ArgumentLocation::WholeBody);
        is_whole.then_some((&param.name, &mut body.schema.json))
    });
    let Some((argument, schema)) = whole else {
        return Vec::new();
    };
    let written = Value::Object(schema.clone());
    let written = SchemaView::of(&written);
    let mut pinned = BTreeMap::<_, Vec<_>>::new();
    for (name, member) in written.members() {
        if is_pinned_name(&pin.name, name) {
            pinned.entry(name).or_default().push(member);
            remove_member(schema, name);
        }
    }
    if pinned.is_empty() {
        return Vec::new();
    }
    let mut refuse = |problem: &str, hint: &str| {
        let message = format!(
            "`{}` {problem}, so the pin `{}` cannot join it",
            **argument, *pin.name
        );
        report
            .error("invalid-pin", argument.span, message)
            .related(pin.name.span, "pinned here")
            .hint(hint);
    };
    if may_be_other_than_object(written) {
        refuse("need not be an object", CONFLICT_HINT);
    } else if pinned.keys().any(|name| written.is_discriminated_by(name)) {
        // Without the member, a body could fit several branches, and would then be refused.
        refuse(
            "needs the member to choose a branch of its `oneOf`",
            "keep only the branch of the pinned value, or write `anyOf`",
        );
    }
    schema.insert("type".into(), "object".into());
    let typed = |(name, forms): (&str, Vec<_>)| (name.to_owned(), only_types(&forms));
    pinned.into_iter().map(typed).collect()
}

/// Fills each argument that has the pin's name, for its caller or for its upstream.
fn fill_arguments(route: &mut map::Route, index: usize, pin: &map::Pin, report: &mut Report) {
    for position in 0..route.params.len() {
        let Definition { name, body } = &route.params[position];
        let Some(param) = body else {
            continue;
        };
        let is_pinned = |name: &Spanned<String>| is_pinned_name(&pin.name, name);
        if !is_pinned(name) && !param.alias.as_ref().is_some_and(is_pinned) {
            continue;
        }
        let name = name.clone();
        let location = upstream_location(route, &name, param);
        if let Some(problem) = conflict(route, param, pin) {
            report
                .error("invalid-pin", name.span, problem)
                .related(pin.name.span, "pinned here")
                .hint(CONFLICT_HINT);
        }
        remove_placeholder(route, &name);
        if let Some(param) = &mut route.params[position].body {
            param.location = location.map(|location| name.span.with_value(location));
            fill(param, index, pin, &route.access);
        }
    }
}

/// Says why the pin cannot fill the argument, if it cannot.
pub(super) fn conflict(route: &map::Route, param: &map::Param, pin: &map::Pin) -> Option<String> {
    let name = &pin.name.value;
    let attribute = match &pin.value.value {
        PinValue::Attribute(attribute) => Some(attribute),
        PinValue::Text(_) | PinValue::Variable(_) | PinValue::StandIn(_) => None,
    };
    if param.pin.is_some() {
        Some(format!("the pin `{name}` and another pin fill this"))
    } else if param.from.is_some() && param.from.as_deref() != attribute {
        Some(format!("`from` and the pin `{name}` give this two values"))
    } else if attribute.is_some() && matches!(route.access, Some(map::Access::Public)) {
        Some(format!(
            "the pin `{name}` needs a caller, and the public route `{}` may have none",
            route.key
        ))
    } else {
        None
    }
}

pub(super) fn fill(
    param: &mut map::Param,
    index: usize,
    pin: &map::Pin,
    access: &Option<map::Access>,
) {
    param.pin = Some(index);
    let schema = &mut param.schema.json;
    schema.shift_remove("default");
    match &pin.value.value {
        // This conflict is already reported.
        PinValue::Attribute(_) if matches!(access, Some(map::Access::Public)) => {}
        PinValue::Attribute(name) => param.from = Some(pin.value.span.with_value(name.clone())),
        // The other keywords restrict callers, and the map's author is not one.
        PinValue::Text(_) | PinValue::Variable(_) => {
            *schema = only_types(&[SchemaView::of(&std::mem::take(schema).into())]);
        }
        PinValue::StandIn(_) => schema.clear(),
    }
}

/// Returns where the request would carry the argument if the caller sent it. A pin must not move it.
fn upstream_location(
    route: &map::Route,
    name: &String,
    param: &map::Param,
) -> Option<ArgumentLocation> {
    let method = route.http()?.method.unwrap_or(route.key.method);
    match param.location.as_deref() {
        Some(location) => Some(*location),
        None if route.key.placeholders.contains(name) => Some(ArgumentLocation::Path),
        None if method == Method::Get || param.from.is_some() => None,
        None => Some(route.key.method.default_location()),
    }
}

/// Takes the placeholder's segment out of the path that callers use. The upstream's path keeps it.
fn remove_placeholder(route: &mut map::Route, name: &String) {
    if !route.key.placeholders.contains(name) {
        return;
    }
    let path = route.key.span.with_value(route.key.path.clone());
    if let Some(http) = route.http_mut() {
        http.path.get_or_insert(path);
    }
    route.key = route.key.without(name);
    route.served_at = route.key.pattern.clone();
}

//! What a caller's code depends on: routes, tools, arguments and the shape of answers.

use std::collections::HashMap;

use super::change::{Diff, Impact};
use super::handler::meaning;
use super::schema::narrowing;
use crate::compile::words_of;
use crate::plan::{Data, Engine, Object, Param, Plan, Publication, Route};

pub fn compare(old: &Plan, new: &Plan, diff: &mut Diff) {
    let routes: HashMap<_, _> = new.routes.iter().map(|route| (route.pattern(), route)).collect();
    // A route that was switched off had no caller.
    for before in old.routes.iter().filter(|route| route.is_served || !route.has_path && route.data_tool().is_none()) {
        let after = routes.get(&before.pattern()).copied();
        match after {
            None => diff.add(Impact::Breaking, &before.key, "removed"),
            Some(after) if before.is_served && !after.is_served => {
                diff.add(Impact::Breaking, &before.key, "switched off")
            }
            Some(after) => compare_routes(before, after, (old, new), diff),
        }
        let Some(tool) = &before.publication else { continue };
        let subject = tool.label();
        let is_same_kind = |other: &&Publication| other.kind == tool.kind;
        let kept = new.published(&tool.code).filter(|(_, kept)| is_same_kind(kept));
        match (kept, after.and_then(|after| after.publication.as_ref()).filter(is_same_kind)) {
            (None, Some(renamed)) => diff.add(Impact::Breaking, &subject, format!("renamed to `{}`", renamed.code)),
            (None, None) => diff.add(Impact::Breaking, &subject, "removed"),
            (Some((moved, _)), _) if moved.pattern() != before.pattern() => {
                compare_routes(before, moved, (old, new), diff)
            }
            (Some(_), _) => {}
        }
    }
    if let Some(data) = &old.data {
        compare_objects(data, old.databases[data.database].engine, new.data.as_ref(), diff);
    }
}

fn compare_routes(before: &Route, after: &Route, (old, new): (&Plan, &Plan), diff: &mut Diff) {
    let mut add = |impact, message: String| diff.add(impact, &after.key, message);
    for param in before.sent_params() {
        match counterpart(param, before, after) {
            None => add(Impact::Breaking, format!("the argument `{}` is no longer taken", param.name)),
            Some(now) => compare_params(param, now, &mut add),
        }
    }
    for param in after.sent_params().filter(|param| counterpart(param, after, before).is_none()) {
        let (impact, kind) =
            if param.is_needed() { (Impact::Breaking, "required") } else { (Impact::Review, "optional") };
        add(impact, format!("a new {kind} argument, `{}`", param.name));
    }
    let output = |route: &Route| Some(route.tool()?.output.as_ref()?.schema.clone());
    match (output(before), output(after)) {
        (Some(_), None) if after.tool().is_some() => add(Impact::Breaking, "it no longer promises an `output`".into()),
        (Some(promised), Some(now)) if let Some(keyword) = narrowing(&now.json, &promised.json) => {
            add(Impact::Breaking, format!("its `output` no longer promises `{keyword}`"));
        }
        _ => {}
    }
    let uri = |route: &Route| Some(route.publication.as_ref()?.uri.as_ref()?.text.clone());
    if let Some((_, now)) = uri(before).zip(uri(after)).filter(|(before, now)| before != now) {
        add(Impact::Breaking, format!("its URI is now `{now}`"));
    }
    if before.questions().is_empty() && !after.questions().is_empty() {
        add(Impact::Breaking, "plain HTTP and older clients cannot confirm it, and are refused".into());
    }
    let parts = meaning(before, old).into_iter().zip(meaning(after, new));
    for ((part, _), _) in parts.filter(|(before, after)| before != after) {
        add(Impact::Review, format!("its {part} has changed"));
    }
}

fn compare_params(before: &Param, after: &Param, add: &mut impl FnMut(Impact, String)) {
    let name = &after.name;
    if before.place() != after.place() {
        add(Impact::Breaking, format!("the argument `{name}` has moved to another part of the request"));
    }
    if after.is_needed() && !before.is_needed() {
        add(Impact::Breaking, format!("the argument `{name}` is now required"));
    }
    if let Some(keyword) = narrowing(&before.schema.json, &after.schema.json) {
        add(Impact::Breaking, format!("the argument `{name}` takes less, by its `{keyword}`"));
    }
    if let Some(keyword) = narrowing(&after.schema.json, &before.schema.json) {
        add(Impact::Review, format!("the argument `{name}` takes more, by its `{keyword}`"));
    }
    if before.is_needed() && !after.is_needed() || before.default != after.default {
        add(Impact::Review, format!("leaving out the argument `{name}` now means something else"));
    }
    if before.secret && !after.secret {
        add(Impact::Review, format!("the argument `{name}` is no longer secret"));
    }
}

fn compare_objects(old: &Data, engine: Engine, new: Option<&Data>, diff: &mut Diff) {
    let movements = |object: &Object, data: &Data| {
        let register = |index: usize| (&data.objects[index].layout, data.objects[index].name.to_lowercase());
        let mut all: Vec<_> = object
            .movements
            .iter()
            .map(|movement| {
                let (layout, name) = register(movement.register);
                let recorder = [&layout.recorder, &layout.recorder_type]
                    .map(|column| column.as_ref().map(|column| column.value.clone()));
                (name, recorder, words_of(&movement.query.join(":id"), engine))
            })
            .collect();
        all.sort();
        all
    };
    for before in &old.objects {
        match new.and_then(|new| Some((&new.objects[new.position(&before.name)?], new))) {
            None => diff.add(Impact::Breaking, &before.name, "removed"),
            Some((after, new)) if movements(before, old) != movements(after, new) => {
                diff.add(Impact::Review, &after.name, "its movements have changed");
            }
            Some(_) => {}
        }
    }
}

/// Over plain HTTP a placeholder has only a position. A tool's has a name.
fn counterpart<'r>(param: &Param, own: &Route, other: &'r Route) -> Option<&'r Param> {
    match own.placeholders.iter().position(|index| own.params[*index].name == param.name) {
        Some(position) if own.publication.is_none() || other.publication.is_none() => {
            Some(&other.params[*other.placeholders.get(position)?])
        }
        _ => other.sent_params().find(|other| other.name == param.name),
    }
}

//! Reports an override that takes away more than it names. What it takes may be a restriction.

use super::place::Place;
use crate::diagnostic::{Report, Span, quoted_list};
use crate::map::route::is_displaced;
use crate::map::route_key::RouteKey;
use crate::map::yaml::{MapEntry, Node, NodeKind};
use crate::plan::is_pinned_name;

/// Warns of each key of a base route that an override displaces, although the two could stand
/// together. The override confirms the loss by writing that key as `null`.
pub fn of_displaced_keys(base: &[MapEntry], top: &[MapEntry], report: &mut Report) {
    let can_combine = |one: &str, other: &str| {
        matches!(
            (one, other),
            ("respond", _) | (_, "respond") | ("groups", "profile") | ("profile", "groups")
        )
    };
    let is_named = |key: &str| top.iter().any(|entry| &*entry.key == key);
    for lost in base.iter().filter(|entry| !is_named(&entry.key)) {
        let displacing: Vec<_> = top
            .iter()
            .filter(|entry| !entry.is_written_null())
            .filter(|entry| is_displaced(&lost.key, |key| key == &*entry.key))
            .collect();
        if let Some(cause) = displacing.first()
            && displacing
                .iter()
                .all(|entry| can_combine(&lost.key, &entry.key))
        {
            let message = format!("`{}` also replaces the base's `{}`", cause.key, lost.key);
            let hint = format!("repeat `{0}` to keep it, or write `{0}: null`", lost.key);
            report
                .warning("dropped-key", cause.span, message)
                .related(lost.span, "this is lost")
                .hint(hint);
        }
    }
}

/// Warns of `params: null` over an argument that has `from`. `place` is that of their section.
pub fn of_removal(place: Place, base: &MapEntry, top: &MapEntry, report: &mut Report) {
    let mut params = base.value.entries().iter();
    if place.child(&base.key) == Place::Params
        && let Some(lost) = params.find(|param| param.value.get("from").is_some())
    {
        let message = format!("this also removes `{}`, which `from` fills", lost.key);
        report
            .warning("dropped-key", top.span, message)
            .related(lost.span, "this is lost")
            .hint("remove each argument by its name");
    }
}

/// Warns of a list under `hide` that leaves out a column which the base hides.
pub fn of_replacement(place: Place, base: &MapEntry, top: &MapEntry, report: &mut Report) {
    if place != Place::Hidden || matches!(top.value.kind, NodeKind::Invalid) {
        return;
    }
    let kept = place.base_entries(&top.value);
    let mut lost = place.base_entries(&base.value);
    lost.retain(|column| place.find(&kept, &column.key).is_none());
    if let Some(first) = lost.first() {
        let names = quoted_list(lost.iter().map(|column| &*column.key));
        let message = format!("this list replaces the base's, so it reveals {names}");
        report
            .warning("dropped-key", top.span, message)
            .related(first.span, "this is lost")
            .hint("write `COLUMN: {}` to hide one more column, or `COLUMN: null` to reveal one");
    }
}

/// Warns of a placeholder that a pin fills in the base, and that an override takes from the pin by
/// giving it another name.
pub fn of_unpinned_placeholders(
    base: &RouteKey,
    top: &RouteKey,
    sources: &[MapEntry],
    report: &mut Report,
) {
    let sections = sources.iter().filter_map(|source| source.value.get("pins"));
    for pin in sections.flat_map(Node::entries) {
        for (old, new) in base.placeholders.iter().zip(&top.placeholders) {
            if is_pinned_name(&pin.key, old) && !is_pinned_name(&pin.key, new) {
                let message = format!("this renames `{old}` to `{new}`, which no pin fills");
                report
                    .warning("dropped-key", top.span, message)
                    .related(pin.span, "this is lost")
                    .hint("name the placeholders as the base does");
            }
        }
    }
}

pub fn report_empty_override(key: &str, span: Span, report: &mut Report) {
    let message = format!("this override of `{key}` has no value");
    report
        .error("invalid-override", span, message)
        .hint("write `null` to remove it, or indent the keys that you change below it");
}

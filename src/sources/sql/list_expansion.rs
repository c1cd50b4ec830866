//! Expands an array argument in `IN (:name)` into one parameter for each item, for the engines that
//! cannot take a list as one parameter.

use std::borrow::Cow;

use serde_json::Value;

use crate::call::Args;
use crate::plan::{Slot, SlotKind, Statement};

/// Returns the text with one marker for each item of each list, and with `empty` for an empty list.
/// `marker` may return a replacement for the `?` of a value.
pub fn text<'s>(
    statement: &'s Statement,
    args: &Args,
    empty: &str,
    marker: fn(&Value) -> Option<String>,
) -> Cow<'s, str> {
    let mut text = Cow::from(&statement.text);
    for slot in statement.slots.iter().rev() {
        let markers = match items(slot, args) {
            Some([]) => Some(empty.into()),
            Some(items) => Some(
                items
                    .iter()
                    .map(|item| marker(item).unwrap_or("?".into()))
                    .collect::<Vec<_>>()
                    .join(","),
            ),
            None => marker(&args[slot.param]),
        };
        if let Some(markers) = markers {
            text.to_mut().replace_range(slot.at..=slot.at, &markers);
        }
    }
    text
}

/// Returns the value for each `?` of the expanded text.
pub fn values<'a>(statement: &'a Statement, args: &'a Args) -> impl Iterator<Item = &'a Value> {
    statement.slots.iter().flat_map(|slot| of_slot(slot, args))
}

/// Returns the value for each `?` that one slot expands to.
pub fn of_slot<'a>(slot: &Slot, args: &'a Args) -> &'a [Value] {
    items(slot, args).unwrap_or(std::slice::from_ref(&args[slot.param]))
}

fn items<'a>(slot: &Slot, args: &'a Args) -> Option<&'a [Value]> {
    if slot.kind != SlotKind::List {
        return None;
    }
    args[slot.param].as_array().map(Vec::as_slice)
}

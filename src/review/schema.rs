//! Finds whether one JSON Schema refuses a value that another accepts. When the result is
//! uncertain, it reports a difference.

use std::cmp::Ordering;

use serde_json::Value;

use crate::call::items;
use crate::plan::fingerprint;

/// Keywords that change the meaning of other keywords. Schemas that contain them cannot be compared
/// one keyword at a time.
const INTERACTING_KEYWORDS: [&str; 8] = [
    "not",
    "if",
    "oneOf",
    "contains",
    "prefixItems",
    "patternProperties",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Returns a keyword because of which `new` may accept a value that `old` refuses.
pub fn widening(old: &Value, new: &Value) -> Option<String> {
    if let Some(keyword) = narrowing(new, old) {
        return Some(keyword);
    }
    let keyword = match find_interacting_keyword(old).or_else(|| find_interacting_keyword(new)) {
        Some(keyword) => keyword,
        None if fingerprint::has_loose_reference(old) || fingerprint::has_loose_reference(new) => {
            "$ref"
        }
        None => return None,
    };
    (fingerprint::schema(old) != fingerprint::schema(new)).then(|| keyword.into())
}

fn find_interacting_keyword(schema: &Value) -> Option<&'static str> {
    match schema {
        Value::Array(items) => items.iter().find_map(find_interacting_keyword),
        Value::Object(members) => {
            let at_this_level = INTERACTING_KEYWORDS
                .into_iter()
                .find(|keyword| members.contains_key(*keyword));
            at_this_level.or_else(|| members.values().find_map(find_interacting_keyword))
        }
        _ => None,
    }
}

/// Returns the path to a keyword of `new` that may refuse a value that `old` accepts.
pub fn narrowing(old: &Value, new: &Value) -> Option<String> {
    if *old == false {
        return None;
    }
    let Some(keywords) = new.as_object() else {
        return (*new == false).then(|| "false".into());
    };
    // A property that no longer has its own schema is checked by `additionalProperties`.
    for (name, before) in old["properties"].as_object().into_iter().flatten() {
        let is_removed = new["properties"].get(name).is_none();
        if is_removed && narrowing(before, &new["additionalProperties"]).is_some() {
            return Some(format!("properties.{name}"));
        }
    }
    let mut keywords = keywords
        .iter()
        .filter(|(keyword, _)| !fingerprint::ANNOTATIONS.contains(&keyword.as_str()));
    keywords.find_map(|(keyword, after)| {
        Some(format!("{keyword}{}", narrowing_by(keyword, old, after)?))
    })
}

/// Checks one keyword of the new schema, whose value is `after`. If it may refuse a value that
/// `old` accepts, returns the path below the keyword. The path is empty if the keyword itself
/// refuses the value.
fn narrowing_by(keyword: &str, old: &Value, after: &Value) -> Option<String> {
    let before = &old[keyword];
    let bound_is = |test: fn(Ordering) -> bool| compare_numbers(after, before).is_some_and(test);
    let accepts_as_much = match keyword {
        "items" | "additionalProperties" | "propertyNames" => {
            return narrowing(before, after).map(|path| format!(".{path}"));
        }
        "properties" | "$defs" | "patternProperties" => {
            let otherwise = if keyword == "$defs" {
                &Value::Null
            } else {
                &old["additionalProperties"]
            };
            let member = |(name, after): (&String, &Value)| {
                Some(format!(
                    ".{name}.{}",
                    narrowing(before.get(name).unwrap_or(otherwise), after)?
                ))
            };
            return after.as_object()?.iter().find_map(member);
        }
        "type" => {
            let is_accepted = |old_item: &Value| {
                items(after).contains(old_item)
                    || (old_item == "integer" && items(after).contains(&"number".into()))
            };
            !before.is_null() && items(before).iter().all(is_accepted)
        }
        "enum" => old
            .get("enum")
            .map(items)
            .or(old.get("const").map(std::slice::from_ref))
            .is_some_and(|before| {
                before
                    .iter()
                    .all(|old_item| items(after).contains(old_item))
            }),
        "required" => items(after).iter().all(|name| items(before).contains(name)),
        "anyOf" => {
            let is_kept = |old_item| {
                items(after)
                    .iter()
                    .any(|other| narrowing(old_item, other).is_none())
            };
            !before.is_null() && items(before).iter().all(is_kept)
        }
        "allOf" => items(after).iter().all(|other| {
            items(before)
                .iter()
                .any(|old_item| narrowing(old_item, other).is_none())
        }),
        // A value must match exactly one member, so even a repeated member matters.
        "oneOf" => {
            fingerprint::unordered(items(before).iter().map(fingerprint::without_annotations))
                == fingerprint::unordered(items(after).iter().map(fingerprint::without_annotations))
        }
        "minimum" | "exclusiveMinimum" => bound_is(Ordering::is_le),
        "minLength" | "minItems" | "minProperties" => *after == 0 || bound_is(Ordering::is_le),
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
            bound_is(Ordering::is_ge)
        }
        "uniqueItems" => *after == false || before == after,
        // Null is a valid value of `const`, so an absent keyword must not be treated as null.
        _ => old.get(keyword) == Some(after),
    };
    (!accepts_as_much).then(String::new)
}

/// Compares two numbers, as integers if possible, because a float cannot distinguish large
/// integers.
fn compare_numbers(one: &Value, other: &Value) -> Option<Ordering> {
    let one = one.as_number()?;
    let other = other.as_number()?;
    match (one.as_i128(), other.as_i128()) {
        (Some(one), Some(other)) => Some(one.cmp(&other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

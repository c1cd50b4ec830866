//! Whether one JSON Schema refuses a value that another takes. Where it cannot tell, it says so too.

use std::cmp::Ordering;

use serde_json::Value;

use crate::call::items;
use crate::plan::fingerprint;

/// Keywords that change what another keyword means, so that two schemas cannot be compared one keyword at a time.
const INTERACTING: [&str; 8] = [
    "not",
    "if",
    "oneOf",
    "contains",
    "prefixItems",
    "patternProperties",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// The keyword by which `new` may take what `old` refuses.
pub fn widening(old: &Value, new: &Value) -> Option<String> {
    narrowing(new, old).or_else(|| {
        let reference = || {
            (fingerprint::has_loose_reference(old) || fingerprint::has_loose_reference(new))
                .then_some("$ref")
        };
        let keyword = interacting(old)
            .or_else(|| interacting(new))
            .or_else(reference)?;
        (fingerprint::schema(old) != fingerprint::schema(new)).then(|| keyword.into())
    })
}

fn interacting(schema: &Value) -> Option<&'static str> {
    match schema {
        Value::Array(items) => items.iter().find_map(interacting),
        Value::Object(members) => {
            let own = INTERACTING
                .into_iter()
                .find(|keyword| members.contains_key(*keyword));
            own.or_else(|| members.values().find_map(interacting))
        }
        _ => None,
    }
}

/// The keyword of `new` that may refuse what `old` takes, with the path to it.
pub fn narrowing(old: &Value, new: &Value) -> Option<String> {
    if *old == false {
        return None;
    }
    let Some(keywords) = new.as_object() else {
        return (*new == false).then(|| "false".into());
    };
    // A field that has lost its own schema falls under `additionalProperties`.
    for (name, before) in old["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| new["properties"].get(name).is_none())
    {
        if narrowing(before, &new["additionalProperties"]).is_some() {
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

/// Empty if it is the keyword itself, and not something below it.
fn narrowing_by(keyword: &str, old: &Value, after: &Value) -> Option<String> {
    let before = &old[keyword];
    let bound = |holds: fn(Ordering) -> bool| order(after, before).is_some_and(holds);
    let holds = match keyword {
        "items" | "additionalProperties" | "propertyNames" => {
            return narrowing(before, after).map(|below| format!(".{below}"));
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
            let takes = |own: &Value| {
                items(after).contains(own)
                    || own == "integer" && items(after).contains(&"number".into())
            };
            !before.is_null() && items(before).iter().all(takes)
        }
        "enum" => old
            .get("enum")
            .map(items)
            .or(old.get("const").map(std::slice::from_ref))
            .is_some_and(|before| before.iter().all(|own| items(after).contains(own))),
        "required" => items(after).iter().all(|name| items(before).contains(name)),
        "anyOf" => {
            let is_kept = |own| {
                items(after)
                    .iter()
                    .any(|other| narrowing(own, other).is_none())
            };
            !before.is_null() && items(before).iter().all(is_kept)
        }
        "allOf" => items(after).iter().all(|other| {
            items(before)
                .iter()
                .any(|own| narrowing(own, other).is_none())
        }),
        // A value must fit exactly one member, so even a repeated member counts.
        "oneOf" => {
            fingerprint::unordered(items(before).iter().map(fingerprint::without_annotations))
                == fingerprint::unordered(items(after).iter().map(fingerprint::without_annotations))
        }
        "minimum" | "exclusiveMinimum" => bound(Ordering::is_le),
        "minLength" | "minItems" | "minProperties" => *after == 0 || bound(Ordering::is_le),
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
            bound(Ordering::is_ge)
        }
        "uniqueItems" => *after == false || before == after,
        // Null is a value of `const`, so an absent keyword is not taken for it.
        _ => old.get(keyword) == Some(after),
    };
    (!holds).then(String::new)
}

/// A float does not tell large integers apart.
fn order(one: &Value, other: &Value) -> Option<Ordering> {
    let (one, other) = one.as_number().zip(other.as_number())?;
    match one.as_i128().zip(other.as_i128()) {
        Some((one, other)) => Some(one.cmp(&other)),
        None => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

//! Whether one JSON Schema refuses a value that another takes. Where it cannot tell, it says so too.

use serde_json::Value;

use crate::call::items;

const ANNOTATIONS: [&str; 10] = [
    "description",
    "title",
    "examples",
    "$comment",
    "deprecated",
    "default",
    "readOnly",
    "writeOnly",
    "contentEncoding",
    "contentMediaType",
];

/// Keywords that change what another keyword means, so that two schemas cannot be compared one keyword at a time.
const INTERACTING: [&str; 8] =
    ["not", "if", "oneOf", "contains", "prefixItems", "patternProperties", "unevaluatedItems", "unevaluatedProperties"];

/// The same for schemas that differ only in wording and order.
pub fn canonical(schema: &Value) -> Value {
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let of_keyword = |keyword: &str, value: &Value| match keyword {
        "properties" | "$defs" | "patternProperties" | "dependentSchemas" => {
            value.as_object().into_iter().flatten().map(|(name, member)| (name, canonical(member))).collect()
        }
        "enum" | "required" | "type" => sorted(items(value).iter().cloned()),
        "anyOf" | "oneOf" | "allOf" => sorted(items(value).iter().map(canonical)),
        "prefixItems" => items(value).iter().map(canonical).collect(),
        "const" | "dependentRequired" => value.clone(),
        _ => canonical(value),
    };
    let meaningful = keywords.iter().filter(|(keyword, _)| !ANNOTATIONS.contains(&keyword.as_str()));
    meaningful.map(|(keyword, value)| (keyword, of_keyword(keyword, value))).collect()
}

/// A list that is the same whatever order the values come in.
pub fn sorted(values: impl Iterator<Item = Value>) -> Value {
    let mut values: Vec<_> = values.collect();
    values.iter_mut().for_each(Value::sort_all_objects);
    values.sort_by_cached_key(Value::to_string);
    values.into()
}

/// The keyword by which `new` may take what `old` refuses.
pub fn widening(old: &Value, new: &Value) -> Option<String> {
    narrowing(new, old).or_else(|| {
        let keyword = interacting(old).or_else(|| interacting(new))?;
        (canonical(old) != canonical(new)).then(|| keyword.into())
    })
}

fn interacting(schema: &Value) -> Option<&'static str> {
    match schema {
        Value::Array(items) => items.iter().find_map(interacting),
        Value::Object(members) => {
            let own = INTERACTING.into_iter().find(|keyword| members.contains_key(*keyword));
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
    let Some(keywords) = new.as_object() else { return (*new == false).then(|| "false".into()) };
    // A field that has lost its own schema falls under `additionalProperties`.
    for (name, before) in
        old["properties"].as_object().into_iter().flatten().filter(|(name, _)| new["properties"].get(name).is_none())
    {
        if narrowing(before, &new["additionalProperties"]).is_some() {
            return Some(format!("properties.{name}"));
        }
    }
    let mut keywords = keywords.iter().filter(|(keyword, _)| !ANNOTATIONS.contains(&keyword.as_str()));
    keywords.find_map(|(keyword, after)| Some(format!("{keyword}{}", narrowing_by(keyword, old, after)?)))
}

/// Empty if it is the keyword itself, and not something below it.
fn narrowing_by(keyword: &str, old: &Value, after: &Value) -> Option<String> {
    let before = &old[keyword];
    let bound = |holds: fn(&f64, &f64) -> bool| {
        before.as_f64().zip(after.as_f64()).is_some_and(|(before, after)| holds(&after, &before))
    };
    let holds = match keyword {
        "items" | "additionalProperties" | "propertyNames" => {
            return narrowing(before, after).map(|below| format!(".{below}"));
        }
        "properties" | "$defs" | "patternProperties" => {
            let member = |(name, after): (&String, &Value)| {
                Some(format!(".{name}.{}", narrowing(before.get(name).unwrap_or(&old["additionalProperties"]), after)?))
            };
            return after.as_object()?.iter().find_map(member);
        }
        "type" => {
            let takes =
                |own: &Value| items(after).contains(own) || own == "integer" && items(after).contains(&"number".into());
            !before.is_null() && items(before).iter().all(takes)
        }
        "enum" => old
            .get("enum")
            .or(old.get("const"))
            .is_some_and(|before| items(before).iter().all(|own| items(after).contains(own))),
        "required" => items(after).iter().all(|name| items(before).contains(name)),
        "anyOf" | "oneOf" | "allOf" => {
            let is_same =
                |one, other| narrowing(one, other).is_none() && (keyword == "anyOf" || narrowing(other, one).is_none());
            let is_kept = |own| items(after).iter().any(|other| is_same(own, other));
            !before.is_null()
                && items(before).iter().all(is_kept)
                && (keyword == "anyOf" || items(before).len() == items(after).len())
        }
        "minimum" | "exclusiveMinimum" => bound(f64::le),
        "minLength" | "minItems" | "minProperties" => *after == 0 || bound(f64::le),
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => bound(f64::ge),
        "uniqueItems" => *after == false || before == after,
        _ => before == after,
    };
    (!holds).then(String::new)
}

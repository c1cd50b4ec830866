//! Fingerprints of the parts of a route. A fingerprint is a value that stays the same when only the
//! wording, order or layout of the map changes. `diff` compares them.

use serde_json::{Value, json};

use crate::call::items;
use crate::plan::{ArgumentSource, Param, Pattern, Route, SUBSCHEMA_KEYWORDS, Template};

/// The keywords of JSON Schema that describe a value and do not restrict it.
pub const ANNOTATIONS: [&str; 10] = [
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

/// Returns a list that is the same whatever order the values come in.
pub fn unordered(values: impl Iterator<Item = Value>) -> Value {
    let mut values: Vec<_> = values.collect();
    for value in &mut values {
        value.sort_all_objects();
    }
    values.sort_by_cached_key(Value::to_string);
    values.into()
}

/// Describes where the argument's value comes from. No caller sees the name of a placeholder or of
/// a `from` argument, so those names are left out.
pub fn argument(param: &Param, route: &Route) -> Value {
    match (&param.source, route.placeholder_position(param)) {
        (ArgumentSource::Attribute(name), _) => json!(["from", name, schema(&param.schema.json)]),
        (ArgumentSource::Request(_), Some(position)) => json!(["placeholder", position]),
        (ArgumentSource::Request(_), None) => json!(["argument", param.name]),
        // `diff` compares the values of pins separately.
        (ArgumentSource::Pin(pin), _) => json!(["pin", pin.name, param.schema.json]),
        (ArgumentSource::Person, _) => json!(["asked", param.name]),
    }
}

pub fn pattern(written: &Pattern, route: &Route) -> Value {
    match written {
        Pattern::Literal(value) => json!(["literal", value]),
        Pattern::Argument(index) => argument(&route.params[*index], route),
        Pattern::Json(text) => json!(["json", template(text, route)]),
        Pattern::Text(text) => json!(["text", template(text, route)]),
        Pattern::List(items) => items.iter().map(|item| pattern(item, route)).collect(),
        Pattern::Object(members) => members
            .iter()
            .map(|(name, member)| (name.as_str(), pattern(member, route)))
            .collect(),
    }
}

/// Returns the template's fingerprint. It includes the arguments that the template reads, because
/// the same text means something else when one of them has another source.
pub fn template(template: &Template, route: &Route) -> Value {
    let inputs = route.template_inputs(template);
    let is_read = |param: &&Param| {
        inputs
            .iter()
            .any(|input| input.argument == Some(&param.name))
    };
    let arguments: Value = route
        .params
        .iter()
        .filter(is_read)
        .map(|param| (&param.name, argument(param, route)))
        .collect();
    json!([template.tokens(), arguments])
}

/// Returns the JSON Schema without its annotations, and with its unordered lists sorted.
pub fn schema(schema: &Value) -> Value {
    if has_loose_reference(schema) {
        schema.clone()
    } else {
        without_annotations(schema)
    }
}

/// Whether a reference points at anything but the root or a whole member of `$defs`. It may then
/// point into an annotation or at a position in a list, so neither can be dropped or sorted.
pub fn has_loose_reference(schema: &Value) -> bool {
    let is_plain = |target: &str| {
        target == "#"
            || target
                .strip_prefix("#/$defs/")
                .is_some_and(|name| !name.contains(['/', '%']))
    };
    match schema {
        Value::Array(items) => items.iter().any(has_loose_reference),
        Value::Object(members) => {
            members
                .iter()
                .any(|(key, member)| match (key.as_str(), member) {
                    ("$ref" | "$dynamicRef", Value::String(target)) => !is_plain(target),
                    _ => has_loose_reference(member),
                })
        }
        _ => false,
    }
}

pub fn without_annotations(schema: &Value) -> Value {
    let Some(keywords) = schema.as_object() else {
        return schema.clone();
    };
    let strip_value = |keyword: &str, value: &Value| match keyword {
        "properties" | "$defs" | "patternProperties" | "dependentSchemas" => value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, member)| (name, without_annotations(member)))
            .collect(),
        "enum" | "required" | "type" => unordered(items(value).iter().cloned()),
        "anyOf" | "oneOf" | "allOf" => unordered(items(value).iter().map(without_annotations)),
        "prefixItems" => items(value).iter().map(without_annotations).collect(),
        _ if SUBSCHEMA_KEYWORDS.contains(&keyword) => without_annotations(value),
        _ => value.clone(),
    };
    let meaningful = keywords
        .iter()
        .filter(|(keyword, _)| !ANNOTATIONS.contains(&keyword.as_str()));
    meaningful
        .map(|(keyword, value)| (keyword, strip_value(keyword, value)))
        .collect()
}

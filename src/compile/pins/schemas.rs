//! Edits the schemas of the arguments and the members that a pin fills.

use serde_json::{Map, Value};

use crate::plan::SchemaView;

const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];

pub fn may_be_other_than_object(schema: SchemaView) -> bool {
    TYPES
        .iter()
        .any(|name| *name != "object" && schema.declares_type(name))
}

/// Removes a member from the schema and from its branches. What a `$ref` points to stays, because
/// it may also describe a nested object.
pub fn remove_member(schema: &mut Map<String, Value>, name: &str) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("required", Value::Array(required)) => required.retain(|member| member != name),
            ("properties", Value::Object(members)) => {
                members.shift_remove(name);
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(branches)) => {
                for branch in branches.iter_mut().filter_map(Value::as_object_mut) {
                    remove_member(branch, name);
                }
            }
            _ => {}
        }
    }
}

/// Returns a schema that has only the types of these schemas, and the types of their items.
pub fn only_types(forms: &[SchemaView]) -> Map<String, Value> {
    let items: Vec<_> = forms.iter().map(|form| form.item()).collect();
    let mut schema = type_keyword(forms);
    if forms.iter().any(|form| form.declares_type("array")) {
        schema.insert("items".into(), type_keyword(&items).into());
    }
    schema
}

fn type_keyword(forms: &[SchemaView]) -> Map<String, Value> {
    let is_declared = |name: &&str| forms.iter().any(|form| form.declares_type(name));
    let types: Vec<_> = TYPES.into_iter().filter(is_declared).collect();
    let value = match types[..] {
        [] => return Map::new(),
        [only] => only.into(),
        _ => types.into(),
    };
    Map::from_iter([("type".into(), value)])
}

//! Edits the schemas of the arguments and the members that a pin fills.

use serde_json::{Map, Value, json};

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
    let exclusive = schema.get("oneOf").cloned();
    for (keyword, value) in &mut *schema {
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
    if schema.get("oneOf") != exclusive.as_ref() {
        let_branches_overlap(schema);
    }
}

/// Turns `oneOf` into `anyOf`, because the removed member may be all that told its branches apart.
fn let_branches_overlap(schema: &mut Map<String, Value>) {
    let branches = schema.shift_remove("oneOf").unwrap_or_default();
    if let Some(others) = schema.insert("anyOf".into(), branches)
        && let Value::Array(parts) = schema.entry("allOf").or_insert(json!([]))
    {
        parts.push(json!({ "anyOf": others }));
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

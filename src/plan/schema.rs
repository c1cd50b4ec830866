//! A JSON Schema, ready to validate with and to publish.

use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

pub struct Schema {
    pub json: Value,
    pub validator: Validator,
}

impl Schema {
    pub fn new(json: Value) -> Result<Self, Box<ValidationError<'static>>> {
        let options = jsonschema::options().with_draft(Draft::Draft202012).should_validate_formats(true);
        let validator = options.offline().build(&json).map_err(Box::new)?;
        Ok(Self { json, validator })
    }

    /// The schema as it must read under `properties.NAME` of another, where `#` is that other's root.
    pub fn as_property(&self, name: &str) -> Value {
        let mut json = self.json.clone();
        rebase(&mut json, name);
        json
    }
}

fn rebase(json: &mut Value, name: &str) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| rebase(item, name)),
        Value::Object(members) => {
            for (key, member) in members {
                match member {
                    Value::String(target) if key == "$ref" && target.starts_with('#') => {
                        let name = name.replace('~', "~0").replace('/', "~1");
                        target.insert_str(1, &format!("/properties/{name}"));
                    }
                    other => rebase(other, name),
                }
            }
        }
        _ => {}
    }
}

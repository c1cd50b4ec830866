//! Written schemas into validators.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use serde_json::Value;

use super::Compiler;
use crate::map::WrittenSchema;
use crate::plan::Schema;

impl Compiler<'_> {
    /// Compiles `json`, which is `written` with whatever the gateway adds to it.
    pub(super) fn schema(&mut self, json: Value, written: &WrittenSchema) -> Arc<Schema> {
        self.shared_schema(json).unwrap_or_else(|error| {
            let message = format!("this is not a valid JSON Schema: {error}");
            self.report
                .error("invalid-schema", written.locate(error.instance_path().as_str()), message)
                .hint("schemas follow JSON Schema 2020-12, and `$ref` can point only inside the same schema");
            self.own_schema(Value::Bool(true))
        })
    }

    /// A schema that the gateway wrote itself.
    pub(super) fn own_schema(&mut self, json: Value) -> Arc<Schema> {
        self.shared_schema(json)
            .expect("the gateway's own schemas are valid")
    }

    fn shared_schema(
        &mut self,
        json: Value,
    ) -> Result<Arc<Schema>, Box<jsonschema::ValidationError<'static>>> {
        let mut rules = json.clone();
        rules
            .as_object_mut()
            .map(|keywords| keywords.shift_remove("description"));
        Ok(match self.schemas.entry(rules.to_string()) {
            Entry::Occupied(known)
                if known.get().json.get("description") == json.get("description") =>
            {
                known.get().clone()
            }
            Entry::Occupied(alike) => Arc::new(Schema {
                json,
                validator: alike.get().validator.clone(),
            }),
            Entry::Vacant(place) => place.insert(Arc::new(Schema::new(json)?)).clone(),
        })
    }
}

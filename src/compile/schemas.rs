//! Compiles JSON Schemas into validators, and shares a validator between equal schemas.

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
            let span = written.locate(error.instance_path().as_str());
            let hint = "schemas follow JSON Schema 2020-12, \
                        and `$ref` can point only inside the same schema";
            self.report
                .error("invalid-schema", span, message)
                .hint(hint);
            self.internal_schema(Value::Bool(true))
        })
    }

    /// Compiles a schema that the gateway itself defines.
    pub(super) fn internal_schema(&mut self, json: Value) -> Arc<Schema> {
        self.shared_schema(json)
            .expect("the gateway's own schemas are valid")
    }

    /// Compiles a schema through the cache. Schemas that differ only in their description share one
    /// validator.
    fn shared_schema(
        &mut self,
        json: Value,
    ) -> Result<Arc<Schema>, Box<jsonschema::ValidationError<'static>>> {
        let mut rules = json.clone();
        if let Some(keywords) = rules.as_object_mut() {
            keywords.shift_remove("description");
        }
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
            Entry::Vacant(entry) => entry.insert(Arc::new(Schema::new(json)?)).clone(),
        })
    }
}

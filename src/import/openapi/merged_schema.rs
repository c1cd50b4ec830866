//! Reads several schemas as one, by following `$ref` and flattening `allOf`.

use std::collections::HashSet;

use serde_json::Value;

use super::documents::Documents;
use super::{list, members};
use crate::call::items;

const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];

/// A list of schemas that a value must match all of.
pub struct MergedSchema<'a> {
    pub documents: &'a Documents,
    /// The most specific schema comes first. If two parts have the same keyword, the first one
    /// wins.
    pub parts: Vec<&'a Value>,
}

/// A property of an object, with the schema that each part gives it.
pub struct Property<'a> {
    pub name: &'a str,
    pub required: bool,
    pub schemas: Vec<&'a Value>,
}

impl<'a> MergedSchema<'a> {
    pub fn of(schemas: &[&'a Value], documents: &'a Documents) -> Result<Self, String> {
        let mut parts: Vec<&Value> = Vec::new();
        let mut pending: Vec<_> = schemas.iter().rev().copied().collect();
        while let Some(schema) = pending.pop() {
            if !parts.iter().any(|part| std::ptr::eq(*part, schema)) {
                parts.push(schema);
                if let Some(target) = documents.target(schema)? {
                    pending.push(target);
                }
                pending.extend(list(&schema["allOf"]));
            }
        }
        Ok(Self { documents, parts })
    }

    /// Returns the keyword's value, or JSON null if no part has it.
    pub fn keyword(&self, name: &str) -> &'a Value {
        self.parts
            .iter()
            .find_map(|part| part.get(name))
            .unwrap_or(&Value::Null)
    }

    /// Returns each `oneOf` and `anyOf` list.
    pub fn unions(&self) -> impl Iterator<Item = &'a [Value]> {
        self.parts
            .iter()
            .flat_map(|part| ["oneOf", "anyOf"].map(|key| list(&part[key])))
            .filter(|union| !union.is_empty())
    }

    /// Returns the shortest list of types that any part declares, or else the type that the other
    /// keywords imply.
    pub fn types(&self) -> Vec<&'static str> {
        let types_of = |part: &Value| -> Vec<_> {
            let declared = items(&part["type"]);
            let is_declared = |name: &&str| {
                declared
                    .iter()
                    .filter_map(Value::as_str)
                    .any(|word| word.eq_ignore_ascii_case(name))
            };
            TYPES.into_iter().filter(is_declared).collect()
        };
        let narrowest = self
            .parts
            .iter()
            .map(|part| types_of(part))
            .filter(|types| !types.is_empty())
            .min_by_key(Vec::len);
        narrowest.unwrap_or_else(|| {
            let implied = [("properties", "object"), ("items", "array")]
                .into_iter()
                .find(|(key, _)| !self.keyword(key).is_null());
            implied.map(|(_, name)| name).into_iter().collect()
        })
    }

    pub fn is_nullable(&self) -> bool {
        self.keyword("nullable") == true
            || self.keyword("x-nullable") == true
            || self.types().contains(&"null")
    }

    pub fn has_empty_enum(&self) -> bool {
        self.keyword("enum").as_array().is_some_and(Vec::is_empty)
    }

    pub fn is_compound(&self) -> bool {
        matches!(self.keyword("type").as_str(), Some("object" | "array"))
            || !self.keyword("properties").is_null()
    }

    /// Returns whether its named properties describe it completely.
    pub fn is_plain_object(&self) -> bool {
        let has_more = ["minProperties", "maxProperties", "items"]
            .iter()
            .any(|key| !self.keyword(key).is_null());
        !self.has_unnamed_properties() && !has_more && self.unions().next().is_none()
    }

    pub fn has_unnamed_properties(&self) -> bool {
        let additional = self.keyword("additionalProperties");
        !matches!(additional, Value::Null | Value::Bool(false))
            || !self.keyword("patternProperties").is_null()
    }

    pub fn required(&self) -> Vec<&'a str> {
        let lists = self.parts.iter().flat_map(|part| list(&part["required"]));
        lists.filter_map(Value::as_str).collect()
    }

    /// Returns the name of each property that is declared or required.
    pub fn property_names(&self) -> Vec<&'a str> {
        let declared = self
            .parts
            .iter()
            .rev()
            .flat_map(|part| members(&part["properties"]))
            .map(|(name, _)| name.as_str());
        let mut seen = HashSet::new();
        let names = declared.chain(self.required());
        names.filter(|name| seen.insert(*name)).collect()
    }

    /// Returns the schema that each part gives a property.
    pub fn property_schemas(&self, name: &str) -> Vec<&'a Value> {
        let parts = self.parts.iter();
        parts
            .filter_map(|part| part["properties"].get(name))
            .collect()
    }

    /// Returns the properties that a request can have. That excludes read-only properties, and
    /// optional ones that no value matches.
    pub fn properties(&self) -> Result<Vec<Property<'a>>, String> {
        let required = self.required();
        let mut properties = Vec::new();
        for name in self.property_names() {
            let schemas = self.property_schemas(name);
            let merged = Self::of(&schemas, self.documents)?;
            let required =
                required.contains(&name) || schemas.iter().any(|schema| schema["required"] == true);
            if merged.keyword("readOnly") != true && (required || !merged.has_empty_enum()) {
                properties.push(Property {
                    name,
                    required,
                    schemas,
                });
            }
        }
        Ok(properties)
    }
}

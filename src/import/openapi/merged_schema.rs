//! Reads several schemas as one, by following `$ref` and flattening `allOf`.

use serde_json::Value;

use super::documents::Documents;
use super::{list, members};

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

    pub fn has_empty_enum(&self) -> bool {
        self.keyword("enum").as_array().is_some_and(Vec::is_empty)
    }

    pub fn is_compound(&self) -> bool {
        matches!(self.keyword("type").as_str(), Some("object" | "array"))
            || !self.keyword("properties").is_null()
    }

    /// Returns whether its named properties describe it completely.
    pub fn is_plain_object(&self) -> bool {
        let is_open = !matches!(
            self.keyword("additionalProperties"),
            Value::Null | Value::Bool(false)
        );
        let has_more = [
            "patternProperties",
            "minProperties",
            "maxProperties",
            "items",
        ]
        .iter()
        .any(|key| !self.keyword(key).is_null());
        !is_open && !has_more && self.unions().next().is_none()
    }

    /// Returns the properties that a request can have. That excludes read-only properties, and
    /// optional ones that no value matches.
    pub fn properties(&self) -> Result<Vec<Property<'a>>, String> {
        let required: Vec<_> = self
            .parts
            .iter()
            .flat_map(|part| list(&part["required"]))
            .filter_map(Value::as_str)
            .collect();
        let declared = self
            .parts
            .iter()
            .rev()
            .flat_map(|part| members(&part["properties"]))
            .map(|(name, _)| name.as_str());
        let mut seen = std::collections::HashSet::new();
        let mut properties = Vec::new();
        for name in declared
            .chain(required.iter().copied())
            .filter(|name| seen.insert(*name))
        {
            let schemas: Vec<_> = self
                .parts
                .iter()
                .filter_map(|part| part["properties"].get(name))
                .collect();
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

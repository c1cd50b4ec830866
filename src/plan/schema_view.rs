//! Reads from a JSON Schema which types, format, items and members it expects.

use serde_json::Value;

/// A chain of references that is longer than this is assumed to be a cycle.
const MAX_DEPTH: usize = 8;

/// A view of one schema within the document `root`, which its `$ref`s point into.
#[derive(Clone, Copy)]
pub struct SchemaView<'a> {
    schema: &'a Value,
    root: &'a Value,
}

impl<'a> SchemaView<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self { schema: root, root }
    }

    /// Whether the schema names this JSON type: in `type`, through the values of `enum` or `const`,
    /// or in one of its branches.
    pub fn declares_type(self, type_name: &str) -> bool {
        self.declares_type_within(type_name, MAX_DEPTH)
    }

    pub fn format(self) -> Option<&'a str> {
        self.keyword("format").as_str()
    }

    /// Returns the branches of `anyOf` and `oneOf`.
    pub fn alternatives(self) -> Vec<Self> {
        let branches = ["anyOf", "oneOf"]
            .into_iter()
            .filter_map(|name| self.schema[name].as_array())
            .flatten();
        branches.map(|schema| Self { schema, ..self }).collect()
    }

    /// Returns the schema of an array's items.
    pub fn item(self) -> Self {
        Self {
            schema: self.keyword("items"),
            ..self
        }
    }

    /// Returns the schema of an object's member.
    pub fn member(self, name: &str) -> Self {
        Self {
            schema: &self.keyword("properties")[name],
            ..self
        }
    }

    fn declares_type_within(self, type_name: &str, depth: usize) -> bool {
        match &self.schema["type"] {
            Value::String(name) => name == type_name,
            Value::Array(names) => names.iter().any(|name| name == type_name),
            _ => {
                let mut literals = self.schema["enum"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(self.schema.get("const"));
                if literals.any(|literal| type_of(literal) == type_name) {
                    return true;
                }
                depth > 0
                    && self.branches().any(|schema| {
                        Self { schema, ..self }.declares_type_within(type_name, depth - 1)
                    })
            }
        }
    }

    /// Returns the value of a keyword. If the schema lacks the keyword and exactly one branch has
    /// it, returns that branch's value. Otherwise returns null.
    pub fn keyword(self, name: &str) -> &'a Value {
        if let Some(value) = self.schema.get(name) {
            return value;
        }
        let mut found = self.branches().filter_map(|branch| branch.get(name));
        match found.next() {
            Some(value) if found.next().is_none() => value,
            _ => &Value::Null,
        }
    }

    fn branches(self) -> impl Iterator<Item = &'a Value> {
        let referred = self.schema["$ref"]
            .as_str()
            .and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .filter_map(|name| self.schema[name].as_array())
            .flatten()
            .chain(referred)
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

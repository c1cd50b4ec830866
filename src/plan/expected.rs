//! What a schema asks for, as far as that can be read off it.

use serde_json::Value;

/// References that lead on further than this are taken to go round in a circle.
const DEEPEST: usize = 8;

/// A schema inside `root`, which its `$ref`s point into.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    schema: &'a Value,
    root: &'a Value,
}

impl<'a> Expected<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self { schema: root, root }
    }

    /// Whether it names this JSON type, by itself or through its values or branches.
    pub fn takes(self, wanted: &str) -> bool {
        self.takes_within(wanted, DEEPEST)
    }

    pub fn format(self) -> Option<&'a str> {
        self.keyword("format").as_str()
    }

    /// The branches of its `anyOf` and `oneOf`.
    pub fn alternatives(self) -> Vec<Self> {
        let branches = ["anyOf", "oneOf"]
            .into_iter()
            .filter_map(|name| self.schema[name].as_array())
            .flatten();
        branches.map(|schema| Self { schema, ..self }).collect()
    }

    pub fn item(self) -> Self {
        Self {
            schema: self.keyword("items"),
            ..self
        }
    }

    pub fn member(self, name: &str) -> Self {
        Self {
            schema: &self.keyword("properties")[name],
            ..self
        }
    }

    fn takes_within(self, wanted: &str, depth: usize) -> bool {
        match &self.schema["type"] {
            Value::String(name) => name == wanted,
            Value::Array(names) => names.iter().any(|name| name == wanted),
            _ => {
                let mut literals = self.schema["enum"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(self.schema.get("const"));
                literals.any(|literal| type_of(literal) == wanted)
                    || depth > 0
                        && self
                            .branches()
                            .any(|schema| Self { schema, ..self }.takes_within(wanted, depth - 1))
            }
        }
    }

    /// Its own keyword, or that of the only branch which has it.
    pub fn keyword(self, name: &str) -> &'a Value {
        self.schema.get(name).unwrap_or_else(|| {
            let mut found = self.branches().filter_map(|branch| branch.get(name));
            found
                .next()
                .filter(|_| found.next().is_none())
                .unwrap_or(&Value::Null)
        })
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

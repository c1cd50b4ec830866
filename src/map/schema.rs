//! Reads a JSON Schema as people write it in YAML, and turns it into one that every MCP client
//! accepts.
//!
//! JSON Schema ignores unknown keywords, so a typo such as `maxlength` would check nothing. Here it
//! is reported like any other unknown key.

use serde_json::{Map, Value, json};

use super::scalar::{FromNode, parse_boolean, parse_choice, report_wrong_type};
use super::section::{Section, SectionKeys, expect_mapping};
use super::yaml::{Node, NodeKind, parse};
use crate::diagnostic::{Report, Span};
use crate::plan::SUBSCHEMA_KEYWORDS;

#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "type", "required", "description", "default", "enum", "format", "minimum", "maximum",
    "minLength", "maxLength", "pattern", "items", "minItems", "maxItems", "uniqueItems",
    "properties", "additionalProperties", "title", "examples", "const", "exclusiveMinimum",
    "exclusiveMaximum", "multipleOf", "prefixItems", "contains", "minContains", "maxContains",
    "unevaluatedItems", "patternProperties", "propertyNames", "minProperties", "maxProperties",
    "dependentRequired", "dependentSchemas", "unevaluatedProperties", "allOf", "anyOf", "oneOf",
    "not", "if", "then", "else", "deprecated", "readOnly", "writeOnly", "contentEncoding",
    "contentMediaType", "$ref", "$defs", "$comment", "$schema",
];
const SCHEMA: SectionKeys = SectionKeys {
    label: "a schema",
    known: KEYWORDS,
};
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];

/// A schema as JSON, with the YAML node that it was read from.
pub struct WrittenSchema {
    pub json: Map<String, Value>,
    pub node: Node,
}

impl WrittenSchema {
    /// Returns a schema that the map does not spell out. Findings about it point at `span`.
    pub fn implied(json: Map<String, Value>, span: Span) -> Self {
        let kind = NodeKind::Null;
        Self {
            json,
            node: Node { span, kind },
        }
    }

    /// Reads a schema from a text of its own. The error is the first that a map would get.
    pub fn from_yaml(text: &str) -> Result<Self, String> {
        let mut report = Report::default();
        let file = report.add_file(
            Default::default(),
            if text.is_empty() { "{}" } else { text },
        );
        let schema = parse(file, &mut report).and_then(|node| Self::read(&node, &mut report));
        match report.first_error() {
            Some(error) => Err(error.message.clone()),
            None => schema.ok_or_else(|| "this is not a schema".into()),
        }
    }

    /// Returns the span of the value at a JSON pointer into the schema, or of the nearest value
    /// that can be found.
    pub fn locate(&self, pointer: &str) -> Span {
        let mut node = &self.node;
        for step in pointer.split('/').skip(1) {
            let item = || {
                step.parse()
                    .ok()
                    .and_then(|index: usize| node.items().get(index))
            };
            node = node.get(step).or_else(item).unwrap_or(node);
        }
        node.span
    }
}

impl FromNode for WrittenSchema {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let json = if is_shorthand(node) {
            ensure_items(Map::from_iter([("type".into(), read_types(node, report)?)]))
        } else {
            keywords(&mut Section::open(node, &SCHEMA, report)?)
        };
        Some(Self {
            json,
            node: node.clone(),
        })
    }
}

/// Detects `name: string`, which is short for `name: {type: string}`.
pub fn is_shorthand(node: &Node) -> bool {
    node.text().is_some()
}

/// Returns whether `required` is a flag on the value itself, rather than a list of an object's
/// required fields.
pub fn is_flag(required: &Node) -> bool {
    !matches!(required.kind, NodeKind::List(_))
}

/// Builds a schema from the JSON Schema keywords of a section.
pub fn keywords(section: &mut Section) -> Map<String, Value> {
    let declared = section
        .node("type")
        .and_then(|node| read_types(node, section.report));
    let only_type = declared
        .as_ref()
        .and_then(Value::as_str)
        .unwrap_or_default();
    let mut schema = Map::new();
    for (key, node) in section
        .fields()
        .into_iter()
        .filter(|(key, _)| KEYWORDS.contains(key))
    {
        let value = if key == "type" {
            declared.clone()
        } else {
            read_keyword(key, node, only_type, section.report)
        };
        if let Some(value) = value {
            schema.insert(key.to_owned(), value);
        }
    }
    // A property's `required: true` moves into the object's list of required fields.
    for field in section
        .node("properties")
        .map(Node::entries)
        .unwrap_or_default()
    {
        let flag = field
            .value
            .get("required")
            .filter(|required| is_flag(required));
        if flag.and_then(|flag| bool::read(flag, section.report)) == Some(true)
            && let Value::Array(required) = schema.entry("required").or_insert(json!([]))
            && !required.contains(&json!(*field.key))
        {
            required.push(json!(*field.key));
        }
    }
    ensure_items(schema)
}

fn read_keyword(key: &str, node: &Node, only_type: &str, report: &mut Report) -> Option<Value> {
    Some(match key {
        "$schema" => return None,
        "required" if is_flag(node) => return None,
        "required" => Vec::<String>::read(node, report)?.into(),
        "description" | "title" | "format" | "pattern" | "$ref" | "$comment" => {
            String::read(node, report)?.into()
        }
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => bool::read(node, report)?.into(),
        "default" | "const" => literal(node, only_type),
        "enum" | "examples" => node
            .items()
            .iter()
            .map(|item| literal(item, only_type))
            .collect(),
        _ if SUBSCHEMA_KEYWORDS.contains(&key) => subschema(node, report)?,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => node
            .items()
            .iter()
            .filter_map(|item| subschema(item, report))
            .collect(),
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" => {
            expect_mapping(node, report)?
                .iter()
                .filter_map(|entry| Some((&*entry.key, subschema(&entry.value, report)?)))
                .collect()
        }
        "dependentRequired" | "contentEncoding" | "contentMediaType" => node.to_json(),
        _ => match node
            .text()
            .and_then(|text| text.trim().parse::<serde_json::Number>().ok())
        {
            Some(number) => number.into(),
            None if node.text().is_some() => node.to_json(),
            None => report_wrong_type(node, "a number", report)?,
        },
    })
}

fn subschema(node: &Node, report: &mut Report) -> Option<Value> {
    match node.text().and_then(parse_boolean) {
        Some(accepts_everything) => Some(accepts_everything.into()),
        None => Some(WrittenSchema::read(node, report)?.json.into()),
    }
}

fn read_types(node: &Node, report: &mut Report) -> Option<Value> {
    let mut read_type = |node: &Node| match node.kind {
        NodeKind::Null => Some("null"),
        _ => parse_choice(node, "type", &TYPES.map(|name| (name, name)), report),
    };
    match &node.kind {
        NodeKind::List(items) => items.iter().map(read_type).collect(),
        NodeKind::Null => report_wrong_type(node, "a type", report),
        _ => read_type(node).map(Value::from),
    }
}

/// Reads a literal as the schema's type, because YAML only guesses a scalar's type from its
/// spelling.
fn literal(node: &Node, only_type: &str) -> Value {
    let typed = node.text().and_then(|text| match only_type {
        "string" => Some(text.into()),
        "boolean" => parse_boolean(text).map(Value::Bool),
        "integer" | "number" => text.parse().ok().map(Value::Number),
        _ => None,
    });
    typed.unwrap_or_else(|| node.to_json())
}

/// Gives an array an empty `items` if it has none. Some clients refuse every tool when one array
/// has no `items`.
fn ensure_items(mut schema: Map<String, Value>) -> Map<String, Value> {
    let is_array = match schema.get("type") {
        Some(Value::Array(types)) => types.iter().any(|name| name == "array"),
        other => other.is_some_and(|name| name == "array"),
    };
    if is_array {
        schema.entry("items").or_insert(json!({}));
    }
    schema
}

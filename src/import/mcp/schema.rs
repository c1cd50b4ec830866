//! Converts a part of a server's schema, in any draft, to a whole JSON Schema 2020-12 that a map
//! can hold.
//!
//! Unlike the schemas of an OpenAPI description, these are written for agents, so nothing is
//! shortened.

use std::collections::BTreeSet;
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::advice::move_formats;
use super::drafts::upgraded;
use crate::import::names::{ArgumentKeys, to_ascii};
use crate::import::yaml::indented;
use crate::map::{SCHEMA_KEYWORDS, WrittenSchema};
use crate::plan::{SUBSCHEMA_KEYWORDS, Schema};

type Object = Map<String, Value>;

/// References are written out, because some clients refuse them. A schema that would then be larger
/// than this keeps them.
const MAX_INLINED_BYTES: usize = 32 << 10;
/// The most that one tool's arguments, or its output, may take.
const MAX_BYTES: usize = 1 << 20;
/// Each level may take two of the 64 levels that a map can have.
const MAX_DEPTH: usize = 24;
/// What a schema without keywords counts as.
const SCHEMA_BYTES: usize = 16;
/// A map reads this key as a merge of two sections, even in quotes.
const MERGE_KEY: &str = "<<";
/// These keywords say nothing about a value once the references are resolved.
const BOOKKEEPING: [&str; 6] = ["$schema", "$id", "$anchor", "$ref", "$defs", "definitions"];
#[rustfmt::skip]
const ANNOTATIONS: [&str; 8] = [
    "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment",
];

/// Converts the parts of one document.
pub struct Converter<'a> {
    document: &'a Value,
    bytes: usize,
    /// `bytes` may not pass this in the current attempt.
    limit: usize,
    inlines: bool,
    /// The targets of the references that are being written out.
    open: Vec<&'a Value>,
    /// The targets that go into `$defs`, with their names there.
    shared: Vec<(&'a Value, String)>,
    names: ArgumentKeys,
    notes: BTreeSet<String>,
}

impl<'a> Converter<'a> {
    pub fn new(document: &'a Value) -> Self {
        Self {
            document,
            bytes: 0,
            limit: 0,
            inlines: true,
            open: Vec::new(),
            shared: Vec::new(),
            names: ArgumentKeys::default(),
            notes: BTreeSet::new(),
        }
    }

    /// Returns the schema exactly as the compiler will read it from the map.
    pub fn convert(&mut self, schema: &Value) -> Result<Object, String> {
        let mut converted = self
            .attempt(schema, true)
            .or_else(|_| self.attempt(schema, false))?;
        move_formats(&mut converted);
        let read = WrittenSchema::from_yaml(&indented(&converted.into()))?;
        match Schema::new(read.json.clone().into()) {
            Ok(_) => Ok(read.json),
            Err(error) => Err(format!("its schema is not valid: {}", error.masked())),
        }
    }

    /// Returns a sentence about each thing that the last conversion left out.
    pub fn take_notes(&mut self) -> Vec<String> {
        Vec::from_iter(std::mem::take(&mut self.notes))
    }

    fn attempt(&mut self, schema: &Value, inlines: bool) -> Result<Object, String> {
        *self = Self {
            bytes: self.bytes,
            limit: match inlines {
                true => MAX_BYTES.min(self.bytes + MAX_INLINED_BYTES),
                false => MAX_BYTES,
            },
            inlines,
            ..Self::new(self.document)
        };
        let mut converted = self.object(schema, 0)?;
        let mut definitions = Object::new();
        while let Some((target, name)) = self.shared.get(definitions.len()).cloned() {
            definitions.insert(name, self.subschema(target, 1)?);
        }
        if !definitions.is_empty() {
            converted.insert("$defs".into(), definitions.into());
        }
        Ok(converted)
    }

    fn subschema(&mut self, schema: &Value, depth: usize) -> Result<Value, String> {
        match schema {
            Value::Bool(_) => self.spend(SCHEMA_BYTES).map(|()| schema.clone()),
            _ => self.object(schema, depth).map(Value::from),
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Result<Object, String> {
        self.spend(SCHEMA_BYTES)?;
        if depth > MAX_DEPTH {
            return Err(format!("its schema has more than {MAX_DEPTH} levels"));
        }
        let keywords = match schema {
            Value::Object(keywords) => upgraded(keywords),
            Value::Bool(true) => return Ok(Object::new()),
            Value::Bool(false) => return Ok(Object::from_iter([("not".into(), json!({}))])),
            _ => {
                self.notes.insert("a part of it is no schema".into());
                return Ok(Object::new());
            }
        };
        let mut converted = Object::new();
        for (key, value) in keywords {
            if BOOKKEEPING.contains(&key) {
                continue;
            }
            self.spend(key.len())?;
            match self.keyword(key, &value, depth + 1)? {
                Some(value) => drop(converted.insert(key.into(), value)),
                None => drop(self.notes.insert(format!("`{key}` is left out"))),
            }
        }
        if let Some(reference) = schema["$ref"].as_str() {
            converted = self.with_reference(converted, reference, depth)?;
        }
        Ok(converted)
    }

    /// Returns `None` for a keyword that is unknown, or whose value is wrong.
    fn keyword(&mut self, key: &str, value: &Value, depth: usize) -> Result<Option<Value>, String> {
        Ok(match (key, value) {
            _ if SUBSCHEMA_KEYWORDS.contains(&key) => Some(self.subschema(value, depth)?),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(items))
                if !items.is_empty() =>
            {
                let converted = items.iter().map(|item| self.subschema(item, depth));
                Some(converted.collect::<Result<_, _>>()?)
            }
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(members)) => {
                let mut converted = Object::new();
                for (name, member) in members {
                    self.spend(name.len())?;
                    if name == MERGE_KEY {
                        self.notes.insert(format!("`{name}` is left out"));
                    } else {
                        converted.insert(name.clone(), self.subschema(member, depth)?);
                    }
                }
                Some(converted.into())
            }
            _ => {
                self.spend(value.to_string().len())?;
                is_valid(key, value).then(|| value.clone())
            }
        })
    }

    /// Adds the schema that `reference` names to the keywords that stand beside it.
    fn with_reference(
        &mut self,
        mut beside: Object,
        reference: &str,
        depth: usize,
    ) -> Result<Object, String> {
        self.spend(reference.len())?;
        let Some(target) = resolve(self.document, reference) else {
            let note = format!("`{reference}` is not in the schema, so any value passes there");
            self.notes.insert(note);
            return Ok(beside);
        };
        let is_shared = self.shared.iter().any(|(it, _)| ptr::eq(*it, target));
        if !self.inlines || is_shared || self.open.iter().any(|it| ptr::eq(*it, target)) {
            let name = self.share(target, reference);
            beside.insert("$ref".into(), format!("#/$defs/{name}").into());
            return Ok(beside);
        }
        self.open.push(target);
        let mut referred = self.object(target, depth + 1)?;
        self.open.pop();
        let adds_no_rule = |(key, value): (&String, &Value)| {
            ANNOTATIONS.contains(&key.as_str()) || referred.get(key) == Some(value)
        };
        if beside.iter().all(adds_no_rule) {
            referred.extend(beside);
            return Ok(referred);
        }
        add_rule(&mut beside, referred.into());
        Ok(beside)
    }

    /// Returns the target's name in `$defs`.
    fn share(&mut self, target: &'a Value, reference: &str) -> String {
        if let Some((_, name)) = self.shared.iter().find(|(it, _)| ptr::eq(*it, target)) {
            return name.clone();
        }
        let last_step = reference.rsplit('/').next().unwrap_or_default();
        let name = self.names.claim(&to_ascii(last_step, ""), "schema");
        self.shared.push((target, name.clone()));
        name
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes;
        if self.bytes > self.limit {
            return Err(format!("its schemas take over {} MiB", MAX_BYTES >> 20));
        }
        Ok(())
    }
}

/// Returns the part of the document that a reference such as `#/$defs/Item` names.
pub fn resolve<'a>(document: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
    document.pointer(&pointer)
}

/// Moves an object's list of required fields into `allOf`. In `params`, `required` is either that
/// list or the argument's own flag.
pub fn require_apart(schema: &mut Object) {
    if let Some(fields) = schema.shift_remove("required") {
        add_rule(schema, json!({ "required": fields }));
    }
}

fn add_rule(schema: &mut Object, rule: Value) {
    if let Value::Array(rules) = schema.entry("allOf").or_insert(json!([])) {
        rules.push(rule);
    }
}

/// Whether a map can have this keyword with this value, which contains no schema.
fn is_valid(key: &str, value: &Value) -> bool {
    match key {
        "description" | "title" => value.is_string(),
        _ => {
            SCHEMA_KEYWORDS.contains(&key)
                && !has_merge_key(value)
                && Schema::new(json!({ key: value })).is_ok()
        }
    }
}

fn has_merge_key(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_merge_key),
        Value::Object(members) => {
            members.contains_key(MERGE_KEY) || members.values().any(has_merge_key)
        }
        _ => false,
    }
}

//! Reads from a JSON Schema which types, format, items and members it expects.

use std::collections::{BTreeSet, HashMap};
use std::{iter, ptr};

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
        let has_type =
            |schema: &Value| matches!(schema["type"], Value::String(_) | Value::Array(_));
        let mut schemas = self.with_branches(|schema| !has_type(schema));
        schemas.any(|view| view.names_type(type_name))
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

    /// Returns each member that the schema or one of its branches describes or requires. A name may
    /// occur several times.
    pub fn members(self) -> Vec<(&'a str, Self)> {
        let mut members = Vec::new();
        for branch in self.with_branches(|_| true) {
            let described = branch.schema["properties"]
                .as_object()
                .into_iter()
                .flatten();
            let names = described.map(|(name, _)| name.as_str());
            let names = names.chain(branch.required());
            members.extend(names.map(|name| (name, branch.member(name))));
        }
        members
    }

    /// Whether the branches of a `oneOf`, at any depth, allow different values of this member.
    pub fn is_discriminated_by(self, name: &str) -> bool {
        self.with_branches(|_| true).any(|view| {
            let branches = view.schema["oneOf"].as_array().into_iter().flatten();
            let mut values = branches.map(|schema| {
                let member = Self { schema, ..self }.member(name);
                [member.keyword("const"), member.keyword("enum")]
            });
            let first = values.next();
            values.any(|other| Some(other) != first)
        })
    }

    /// Returns a member that passes `test`, if every value must have such a member. For a list, the
    /// members of its items count.
    pub fn needed_member(self, test: &dyn Fn(&str) -> bool) -> Option<&'a str> {
        self.needed_within(test, false, MAX_DEPTH, &mut HashMap::new())
    }

    /// `known` has the earlier results, because many references may lead to one schema.
    fn needed_within(
        self,
        test: &dyn Fn(&str) -> bool,
        is_item: bool,
        depth: usize,
        known: &mut HashMap<(*const Value, bool, usize), Option<&'a str>>,
    ) -> Option<&'a str> {
        let depth = depth.checked_sub(1)?;
        let key = (ptr::from_ref(self.schema), is_item, depth);
        if let Some(needed) = known.get(&key) {
            return *needed;
        }
        let mut within =
            |schema, is_item| Self { schema, ..self }.needed_within(test, is_item, depth, known);
        let branches = |keyword: &str| self.schema[keyword].as_array().into_iter().flatten();
        let mut parts = branches("allOf").chain(self.referred());
        let needed = (self.required().find(|name| test(name)))
            .or_else(|| parts.find_map(|part| within(part, is_item)))
            .or_else(|| {
                ["anyOf", "oneOf"].into_iter().find_map(|keyword| {
                    let found = branches(keyword).map(|branch| within(branch, is_item));
                    found.collect::<Option<Vec<_>>>()?.pop()
                })
            })
            .or_else(|| within(self.schema.get("items").filter(|_| !is_item)?, true));
        known.insert(key, needed);
        needed
    }

    fn required(self) -> impl Iterator<Item = &'a str> {
        let names = self.schema["required"].as_array().into_iter().flatten();
        names.filter_map(Value::as_str)
    }

    fn names_type(self, type_name: &str) -> bool {
        match &self.schema["type"] {
            Value::String(name) => name == type_name,
            Value::Array(names) => names.iter().any(|name| name == type_name),
            _ => {
                let literals = self.schema["enum"].as_array().into_iter().flatten();
                let mut literals = literals.chain(self.schema.get("const"));
                literals.any(|literal| type_of(literal) == type_name)
            }
        }
    }

    /// Returns the schema, and at any depth the branches of each schema that passes `is_open`. A
    /// schema may refer to itself, so each reference is followed only once.
    fn with_branches(self, is_open: impl Fn(&Value) -> bool) -> impl Iterator<Item = Self> {
        let mut waiting = Vec::new();
        let mut followed = BTreeSet::new();
        iter::successors(Some(self), move |view| {
            if is_open(view.schema) {
                let referred = view
                    .referred()
                    .filter(|to| followed.insert(ptr::from_ref(*to)));
                waiting.extend(view.own_branches().chain(referred));
            }
            waiting.pop().map(|schema| Self { schema, ..self })
        })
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

    fn referred(self) -> Option<&'a Value> {
        let target = self.schema["$ref"].as_str()?;
        self.root.pointer(target.strip_prefix('#')?)
    }

    fn branches(self) -> impl Iterator<Item = &'a Value> {
        self.own_branches().chain(self.referred())
    }

    fn own_branches(self) -> impl Iterator<Item = &'a Value> {
        ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .filter_map(|name| self.schema[name].as_array())
            .flatten()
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

//! A description's schema, in any of its dialects, as a self-contained JSON Schema of a usable size.
//!
//! A schema is made smaller only by leaving out optional properties that lie deep or repeat their
//! parent. What fits the smaller one still fits the original, and a caller may still send them.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::arguments::Argument;
use super::conjunction::MergedSchema;
use super::documents::Documents;
use super::{list, summarize};
use crate::call::{ArgumentLocation, items};
use crate::plan::CHECKED_FORMATS;

type Object = Map<String, Value>;

/// Holds what the importer has to say of a schema, until that is added to its description.
const REMARK: &str = "$comment";
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];
const INFORMATIVE_FORMATS: [&str; 3] = ["int32", "int64", "byte"];
const COUNT_KEYWORDS: [&str; 6] = [
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];
/// These two hold even for required properties, and keep a map within its own limits.
const MAX_DEPTH: usize = 16;
const MAX_PARTS: usize = 2000;
const MAX_DESCRIPTION_BYTES: usize = 400;
const MAX_INNER_DESCRIPTION_BYTES: usize = 160;

pub fn size(schema: &impl Serialize) -> usize {
    serde_json::to_vec(schema).map_or(0, |json| json.len())
}

/// The deepest form that takes at most `budget` bytes, or else the shallowest.
pub fn for_argument(
    argument: &Argument,
    is_form: bool,
    documents: &Documents,
    budget: usize,
) -> Result<Object, String> {
    let mut schema = Object::new();
    for levels in 0..MAX_DEPTH {
        let mut converter = Converter {
            documents,
            ancestors: Vec::new(),
            parts: 0,
            was_truncated: false,
        };
        let deeper = converter.convert(&argument.schemas, levels)?;
        if levels > 0 && size(&deeper) > budget {
            break;
        }
        schema = deeper;
        if !converter.was_truncated {
            break;
        }
    }

    let merged = MergedSchema::of(&argument.schemas, documents)?;
    let described = argument
        .description
        .or(merged.keyword("description").as_str())
        .unwrap_or_default();
    let mut sentences = vec![summarize(described, MAX_DESCRIPTION_BYTES)];
    if let Some(form) = argument.text_form {
        schema = Object::from_iter([("type".into(), "string".into())]);
        sentences.push(format!("Give it as {form}"));
    } else if !merged.keyword("default").is_null() {
        // As a `default` the gateway would send it, and a partial update would overwrite a field.
        sentences.push(summarize(
            &format!("Default: {}", merged.keyword("default")),
            MAX_INNER_DESCRIPTION_BYTES,
        ));
    }
    set_description(&mut schema, sentences);

    let carries_null = matches!(
        argument.location,
        ArgumentLocation::Body | ArgumentLocation::WholeBody
    ) && !is_form;
    if !carries_null {
        remove_null(&mut schema);
    }
    if argument.location == ArgumentLocation::Path
        && !["enum", "anyOf", "pattern", "format"]
            .iter()
            .any(|key| schema.contains_key(*key))
        && schema
            .get("type")
            .is_none_or(|type_name| type_name == "string")
    {
        schema.insert("type".into(), "string".into());
        schema.entry("minLength").or_insert(1.into());
    }
    Ok(schema)
}

struct Converter<'a> {
    documents: &'a Documents,
    /// The schemas that enclose the one being converted.
    ancestors: Vec<Vec<&'a Value>>,
    parts: usize,
    /// More levels would give more.
    was_truncated: bool,
}

impl<'a> Converter<'a> {
    /// Keeps optional properties for `levels` levels of objects.
    fn convert(&mut self, schemas: &[&'a Value], levels: usize) -> Result<Object, String> {
        let merged = MergedSchema::of(schemas, self.documents)?;
        let mut schema = simple_keywords(&merged);
        self.parts += 1;
        if self.repeats_ancestor(&merged)
            || self.ancestors.len() >= MAX_DEPTH
            || self.parts > MAX_PARTS
        {
            return Ok(schema);
        }
        self.ancestors.push(merged.parts.clone());
        self.add_items(&merged, levels, &mut schema)?;
        self.add_properties(&merged, levels, &mut schema)?;
        for union in merged.unions() {
            self.add_union(union, levels, &mut schema)?;
        }
        self.ancestors.pop();
        if !self.ancestors.is_empty() {
            let description = schema
                .get("description")
                .and_then(Value::as_str)
                .map(str::to_owned);
            set_description(&mut schema, description.into_iter().collect());
        }
        if merged.keyword("nullable") == true || merged.keyword("x-nullable") == true {
            allow_null(&mut schema);
        }
        Ok(schema)
    }

    /// Whether it has the very properties, items or branches of a schema that encloses it.
    fn repeats_ancestor(&self, merged: &MergedSchema) -> bool {
        let has_children = |part: &&&Value| {
            [
                "properties",
                "items",
                "oneOf",
                "anyOf",
                "additionalProperties",
            ]
            .iter()
            .any(|key| part.get(key).is_some())
        };
        let mut parts = merged.parts.iter().filter(has_children).peekable();
        parts.peek().is_some()
            && parts.all(|part| {
                self.ancestors
                    .iter()
                    .flatten()
                    .any(|outer| std::ptr::eq(*outer, *part))
            })
    }

    fn add_items(
        &mut self,
        merged: &MergedSchema<'a>,
        levels: usize,
        schema: &mut Object,
    ) -> Result<(), String> {
        let items: Vec<_> = merged
            .parts
            .iter()
            .filter_map(|part| part.get("items"))
            .collect();
        if !items.is_empty() {
            schema.insert("items".into(), self.convert(&items, levels)?.into());
        }
        let tuple = items
            .iter()
            .find_map(|items| items.as_array())
            .map_or(list(merged.keyword("prefixItems")), Vec::as_slice);
        if !tuple.is_empty() {
            let converted = tuple
                .iter()
                .map(|item| self.convert(&[item], levels).map(Value::from));
            schema.insert("prefixItems".into(), converted.collect::<Result<_, _>>()?);
        }
        Ok(())
    }

    fn add_properties(
        &mut self,
        merged: &MergedSchema<'a>,
        levels: usize,
        schema: &mut Object,
    ) -> Result<(), String> {
        let (mut properties, mut required, mut unlisted) = (Object::new(), Vec::new(), Vec::new());
        for property in merged.properties()? {
            if !property.required && (levels == 0 || self.is_recursive(&property.schemas)?) {
                self.was_truncated |= levels == 0;
                unlisted.push(property.name);
                continue;
            }
            properties.insert(
                property.name.into(),
                self.convert(&property.schemas, levels.saturating_sub(1))?
                    .into(),
            );
            required.extend(property.required.then_some(property.name));
        }
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        if !unlisted.is_empty() {
            let mention = summarize(
                &format!("Also takes: {}", unlisted.join(", ")),
                MAX_INNER_DESCRIPTION_BYTES,
            );
            schema.insert(REMARK.into(), mention.into());
            return Ok(());
        }
        match merged.keyword("additionalProperties") {
            Value::Bool(false)
                if merged.unions().next().is_none()
                    && merged.keyword("patternProperties").is_null() =>
            {
                schema.insert("additionalProperties".into(), false.into());
            }
            others @ Value::Object(_) => drop(schema.insert(
                "additionalProperties".into(),
                self.convert(&[others], levels)?.into(),
            )),
            _ => {}
        }
        Ok(())
    }

    fn is_recursive(&self, schemas: &[&'a Value]) -> Result<bool, String> {
        let merged = MergedSchema::of(schemas, self.documents)?;
        Ok(self.repeats_ancestor(&merged)
            || self.repeats_ancestor(&MergedSchema::of(
                &[merged.keyword("items")],
                self.documents,
            )?))
    }

    /// `oneOf` becomes `anyOf`: branches often overlap, and it is for the API to choose among them.
    fn add_union(
        &mut self,
        union: &'a [Value],
        levels: usize,
        schema: &mut Object,
    ) -> Result<(), String> {
        let mut branches: Vec<_> = union
            .iter()
            .map(|branch| self.convert(&[branch], levels))
            .collect::<Result<_, _>>()?;
        let enum_values = |branch: &Object| branch.get("enum").and_then(Value::as_array).cloned();
        if let Some(values) = branches.iter().map(enum_values).collect::<Option<Vec<_>>>() {
            if !schema.contains_key("enum") {
                let meaning = |(branch, values): (&Value, &Vec<Value>)| {
                    Some(format!(
                        "{} {}",
                        values.first()?.as_number()?,
                        branch["title"].as_str()?
                    ))
                };
                let meanings: Vec<_> = union.iter().zip(&values).filter_map(meaning).collect();
                schema.insert("enum".into(), values.concat().into());
                schema.extend((!meanings.is_empty()).then(|| {
                    (
                        REMARK.into(),
                        summarize(&meanings.join(", "), MAX_DESCRIPTION_BYTES).into(),
                    )
                }));
            }
            return Ok(());
        }
        let takes_null = branches
            .extract_if(.., |branch| {
                branch
                    .get("type")
                    .is_some_and(|type_name| type_name == "null")
            })
            .count()
            > 0;
        match &mut branches[..] {
            [] => return Ok(()),
            [only]
                if only
                    .keys()
                    .all(|key| key == "description" || !schema.contains_key(key)) =>
            {
                schema.append(only)
            }
            _ if schema.contains_key("anyOf") => {
                drop(schema.insert("allOf".into(), json!([{ "anyOf": branches }])))
            }
            _ => drop(schema.insert("anyOf".into(), json!(branches))),
        }
        if takes_null {
            allow_null(schema);
        }
        Ok(())
    }
}

/// The keywords that hold no other schema. One whose value is malformed is dropped.
fn simple_keywords(merged: &MergedSchema) -> Object {
    let mut schema = Object::new();
    let mut put =
        |key: &str, value: Option<Value>| schema.extend(value.map(|value| (key.to_owned(), value)));
    let types = types(merged);
    put(
        "type",
        if types.len() > 1 {
            Some(json!(types))
        } else {
            types.first().map(|only| json!(only))
        },
    );
    put(
        "description",
        merged
            .keyword("description")
            .as_str()
            .map(|text| summarize(text, MAX_INNER_DESCRIPTION_BYTES).into()),
    );
    let constant = merged.parts.iter().find_map(|part| part.get("const"));
    let values = constant.map_or(list(merged.keyword("enum")), std::slice::from_ref);
    // Some descriptions put an array's values on the array itself.
    put(
        "enum",
        (!values.is_empty() && types != ["array"]).then(|| values.into()),
    );
    let format = merged
        .keyword("format")
        .as_str()
        .filter(|_| values.is_empty());
    put(
        "format",
        format
            .filter(|format| {
                CHECKED_FORMATS.contains(format) || INFORMATIVE_FORMATS.contains(format)
            })
            .map(Value::from),
    );
    let is_supported_pattern = |pattern: &&str| merged.documents.is_supported_pattern(pattern);
    put(
        "pattern",
        merged
            .keyword("pattern")
            .as_str()
            .filter(compiles)
            .map(Value::from),
    );
    for (inclusive, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        let number = |key| Some(merged.keyword(key).clone()).filter(Value::is_number);
        // Before 3.1, the exclusive keyword is a flag on the other.
        put(
            if merged.keyword(exclusive) == true {
                exclusive
            } else {
                inclusive
            },
            number(inclusive),
        );
        put(exclusive, number(exclusive));
    }
    put(
        "multipleOf",
        Some(merged.keyword("multipleOf").clone()).filter(|step| step.as_f64() > Some(0.0)),
    );
    COUNT_KEYWORDS.iter().for_each(|key| {
        put(
            key,
            merged
                .keyword(key)
                .as_u64()
                .filter(|count| *count > 0 || key.starts_with("max"))
                .map(Value::from),
        )
    });
    put(
        "uniqueItems",
        (merged.keyword("uniqueItems") == true).then_some(true.into()),
    );
    schema
}

fn types(merged: &MergedSchema) -> Vec<&'static str> {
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
    let narrowest = merged
        .parts
        .iter()
        .map(|part| types_of(part))
        .filter(|types| !types.is_empty())
        .min_by_key(Vec::len);
    narrowest.unwrap_or_else(|| {
        let implied = [("properties", "object"), ("items", "array")]
            .into_iter()
            .find(|(key, _)| !merged.keyword(key).is_null());
        implied.map(|(_, name)| name).into_iter().collect()
    })
}

fn set_description(schema: &mut Object, mut sentences: Vec<String>) {
    sentences.extend(
        schema
            .shift_remove(REMARK)
            .as_ref()
            .and_then(Value::as_str)
            .map(str::to_owned),
    );
    let non_empty: Vec<_> = sentences
        .iter()
        .map(|sentence| sentence.trim_end_matches('.'))
        .filter(|sentence| !sentence.is_empty())
        .collect();
    if !non_empty.is_empty() {
        schema.insert("description".into(), non_empty.join(". ").into());
    }
}

fn allow_null(schema: &mut Object) {
    for (key, null) in [
        ("type", json!("null")),
        ("enum", Value::Null),
        ("anyOf", json!({ "type": "null" })),
    ] {
        match schema.get_mut(key) {
            Some(Value::Array(options)) if !options.contains(&null) => options.push(null),
            Some(single @ Value::String(_)) if *single != null => {
                *single = Value::Array(vec![single.take(), null])
            }
            _ => {}
        }
    }
}

fn remove_null(schema: &mut Object) {
    for (key, null) in [
        ("type", json!("null")),
        ("enum", Value::Null),
        ("anyOf", json!({ "type": "null" })),
    ] {
        if let Some(Value::Array(options)) = schema
            .get_mut(key)
            .filter(|options| list(options).len() > 1)
        {
            options.retain(|option| *option != null);
        }
    }
    if let Some([only]) = schema.get("type").map(list) {
        schema.insert("type".into(), only.clone());
    }
}

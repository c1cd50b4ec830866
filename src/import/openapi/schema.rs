//! Converts a description's schema, in any dialect, to a self-contained JSON Schema of a usable
//! size.
//!
//! A schema is made smaller only by leaving out optional properties that are deeply nested or
//! recursive. A value that matches the smaller schema still matches the original, and a caller may
//! still send those properties.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::argument::{Argument, File};
use super::documents::Documents;
use super::merged_schema::MergedSchema;
use super::{list, literals, summarize};
use crate::call::ArgumentLocation;
use crate::plan::CHECKED_FORMATS;

type Object = Map<String, Value>;

/// The key that stores the importer's remark on a schema, until the remark is added to the schema's
/// description.
const REMARK: &str = "$comment";
/// Formats that the gateway does not check, but that are useful to a caller.
const INFORMATIVE_FORMATS: [&str; 3] = ["int32", "int64", "byte"];
const COUNT_KEYWORDS: [&str; 6] = [
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];
/// This limit and `MAX_PARTS` apply even to required properties. They keep the imported map within
/// the limits of a map.
const MAX_DEPTH: usize = 16;
const MAX_PARTS: usize = 2000;
const MAX_DESCRIPTION_BYTES: usize = 400;
const MAX_INNER_DESCRIPTION_BYTES: usize = 160;

/// Returns the size of a schema, in bytes of JSON.
pub fn size(schema: &impl Serialize) -> usize {
    serde_json::to_vec(schema).map_or(0, |json| json.len())
}

/// Returns the deepest version of the argument's schema that fits in `budget` bytes, or the
/// shallowest version if none fits.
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
    } else if let Some(file) = &argument.file {
        schema = file_schema(file);
        let what = if file.is_list {
            "each file"
        } else {
            "the file"
        };
        sentences.push(format!("Give {what} as Base64"));
    } else if !merged.keyword("default").is_null() {
        // The default goes into the description only. The gateway would send a real `default`, and
        // a partial update would then overwrite the field.
        let default = format!("Default: {}", literals::default(&merged));
        sentences.push(summarize(&default, MAX_INNER_DESCRIPTION_BYTES));
    }
    set_description(&mut schema, sentences);

    let carries_null = matches!(
        argument.location,
        ArgumentLocation::Body | ArgumentLocation::WholeBody
    ) && !is_form;
    if !carries_null {
        remove_null(&mut schema);
    }
    if let Some(media_type) = argument.part_type {
        // OpenAPI gives the media type of a list to each of its items.
        match schema.get_mut("items") {
            Some(items) => items["contentMediaType"] = media_type.into(),
            None => drop(schema.insert("contentMediaType".into(), media_type.into())),
        }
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

fn file_schema(file: &File) -> Object {
    let mut schema = Object::from_iter([
        ("type".into(), "string".into()),
        ("contentEncoding".into(), "base64".into()),
    ]);
    if let Some(media_type) = file.media_type {
        schema.insert("contentMediaType".into(), media_type.into());
    }
    if file.is_list {
        return Object::from_iter([
            ("type".into(), "array".into()),
            ("items".into(), schema.into()),
        ]);
    }
    schema
}

/// The state of one conversion of a schema.
struct Converter<'a> {
    documents: &'a Documents,
    /// The schemas that enclose the one being converted.
    ancestors: Vec<Vec<&'a Value>>,
    /// How many schemas have been converted so far.
    parts: usize,
    /// Whether a property was left out that more levels would include.
    was_truncated: bool,
}

impl<'a> Converter<'a> {
    /// Converts a schema, and keeps optional properties for `levels` levels of nested objects.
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
            self.add_union(union, &merged, levels, &mut schema)?;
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

    /// Returns whether the schema's properties, items or branches are the same nodes as those of a
    /// schema that encloses it.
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
        let is_ancestor = |part: &&Value| {
            self.ancestors
                .iter()
                .flatten()
                .any(|outer| std::ptr::eq(*outer, *part))
        };
        parts.peek().is_some() && parts.all(is_ancestor)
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
        let mut properties = Object::new();
        let mut required = Vec::new();
        let mut unlisted = Vec::new();
        for property in merged.properties()? {
            if !property.required && (levels == 0 || self.is_recursive(&property.schemas)?) {
                self.was_truncated |= levels == 0;
                unlisted.push(property.name);
                continue;
            }
            let converted = self.convert(&property.schemas, levels.saturating_sub(1))?;
            properties.insert(property.name.into(), converted.into());
            if property.required {
                required.push(property.name);
            }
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
            others @ Value::Object(_) => {
                let converted = self.convert(&[others], levels)?;
                schema.insert("additionalProperties".into(), converted.into());
            }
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

    /// Adds a `oneOf` or `anyOf`, always as `anyOf`. Branches often overlap, and the API chooses
    /// among them.
    fn add_union(
        &mut self,
        union: &'a [Value],
        outer: &MergedSchema,
        levels: usize,
        schema: &mut Object,
    ) -> Result<(), String> {
        let mut branches: Vec<_> = union
            .iter()
            .map(|branch| self.convert(&[branch], levels))
            .collect::<Result<_, _>>()?;
        for (written, branch) in union.iter().zip(&mut branches) {
            if !branch.contains_key("type") && branch.contains_key("enum") {
                let merged = MergedSchema::of(&[written], self.documents)?;
                let values = literals::allowed_as(&outer.types(), &merged);
                if !values.is_empty() {
                    let null = list(&branch["enum"])
                        .iter()
                        .find(|value| value.is_null())
                        .cloned();
                    branch["enum"] = literals::distinct(values.into_iter().chain(null)).into();
                }
            }
        }
        let enum_values = |branch: &Object| branch.get("enum").and_then(Value::as_array).cloned();
        if let Some(values) = branches.iter().map(enum_values).collect::<Option<Vec<_>>>() {
            if !schema.contains_key("enum") {
                let meaning = |(branch, values): (&Value, &Vec<Value>)| {
                    let number = values.first()?.as_number()?;
                    let title = branch["title"].as_str()?;
                    Some(format!("{number} {title}"))
                };
                let meanings: Vec<_> = union.iter().zip(&values).filter_map(meaning).collect();
                let all = literals::distinct(values.into_iter().flatten());
                schema.insert("enum".into(), all.into());
                if !meanings.is_empty() {
                    let remark = summarize(&meanings.join(", "), MAX_DESCRIPTION_BYTES);
                    schema.insert(REMARK.into(), remark.into());
                }
            }
            return Ok(());
        }
        let is_null = |branch: &Object| branch.get("type").is_some_and(|name| name == "null");
        let takes_null = branches.iter().any(is_null);
        branches.retain(|branch| !is_null(branch));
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
                schema.insert("allOf".into(), json!([{ "anyOf": branches }]));
            }
            _ => {
                schema.insert("anyOf".into(), json!(branches));
            }
        }
        if takes_null {
            allow_null(schema);
        }
        Ok(())
    }
}

/// Converts the keywords that contain no other schema. A keyword with a malformed value is dropped.
fn simple_keywords(merged: &MergedSchema) -> Object {
    let mut schema = Object::new();
    let mut put = |key: &str, value: Value| {
        schema.insert(key.to_owned(), value);
    };
    let types = merged.types();
    match types[..] {
        [] => {}
        [only] => put("type", json!(only)),
        _ => put("type", json!(types)),
    }
    if let Some(text) = merged.keyword("description").as_str() {
        let description = summarize(text, MAX_INNER_DESCRIPTION_BYTES);
        put("description", description.into());
    }
    let values = literals::allowed(merged);
    // Some descriptions wrongly put the `enum` of an array's items on the array itself.
    if !values.is_empty() && types != ["array"] {
        put("enum", values.as_slice().into());
    }
    if let Some(format) = merged.keyword("format").as_str()
        && values.is_empty()
        && (CHECKED_FORMATS.contains(&format) || INFORMATIVE_FORMATS.contains(&format))
    {
        put("format", format.into());
    }
    if let Some(pattern) = merged.keyword("pattern").as_str()
        && merged.documents.is_supported_pattern(pattern)
    {
        put("pattern", pattern.into());
    }
    for (inclusive_key, exclusive_key) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        let inclusive = merged.keyword(inclusive_key);
        let exclusive = merged.keyword(exclusive_key);
        if inclusive.is_number() {
            // Before OpenAPI 3.1, the exclusive keyword is a flag that modifies the inclusive one.
            let key = if exclusive == true {
                exclusive_key
            } else {
                inclusive_key
            };
            put(key, inclusive.clone());
        }
        if exclusive.is_number() {
            put(exclusive_key, exclusive.clone());
        }
    }
    let step = merged.keyword("multipleOf");
    if step.as_f64().is_some_and(|step| step > 0.0) {
        put("multipleOf", step.clone());
    }
    for key in COUNT_KEYWORDS {
        if let Some(count) = merged.keyword(key).as_u64()
            && (count > 0 || key.starts_with("max"))
        {
            put(key, count.into());
        }
    }
    if merged.keyword("uniqueItems") == true {
        put("uniqueItems", true.into());
    }
    schema
}

/// Sets the description to these sentences, followed by the importer's remark if there is one.
fn set_description(schema: &mut Object, mut sentences: Vec<String>) {
    if let Some(Value::String(remark)) = schema.shift_remove(REMARK) {
        sentences.push(remark);
    }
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
        if let Some(Value::Array(options)) = schema.get_mut(key)
            && options.len() > 1
        {
            options.retain(|option| *option != null);
        }
    }
    if let Some([only]) = schema.get("type").map(list) {
        schema.insert("type".into(), only.clone());
    }
}

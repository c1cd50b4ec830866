//! Turns the schema of a multipart body into arguments, some of which are files.

use mime_guess::Mime;
use serde_json::Value;

use super::argument::{Argument, File};
use super::documents::Documents;
use super::merged_schema::{MergedSchema, Property};
use crate::call::{ArgumentLocation, is_json};

/// Returns an argument for each field that a media type object names.
pub fn fields<'a>(media: &'a Value, documents: &'a Documents) -> Result<Vec<Argument<'a>>, String> {
    let schema = MergedSchema::of(&[&media["schema"]], documents)?;
    let argument = |property: Property<'a>| {
        let encoding = &media["encoding"][property.name];
        let schema = MergedSchema::of(&property.schemas, documents)?;
        let file = file(&schema, encoding)?;
        let Property {
            name,
            required,
            schemas,
        } = property;
        Ok(Argument {
            part_type: single_media_type(&encoding["contentType"]).filter(|_| file.is_none()),
            file,
            ..Argument::new(name, ArgumentLocation::Body, required, schemas).with_style_of(encoding)
        })
    };
    properties(&schema)?.into_iter().map(argument).collect()
}

/// Describes a parameter of Swagger 2.0 if it is a file or a list of files.
pub fn swagger_file(parameter: &Value) -> Option<File<'_>> {
    let is_file = |schema: &Value| schema["type"] == "file" || schema["format"] == "binary";
    let is_list = is_file(&parameter["items"]);
    (is_list || is_file(parameter)).then_some(File {
        is_list,
        media_type: None,
    })
}

/// Returns the schema's properties, and those of its branches as optional ones. A file must be an
/// argument of its own, so the choice between the branches is left to the API.
fn properties<'a>(schema: &MergedSchema<'a>) -> Result<Vec<Property<'a>>, String> {
    let mut all = schema.properties()?;
    let own_count = all.len();
    for branch in schema.unions().flatten() {
        for property in MergedSchema::of(&[branch], schema.documents)?.properties()? {
            match all.iter().position(|known| known.name == property.name) {
                None => all.push(Property {
                    required: false,
                    ..property
                }),
                // One branch's schema would refuse the values of the other.
                Some(index)
                    if index >= own_count
                        && all[index].schemas != property.schemas
                        && !is_file(&all[index], schema.documents)? =>
                {
                    all[index].schemas.clear();
                }
                Some(_) => {}
            }
        }
    }
    Ok(all)
}

fn is_file(property: &Property, documents: &Documents) -> Result<bool, String> {
    let schema = MergedSchema::of(&property.schemas, documents)?;
    Ok(file(&schema, &Value::Null)?.is_some())
}

/// Describes the field if it is a file or a list of files, or if one of its branches is.
fn file<'a>(schema: &MergedSchema<'a>, encoding: &'a Value) -> Result<Option<File<'a>>, String> {
    let mut shapes = vec![schema.parts.clone()];
    shapes.extend(schema.unions().flatten().map(|branch| vec![branch]));
    for shape in shapes {
        let shape = MergedSchema::of(&shape, schema.documents)?;
        let is_list = shape.types().contains(&"array");
        let content = if is_list {
            MergedSchema::of(&[shape.keyword("items")], schema.documents)?
        } else {
            shape
        };
        let declared_type = match &encoding["contentType"] {
            Value::Null => content.keyword("contentMediaType"),
            written => written,
        };
        if is_binary(&content, declared_type) {
            return Ok(Some(File {
                is_list,
                media_type: single_media_type(declared_type),
            }));
        }
    }
    Ok(None)
}

/// Returns whether the API wants raw bytes, if the schema itself says. With `format: byte` it wants
/// the Base64 text.
pub fn declares_bytes(schema: &MergedSchema) -> Option<bool> {
    let [format, encoding] = ["format", "contentEncoding"].map(|key| schema.keyword(key));
    if format == "binary" || schema.keyword("type") == "file" {
        return Some(true);
    }
    (!encoding.is_null() || format == "byte" || format == "base64").then(|| encoding == "binary")
}

fn is_binary(schema: &MergedSchema, declared_type: &Value) -> bool {
    if let Some(is_bytes) = declares_bytes(schema) {
        return is_bytes;
    }
    // OpenAPI 3.1 has no `format: binary`. There a file has only a media type.
    let Some(media_type) = declared_type.as_str().filter(|written| !is_json(written)) else {
        return false;
    };
    match schema.types()[..] {
        [] => schema.unions().next().is_none(),
        ["string"] | ["string", "null"] => !media_type.starts_with("text/"),
        _ => false,
    }
}

/// Returns `None` for a list or a range of media types, and for the one that says nothing.
fn single_media_type(written: &Value) -> Option<&str> {
    written.as_str().filter(|text| {
        !text.contains([',', '*'])
            && !text.contains(char::is_control)
            && *text != "application/octet-stream"
            && text.parse::<Mime>().is_ok()
    })
}

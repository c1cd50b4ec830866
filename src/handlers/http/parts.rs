//! Turns the fields of a multipart body into its parts.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::style;
use super::taken_names::refuse_taken_name;
use crate::call::{Failure, Problem, items, media_type};
use crate::handlers::render::Renderer;
use crate::plan::{Field, PartFormat, Pattern, Payload, Style};
use crate::sources::http::multipart::Part;

/// Returns the parts for the members of the whole body, and then those for the single fields.
pub fn of(payload: &Payload, renderer: &Renderer) -> Result<Vec<Part>, Failure> {
    let mut parts = Vec::new();
    if let Some(whole) = &payload.whole {
        let members = match renderer.value(&whole.value)? {
            Some(Value::Object(members)) => members,
            None | Some(Value::Null) => Default::default(),
            Some(_) => return Err(Failure::invalid(&whole.argument, Problem::NotAnObject)),
        };
        for (name, value) in members {
            // Some parsers decode the escapes in a part's name.
            let decoded = percent_decode_str(&name).decode_utf8_lossy();
            let taken = payload.fields.iter().map(|field| &field.name);
            refuse_taken_name(whole, &[&name, &decoded], taken)?;
            let member = Field {
                name,
                argument: whole.argument.clone(),
                value: Pattern::Literal(Value::Null),
                ..*whole
            };
            parts.extend(field_parts(&member, &value, payload, renderer)?);
        }
    }
    for field in &payload.fields {
        let value = match payload.part_formats.get(&field.name) {
            Some(PartFormat::File(_)) => value_with_gaps(&field.value, renderer)?,
            _ => renderer.value(&field.value)?.unwrap_or_default(),
        };
        parts.extend(field_parts(field, &value, payload, renderer)?);
    }
    Ok(parts)
}

/// An absent item of a written list becomes null, so that each file stays at the place of its name.
fn value_with_gaps(pattern: &Pattern, renderer: &Renderer) -> Result<Value, Failure> {
    let value = |pattern| renderer.value(pattern).map(Option::unwrap_or_default);
    match pattern {
        Pattern::List(items) => items.iter().map(value).collect(),
        _ => value(pattern),
    }
}

fn field_parts(
    field: &Field,
    value: &Value,
    payload: &Payload,
    renderer: &Renderer,
) -> Result<Vec<Part>, Failure> {
    let part = |value: &Value, content_type: Option<&str>| Part {
        name: field.name.clone(),
        filename: None,
        content_type: content_type
            .or((value.is_object() || value.is_array()).then_some("application/json"))
            .map(str::to_owned),
        content: style::text(value).into_owned().into(),
    };
    let each_item = |content_type| {
        let given = items(value).iter().filter(|item| !item.is_null());
        given.map(|item| part(item, content_type)).collect()
    };
    Ok(match payload.part_formats.get(&field.name) {
        _ if value.is_null() => Vec::new(),
        Some(PartFormat::File(declared_type)) => {
            let filenames = filenames(field, payload, renderer)?;
            files(field, value, &filenames, declared_type.as_deref())?
        }
        Some(PartFormat::Whole(content_type)) => vec![part(value, Some(content_type))],
        Some(PartFormat::Items(content_type)) => each_item(Some(content_type)),
        None if field.style == Style::DeepObject || !field.explode => styled(field, value)?,
        None => each_item(None),
    })
}

/// Returns a part for each pair that a URL-encoded form would have.
fn styled(field: &Field, value: &Value) -> Result<Vec<Part>, Failure> {
    let invalid = |problem| Failure::invalid(&field.argument, problem);
    let is_joined_by_commas = field.style == Style::Form && (value.is_array() || value.is_object());
    let to_part = |pair: style::Pair| {
        // A part has no escapes, so a comma inside an item would look the same as the separator.
        if is_joined_by_commas && pair.encoded_value.contains("%2C") {
            return Err(invalid(Problem::HoldsDelimiter(',')));
        }
        Ok(Part {
            name: pair.name,
            filename: None,
            content_type: None,
            content: percent_decode_str(&pair.encoded_value).collect(),
        })
    };
    let pairs = style::in_query(field, value).map_err(invalid)?;
    pairs.into_iter().map(to_part).collect()
}

/// Returns the names that `filenames` gives to the files of this field. An empty one is no name.
fn filenames(file: &Field, payload: &Payload, renderer: &Renderer) -> Result<Vec<String>, Failure> {
    let mut written = payload.filenames.iter();
    let Some(field) = written.find(|field| field.name == file.name) else {
        return Ok(Vec::new());
    };
    let value = value_with_gaps(&field.value, renderer)?;
    let checked = |name: &Value| {
        let name = style::text(name);
        // A careless service decodes the name, and stores the file wherever that leads.
        let decoded = percent_decode_str(&name).decode_utf8_lossy();
        let is_path = decoded.contains(['/', '\\']) || matches!(&*decoded, "." | "..");
        if is_path && !matches!(field.value, Pattern::Literal(_)) {
            return Err(Failure::invalid(&field.argument, Problem::NotFileName));
        }
        Ok(name.into_owned())
    };
    items(&value).iter().map(checked).collect()
}

fn files(
    field: &Field,
    value: &Value,
    filenames: &[String],
    declared_type: Option<&str>,
) -> Result<Vec<Part>, Failure> {
    let file = |(index, content): (usize, &Value)| {
        let filename = match filenames.get(index).filter(|name| !name.is_empty()) {
            Some(name) => name.clone(),
            None => default_filename(
                &field.name,
                value.is_array().then_some(index + 1),
                declared_type,
            ),
        };
        let content_type = declared_type
            .or_else(|| mime_guess::from_path(&filename).first_raw())
            .unwrap_or("application/octet-stream");
        Ok(Part {
            name: field.name.clone(),
            content_type: Some(content_type.into()),
            filename: Some(filename),
            content: style::decoded_base64(field, content)?,
        })
    };
    let numbered = items(value).iter().enumerate();
    let given = numbered.filter(|(_, content)| !content.is_null());
    given.map(file).collect()
}

/// Names a file after its part, as in `photo-2.png`. Many services judge a file by its extension.
fn default_filename(part_name: &str, number: Option<usize>, content_type: Option<&str>) -> String {
    let mut name = part_name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    name.truncate(name.trim_end_matches('_').len());
    if name.is_empty() {
        name = "file".into();
    }
    if let Some(number) = number {
        name += &format!("-{number}");
    }
    if let Some(extension) = content_type.map(media_type).and_then(extension) {
        name += &format!(".{extension}");
    }
    name
}

/// Returns the usual extension of a media type, if that is clear.
fn extension(media_type: &str) -> Option<&'static str> {
    match mime_guess::get_mime_extensions_str(media_type)? {
        [only] => Some(only),
        _ if media_type == "text/plain" => Some("txt"),
        several => several
            .iter()
            .copied()
            .find(|extension| media_type.split(['/', '+']).nth(1) == Some(extension)),
    }
}

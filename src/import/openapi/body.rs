//! Turns an operation's request body into arguments. A plain object gives one argument for each
//! field, and any other body gives a single argument.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::argument::{Argument, File};
use super::argument_list::ArgumentList;
use super::documents::Documents;
use super::merged_schema::MergedSchema;
use super::operation::Operation;
use super::{list, members, multipart};
use crate::call::{ArgumentLocation, is_json, media_type};
use crate::plan::Encoding;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const BYTES: &str = "application/octet-stream";
const MULTIPART: &str = "multipart/form-data";

/// The kinds of request body, in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BodyKind {
    Json,
    OtherJson,
    Form,
    Text,
    Multipart,
    OtherMultipart,
}

/// Adds the arguments of the operation's body, in the most preferred media type that it accepts.
pub fn add<'a>(
    operation: &Operation<'a>,
    parameters: &[&'a Value],
    arguments: &mut ArgumentList<'a>,
) -> Result<(), String> {
    let consumes: Vec<_> = list(operation.inherited("consumes"))
        .iter()
        .filter_map(Value::as_str)
        .collect();
    let fields: Vec<_> = parameters
        .iter()
        .copied()
        .filter(|parameter| parameter["in"] == "formData")
        .collect();
    if !fields.is_empty() {
        return add_form_parameters(&fields, &consumes, arguments);
    }
    if let Some(body) = parameters
        .iter()
        .find(|parameter| parameter["in"] == "body")
    {
        let media_type = consumes
            .into_iter()
            .min_by_key(|media_type| body_kind(media_type))
            .unwrap_or(JSON);
        return add_content(body, media_type, body, arguments);
    }
    let body = operation
        .documents
        .resolved(&operation.json["requestBody"])?;
    let content = members(&body["content"]);
    let Some((mut media_type, mut media)) = content.clone().min_by_key(|(name, _)| body_kind(name))
    else {
        return Ok(());
    };
    if let Some(as_parts) = content
        .clone()
        .find(|(name, _)| body_kind(name) == BodyKind::Multipart)
        && body_kind(media_type) != BodyKind::Multipart
    {
        let mut files = multipart::fields(as_parts.1, operation.documents).unwrap_or_default();
        files.retain(|field| field.file.is_some());
        if files.iter().any(|file| file.required)
            || is_unwritable(media_type, media, operation.documents)?
        {
            (media_type, media) = as_parts;
        } else if !files.is_empty() {
            let note = format!("its optional files cannot be sent: its body goes as {media_type}");
            arguments.left_out.push(note);
        }
    }
    add_content(body, media_type, media, arguments)
}

/// Returns whether the body is an object or a list in a format such as XML.
fn is_unwritable(media_type: &str, media: &Value, documents: &Documents) -> Result<bool, String> {
    Ok(body_kind(media_type) == BodyKind::Text
        && MergedSchema::of(&[&media["schema"]], documents)?.is_compound())
}

/// Returns whether the whole body is a file that need not be text.
fn is_bytes(content_type: &str, schema: &MergedSchema) -> bool {
    const STARTS: [&str; 7] = [
        BYTES,
        "application/pdf",
        "application/zip",
        "application/gzip",
        "image/",
        "audio/",
        "video/",
    ];
    let content_type = content_type.to_ascii_lowercase();
    multipart::declares_bytes(schema)
        .unwrap_or_else(|| STARTS.iter().any(|start| content_type.starts_with(start)))
}

fn body_kind(content_type: &str) -> BodyKind {
    match media_type(content_type).to_ascii_lowercase().as_str() {
        JSON | "*/*" | "application/*" | "application/*+json" => BodyKind::Json,
        FORM | "application/form-data" => BodyKind::Form,
        other if is_json(other) => BodyKind::OtherJson,
        MULTIPART => BodyKind::Multipart,
        other if other.starts_with("multipart/") => BodyKind::OtherMultipart,
        _ => BodyKind::Text,
    }
}

/// Adds the `formData` parameters of Swagger 2.0.
fn add_form_parameters<'a>(
    fields: &[&'a Value],
    consumes: &[&str],
    arguments: &mut ArgumentList<'a>,
) -> Result<(), String> {
    let accepts = |wanted| {
        consumes
            .iter()
            .any(|media_type| body_kind(media_type) == wanted)
    };
    let mut files = fields
        .iter()
        .filter(|field| multipart::swagger_file(field).is_some());
    let is_multipart = match (accepts(BodyKind::Form), accepts(BodyKind::Multipart)) {
        (false, true) => true,
        (true, false) => files.any(|file| file["required"] == true),
        _ => files.next().is_some(),
    };
    arguments.encoding = if is_multipart {
        Encoding::Multipart
    } else {
        Encoding::Form
    };
    for field in fields {
        let argument = Argument::from_parameter(field, ArgumentLocation::Body);
        match multipart::swagger_file(field) {
            None => arguments.add(argument),
            Some(_) if !is_multipart => {
                arguments.leave_out(field, "a URL-encoded form holds no file")?
            }
            file => arguments.add(Argument {
                file,
                text_form: None,
                style: None,
                explode: None,
                ..argument
            }),
        }
    }
    Ok(())
}

/// Adds the fields of a multipart body. If it names none, its parts go in one object.
fn add_parts<'a>(
    media: &'a Value,
    whole_body: Argument<'a>,
    arguments: &mut ArgumentList<'a>,
) -> Result<(), String> {
    static ANY_OBJECT: LazyLock<Value> = LazyLock::new(|| json!({ "type": "object" }));
    arguments.encoding = Encoding::Multipart;
    let fields = multipart::fields(media, arguments.documents)?;
    if fields.is_empty() {
        arguments.add(Argument {
            schemas: vec![&ANY_OBJECT],
            ..whole_body
        });
    } else if MergedSchema::of(&whole_body.schemas, arguments.documents)?.has_unnamed_properties() {
        let note = "only the parts that its schema names can be sent";
        arguments.left_out.push(note.into());
    }
    for field in fields {
        arguments.add(field);
    }
    Ok(())
}

fn add_content<'a>(
    body: &'a Value,
    media_type: &str,
    media: &'a Value,
    arguments: &mut ArgumentList<'a>,
) -> Result<(), String> {
    let schemas = vec![&media["schema"]];
    let schema = MergedSchema::of(&schemas, arguments.documents)?;
    let mut whole_body = Argument::new(
        "body",
        ArgumentLocation::WholeBody,
        body["required"] == true,
        schemas,
    );
    whole_body.description = body["description"].as_str();
    let kind = match body_kind(media_type) {
        BodyKind::Json if media_type.contains('*') && is_bytes(media_type, &schema) => {
            BodyKind::Text
        }
        kind => kind,
    };
    match kind {
        BodyKind::Multipart => return add_parts(media, whole_body, arguments),
        BodyKind::OtherMultipart => {
            return Err(format!(
                "the gateway sends {MULTIPART}, and not {media_type}"
            ));
        }
        BodyKind::Text if is_unwritable(media_type, media, arguments.documents)? => {
            return Err(format!(
                "the gateway cannot write an object as {media_type}"
            ));
        }
        BodyKind::Text => {
            let content_type = if media_type.contains('*') {
                BYTES
            } else {
                media_type
            };
            arguments.content_type = Some(content_type.into());
            if is_bytes(media_type, &schema) {
                whole_body.file = Some(File::default());
            } else {
                whole_body.text_form = Some("the body's own text");
            }
            arguments.add(whole_body);
            return Ok(());
        }
        BodyKind::Form => arguments.encoding = Encoding::Form,
        BodyKind::OtherJson => arguments.content_type = Some(media_type.into()),
        BodyKind::Json => {}
    }
    let fields = if schema.is_plain_object() {
        schema.properties()?
    } else {
        Vec::new()
    };
    if fields.is_empty() {
        arguments.add(whole_body);
    }
    for field in fields {
        let encoding = &media["encoding"][field.name];
        let mut argument = Argument::new(
            field.name,
            ArgumentLocation::Body,
            field.required,
            field.schemas,
        )
        .with_style_of(encoding);
        let is_object = || {
            MergedSchema::of(&argument.schemas, arguments.documents)
                .is_ok_and(|merged| merged.keyword("type") == "object")
        };
        if arguments.encoding == Encoding::Form
            && argument.style.is_none()
            && argument.explode.is_none()
            && is_object()
        {
            argument.text_form = Some("JSON text");
        }
        arguments.add(argument);
    }
    Ok(())
}

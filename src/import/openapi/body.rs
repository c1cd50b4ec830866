//! Turns an operation's request body into arguments. A plain object gives one argument for each
//! field, and any other body gives a single argument.

use serde_json::Value;

use super::argument::Argument;
use super::argument_list::ArgumentList;
use super::merged_schema::MergedSchema;
use super::operation::Operation;
use super::{list, members};
use crate::call::{ArgumentLocation, is_json, media_type};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART_UNSUPPORTED: &str = "the gateway sends no multipart body";

/// The kinds of request body, in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BodyKind {
    Json,
    OtherJson,
    Form,
    Text,
    Multipart,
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
    match members(&body["content"]).min_by_key(|(media_type, _)| body_kind(media_type)) {
        Some((media_type, media)) => add_content(body, media_type, media, arguments),
        None => Ok(()),
    }
}

fn body_kind(content_type: &str) -> BodyKind {
    match media_type(content_type).to_ascii_lowercase().as_str() {
        JSON | "*/*" | "application/*" | "application/*+json" => BodyKind::Json,
        FORM | "application/form-data" => BodyKind::Form,
        other if is_json(other) => BodyKind::OtherJson,
        other if other.starts_with("multipart/") => BodyKind::Multipart,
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
    if accepts(BodyKind::Multipart) && !accepts(BodyKind::Form) {
        return Err(MULTIPART_UNSUPPORTED.into());
    }
    arguments.is_form = true;
    for field in fields {
        match field["type"].as_str() {
            Some("file") => arguments.leave_out(field, MULTIPART_UNSUPPORTED)?,
            _ => {
                arguments.add(Argument::from_parameter(field, ArgumentLocation::Body));
            }
        }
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
    match body_kind(media_type) {
        BodyKind::Multipart => return Err(MULTIPART_UNSUPPORTED.into()),
        BodyKind::Text if schema.is_compound() => {
            return Err(format!(
                "the gateway cannot write an object as {media_type}"
            ));
        }
        BodyKind::Text => {
            let content_type = if media_type.contains('*') {
                "application/octet-stream"
            } else {
                media_type
            };
            arguments.content_type = Some(content_type.into());
            arguments.add(Argument {
                text_form: Some("the body's own text"),
                ..whole_body
            });
            return Ok(());
        }
        BodyKind::Form => arguments.is_form = true,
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
        if arguments.is_form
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

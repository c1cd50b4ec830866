//! Builds the request to an upstream from a call's arguments. Each argument stays a value, and
//! cannot change another part of the request.

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::style::{self, Pair};
use super::taken_names::refuse_taken_name;
use super::{empty_fields, parts};
use crate::call::{Failure, Problem, url_encoded};
use crate::handlers::Call;
use crate::handlers::render::Renderer;
use crate::plan::{Encoding, Field, PathPiece, Payload, Upstream};
use crate::sources::http::{Request, Service, multipart};
use crate::store::random_text;

/// Most paths fit in this many bytes, so their text need not grow.
const USUAL_PATH_LENGTH: usize = 128;

pub async fn build(
    upstream: &Upstream,
    service: &Service,
    call: &Call<'_>,
) -> Result<Request, Failure> {
    empty_fields::check(upstream, call).await?;
    Renderer::for_request(call)
        .fill(|renderer| request(upstream, service, renderer))
        .await
}

fn request(
    upstream: &Upstream,
    service: &Service,
    renderer: &Renderer,
) -> Result<Request, Failure> {
    let fixed_query = [service.query(), &upstream.fixed_query]
        .into_iter()
        .filter(|part| !part.is_empty());
    let mut query: Vec<_> = fixed_query.map(str::to_owned).collect();
    let fixed_names: Vec<_> = url::form_urlencoded::parse(query.join("&").as_bytes())
        .map(|(name, _)| name.into())
        .collect();
    for field in &upstream.query {
        query.extend(encoded_pairs(
            field,
            renderer,
            &upstream.query,
            &fixed_names,
        )?);
    }
    let mut headers = Vec::new();
    for field in &upstream.headers {
        if let Some(value) = renderer.value(&field.value)?
            && !value.is_null()
        {
            let text = style::in_header(field, &value)
                .map_err(|problem| argument_error(field, problem))?;
            headers.push((field.name.clone(), text));
        }
    }
    Ok(Request {
        method: upstream.method,
        path: path(&upstream.path, renderer)?,
        is_path_absolute: false,
        query: query.join("&"),
        body: match &upstream.body {
            Some(payload) => body(payload, renderer, &mut headers)?,
            None => None,
        },
        headers,
    })
}

/// Fills the placeholders of the path. Fails if a value is empty or produces a `.` or `..` segment.
fn path(pieces: &[PathPiece], renderer: &Renderer) -> Result<String, Failure> {
    let mut path = String::with_capacity(USUAL_PATH_LENGTH);
    let mut placeholders = Vec::new();
    for piece in pieces {
        match piece {
            PathPiece::Text(text) => path.push_str(text),
            PathPiece::Placeholder(field) => {
                let start = path.len();
                let value = renderer.value(&field.value)?.unwrap_or_default();
                path.push_str(&style::in_path(field, &value));
                placeholders.push((field, start..path.len()));
            }
        }
    }
    for (field, range) in placeholders {
        let segment_start = path[..range.start].rfind('/').map_or(0, |slash| slash + 1);
        let segment = path[segment_start..].split('/').next();
        // Some servers decode `%2F` before they resolve `..`.
        let decoded = percent_decode_str(segment.unwrap_or_default()).decode_utf8_lossy();
        if range.is_empty()
            || decoded
                .split(['/', '\\'])
                .any(|part| matches!(part, "." | ".."))
        {
            return Err(argument_error(field, Problem::LeavesPath));
        }
    }
    Ok(path)
}

/// Returns a field as encoded `name=value` texts. The caller chooses an object's keys, so a key
/// must not be the name of another field or of a fixed value.
fn encoded_pairs(
    field: &Field,
    renderer: &Renderer,
    all_fields: &[Field],
    fixed_names: &[String],
) -> Result<Vec<String>, Failure> {
    let value = renderer.value(&field.value)?.unwrap_or_default();
    let pairs = style::in_query(field, &value).map_err(|problem| argument_error(field, problem))?;
    let encode = |pair: Pair| {
        let other_fields = all_fields
            .iter()
            .filter(|other| pair.name != field.name && !std::ptr::eq(*other, field));
        let taken = other_fields.map(|other| &other.name).chain(fixed_names);
        refuse_taken_name(field, &[&pair.name], taken)?;
        let name = url_encoded(&pair.name);
        Ok(format!("{name}={}", pair.encoded_value))
    };
    pairs.into_iter().map(encode).collect()
}

/// Returns the body's default content type, which a header can override, and its bytes.
fn body(
    payload: &Payload,
    renderer: &Renderer,
    headers: &mut Vec<(String, String)>,
) -> Result<Option<(&'static str, Bytes)>, Failure> {
    let Payload {
        whole,
        fields,
        encoding,
        ..
    } = payload;
    let whole_value = || match whole {
        Some(whole) => renderer.value(&whole.value),
        None => Ok(None),
    };
    Ok(match encoding {
        Encoding::Json => json(payload, whole_value()?, renderer)?
            .map(|json| ("application/json", json.to_string().into())),
        Encoding::Form => {
            let pairs = whole
                .iter()
                .chain(fields)
                .map(|field| encoded_pairs(field, renderer, fields, &[]));
            let form = pairs.collect::<Result<Vec<_>, _>>()?.concat().join("&");
            Some(("application/x-www-form-urlencoded", form.into()))
        }
        Encoding::Multipart => {
            let parts = parts::of(payload, renderer)?;
            // The format needs at least one part.
            if parts.is_empty() {
                return Ok(None);
            }
            // The boundary is drawn after the content is known, so a caller cannot put it there.
            let (content_type, bytes) = multipart::write(&parts, &random_text::<16>());
            headers.push(("Content-Type".into(), content_type));
            Some(("multipart/form-data", bytes))
        }
        Encoding::Text => {
            whole_value()?.map(|value| ("text/plain", style::text(&value).into_owned().into()))
        }
        Encoding::Bytes => {
            let (Some(field), Some(value)) = (whole, whole_value()?) else {
                return Ok(None);
            };
            Some((
                "application/octet-stream",
                style::decoded_base64(field, &value)?,
            ))
        }
    })
}

/// Builds a JSON body from the value of the whole body, if there is one, and the single fields.
fn json(
    payload: &Payload,
    whole: Option<Value>,
    renderer: &Renderer,
) -> Result<Option<Value>, Failure> {
    if payload.fields.is_empty() {
        return Ok(whole);
    }
    let mut members = Map::new();
    if let (Some(field), Some(Value::Object(whole_members))) = (&payload.whole, whole) {
        for name in whole_members.keys() {
            refuse_taken_name(
                field,
                &[name],
                payload.fields.iter().map(|other| &other.name),
            )?;
        }
        members = whole_members;
    }
    for field in &payload.fields {
        if let Some(value) = renderer.value(&field.value)? {
            members.insert(field.name.clone(), value);
        }
    }
    Ok(Some(members.into()))
}

fn argument_error(field: &Field, problem: Problem) -> Failure {
    Failure::invalid(&field.argument, problem)
}

//! Collects a route's arguments from the path, query, headers and body of a request.

use actix_web::HttpRequest;
use actix_web::http::header::CONTENT_TYPE;
use percent_encoding::percent_decode;
use serde_json::Value;

use super::header;
use super::request_body::BODY;
use crate::call::{Argument, ArgumentLocation, ArgumentValue, Failure, Problem, are_all_exact};
use crate::memory::{Account, weight_of_form, weight_of_json};
use crate::plan::Route;

/// Returns the arguments in the path, the query and the headers.
pub fn of_head(
    route: &Route,
    placeholders: Vec<Vec<u8>>,
    request: &HttpRequest,
    memory: &Account,
) -> Result<Vec<Argument>, Failure> {
    let mut arguments = Vec::new();
    for (index, value) in route.placeholders.iter().zip(placeholders) {
        arguments.push(text(
            route.params[*index].name.clone(),
            ArgumentLocation::Path,
            value,
        )?);
    }
    add_pairs(
        request.query_string().as_bytes(),
        ArgumentLocation::Query,
        memory,
        &mut arguments,
    )?;
    for param in route
        .params
        .iter()
        .filter(|param| param.location() == Some(ArgumentLocation::Header))
    {
        for value in request.headers().get_all(&param.name) {
            arguments.push(text(
                param.name.clone(),
                ArgumentLocation::Header,
                value.as_bytes().to_vec(),
            )?);
        }
    }
    Ok(arguments)
}

pub fn content_type(request: &HttpRequest) -> String {
    String::from_utf8_lossy(header(request, CONTENT_TYPE).unwrap_or_default()).to_ascii_lowercase()
}

pub fn add_body(
    route: &Route,
    content_type: &str,
    body: &[u8],
    memory: &Account,
    arguments: &mut Vec<Argument>,
) -> Result<(), Failure> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let Some(first) = body.trim_ascii_start().first() else {
        return Ok(());
    };
    if content_type.starts_with("multipart/") {
        return Err(Failure::invalid(BODY, Problem::Multipart));
    }
    // `curl -d` labels every body as a form, even JSON.
    let is_form = content_type.starts_with("application/x-www-form-urlencoded")
        && !matches!(first, b'{' | b'[' | b'"');
    let json = || {
        memory.take(weight_of_json(body))?;
        if !are_all_exact(body) {
            return Err(Failure::invalid(BODY, Problem::Inexact));
        }
        serde_json::from_slice(body)
            .map_err(|error| Failure::invalid(BODY, Problem::NotJson(error.to_string())))
    };
    let field = |location, (name, value)| Argument {
        name,
        location: Some(location),
        value: ArgumentValue::Json(value),
    };

    match route
        .params
        .iter()
        .find(|param| param.location() == Some(ArgumentLocation::WholeBody))
    {
        Some(body_param) if is_form || content_type.starts_with("text/") => {
            memory.take(body.len())?;
            arguments.push(text(
                body_param.name.clone(),
                ArgumentLocation::WholeBody,
                body.to_vec(),
            )?);
        }
        Some(body_param) => arguments.push(field(
            ArgumentLocation::WholeBody,
            (body_param.name.clone(), json()?),
        )),
        None if is_form => add_pairs(body, ArgumentLocation::Body, memory, arguments)?,
        None => match json()? {
            Value::Object(members) => arguments.extend(
                members
                    .into_iter()
                    .map(|member| field(ArgumentLocation::Body, member)),
            ),
            _ => return Err(Failure::invalid(BODY, Problem::NotAnObject)),
        },
    }
    Ok(())
}

/// This does not use `form_urlencoded`, which would replace invalid UTF-8 and let the damaged text
/// be stored.
fn add_pairs(
    encoded: &[u8],
    location: ArgumentLocation,
    memory: &Account,
    arguments: &mut Vec<Argument>,
) -> Result<(), Failure> {
    memory.take(weight_of_form(encoded))?;
    let decode = |part: &[u8]| {
        let spaced: Vec<u8> = part
            .iter()
            .map(|byte| if *byte == b'+' { b' ' } else { *byte })
            .collect();
        percent_decode(&spaced).collect::<Vec<u8>>()
    };
    for pair in encoded
        .split(|byte| *byte == b'&')
        .filter(|pair| !pair.is_empty())
    {
        let mut parts = pair.splitn(2, |byte| *byte == b'=').map(decode);
        let name = String::from_utf8_lossy(&parts.next().unwrap_or_default()).into_owned();
        arguments.push(text(name, location, parts.next().unwrap_or_default())?);
    }
    Ok(())
}

fn text(name: String, location: ArgumentLocation, value: Vec<u8>) -> Result<Argument, Failure> {
    let value = String::from_utf8(value).map_err(|_| Failure::invalid(&name, Problem::NotUtf8))?;
    Ok(Argument {
        name,
        location: Some(location),
        value: ArgumentValue::Text(value),
    })
}

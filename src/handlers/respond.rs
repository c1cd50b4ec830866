//! The `respond` step: shapes a handler's result into the route's answer.

use std::io::{self, Write};

use bytes::Bytes;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::de::IgnoredAny;

use super::Call;
use crate::call::{Failure, Reply};
use crate::plan::{Body, JsonPiece, Template};

pub fn respond(call: &Call, result: Reply) -> Result<Reply, Failure> {
    let Some(respond) = &call.route.respond else { return Ok(result) };
    let body = match &respond.body {
        None => result.body,
        Some(Body::File(contents)) => contents.clone(),
        Some(Body::Template(template)) => from_template(template, &scope(call, &result)?, call.limits.max_response)?,
        Some(Body::Json(pieces)) => from_pieces(pieces, &scope(call, &result)?, call.limits.max_response)?,
    };
    Ok(Reply {
        status: respond.status.unwrap_or(result.status),
        content_type: respond.content_type.clone().map_or(result.content_type, Into::into),
        body,
        cut: result.cut,
    })
}

/// The names that a template sees.
fn scope(call: &Call, result: &Reply) -> Result<Value, Failure> {
    let project = &call.snapshot.plan.project;
    let names = call.route.params.iter().map(|param| param.name.as_str());
    let result: Value = match result.body.is_empty() {
        true => ().into(),
        false => serde_json::from_slice(&result.body).map_err(Failure::internal)?,
    };
    Ok(context! {
        args => Value::from_pairs(names.zip(call.args.iter().map(|value| Value::from(Serde(value))))),
        result,
        caller => call.caller.view.clone(),
        project => context! { name => project.name.as_str(), language => project.language.code() },
    })
}

fn from_template(template: &Template, scope: &Value, limit: usize) -> Result<Bytes, Failure> {
    let mut out = Bounded::new(limit);
    out.render(template, scope)?;
    if template.makes_json()
        && let Err(error) = serde_json::from_slice::<IgnoredAny>(&out.bytes)
    {
        return Err(Failure::internal(format!(
            "the template's output is not JSON ({error}); `{{{{ value }}}}` brings its own quotes"
        )));
    }
    Ok(out.bytes.into())
}

fn from_pieces(pieces: &[JsonPiece], scope: &Value, limit: usize) -> Result<Bytes, Failure> {
    let mut out = Bounded::new(limit);
    for piece in pieces {
        match piece {
            JsonPiece::Literal(json) => out.bytes.extend_from_slice(json.as_bytes()),
            JsonPiece::Value(template) => out.render(template, scope)?,
            JsonPiece::Text(template) => {
                let text = from_template(template, scope, limit)?;
                serde_json::to_writer(&mut out, &String::from_utf8_lossy(&text))
                    .map_err(|_| Failure::AnswerTooLarge { limit })?;
            }
        }
    }
    Ok(out.bytes.into())
}

/// Stops a template at `max_response` instead of measuring its output afterwards.
struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl Bounded {
    fn new(limit: usize) -> Self {
        Self { bytes: Vec::new(), limit, overflowed: false }
    }

    fn render(&mut self, template: &Template, scope: &Value) -> Result<(), Failure> {
        template.render(scope, &mut *self).map_err(|error| match self.overflowed {
            true => Failure::AnswerTooLarge { limit: self.limit },
            false => Failure::internal(error),
        })
    }
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.overflowed |= self.bytes.len() + bytes.len() > self.limit;
        if self.overflowed { Err(io::ErrorKind::FileTooLarge.into()) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! The `respond` step: shapes a handler's result into the route's answer.

use super::Call;
use super::render::Renderer;
use crate::call::{Failure, Reply};
use crate::plan::Body;

const NO_CONTENT: u16 = 204;

pub fn respond(call: &Call, result: Reply) -> Result<Reply, Failure> {
    let Some(respond) = &call.route.respond else { return Ok(result) };
    let renderer = Renderer::for_answer(call, &result);
    let body = match &respond.body {
        None => result.body.clone(),
        Some(Body::File(contents)) => contents.clone(),
        Some(Body::Template(template)) => renderer.text(template)?.into(),
        Some(Body::Json(pattern)) => renderer.value(pattern)?.unwrap_or_default().to_string().into(),
    };
    let own_status = if result.status == NO_CONTENT && !body.is_empty() { 200 } else { result.status };
    Ok(Reply {
        status: respond.status.unwrap_or(own_status),
        content_type: respond.content_type.clone().map_or(result.content_type, Into::into),
        body,
        ..result
    })
}

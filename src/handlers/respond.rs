//! The `respond` step, which turns a handler's result into the route's response.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde_json::{Value, json};

use super::Call;
use super::render::Renderer;
use crate::call::{Content, Failure, Reply};
use crate::plan::{Body, Item, ItemSource, Template};

const NO_CONTENT: u16 = 204;

pub async fn respond(call: &Call<'_>, result: Reply) -> Result<Reply, Failure> {
    let Some(respond) = &call.route.respond else {
        return Ok(result);
    };
    let body = match &respond.body {
        Some(body) => {
            Box::pin(
                Renderer::for_response(call, &result)
                    .fill(|renderer| render_body(body, renderer, &result)),
            )
            .await?
        }
        None => result.body.clone(),
    };
    let default_status = if result.status == NO_CONTENT && !body.is_empty() {
        200
    } else {
        result.status
    };
    let is_reshaped = respond.body.is_some() || respond.content_type.is_some();
    Ok(Reply {
        status: respond.status.unwrap_or(default_status),
        content_type: respond
            .content_type
            .clone()
            .map_or(result.content_type, Into::into),
        body,
        response: None,
        variables: None,
        forwarded: result.forwarded.filter(|_| !is_reshaped),
        ..result
    })
}

fn render_body(body: &Body, renderer: &Renderer, result: &Reply) -> Result<Bytes, Failure> {
    Ok(match body {
        Body::File(contents) => contents.clone(),
        Body::Template(template) => renderer.text(template)?.into(),
        Body::Json(pattern) => renderer
            .value(pattern)?
            .unwrap_or_default()
            .to_string()
            .into(),
        Body::Items { key, items } => {
            let items: Value = items
                .iter()
                .filter_map(|item| render_item(item, renderer, result).transpose())
                .collect::<Result<_, _>>()?;
            json!({ *key: items }).to_string().into()
        }
    })
}

/// Renders one content item. Returns `None` if its `base64` is empty, as for a row without a
/// picture.
fn render_item(item: &Item, renderer: &Renderer, result: &Reply) -> Result<Option<Value>, Failure> {
    let bytes = match &item.source {
        ItemSource::Body(body) => render_body(body, renderer, result)?,
        ItemSource::Result => result.body.clone(),
        ItemSource::Base64(template) => {
            let encoded: String = renderer.text(template)?.split_ascii_whitespace().collect();
            if encoded.is_empty() {
                return Ok(None);
            }
            let decoded = BASE64_STANDARD.decode(encoded);
            decoded
                .map_err(|_| Failure::internal("the text of a `base64` item is not Base64"))?
                .into()
        }
    };
    let text = |template: &Option<Template>| {
        template
            .as_ref()
            .map(|template| renderer.text(template))
            .transpose()
    };
    let content_type = text(&item.content_type)?;
    let content = Content {
        bytes: &bytes,
        content_type: content_type.as_deref().unwrap_or(&result.content_type),
    };
    let block = match text(&item.uri)? {
        Some(uri) if !uri.is_empty() => content.embedded(&uri),
        _ => content.block("item"),
    };
    Ok(Some(match item.role {
        Some(role) => json!({ "role": role, "content": block }),
        None => block,
    }))
}

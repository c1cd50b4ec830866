//! Prepares an upstream's answer for the templates that read it.

use std::sync::Arc;

use http::HeaderMap;

use crate::call::{Reply, ResponseHead};
use crate::plan::Template;
use crate::sources::http::{Answer, Service};

/// Returns the answer as a reply, from which `Renderer::for_response` gives these templates their
/// `result` and `response`.
pub fn into_reply<'t>(
    answer: Answer,
    service: &Service,
    templates: impl IntoIterator<Item = &'t Template>,
) -> Reply {
    Reply {
        response: response_for(&answer, templates, |value| service.redact_in(value)),
        ..answer.into()
    }
}

/// Returns as much of `response` as the templates need. `mask` hides the secrets in a header.
pub fn response_for<'t>(
    answer: &Answer,
    templates: impl IntoIterator<Item = &'t Template>,
    mask: impl Fn(&str) -> String,
) -> Option<Arc<ResponseHead>> {
    let needs_headers = templates
        .into_iter()
        .map(Template::answer_use)
        .filter(|used| used.response)
        .map(|used| used.headers)
        .max()?;
    let headers = if needs_headers {
        &answer.headers
    } else {
        &HeaderMap::new()
    };
    let head = ResponseHead::new(answer.status.as_u16(), headers, mask);
    Some(Arc::new(head))
}

//! The span of a request to a service. It has no path, which may hold an argument or a secret.

use http::{HeaderMap, HeaderValue};

use super::{Answer, Service};
use crate::call::Failure;
use crate::plan::Method;
use crate::trace::{Carrier, Span, SpanKind, TRACEPARENT, TRACESTATE, key};

#[inline]
pub fn start(service: &Service, method: Method) -> Option<Span> {
    let span = Span::child(SpanKind::Client, || method.name().into())?;
    if span.is_recording() {
        describe(&span, service, method);
    }
    Some(span)
}

pub fn conclude(span: &Span, result: &Result<Answer, Failure>) {
    span.record(result);
    if let Ok(Answer { status, .. }) = result {
        span.set(key::HTTP_RESPONSE_STATUS_CODE, i64::from(status.as_u16()));
        if status.as_u16() >= 400 {
            span.fail(status.as_str().to_owned());
        }
    }
}

/// Adds the context of the current span, unless the map sends a `traceparent` of its own.
pub fn add_context(headers: &mut HeaderMap) {
    let Some(carrier) = Carrier::of_current_span() else {
        return;
    };
    if headers.contains_key(TRACEPARENT) {
        return;
    }
    for (name, value) in [
        (TRACEPARENT, carrier.traceparent),
        (TRACESTATE, carrier.tracestate),
    ] {
        if let Some(Ok(value)) = value.map(HeaderValue::try_from) {
            headers.entry(name).or_insert(value);
        }
    }
}

fn describe(span: &Span, service: &Service, method: Method) {
    let url = &service.url;
    span.set(key::HTTP_REQUEST_METHOD, method.name());
    span.set_text(key::SOURCE, &service.name);
    span.set_text(key::URL_SCHEME, url.scheme());
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    span.set(key::SERVER_ADDRESS, service.redact_in(host));
    if let Some(port) = url.port_or_known_default() {
        span.set(key::SERVER_PORT, i64::from(port));
    }
    if span.resends() > 0 {
        span.set(key::HTTP_REQUEST_RESEND_COUNT, i64::from(span.resends()));
    }
}

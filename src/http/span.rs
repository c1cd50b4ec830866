//! The span of an HTTP request. It names the route's template, because a path holds arguments.

use actix_web::http::header::HeaderName;
use actix_web::http::{Method, Version};
use actix_web::{HttpRequest, HttpResponse};

use super::{ListenerState, Target};
use crate::runtime::Snapshot;
use crate::trace::{self, Carrier, OTHER, Span, TRACEPARENT, TRACESTATE, key};

static KNOWN_METHODS: [Method; 9] = [
    Method::CONNECT,
    Method::DELETE,
    Method::GET,
    Method::HEAD,
    Method::OPTIONS,
    Method::PATCH,
    Method::POST,
    Method::PUT,
    Method::TRACE,
];

#[inline]
pub fn start(listener: &ListenerState, request: &HttpRequest) -> Option<Span> {
    trace::is_enabled().then(|| describe(listener, request))?
}

/// A status below 500 is the caller's fault, so it does not fail a server's span.
pub fn conclude(span: &Span, response: &HttpResponse) {
    let status = response.status();
    span.set(key::HTTP_RESPONSE_STATUS_CODE, i64::from(status.as_u16()));
    if status.is_server_error() {
        span.fail(status.as_str().to_owned());
    }
}

fn describe(listener: &ListenerState, request: &HttpRequest) -> Option<Span> {
    let method = KNOWN_METHODS.iter().find(|it| *it == request.method());
    let method = method.map(Method::as_str);
    let template = template(&listener.live.snapshot(), request);
    let name = match (method.unwrap_or("HTTP"), &template) {
        (method, Some(template)) => format!("{method} {template}"),
        (method, None) => method.into(),
    };
    let carrier = Carrier {
        traceparent: joined_header(request, TRACEPARENT),
        tracestate: joined_header(request, TRACESTATE),
    };
    let span = Span::of_request(name, &carrier)?;
    span.set(key::HTTP_REQUEST_METHOD, method.unwrap_or(OTHER));
    if let Some(template) = template {
        span.set(key::HTTP_ROUTE, template);
    }
    span.set(key::URL_SCHEME, listener.scheme);
    let version = match request.version() {
        Version::HTTP_10 => "1.0",
        Version::HTTP_2 => "2",
        _ => "1.1",
    };
    span.set(key::NETWORK_PROTOCOL_VERSION, version);
    Some(span)
}

fn template(snapshot: &Snapshot, request: &HttpRequest) -> Option<String> {
    let base_path = &snapshot.plan.base_path;
    match Target::of(snapshot, request.method().as_str(), request.path()) {
        Target::Route(route, _) => Some(format!("{base_path}{}", route.path)),
        Target::OtherMethods(routes) => Some(format!("{base_path}{}", routes.first()?.path)),
        // These match only a fixed path.
        Target::Console(_) | Target::ResourceMetadata(_) | Target::OAuth(_) => {
            Some(request.path().trim_end_matches('/').into())
        }
        Target::Nothing => None,
    }
}

fn joined_header(request: &HttpRequest, name: &'static str) -> Option<String> {
    let lines = request.headers().get_all(HeaderName::from_static(name));
    let lines: Vec<_> = lines.filter_map(|line| line.to_str().ok()).collect();
    (!lines.is_empty()).then(|| lines.join(","))
}

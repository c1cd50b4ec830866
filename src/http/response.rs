//! Turns replies and failures into HTTP responses.

use std::borrow::Cow;

use actix_web::HttpResponse;
use actix_web::body::MessageBody;
use actix_web::http::StatusCode;
use actix_web::http::header::{
    ALLOW, CONTENT_TYPE, HeaderName, HeaderValue, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};

use super::challenge;
use crate::call::{Failure, Reply};
use crate::runtime::Snapshot;

pub fn from_reply(reply: Reply) -> HttpResponse {
    let status = status_code(reply.status);
    if reply.content_type.is_empty()
        || matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED)
    {
        return HttpResponse::new(status);
    }
    with_body(reply.status, reply.content_type, reply.body)
}

pub fn no_content() -> HttpResponse {
    HttpResponse::new(StatusCode::NO_CONTENT)
}

pub fn with_body(
    status: u16,
    content_type: impl Into<Cow<'static, str>>,
    body: impl MessageBody + 'static,
) -> HttpResponse {
    let mut response = HttpResponse::with_body(status_code(status), body.boxed());
    set(&mut response, CONTENT_TYPE, content_type);
    // Rows contain text from users, which a browser must never treat as a page.
    set(&mut response, X_CONTENT_TYPE_OPTIONS, "nosniff");
    response
}

pub fn from_failure(failure: &Failure, snapshot: &Snapshot) -> HttpResponse {
    let body = failure.to_json(snapshot.plan.project.language).to_string();
    let mut response = from_reply(Reply {
        status: failure.status(),
        ..Reply::json(body)
    });
    if let Some(challenge) = challenge::of(failure, snapshot) {
        set(&mut response, WWW_AUTHENTICATE, challenge);
    }
    if let Failure::MethodNotAllowed { allow } = failure {
        set(&mut response, ALLOW, allow.clone());
    }
    response
}

fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

pub fn set(response: &mut HttpResponse, name: HeaderName, value: impl Into<Cow<'static, str>>) {
    let value = match value.into() {
        Cow::Borrowed(text) => Some(HeaderValue::from_static(text)),
        Cow::Owned(text) => HeaderValue::try_from(text).ok(),
    };
    if let Some(value) = value {
        response.headers_mut().insert(name, value);
    }
}

//! The authorization server over HTTP.

use actix_web::http::StatusCode;
use actix_web::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, LOCATION, PRAGMA, REFERRER_POLICY, SET_COOKIE,
    WWW_AUTHENTICATE, X_FRAME_OPTIONS,
};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;

use super::console;
use super::request_body::RequestBody;
use super::response::{self, set};
use crate::call::{Failure, JSON};
use crate::memory::{Account, BUDGET, Holder};
use crate::oauth::{self, Body, MAX_REQUEST_BYTES};
use crate::pipeline::Context;
use crate::plan::{Limits, Method, OAuthEndpoint};

pub async fn serve(
    cx: &mut Context<'_>,
    endpoint: OAuthEndpoint,
    request: &HttpRequest,
    body: &mut RequestBody,
) -> Result<HttpResponse, Failure> {
    let grants = cx.snapshot.grants().ok_or(Failure::NoRoute)?;
    cx.record.request = format!("{} {}", request.method(), endpoint.path());
    let method = endpoint.method().name();
    match request.method().as_str() {
        "OPTIONS" if !endpoint.is_page() => return Ok(response::no_content()),
        "HEAD" if endpoint == OAuthEndpoint::Metadata => {}
        other if other == method => {}
        _ => {
            return Err(Failure::MethodNotAllowed {
                allow: method.into(),
            });
        }
    }
    let cookies = request.headers().get_all(COOKIE);
    let cookies: Vec<_> = cookies
        .map(|line| String::from_utf8_lossy(line.as_bytes()))
        .collect();
    let cookies = cookies.join(";");
    let answer = match content(cx, endpoint, request, body).await {
        Ok(content) => {
            let request = oauth::Request {
                content: &content,
                cookies: &cookies,
                is_same_origin: console::browser_headers(request).is_same_origin(),
            };
            oauth::serve(cx, grants, endpoint, Ok(request)).await
        }
        Err(failure) => oauth::serve(cx, grants, endpoint, Err(failure)).await,
    };
    Ok(to_http(answer))
}

async fn content(
    cx: &mut Context<'_>,
    endpoint: OAuthEndpoint,
    request: &HttpRequest,
    body: &mut RequestBody,
) -> Result<Bytes, Failure> {
    let limit = MAX_REQUEST_BYTES;
    match (endpoint.method(), request.query_string()) {
        (Method::Get, query) if query.len() > limit => Err(Failure::BodyTooLarge { limit }),
        (Method::Get, query) => Ok(Bytes::copy_from_slice(query.as_bytes())),
        _ => {
            let limits = Limits {
                max_body: limit,
                ..Limits::DEFAULT
            };
            cx.memory = Account::open(&BUDGET, cx.snapshot.plan.memory, Holder::Strangers);
            body.read(limits, &cx.memory).await
        }
    }
}

fn to_http(answer: oauth::Response) -> HttpResponse {
    let mut response = match answer.body {
        Body::Json(json) => response::with_body(answer.status, JSON, json.to_string()),
        Body::Page(html) => response::with_body(answer.status, "text/html; charset=utf-8", html),
        Body::Redirect(address) => {
            let mut response = HttpResponse::new(StatusCode::SEE_OTHER);
            set(&mut response, LOCATION, address);
            response
        }
    };
    for (name, value) in [
        (
            CONTENT_SECURITY_POLICY,
            oauth::CONTENT_SECURITY_POLICY.as_str(),
        ),
        (X_FRAME_OPTIONS, "DENY"),
        // With `no-referrer`, a browser would send its own forms with `Origin: null`.
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
        (PRAGMA, "no-cache"),
    ] {
        set(&mut response, name, value);
    }
    if let Some(cookie) = answer.cookie {
        set(&mut response, SET_COOKIE, cookie);
    }
    if answer.status == 401 {
        set(
            &mut response,
            WWW_AUTHENTICATE,
            "Basic realm=\"routegate clients\"",
        );
    }
    response
}

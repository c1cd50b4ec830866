//! The console over HTTP: its public files, and the calls that its pages make.

use actix_web::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, CROSS_ORIGIN_OPENER_POLICY, HOST, ORIGIN,
    REFERRER_POLICY,
};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;

use super::request_body::RequestBody;
use super::{header, response, route};
use crate::call::Failure;
use crate::console::security::{self, BrowserHeaders};
use crate::console::{assets, decision, try_call};
use crate::memory::weight_of_json;
use crate::pipeline::Context;
use crate::plan::{ConsoleTarget, Limits, Plan, Route};

pub async fn serve(
    cx: &mut Context<'_>,
    target: ConsoleTarget,
    request: &HttpRequest,
    body: &mut RequestBody,
) -> Result<HttpResponse, Failure> {
    let plan = &cx.snapshot.plan;
    let console = plan.served_console().ok_or(Failure::NoRoute)?;
    cx.record.route = Some(console);
    let reply = match target {
        ConsoleTarget::Page => assets::page(cx.snapshot, request.path().ends_with('/')),
        ConsoleTarget::Asset(name) => assets::named(name).ok_or(Failure::NoRoute)?,
        ConsoleTarget::Task(id) => {
            security::admit(cx, console, target, &browser_headers(request)).await?;
            route::call(cx, plan.route(id), Vec::new(), request, body).await?
        }
        ConsoleTarget::TryCall => {
            let limits = security::admit(cx, console, target, &browser_headers(request))
                .await?
                .limits;
            let body = read_json(cx, body, limits).await?;
            try_call::run(cx, &body).await?
        }
        ConsoleTarget::Decision(id) => {
            let limits = security::admit(cx, console, target, &browser_headers(request))
                .await?
                .limits;
            let body = read_json(cx, body, limits).await?;
            decision::run(cx, plan.route(id), &body).await?
        }
    };
    let mut response = response::from_reply(reply);
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, security::POLICY),
        (CROSS_ORIGIN_OPENER_POLICY, "same-origin"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ] {
        response::set(&mut response, name, value);
    }
    Ok(response)
}

async fn read_json(
    cx: &Context<'_>,
    body: &mut RequestBody,
    limits: Limits,
) -> Result<Bytes, Failure> {
    let json = body.read(limits, &cx.memory).await?;
    cx.memory.take(weight_of_json(&json))?;
    Ok(json)
}

/// Keeps a page that comes from an upstream away from the console's stored data.
pub fn isolate_upstream_page(plan: &Plan, route: &Route, response: &mut HttpResponse) {
    if let Some(content_type) = response.headers().get(CONTENT_TYPE)
        && security::needs_sandbox(plan, route, content_type.as_bytes())
    {
        response::set(response, CONTENT_SECURITY_POLICY, security::SANDBOX);
    }
}

pub fn browser_headers(request: &HttpRequest) -> BrowserHeaders<'_> {
    // HTTP/2 sends the host as the authority of the URI, and not as a header.
    let authority = request.uri().authority();
    BrowserHeaders {
        host: header(request, HOST).or(authority.map(|authority| authority.as_str().as_bytes())),
        origin: header(request, ORIGIN),
        sec_fetch_site: header(request, "sec-fetch-site"),
    }
}

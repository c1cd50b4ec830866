//! The console's door: its public files, and what its pages ask for.
//!
//! There is no cookie and no session. A page sends the user's own credentials with each request.

use actix_web::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, CROSS_ORIGIN_OPENER_POLICY, HOST, ORIGIN,
    REFERRER_POLICY,
};
use actix_web::web::Payload;
use actix_web::{HttpRequest, HttpResponse};

use super::{arguments, call_route, header, response};
use crate::call::{Failure, Reply, SignInProblem};
use crate::console::{assets, trial};
use crate::pipeline::{self, Context};
use crate::plan::{Builtin, Method, Origin, Plan, ResultKind, Route};

const PATH: &str = "/console";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const SANDBOX: &str = "sandbox allow-scripts allow-forms allow-popups allow-downloads";

/// What a request asks of the console.
pub enum Errand<'a> {
    Page,
    Asset(Reply),
    Task(&'a Route),
    Trial,
}

impl<'a> Errand<'a> {
    /// A route of the map at exactly one of its paths comes first.
    pub fn of(plan: &'a Plan, request: &HttpRequest) -> Option<Self> {
        let rest = request
            .path()
            .strip_prefix(&plan.base_path)?
            .strip_prefix(PATH)?;
        plan.served_console()?;
        let method = Method::named(request.method().as_str().replace("HEAD", "GET").as_str())?;
        let found = plan
            .router
            .find(method, request.path())
            .map(|found| plan.route(found.route));
        match (method, rest) {
            _ if found.is_some_and(|route| route.is(Builtin::Console)) => Some(Self::Page),
            _ if found.is_some_and(|route| route.placeholders.is_empty()) => None,
            (Method::Get, _) => assets::named(rest.strip_prefix("/assets/")?).map(Self::Asset),
            (Method::Post, "/api/call") => Some(Self::Trial),
            (Method::Post, _) => plan
                .console_route(rest.strip_prefix("/api/")?)
                .map(Self::Task),
            _ => None,
        }
    }

    pub async fn run(
        self,
        cx: &mut Context<'a>,
        request: &HttpRequest,
        payload: Payload,
    ) -> Result<HttpResponse, Failure> {
        let plan = &cx.snapshot.plan;
        let console = plan.served_console().ok_or(Failure::NoRoute)?;
        cx.entry.route = Some(console);
        let reply = match self {
            Self::Page => assets::page(plan.project.language, request.path().ends_with('/')),
            Self::Asset(reply) => reply,
            Self::Task(route) => {
                enter(cx, console, request).await?;
                call_route(cx, route, Vec::new(), request, payload).await?
            }
            Self::Trial => {
                let limits = enter(cx, console, request).await?.limits;
                trial::run(cx, &arguments::body(request, payload, limits).await?).await?
            }
        };
        let mut response = response::from_reply(reply);
        for (name, value) in [
            (CONTENT_SECURITY_POLICY, POLICY),
            (CROSS_ORIGIN_OPENER_POLICY, "same-origin"),
            (REFERRER_POLICY, "same-origin"),
            (CACHE_CONTROL, "no-store"),
        ] {
            response::set(&mut response, name, value);
        }
        Ok(response)
    }
}

/// An upstream's page is served on the console's origin, and must not reach what the console keeps there.
pub fn isolate_upstream_page(plan: &Plan, route: &Route, response: &mut HttpResponse) {
    let is_page = || {
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .map(|value| String::from_utf8_lossy(value.as_bytes()));
        content_type.is_some_and(|text| {
            ["html", "xml"]
                .iter()
                .any(|kind| text.to_ascii_lowercase().contains(kind))
        })
    };
    let is_passed_on = route.operation().result() == ResultKind::Foreign && route.result_stands();
    if is_passed_on && is_page() && plan.has_console_users() {
        response::set(response, CONTENT_SECURITY_POLICY, SANDBOX);
    }
}

async fn enter<'a>(
    cx: &mut Context<'a>,
    console: &'a Route,
    request: &HttpRequest,
) -> Result<pipeline::Admitted, Failure> {
    if !is_own_page(request) {
        return Err(Failure::ForeignOrigin);
    }
    cx.origin = Origin::Absent;
    let admitted = pipeline::admit(cx, console).await?;
    if admitted.caller.rights.signed_in {
        Ok(admitted)
    } else {
        Err(Failure::Unauthorized(SignInProblem::Missing))
    }
}

/// No origin that the map lists counts here. A rebound host name passes, but has nobody's credentials.
fn is_own_page(request: &HttpRequest) -> bool {
    let host = header(request, HOST).or(request
        .uri()
        .authority()
        .map(|authority| authority.as_str().as_bytes()));
    match (header(request, "sec-fetch-site"), header(request, ORIGIN)) {
        // Browsers send it over HTTPS and on loopback, and it outlives a proxy that rewrites the host.
        (Some(site), _) => site == b"same-origin",
        (None, Some(origin)) => origin
            .splitn(3, |byte| *byte == b'/')
            .nth(2)
            .is_some_and(|authority| Some(authority) == host),
        (None, None) => true,
    }
}

//! HTTP to calls and back. This is the only layer that knows actix-web.

mod arguments;
mod console;
mod cors;
mod endpoint;
mod listener;
mod response;

pub use listener::Listener;

use std::sync::Arc;

use actix_web::http::header::{
    ACCESS_CONTROL_REQUEST_METHOD, AUTHORIZATION, AsHeaderName, HeaderName, ORIGIN, RETRY_AFTER,
    X_FORWARDED_FOR,
};
use actix_web::web::Payload;
use actix_web::{HttpRequest, HttpResponse};

use crate::call::{CallResult, Failure, Reply};
use crate::pipeline::{self, Context};
use crate::plan::{Builtin, Match, Method, Origin, Plan, Route};
use crate::runtime::{LiveSnapshot, Snapshot};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// What every request to one listening socket shares.
#[derive(Clone)]
struct Site {
    live: Arc<LiveSnapshot>,
    is_loopback: bool,
}

/// What a request's method and path name.
enum Target<'a> {
    Route(&'a Route, Vec<Vec<u8>>),
    /// The routes at this path, none of which has this method.
    OtherMethods(Vec<&'a Route>),
    /// What OAuth clients read to find the issuer.
    ResourceMetadata(serde_json::Value),
    Nothing,
}

async fn handle(site: &Site, request: &HttpRequest, payload: Payload) -> HttpResponse {
    let snapshot = &site.live.snapshot();
    let plan = &snapshot.plan;
    let origin = site.judge_origin(plan, header(request, ORIGIN));
    let mut cx = Context::new(snapshot, origin, header(request, AUTHORIZATION));
    let forwarded: Vec<_> = request
        .headers()
        .get_all(X_FORWARDED_FOR)
        .flat_map(|hops| hops.to_str().unwrap_or_default().split(','))
        .collect();
    cx.entry.address = request
        .peer_addr()
        .map(|peer| plan.client_address(peer.ip(), forwarded.into_iter()));
    cx.idempotency_key =
        header(request, IDEMPOTENCY_KEY).map(|key| String::from_utf8_lossy(key).into());
    let target = Target::of(snapshot, request.method().as_str(), request.path());
    let errand = console::Errand::of(plan, request);
    let sharing =
        cors::Sharing::decide(plan, origin, request, &target).filter(|_| errand.is_none());

    let result = match target {
        _ if let Some(errand) = errand => Box::pin(errand.run(&mut cx, request, payload)).await,
        Target::Route(route, _) if route.is(Builtin::Endpoint) => {
            endpoint::serve(&mut cx, site, route, request, payload).await
        }
        target => answer(&mut cx, target, sharing.is_some(), request, payload)
            .await
            .map(|reply| {
                let mut response = response::from_reply(reply);
                cx.entry
                    .route
                    .inspect(|route| console::isolate_upstream_page(plan, route, &mut response));
                response
            }),
    };
    cx.entry.end(&result);
    let mut response = result.unwrap_or_else(|failure| response::from_failure(&failure, snapshot));
    response::set(&mut response, REQUEST_ID, cx.entry.id.clone());
    if let Some(time) = cx.entry.retry_after.take() {
        response::set(&mut response, RETRY_AFTER, time);
    }
    cors::add_headers(plan, sharing, request, &mut response);
    response
}

async fn answer<'a>(
    cx: &mut Context<'a>,
    target: Target<'a>,
    is_shared: bool,
    request: &HttpRequest,
    payload: Payload,
) -> Result<Reply, Failure> {
    let method = request.method().as_str();
    match target {
        Target::Route(route, _) if route.is(Builtin::EndpointRefusal) => {
            endpoint::refuse(cx, route).await
        }
        Target::Route(route, placeholders) => {
            call_route(cx, route, placeholders, request, payload).await
        }
        Target::OtherMethods(routes) => {
            cx.entry.request = format!("{method} {}", routes[0].path);
            let open: Vec<_> = routes
                .iter()
                .filter(|route| route.check_gate(cx.snapshot.gate()).is_ok())
                .collect();
            if open.is_empty() {
                routes[0].check_gate(cx.snapshot.gate())?;
            }
            if is_shared && method == "OPTIONS" {
                return Ok(Reply {
                    status: 204,
                    ..Reply::empty()
                });
            }
            match routes.iter().find(|route| route.is_at_endpoint()) {
                Some(route) => endpoint::refuse(cx, route).await,
                None => Err(Failure::MethodNotAllowed {
                    allow: method_list(&routes),
                }),
            }
        }
        Target::ResourceMetadata(metadata) => {
            cx.entry.request = format!("{method} {}", request.path());
            Ok(if method == "OPTIONS" {
                Reply {
                    status: 204,
                    ..Reply::empty()
                }
            } else {
                Reply::json(metadata.to_string())
            })
        }
        Target::Nothing => {
            cx.entry.request = format!("{method} {}", start_of(request.path(), &cx.snapshot.plan));
            Err(Failure::NoRoute)
        }
    }
}

/// Runs a route with the arguments in the request.
async fn call_route<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    placeholders: Vec<Vec<u8>>,
    request: &HttpRequest,
    payload: Payload,
) -> Result<Reply, Failure> {
    let read_arguments =
        async |limits| arguments::read(route, placeholders, request, payload, limits).await;
    match pipeline::run(cx, route, read_arguments).await? {
        CallResult::Done(reply) => Ok(reply),
        CallResult::NeedsInput(_) => Err(Failure::nobody_to_ask()),
    }
}

impl Site {
    fn judge_origin(&self, plan: &Plan, origin: Option<&[u8]>) -> Origin {
        origin.map_or(Origin::Absent, |origin| {
            plan.cors
                .judge(&String::from_utf8_lossy(origin), self.is_loopback)
        })
    }
}

impl<'a> Target<'a> {
    fn of(snapshot: &'a Snapshot, method: &str, path: &str) -> Self {
        let plan = &snapshot.plan;
        let issuer = snapshot
            .issuer
            .as_ref()
            .filter(|_| plan.api_enabled && matches!(method, "GET" | "HEAD" | "OPTIONS"));
        if let Some(metadata) = issuer.and_then(|issuer| issuer.metadata_at(path)) {
            return Self::ResourceMetadata(metadata);
        }
        let is_head = method == "HEAD";
        let method = if is_head {
            Some(Method::Get)
        } else {
            Method::named(method)
        };
        if let Some(Match { route, values }) =
            method.and_then(|method| plan.router.find(method, path))
            && !(is_head && plan.route(route).writes)
        {
            return Self::Route(plan.route(route), values);
        }
        let routes: Vec<_> = plan
            .router
            .all_at(path)
            .into_iter()
            .map(|id| plan.route(id))
            .collect();
        if routes.is_empty() {
            Self::Nothing
        } else {
            Self::OtherMethods(routes)
        }
    }

    /// The routes that the request is about: for a preflight, the one that it asks leave to call.
    fn routes(&self, request: &HttpRequest) -> &[&'a Route] {
        match self {
            Self::Route(route, _) => std::slice::from_ref(route),
            Self::OtherMethods(routes) => {
                let asked = header(request, ACCESS_CONTROL_REQUEST_METHOD);
                let position = routes
                    .iter()
                    .position(|route| asked == Some(route.method.name().as_bytes()));
                position.map_or(routes, |position| &routes[position..=position])
            }
            Self::ResourceMetadata(_) | Self::Nothing => &[],
        }
    }
}

fn header(request: &HttpRequest, name: impl AsHeaderName) -> Option<&[u8]> {
    request
        .headers()
        .get(name)
        .map(|value| value.as_bytes().trim_ascii())
}

fn method_list(routes: &[&Route]) -> String {
    routes
        .iter()
        .map(|route| route.method.name())
        .collect::<Vec<_>>()
        .join(", ")
}

/// Enough of an unknown path to show a wrong prefix. The rest may be a secret argument.
fn start_of(path: &str, plan: &Plan) -> String {
    let shown = plan.base_path.matches('/').count() + 1;
    match path.match_indices('/').nth(shown) {
        Some((end, _)) if end + 1 < path.len() => format!("{}/...", &path[..end]),
        _ => path.into(),
    }
}

//! Turns HTTP requests into calls, and their results into responses. This is the only layer that
//! uses actix-web.

mod arguments;
mod bulk;
mod challenge;
mod connections;
mod console;
mod cors;
mod endpoint;
mod events;
mod intake;
mod listener;
mod oauth;
mod request_body;
mod response;
mod route;
mod socket;
mod span;
mod turns;
mod unsent;

pub use listener::Listener;

use std::sync::Arc;

use actix_web::http::ConnectionType;
use actix_web::http::header::{
    ACCESS_CONTROL_REQUEST_METHOD, AUTHORIZATION, AsHeaderName, HeaderMap, HeaderName, ORIGIN,
    RETRY_AFTER, X_FORWARDED_FOR,
};
use actix_web::web::Payload;
use actix_web::{HttpRequest, HttpResponse};
use serde_json::Value;

use self::connections::Connections;
use self::request_body::RequestBody;
use crate::call::{Failure, Reply};
use crate::pipeline::Context;
use crate::plan::{
    Builtin, ConsoleTarget, Match, Method, OAuthEndpoint, Origin, Plan, Resolution, Route,
};
use crate::runtime::{LiveSnapshot, Snapshot};
use crate::trace::Span;

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// What every request to one listening socket shares.
#[derive(Clone)]
struct ListenerState {
    live: Arc<LiveSnapshot>,
    connections: Arc<Connections>,
    scheme: &'static str,
    is_loopback: bool,
}

/// What a request's method and path lead to.
enum Target<'a> {
    /// A route, and the values of its placeholders.
    Route(&'a Route, Vec<Vec<u8>>),
    Console(ConsoleTarget),
    /// The routes at this path, none of which has this method.
    OtherMethods(Vec<&'a Route>),
    /// What OAuth clients read to find the issuer.
    ResourceMetadata(&'a Value),
    OAuth(OAuthEndpoint),
    Nothing,
}

async fn handle(listener: &ListenerState, request: &HttpRequest, payload: Payload) -> HttpResponse {
    let mut body = RequestBody::of(request, payload);
    let snapshot = &listener.live.snapshot();
    let plan = &snapshot.plan;
    let origin = listener.classify_origin(plan, header(request, ORIGIN));
    let mut cx = Context::new(snapshot, origin, header(request, AUTHORIZATION));
    cx.record.span = Span::current();
    let forwarded: Vec<_> = request
        .headers()
        .get_all(X_FORWARDED_FOR)
        .flat_map(|hops| hops.to_str().unwrap_or_default().split(','))
        .collect();
    cx.record.address = request
        .peer_addr()
        .map(|peer| plan.client_address(peer.ip(), forwarded.into_iter()));
    cx.idempotency_key =
        header(request, IDEMPOTENCY_KEY).map(|key| String::from_utf8_lossy(key).into());
    let target = Target::of(snapshot, request.method().as_str(), request.path());
    let grant = cors::CorsGrant::decide(plan, origin, request, &target);

    let result = match target {
        Target::Console(target) => {
            Box::pin(console::serve(&mut cx, target, request, &mut body)).await
        }
        Target::Route(route, _) if route.is(Builtin::Endpoint) => {
            endpoint::serve(&mut cx, listener, route, request, &mut body).await
        }
        Target::Route(route, _) if route.is(Builtin::EndpointRefusal) => {
            Box::pin(endpoint::serve_other_method(
                &mut cx, listener, route, request,
            ))
            .await
        }
        Target::Route(route, placeholders) => {
            let result = route::call(&mut cx, route, placeholders, request, &mut body).await;
            result.map(|reply| route_response(&cx, reply))
        }
        Target::OtherMethods(routes) => {
            respond_to_other_method(&mut cx, listener, &routes, grant.is_some(), request).await
        }
        Target::ResourceMetadata(metadata) => Ok(serve_metadata(&mut cx, metadata, request)),
        Target::OAuth(endpoint) => {
            Box::pin(oauth::serve(&mut cx, endpoint, request, &mut body)).await
        }
        Target::Nothing => {
            cx.record.request = format!(
                "{} {}",
                request.method(),
                path_for_log(request.path(), plan)
            );
            Err(Failure::NoRoute)
        }
    };
    cx.record.end(&result);
    let mut response = result.unwrap_or_else(|failure| response::from_failure(&failure, snapshot));
    response::set(&mut response, REQUEST_ID, cx.record.id.clone());
    if let Some(time) = cx.record.retry_after.take() {
        response::set(&mut response, RETRY_AFTER, time);
    }
    cors::add_headers(plan, grant, request, &mut response);
    let may_stay_open = listener.connections.may_stay_open(&cx, body.intake());
    if !(body.finish() && may_stay_open) {
        response
            .head_mut()
            .set_connection_type(ConnectionType::Close);
    }
    unsent::counted(response, &cx.memory)
}

fn route_response(cx: &Context, reply: Reply) -> HttpResponse {
    let mut response = response::from_reply(reply);
    // For a business function, the route that ran is not the one that the path names.
    if let Some(route) = cx.record.route {
        console::isolate_upstream_page(&cx.snapshot.plan, route, &mut response);
    }
    response
}

/// Responds to a CORS preflight, or refuses the request. `routes` are those at the request's path.
async fn respond_to_other_method<'a>(
    cx: &mut Context<'a>,
    listener: &ListenerState,
    routes: &[&'a Route],
    is_origin_allowed: bool,
    request: &HttpRequest,
) -> Result<HttpResponse, Failure> {
    cx.record.request = format!("{} {}", request.method(), routes[0].path);
    let gate = cx.snapshot.gate();
    if routes.iter().all(|route| route.check_gate(gate).is_err()) {
        routes[0].check_gate(gate)?;
    }
    if is_origin_allowed && request.method() == "OPTIONS" {
        return Ok(response::no_content());
    }
    match routes.iter().find(|route| route.is_at_endpoint()) {
        Some(route) => Box::pin(endpoint::serve_other_method(cx, listener, route, request)).await,
        None => Err(Failure::MethodNotAllowed {
            allow: method_list(routes),
        }),
    }
}

fn serve_metadata(cx: &mut Context, metadata: &Value, request: &HttpRequest) -> HttpResponse {
    cx.record.request = format!("{} {}", request.method(), request.path());
    if request.method() == "OPTIONS" {
        response::no_content()
    } else {
        response::from_reply(Reply::json(metadata.to_string()))
    }
}

impl ListenerState {
    fn classify_origin(&self, plan: &Plan, origin: Option<&[u8]>) -> Origin {
        origin.map_or(Origin::Absent, |origin| {
            plan.cors
                .classify(&String::from_utf8_lossy(origin), self.is_loopback)
        })
    }
}

impl<'a> Target<'a> {
    fn of(snapshot: &'a Snapshot, method: &str, path: &str) -> Self {
        let plan = &snapshot.plan;
        let is_head = method == "HEAD";
        let routed_as = if is_head {
            Some(Method::Get)
        } else {
            Method::named(method)
        };
        let found = match routed_as.and_then(|method| plan.router.resolve(method, path)) {
            Some(Resolution::Console(target)) => return Self::Console(target),
            Some(Resolution::Route(found)) => Some(found),
            None => None,
        };
        // With `auth.jwt`, the metadata has always come before a map's own route.
        if let Some(resource) = &snapshot.resource
            && (found.is_none() || plan.jwt.is_some())
            && plan.api_enabled
            && matches!(method, "GET" | "HEAD" | "OPTIONS")
            && let Some(metadata) = resource.metadata_at(path)
        {
            return Self::ResourceMetadata(metadata);
        }
        if let Some(Match { route, values }) = found
            && !(is_head && plan.route(route).writes)
        {
            return Self::Route(plan.route(route), values);
        }
        if let Some(server) = &snapshot.sign_in
            && plan.api_enabled
            && let Some(endpoint) = server.endpoint_at(path)
        {
            return Self::OAuth(endpoint);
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

    /// Returns the routes that the request is about. For a preflight, that is the route that the
    /// page wants to call.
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
            Self::Console(_) | Self::ResourceMetadata(_) | Self::OAuth(_) | Self::Nothing => &[],
        }
    }
}

fn header(request: &HttpRequest, name: impl AsHeaderName) -> Option<&[u8]> {
    header_in(request.headers(), name)
}

fn header_in(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&[u8]> {
    headers.get(name).map(|value| value.as_bytes().trim_ascii())
}

fn method_list(routes: &[&Route]) -> String {
    routes
        .iter()
        .map(|route| route.method.name())
        .collect::<Vec<_>>()
        .join(", ")
}

/// Returns enough of an unknown path to show a wrong prefix. The rest may be a secret argument.
fn path_for_log(path: &str, plan: &Plan) -> String {
    let shown = plan.base_path.matches('/').count() + 1;
    match path.match_indices('/').nth(shown) {
        Some((end, _)) if end + 1 < path.len() => format!("{}/...", &path[..end]),
        _ => path.into(),
    }
}

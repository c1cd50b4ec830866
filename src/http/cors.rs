//! The CORS headers, which let an allowed web page read a response.

use actix_web::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ORIGIN, VARY,
};
use actix_web::{HttpRequest, HttpResponse};

use super::response::set;
use super::{Target, method_list};
use crate::call::ArgumentLocation;
use crate::plan::{Method, Origin, Plan, Route, RouteType};

const COMMON_HEADERS: &str = "Authorization, Content-Type, Accept";
const MCP_HEADERS: &str =
    "MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id, Last-Event-ID";
const EXPOSED: &str = "WWW-Authenticate, Retry-After, X-Request-Id";
const EXPOSED_WITH_MCP: &str = "WWW-Authenticate, Retry-After, X-Request-Id, \
    MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id";
/// Clients try GET and DELETE too, and must be able to read the 405 that they get.
const ENDPOINT_METHODS: &str = "POST, GET, DELETE";

/// What an allowed origin may do with one request.
pub struct CorsGrant {
    is_mcp: bool,
    /// The allowed methods and the allowed headers, if the request is a preflight.
    preflight: Option<(String, String)>,
}

impl CorsGrant {
    pub fn decide(
        plan: &Plan,
        origin: Origin,
        request: &HttpRequest,
        target: &Target,
    ) -> Option<Self> {
        if matches!(origin, Origin::Absent | Origin::Foreign) {
            return None;
        }
        // A client needs these paths before it can use the endpoint, so they are open like it.
        let oauth_method = match target {
            // No page of another origin may read the gateway's own pages.
            Target::Console(_) => return None,
            Target::OAuth(endpoint) if endpoint.is_page() => return None,
            Target::OAuth(endpoint) => Some(endpoint.method()),
            Target::ResourceMetadata(_) => Some(Method::Get),
            _ => None,
        };
        let routes = target.routes(request);
        let at_endpoint =
            oauth_method.is_some() || routes.iter().any(|route| route.is_at_endpoint());
        if origin == Origin::Local && !at_endpoint {
            return None;
        }
        let is_mcp = routes.iter().any(|route| route.kind == RouteType::Mcp);
        let preflight = match target {
            Target::OtherMethods(at_path) if request.method() == "OPTIONS" => {
                let methods = if at_endpoint {
                    ENDPOINT_METHODS.into()
                } else {
                    method_list(at_path)
                };
                Some((methods, allowed_headers(plan, routes, is_mcp)))
            }
            _ if request.method() == "OPTIONS" => {
                let headers = format!("{COMMON_HEADERS}, {MCP_HEADERS}");
                oauth_method.map(|method| (method.name().into(), headers))
            }
            _ => None,
        };
        Some(Self { is_mcp, preflight })
    }
}

fn allowed_headers(plan: &Plan, routes: &[&Route], is_mcp: bool) -> String {
    let mut headers = vec![COMMON_HEADERS];
    if is_mcp {
        headers.push(MCP_HEADERS);
    }
    if routes.iter().any(|route| route.writes) {
        headers.push("Idempotency-Key");
    }
    headers.extend(plan.cors.headers.iter().map(String::as_str));
    for param in routes.iter().flat_map(|route| &route.params) {
        if param.location() == Some(ArgumentLocation::Header) {
            headers.push(&param.name);
        }
    }
    headers.join(", ")
}

pub fn add_headers(
    plan: &Plan,
    grant: Option<CorsGrant>,
    request: &HttpRequest,
    response: &mut HttpResponse,
) {
    if grant.is_some() || !plan.cors.origins.is_empty() {
        set(response, VARY, "Origin");
    }
    let (Some(grant), Some(origin)) = (grant, request.headers().get(ORIGIN)) else {
        return;
    };
    response
        .headers_mut()
        .insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    set(
        response,
        ACCESS_CONTROL_EXPOSE_HEADERS,
        if grant.is_mcp {
            EXPOSED_WITH_MCP
        } else {
            EXPOSED
        },
    );
    if let Some((methods, headers)) = grant.preflight {
        set(response, ACCESS_CONTROL_ALLOW_METHODS, methods);
        set(response, ACCESS_CONTROL_ALLOW_HEADERS, headers);
    }
}

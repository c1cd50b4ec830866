//! Describes in OpenAPI how callers sign in.

use serde_json::{Value, json};

use crate::plan::{OAuthEndpoint, Plan, READ_SCOPE, Route, WRITE_SCOPE};

pub fn schemes(plan: &Plan) -> Value {
    let mut schemes = json!({
        "token": { "type": "http", "scheme": "bearer" },
        "password": { "type": "http", "scheme": "basic" },
    });
    if let Some(jwt) = plan.jwt.as_ref().filter(|jwt| !jwt.scopes.is_empty()) {
        let scopes = jwt.scopes.join(" ");
        schemes["token"]["description"] = format!("A JWT must have these scopes: {scopes}").into();
    }
    if let Some(sign_in) = &plan.sign_in {
        // An export reads no variable. Without the address, the URLs are relative to the server's.
        let address = sign_in.url.fixed_text().unwrap_or_default();
        let address = address.trim().trim_end_matches('/');
        let url = |endpoint: OAuthEndpoint| format!("{address}{}", endpoint.path());
        let flow = json!({
            "authorizationUrl": url(OAuthEndpoint::Authorize),
            "tokenUrl": url(OAuthEndpoint::Token),
            "refreshUrl": url(OAuthEndpoint::Token),
            "scopes": { READ_SCOPE: "Call what only reads", WRITE_SCOPE: "Call all that the person may" },
        });
        schemes["sign_in"] = json!({ "type": "oauth2", "flows": { "authorizationCode": flow } });
    }
    schemes
}

/// Returns the schemes that every route accepts.
pub fn of_document() -> Vec<Value> {
    vec![json!({ "token": [] }), json!({ "password": [] })]
}

/// Returns `None` for a route that accepts just the document's schemes.
pub fn of_route(plan: &Plan, route: &Route) -> Option<Vec<Value>> {
    if route.is_public() {
        return Some(Vec::new());
    }
    if plan.sign_in.is_none() || !plan.is_open_to_grants(route) {
        return None;
    }
    let scope = if route.writes {
        WRITE_SCOPE
    } else {
        READ_SCOPE
    };
    let mut accepted = of_document();
    accepted.push(json!({ "sign_in": [scope] }));
    Some(accepted)
}

//! Describes the authorization server to clients (RFC 8414).

use serde_json::json;

use super::clients::AUTH_METHODS;
use super::{Body, Response};
use crate::auth::AuthorizationServer;
use crate::plan::{OAuthEndpoint, READ_SCOPE, WRITE_SCOPE};

pub fn serve(server: &AuthorizationServer) -> Response {
    let url = |endpoint: OAuthEndpoint| server.url_of(endpoint.path());
    let metadata = json!({
        "issuer": server.issuer,
        "authorization_endpoint": url(OAuthEndpoint::Authorize),
        "token_endpoint": url(OAuthEndpoint::Token),
        "registration_endpoint": url(OAuthEndpoint::Register),
        "revocation_endpoint": url(OAuthEndpoint::Revoke),
        "scopes_supported": [READ_SCOPE, WRITE_SCOPE],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": server.accepts_client_documents,
    });
    Response::new(200, Body::Json(metadata))
}

//! Tests what the gateway learns from the provider's discovery document and keys.

use serde_json::json;

use super::mock::MockProvider;
use super::{Company, MAP, map_with, map_with_scopes};
use crate::jwt::Key;
use crate::sign_in::actors::redirected;
use crate::support::{Mock, Project, respond};

#[test]
fn the_scopes_come_from_the_map_or_from_what_the_provider_lists() {
    for (map, listed, scope, prompt) in [
        (MAP.into(), "email", "openid email profile", None),
        (MAP.into(), "groups", "openid email profile groups", None),
        (
            map_with_scopes("[roles, openid]"),
            "groups",
            "openid roles",
            None,
        ),
        (
            map_with_scopes("[offline_access]"),
            "groups",
            "openid offline_access",
            Some("consent"),
        ),
    ] {
        let company = Company::with_map(&map);
        let changes = json!({ "scopes_supported": ["openid", listed] });
        company.provider.change(|it| it.discovery = changes);
        let (_, response) = company.begin();
        assert_eq!(redirected(&response, "scope").unwrap(), scope);
        assert_eq!(redirected(&response, "prompt").as_deref(), prompt);
    }
}

#[test]
fn params_are_added_to_the_request_and_may_replace_the_prompt() {
    for (params, expected) in [
        ("hd: '${DOMAIN:-a&b}'", &["prompt=consent", "hd=a%26b"][..]),
        ("prompt: login", &["prompt=login"]),
        ("prompt: ''", &[]),
    ] {
        let keys = format!("scopes: [offline_access]\n      params: {{ {params} }}");
        let (_, response) = Company::with_map(&map_with(&keys)).begin();
        let mut sent: Vec<_> = response.header("location").unwrap().split('&').collect();
        sent.retain(|pair| pair.starts_with("prompt=") || pair.starts_with("hd="));
        sent.sort_by(|one, other| other.cmp(one));
        assert_eq!(sent, expected);
    }
}

#[test]
fn the_gateway_authenticates_in_a_way_that_the_provider_lists() {
    let public = MAP.replace("      client_secret: ${SECRET}\n", "");
    for (map, methods) in [
        (MAP, json!(["client_secret_basic", "client_secret_post"])),
        (MAP, json!(["client_secret_post", "private_key_jwt"])),
        (&public, json!(["none"])),
    ] {
        let company = Company::with_map(map);
        let changes = json!({ "token_endpoint_auth_methods_supported": methods });
        company.provider.change(|it| it.discovery = changes);
        assert_eq!(company.sign_in().1.status, 200, "{methods}");
    }
}

#[test]
fn sign_ins_share_one_read_of_the_document() {
    let company = Company::new();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(company.sign_in().1.status, 200));
        }
    });
    assert_eq!(company.provider.take("/.well-known").len(), 1);
}

#[test]
fn a_new_key_of_the_provider_works_at_once() {
    let company = Company::new();
    for id in ["one", "two", "two"] {
        company.provider.change(|it| it.key = Key::new(id));
        assert_eq!(company.sign_in().1.status, 200, "{id}");
    }
}

#[test]
fn the_gateway_starts_while_the_provider_is_down_and_recovers() {
    let provider = MockProvider::start();
    provider.change(|it| it.down = Some("/"));
    let company = Company::with_provider(MAP, provider);
    assert_eq!(company.begin().1.status, 503);
    company.provider.change(|it| it.down = None);
    assert_eq!(company.begin().1.status, 303);
}

#[test]
fn an_outage_during_a_sign_in_is_not_a_refusal() {
    let company = Company::new();
    for path in ["/token", "/userinfo"] {
        company.provider.change(|it| it.down = Some(path));
        assert_eq!(company.sign_in().1.status, 503, "{path}");
    }
}

#[test]
fn a_document_of_another_issuer_is_not_used() {
    let company = Company::new();
    let changes = json!({ "issuer": format!("{}/", company.provider.issuer) });
    company.provider.change(|it| it.discovery = changes);
    assert_eq!(company.begin().1.status, 503);
    company.server.wait_for_log("must be exactly the same");
}

#[test]
fn a_document_that_sends_the_browser_to_plain_http_is_not_used() {
    let company = Company::new();
    let changes = json!({ "authorization_endpoint": "http://id.example/authorize" });
    company.provider.change(|it| it.discovery = changes);
    assert_eq!(company.begin().1.status, 503);
    company.server.wait_for_log("must be an https URL");
}

#[test]
fn a_redirect_of_the_token_endpoint_is_not_followed() {
    let company = Company::new();
    let moved = Mock::new(|_, socket| respond(socket, 307, "Location: /token/\r\n", ""));
    let changes = json!({ "token_endpoint": format!("http://{}/token", moved.address) });
    company.provider.change(|it| it.discovery = changes);
    assert_eq!(company.sign_in().1.status, 503);
    assert_eq!(moved.take().len(), 1);
}

#[test]
fn an_issuer_with_plain_http_stops_the_start() {
    let map = MAP.replace("ISSUER", "${ISSUER}");
    let project = Project::new(&map)
        .env("ISSUER", "http://id.example")
        .env("SECRET", "x");
    let run = project.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(
        run.stderr.contains("must be an https URL"),
        "{}",
        run.stderr
    );
}

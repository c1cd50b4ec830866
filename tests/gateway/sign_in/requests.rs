//! Tests how a client finds the authorization server, and what it may ask of it.

use serde_json::json;

use super::actors::{REDIRECT_URI, root};
use super::{App, Browser, MAP, URL, project, serve};
use crate::support::{HEAD, NOTES, Project};

const METADATA: &str = "/.well-known/oauth-authorization-server";

#[test]
fn a_refusal_leads_a_client_to_the_authorization_endpoint() {
    let server = serve();
    let refusal = server.anonymous().rpc("tools/list", json!({}));
    let address = refusal
        .header("www-authenticate")
        .unwrap()
        .split('"')
        .nth(1)
        .unwrap();
    let resource = root(&server).get(address.strip_prefix(URL).unwrap()).json();
    assert_eq!(resource["resource"], format!("{URL}/api/mcp"));
    assert_eq!(resource["authorization_servers"], json!([URL]));
    let metadata = root(&server).get(METADATA).json();
    assert_eq!(metadata["issuer"], URL);
    assert_eq!(
        metadata["authorization_endpoint"],
        format!("{URL}/oauth/authorize")
    );
    assert_eq!(
        metadata["code_challenge_methods_supported"],
        json!(["S256"])
    );
}

#[test]
fn an_address_with_a_path_has_its_metadata_below_the_well_known_path() {
    let server = project(&MAP.replace(URL, "https://gw.example/shop/")).serve();
    let metadata = root(&server).get(&format!("{METADATA}/shop")).json();
    assert_eq!(
        metadata["token_endpoint"],
        format!("{URL}/shop/oauth/token")
    );
    assert_eq!(root(&server).get(&format!("{METADATA}/other")).status, 404);
}

#[test]
fn a_map_without_sign_in_has_none_of_the_paths() {
    let server = Project::new(HEAD).with("data.sql", NOTES).serve();
    let statuses = [METADATA, "/oauth/authorize"].map(|path| root(&server).get(path).status);
    assert_eq!(statuses, [404, 404]);
}

#[test]
fn a_route_of_the_map_keeps_its_path() {
    let own = "  POST /oauth/token: { type: api, public: true, respond: { text: mine } }\napi: { base_path: '' }\n";
    let server = project(&format!("{MAP}{own}")).serve();
    assert_eq!(root(&server).post("/oauth/token", json!({})).text, "mine");
}

#[test]
fn a_redirect_address_that_was_not_registered_is_refused_with_no_way_to_it() {
    let server = serve();
    let app = App::register(&server);
    for address in [
        "https://other.example/callback",
        "https://app.example/callback/",
        "https://app.example/callback?next=1",
        "https://app.example/callback/../x",
        "https://app.example:444/callback",
        "https://APP.example/callback",
        "https://app.example@other.example/callback",
        "http://app.example/callback",
    ] {
        let page = Browser::new(&server).open(&app.authorize_path(&[("redirect_uri", address)]));
        assert_eq!(
            (page.status, page.header("location")),
            (400, None),
            "{address}"
        );
        assert!(!page.text.contains("href"), "{address}");
    }
}

#[test]
fn only_the_port_of_an_address_on_loopback_may_differ() {
    let server = serve();
    let app = App::register_with(
        &server,
        json!({ "redirect_uris": ["http://127.0.0.1/back"] }),
    );
    let status = |address| {
        let path = app.authorize_path(&[("redirect_uri", address)]);
        Browser::new(&server).open(&path).status
    };
    let addresses = [
        "http://127.0.0.1:49152/back",
        "http://127.0.0.1:49152/other",
        "http://localhost:49152/back",
        "http://127.0.0.1:80@other.example/back",
        "http://127.0.0.1.other.example/back",
    ];
    assert_eq!(addresses.map(status), [200, 400, 400, 400, 400]);
}

#[test]
fn the_redirect_address_may_be_left_out_only_if_there_is_one() {
    let server = serve();
    let status = |addresses: &[&str]| {
        let app = App::register_with(&server, json!({ "redirect_uris": addresses }));
        Browser::new(&server)
            .open(&app.authorize_path(&[("redirect_uri", "")]))
            .status
    };
    assert_eq!(status(&[REDIRECT_URI]), 200);
    assert_eq!(status(&[REDIRECT_URI, "https://app.example/2"]), 400);
}

#[test]
fn a_bad_request_gets_a_page_with_a_link_back_and_no_redirect() {
    let server = serve();
    let app = App::register(&server);
    for (change, error) in [
        (("code_challenge", ""), "invalid_request"),
        (("code_challenge", "short"), "invalid_request"),
        (("code_challenge_method", ""), "invalid_request"),
        (("code_challenge_method", "plain"), "invalid_request"),
        (("response_mode", "fragment"), "invalid_request"),
        (("response_type", "token"), "unsupported_response_type"),
        (
            ("resource", "https://other.example/api/mcp"),
            "invalid_target",
        ),
        (
            ("resource", "https://gw.example/api/other"),
            "invalid_target",
        ),
    ] {
        let page = Browser::new(&server).open(&app.authorize_path(&[change]));
        assert_eq!(
            (page.status, page.header("location")),
            (400, None),
            "{change:?}"
        );
        assert!(
            page.text
                .contains(&format!("callback?error={error}&amp;iss=")),
            "{}",
            page.text
        );
    }
    assert_eq!(
        server
            .state()
            .query_row("SELECT count(*) FROM routegate_sign_ins", [], |row| row
                .get(0)),
        Ok(0)
    );
}

#[test]
fn odd_parameters_are_refused_as_bad_requests() {
    let server = serve();
    let app = App::register(&server);
    let status = |path: String| Browser::new(&server).open(&path).status;
    let paths = [
        format!(
            "{}&redirect_uri=https://other.example/",
            app.authorize_path(&[])
        ),
        app.authorize_path(&[("client_id", "unknown")]),
        app.authorize_path(&[("client_id", "a\0b")]),
        app.authorize_path(&[("client_id", "console")]),
        app.authorize_path(&[("state", &"s".repeat(4001))]),
    ];
    assert_eq!(paths.map(status), [400; 5]);
}

#[test]
fn a_client_may_name_the_resource_in_its_usual_ways() {
    let server = serve();
    let app = App::register(&server);
    let status = |resource| {
        let path = app.authorize_path(&[("resource", resource)]);
        Browser::new(&server).open(&path).status
    };
    let names = [
        "",
        "https://GW.example/api/mcp/",
        "https://gw.example/api/mcp?toolset=a",
        URL,
    ];
    assert_eq!(names.map(status), [200; 4]);
}

#[test]
fn a_web_client_may_read_the_token_endpoint_but_no_page() {
    let server = project(&format!(
        "{MAP}api: {{ cors: {{ origins: ['https://app.example'] }} }}"
    ))
    .serve();
    let app = App::register(&server);
    let allowed = |origin, method, path: &str| {
        let response = root(&server)
            .header("Origin", origin)
            .send(method, path, "");
        response.header("access-control-allow-origin").is_some()
    };
    assert!(allowed("https://app.example", "OPTIONS", "/oauth/token"));
    assert!(allowed("https://app.example", "POST", "/oauth/register"));
    assert!(!allowed("https://other.example", "POST", "/oauth/token"));
    assert!(!allowed(
        "https://app.example",
        "GET",
        &app.authorize_path(&[])
    ));
}

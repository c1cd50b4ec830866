//! Tests `proxy`, with a mock and with Tinyproxy.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;

use super::{map, request_lines};
use crate::support::{Daemon, Mock, Project, Server, free_port, respond};

const CREDENTIALS: &str = "walker:marked-word";

fn project(url: &str, proxy: &str) -> Project {
    let keys = "proxy: '${PROXY:-}', headers: { X-Key: sesame }";
    Project::new(&map(url, keys)).env("PROXY", proxy)
}

fn serve_through(url: &str, proxy: &Mock) -> Server {
    project(url, &format!("http://{CREDENTIALS}@{}", proxy.address)).serve()
}

fn basic() -> String {
    format!("Basic {}", BASE64_STANDARD.encode(CREDENTIALS))
}

/// A server for `localhost` over TLS, and its certificate.
fn over_tls() -> (Mock, String) {
    let certified = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(certified.signing_key.serialize_der().into());
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let tls = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certified.cert.der().clone()], key);
    let mock = Mock::at(0, Some(tls.unwrap()), |_, socket| {
        respond(socket, 200, "", "safe")
    });
    (mock, certified.cert.pem())
}

fn trusting(project: Project, certificate: &str) -> Project {
    project
        .with("ca.pem", certificate)
        .env("SSL_CERT_FILE", "ca.pem")
}

fn tinyproxy() -> Daemon {
    let port = free_port();
    let credentials = CREDENTIALS.replace(':', " ");
    let settings = format!("Port {port}\nListen 127.0.0.1\nTimeout 30\nBasicAuth {credentials}\n");
    let folder = Project::empty().with("proxy.conf", settings);
    let mut command = Command::new("tinyproxy");
    command.args(["-d", "-c"]).arg(folder.path("proxy.conf"));
    Daemon::start(&mut command, port, folder)
}

#[test]
fn a_plain_request_goes_to_the_proxy_with_its_whole_url() {
    let service = Mock::always_ok();
    let proxy = Mock::always_ok();
    let url = format!("http://{}/v2", service.address);
    let server = serve_through(&url, &proxy);
    server.bearer("u0").get("/items?owner=me");
    let request = proxy.take_one();
    assert_eq!(request.target, format!("{url}/items?owner=me"));
    assert_eq!(request.header("host"), Some(&*service.address.to_string()));
    assert_eq!(request.header("proxy-authorization"), Some(&*basic()));
    assert_eq!(service.total_connections(), 0);
}

#[test]
fn a_tunnel_is_asked_for_with_none_of_the_services_credentials() {
    let proxy = Mock::new(|_, socket| respond(socket, 407, "", ""));
    let authority = format!("localhost:{}", free_port());
    let server = serve_through(&format!("https://{authority}/v2"), &proxy);
    server.bearer("u0").get("/items");
    let request = proxy.take_one();
    assert_eq!(request.method, "CONNECT");
    assert_eq!(request.target, authority);
    let headers = [
        ("host".into(), authority),
        ("proxy-authorization".into(), basic()),
    ];
    assert_eq!(request.headers, headers);
}

#[test]
fn a_refused_tunnel_makes_the_source_unavailable() {
    let proxy = Mock::new(|_, socket| respond(socket, 407, "", ""));
    let server = serve_through(&format!("https://localhost:{}", free_port()), &proxy);
    let failed = server.bearer("u0").post("/items", json!({ "n": 1 }));
    failed.fails(503, "SOURCE_UNAVAILABLE");
    server.wait_for_log("through its proxy: tunnel error: proxy authorization required");
}

#[test]
fn the_proxys_credentials_are_masked_when_it_repeats_them() {
    let proxy =
        Mock::new(|_, socket| respond(socket, 400, "", format!("{} {CREDENTIALS}", basic())));
    let server = serve_through(&format!("http://localhost:{}", free_port()), &proxy);
    let failed = server.bearer("u0").get("/items");
    assert_eq!(
        failed.fails(400, "INVALID_ARGUMENT"),
        "The service `up` answered 400: Basic *** walker:***"
    );
}

#[test]
fn an_empty_proxy_is_none() {
    let service = Mock::always_ok();
    let server = project(&format!("http://{}", service.address), "").serve();
    server.bearer("u0").get("/items");
    assert_eq!(request_lines(&service), ["GET /items"]);
}

#[test]
fn a_proxy_may_be_reached_over_tls() {
    let (proxy, certificate) = over_tls();
    let url = format!("http://localhost:{}", free_port());
    let project = project(&url, &format!("https://localhost:{}", proxy.address.port()));
    let server = trusting(project, &certificate).serve();
    assert_eq!(server.bearer("u0").get("/items").text, "safe");
}

#[test]
fn a_proxy_that_cannot_be_used_is_refused_without_showing_it() {
    let proxy = format!("socks5://{CREDENTIALS}@127.0.0.1:1");
    let run = project("http://127.0.0.1:1", &proxy).run(&["call", "tool"]);
    assert!(run.stderr.contains("proxy is not a URL"), "{}", run.stderr);
    assert!(!run.stderr.contains("marked"), "{}", run.stderr);
}

#[test]
#[ignore = "needs Tinyproxy"]
fn a_real_proxy_carries_both_schemes() {
    let proxy = tinyproxy();
    let (secure, certificate) = over_tls();
    for (scheme, service) in [("http", Mock::always_ok()), ("https", secure)] {
        let url = format!("{scheme}://localhost:{}", service.address.port());
        let call = |credentials: &str| {
            let project = project(&url, &format!("{credentials}@127.0.0.1:{}", proxy.port));
            let server = trusting(project, &certificate).serve();
            [(); 2].map(|()| server.bearer("u0").post("/items", json!({ "n": 1 })).status)
        };
        assert!(!call("walker:wrong").contains(&200));
        assert_eq!(call(CREDENTIALS), [200, 200]);
        let request = service.take().remove(1);
        assert_eq!(request.json(), json!({ "n": 1 }));
        assert_eq!(request.header("proxy-authorization"), None);
    }
}

#[test]
#[ignore = "needs Tinyproxy"]
fn a_certificate_is_checked_inside_a_tunnel() {
    let proxy = tinyproxy();
    let (service, _) = over_tls();
    let url = format!("https://localhost:{}", service.address.port());
    let server = project(&url, &format!("{CREDENTIALS}@127.0.0.1:{}", proxy.port)).serve();
    let failed = server.bearer("u0").get("/items");
    failed.fails(503, "SOURCE_UNAVAILABLE");
    server.wait_for_log("invalid peer certificate");
}

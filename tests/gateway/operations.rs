//! Tests metrics, JSON logs, TLS and shutdown.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Barrier;

use serde_json::{Value, json};

use crate::support::{
    Mock, NOTES, Project, Server, eventually, free_port, respond, serve_routes, signal,
};

#[test]
fn metrics_count_by_route_and_never_by_what_a_caller_typed() {
    let routes = "\n  GET /notes/{id}: { <<: *tool, sql: { query: 'SELECT 1 WHERE :id = ''1''', result: row } }";
    let (server, agent) = serve_routes(NOTES, routes);
    agent.get("/metrics").fails(403, "FORBIDDEN");
    server.reload(|project| {
        project.write(
            "routes.yaml",
            project.read("routes.yaml") + "\n  GET /metrics: { public: true }",
        )
    });
    server.refuse_reload(|project| project.write("routes.yaml", ""));
    for path in ["/notes/1", "/notes/1", "/notes/typed", "/typed"] {
        agent.get(path);
    }
    let page = agent.get("/metrics").text;
    let expected = [
        r#"routegate_calls_total{route="GET /notes/{id}",outcome="ok"} 2"#,
        r#"routegate_calls_total{route="GET /notes/{id}",outcome="NOT_FOUND"} 1"#,
        r#"routegate_call_duration_seconds_bucket{route="GET /notes/{id}",le="+Inf"} 3"#,
        r#"routegate_pool_connections{source="db",state="idle"} 1"#,
        r#"routegate_reloads_total{outcome="accepted"} 1"#,
        "routegate_last_reload_successful 0",
    ];
    assert!(
        expected
            .iter()
            .all(|wanted| page.lines().any(|line| line == *wanted)),
        "{page}"
    );
    assert!(!page.contains("typed"), "{page}");
}

#[test]
fn every_line_of_a_json_log_is_json() {
    let project = Project::new("version: 1\nusers: { anna: { token: anna } }");
    let server = Server::start(project, &["--log-format", "json"]);
    server.bearer("anna").get("/up");
    server.wait_for_log("duration_ms");
    let lines: Vec<Value> = server
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        [&lines[0]["rule"], &lines[2]["caller"], &lines[2]["outcome"]],
        ["literal-secret", "anna", "ok"]
    );
}

#[test]
fn the_listener_speaks_tls_with_the_given_certificate() {
    let certificate = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let project = Project::new("version: 1")
        .with("cert.pem", certificate.cert.pem())
        .with("key.pem", certificate.signing_key.serialize_pem());
    let address = format!("127.0.0.1:{}", free_port());
    let wrong_key = project.run(&[
        "serve",
        "--listen",
        &address,
        "--tls-cert",
        "cert.pem",
        "--tls-key",
        "cert.pem",
    ]);
    assert_eq!(wrong_key.status, 1);
    assert!(wrong_key.stderr.contains("cannot serve HTTPS"));
    let server = Server::start(project, &["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);

    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate.cert.der().clone()).unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let session =
        rustls::ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    let mut stream =
        rustls::StreamOwned::new(session, TcpStream::connect(&server.address).unwrap());
    stream
        .write_all(b"GET /api/up HTTP/1.1\r\nHost: localhost\r\n\r\n")
        .unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    assert!(server.url.starts_with("https://"));
}

#[test]
fn a_signal_lets_a_running_write_finish_and_be_recorded() {
    static SIGNALLED: Barrier = Barrier::new(2);
    for name in ["-TERM", "-INT"] {
        let mock = Mock::new(|_, socket| {
            SIGNALLED.wait();
            respond(socket, 200, "", "done")
        });
        let (mut server, agent) =
            mock.serve("\n  POST /slow: { <<: *tool, http: {} }\n  GET /quick: { <<: *tool, respond: { text: x } }");
        std::thread::scope(|threads| {
            threads.spawn(|| assert_eq!(agent.post("/slow", json!({})).text, "done"));
            eventually("the write", || mock.take().pop());
            server.bearer("agent").get("/quick");
            signal(&server.process, name);
            eventually("the listener to close", || {
                TcpStream::connect(&server.address).err()
            });
            SIGNALLED.wait();
        });
        drop(agent);
        assert!(server.process.wait().unwrap().success());
        assert_eq!(
            server
                .journal(&[])
                .iter()
                .map(|record| &record["outcome"])
                .collect::<Vec<_>>(),
            ["ok", "ok"]
        );
    }
}

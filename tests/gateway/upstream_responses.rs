//! Tests what a caller gets for each kind of response from an upstream.

use std::io;

use rustls::pki_types::PrivateKeyDer;
use serde_json::json;

use crate::support::{Mock, Project, eventually, respond};

const ANY: &str = "
  GET /{what}: { <<: *tool, mcp: { code: get, description: Get }, http: {}, limits: { max_response: 10KiB } }
  POST /{what}: { <<: *tool, mcp: { code: post, description: Post }, http: {}, limits: { max_response: 10KiB } }";

#[test]
fn each_upstream_status_becomes_the_matching_failure() {
    let mock = Mock::new(|request, socket| {
        let status = request.target["/v2/".len()..].parse().unwrap();
        let body = if status == 204 {
            String::new()
        } else {
            format!(
                "bad key {}{}",
                request.header("x-key").unwrap(),
                "!".repeat(5000)
            )
        };
        respond(
            socket,
            status,
            "Location: /v2/200\r\nRetry-After: 7\r\n",
            body,
        )
    });
    let (server, agent) = mock.serve(ANY);
    let cases = [
        (400, 400, "INVALID_ARGUMENT"),
        (422, 400, "INVALID_ARGUMENT"),
        (404, 404, "NOT_FOUND"),
        (409, 409, "CONFLICT"),
        (429, 429, "RATE_LIMITED"),
    ];
    for (upstream, status, code) in cases {
        let message = agent.get(&format!("/{upstream}")).fails(status, code);
        assert!(message.contains("bad key ***!"), "{message}");
        assert!(message.len() < 1100, "{message}");
    }
    assert_eq!(agent.get("/429").header("retry-after"), Some("7"));
    mock.take();
    for upstream in [302, 307, 401, 403, 500, 503] {
        assert_eq!(
            agent
                .get(&format!("/{upstream}"))
                .fails(502, "UPSTREAM_ERROR"),
            format!("The service `db` answered {upstream}.")
        );
        mock.take_one();
    }
    assert!(server.wait_for_log("status 503").contains("bad key ***"));
    assert!(!server.log().contains("sesame"));
    assert_eq!(agent.post("/201", json!({})).status, 201);
    assert_eq!(agent.post("/204", json!({})).status, 204);
    assert!(!agent.call("post", json!({ "what": "204" })).is_error());
}

#[test]
fn a_body_is_passed_on_unchanged_or_through_respond() {
    let mock = Mock::new(|request, socket| match &request.target["/v2/".len()..] {
        "json" => respond(
            socket,
            200,
            "Content-Type: application/json\r\n",
            r#"{"n": 1.10, "id": 123456789012345678901, "name": null}"#,
        ),
        "cyrillic" => respond(
            socket,
            200,
            "Content-Type: text/plain; charset=windows-1251\r\n",
            [0xe4, 0xe0],
        ),
        _ => respond(socket, 200, "Content-Type: image/png\r\n", [0x1a, 0xfb]),
    });
    let (_server, agent) = mock.serve(&format!(
        r#"{ANY}
  GET /shaped/{{what}}: {{ <<: *tool, http: {{ path: "/{{what}}" }}, respond: {{ json: {{ got: "{{{{ result.n or result }}}}" }} }} }}
  GET /text/{{what}}: {{ <<: *tool, http: {{ path: "/{{what}}" }}, respond: {{ text: "{{{{ result }}}}!" }} }}"#
    ));
    let get = |what| agent.call("get", json!({ "what": what }));
    assert_eq!(
        get("json").text(),
        r#"{"n": 1.10, "id": 123456789012345678901, "name": null}"#
    );
    assert_eq!(get("cyrillic").text(), "да");
    assert_eq!(
        get("picture").0["content"],
        json!([{ "type": "image", "data": "Gvs=", "mimeType": "image/png" }])
    );
    assert_eq!(agent.get("/shaped/json").json(), json!({ "got": 1.1 }));
    assert_eq!(agent.get("/text/cyrillic").text, "да!");
}

#[test]
fn a_bad_response_ends_the_call_without_a_retry() {
    let mock = Mock::new(|request, socket| match &request.target["/v2/".len()..] {
        "endless" => {
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            io::copy(&mut io::repeat(b'x'), socket).map(drop)
        }
        "silent" => socket.read_exact(&mut [0]),
        "warm" => respond(socket, 200, "", ""),
        _ => Err(io::ErrorKind::ConnectionReset.into()),
    });
    let hurried =
        "\n  POST /hurried: { <<: *tool, http: { path: /silent }, limits: { timeout: 300ms } }";
    let (_server, agent) = mock.serve(&format!("{ANY}{hurried}"));
    agent.get("/endless").fails(413, "TOO_LARGE");
    agent
        .call("post", json!({ "what": "endless" }))
        .fails_with("The change itself was made");
    let late = agent.post("/hurried", json!({}));
    assert!(late.fails(504, "TIMEOUT").contains("300ms"));
    assert!(late.text.contains("may have been made"));
    eventually("the connections to close", || {
        (mock.open_connections() == 0).then_some(())
    });

    agent.get("/warm");
    mock.take();
    agent
        .call("post", json!({ "what": "reset" }))
        .fails_with("UPSTREAM_ERROR: The service `db` gave no whole answer. The change may");
    mock.take_one();
}

#[test]
fn a_certificate_is_checked_for_its_authority_and_its_name() {
    let certificate = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(certificate.signing_key.serialize_der().into());
    let tls = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(vec![certificate.cert.der().clone()], key);
    let mock = Mock::at(0, Some(tls.unwrap()), |_, socket| {
        respond(socket, 200, "", "safe")
    });
    for (host, is_trusted, status) in [
        ("localhost", true, 200),
        ("localhost", false, 503),
        ("127.0.0.1", true, 503),
    ] {
        let source = format!(
            "sources: {{ up: {{ http: 'https://{host}:{}' }} }}",
            mock.address.port()
        );
        let project = Project::new(&format!(
            "version: 1\n{source}\nroutes: {{ GET /x: {{ public: true, http: {{}} }} }}"
        ));
        let project = project.with("ca.pem", certificate.cert.pem());
        let server = if is_trusted {
            project.env("SSL_CERT_FILE", "ca.pem")
        } else {
            project
        }
        .serve();
        assert_eq!(server.anonymous().get("/x").status, status, "{host}");
    }
    assert_eq!(mock.take().len(), 1);
}

//! A connection that does no useful work does not stay, and does not grow.

use std::io::Write;
use std::net::TcpStream;

use super::*;
use crate::support::status_of;

const CHUNKED: &str = "Transfer-Encoding: chunked\r\n";

#[test]
fn a_refused_request_that_never_ends_loses_its_connection() {
    let server = project("", "").serve();
    let refused = [
        ("wrong", "POST /count", 401),
        ("wrong", "POST /mcp", 401),
        ("greedy", "POST /nowhere", 404),
        ("greedy", "PUT /count", 405),
        ("greedy", "HEAD /nowhere", 404),
    ];
    let streams = refused.map(|(token, request, status)| {
        let stream = server.begin_request(token, request, CHUNKED, "1\r\n{\r\n");
        assert_eq!(status_of(&stream), status, "{request}");
        stream
    });
    assert_eq!(streams.map(bytes_until_closed), [0; 5]);
}

#[test]
fn a_refused_caller_who_sends_all_of_a_large_body_gets_the_refusal() {
    let server = project("", "").serve();
    let response = server
        .bearer("wrong")
        .send("POST", "/count", " ".repeat(4 * MIB));
    response.fails(401, "UNAUTHORIZED");
    assert_eq!(response.header("connection"), Some("close"));
}

#[test]
fn a_connection_goes_on_after_a_large_body_and_after_a_refusal() {
    let server = project("", "").serve();
    let request = |token: &str, body: &str| {
        let length = body.len();
        format!(
            "POST /api/count HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n{body}"
        )
    };
    let large = " ".repeat(MIB);
    let mut stream = TcpStream::connect(&server.address).unwrap();
    for (token, body, status) in [
        ("greedy", &*large, 200),
        ("wrong", "", 401),
        ("other", &large, 200),
    ] {
        stream.write_all(request(token, body).as_bytes()).unwrap();
        assert_eq!(status_of(&stream), status);
    }
}

#[test]
fn long_heads_share_one_part_of_the_budget() {
    let server = project("", "").serve();
    let long = "x".repeat(100 << 10);
    let response = server.anonymous().header("X-Long", &long).get("/up");
    assert_eq!(response.status, 200);
    assert_eq!(response.header("connection"), Some("close"));
    let begin = |_| {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        let _ = write!(stream, "GET /api/up HTTP/1.1\r\nX-Long: {long}");
        stream
    };
    let unfinished = Vec::from_iter((0..200).map(begin));
    let held = eventually("the heads to count", || {
        Some(used(&server)).filter(|it| *it > MIB)
    });
    assert!(held <= 2 * MIB);
    let text = format!("/text?size={}", 2 * MIB);
    assert_eq!(server.bearer("other").get(&text).status, 200);
    drop(unfinished);
    wait_until_all_is_free(&server);
}

#[test]
fn strangers_keep_no_connection_once_half_of_them_are_in_use() {
    let project = project("", "").with_prelude("ulimit -n 148");
    let server = Server::start(project, &["--workers", "2"]);
    let connection = |caller: crate::support::Client, path| {
        caller.get(path).header("connection").map(String::from)
    };
    assert_eq!(connection(server.anonymous(), "/up"), None);
    let idle = |_| {
        let stream = server.begin_request("other", "GET /text?size=2", "", "");
        assert_eq!(status_of(&stream), 200);
        stream
    };
    let _idle = Vec::from_iter((0..50).map(idle));
    assert_eq!(
        connection(server.anonymous(), "/up").as_deref(),
        Some("close")
    );
    assert_eq!(connection(server.bearer("other"), "/text?size=2"), None);
}

//! Tests servers that print too much, or read nothing.

use super::*;
use crate::support::status_of;

/// Returns the most memory that the gateway has ever had, in MiB.
fn peak_memory(server: &Server) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak = status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    peak.unwrap().parse::<u64>().unwrap() >> 10
}

#[test]
fn an_oversized_answer_fails_only_its_own_call() {
    for mock in MockServer::of_every_kind(json!({})) {
        let (server, anna) = serve_map(&(map(&mock, "") + "limits: { max_response: 100KiB }"));
        let waiting = begin(&server, "boris", "read/wait");
        mock.wait_for("tools/call", 1);
        for bytes in [110_000, 1_000_000] {
            let response = anna.post("/s/read/large", json!({ "bytes": bytes }));
            response.fails(413, "TOO_LARGE");
        }
        let fitting = anna.post("/s/read/large", json!({ "bytes": 90_000 }));
        assert_eq!(fitting.text.len(), 90_000);
        mock.release("wait");
        assert_eq!(status_of(&waiting), 200);
    }
}

#[test]
fn lines_that_are_not_messages_are_skipped() {
    let mock = MockServer::stdio(json!({}));
    let (_server, anna) = serve(&mock, "");
    for line in ["Ready!\n", "\r\n", "[1]\n", "{\"id\":{}}\n", "{\"id\n"] {
        let response = anna.post("/s/read/flood", json!({ "line": line, "bytes": 1 }));
        assert_eq!(response.text, "flooded");
    }
}

#[test]
fn an_endless_line_ends_its_process_and_is_not_kept() {
    let mock = MockServer::stdio(json!({}));
    let (server, anna) = serve(&mock, "");
    read(&anna, "echo");
    let before = peak_memory(&server);
    post(&anna, "read/flood").fails(502, "UPSTREAM_ERROR");
    server.wait_for_log("it has printed an endless line");
    assert!(peak_memory(&server) < before + 64);
    assert_eq!(read(&anna, "count"), 1);
}

#[test]
fn an_endless_event_is_too_large() {
    let mock = MockServer::http(json!({ "sse": true }));
    let (_server, anna) = serve(&mock, "");
    let response = anna.post("/s/read/flood", json!({ "line": "data: x" }));
    response.fails(413, "TOO_LARGE");
}

#[test]
fn dead_slow_and_flooding_neighbours_do_not_hold_up_a_server() {
    let [healthy, slow, stdout, stderr] = [(); 4].map(|()| MockServer::stdio(json!({})));
    let events = MockServer::http(json!({ "sse": true }));
    let dead = MockServer::stdio(json!({ "hold": ["server/discover", "initialize"] }));
    let ping = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"unknown\"}\n";
    let neighbours = [
        ("slow", &slow, "wait", json!({})),
        ("stdout", &stdout, "flood", json!({ "line": ping })),
        (
            "stderr",
            &stderr,
            "flood",
            json!({ "stream": "stderr", "line": "Oops\n" }),
        ),
        ("events", &events, "flood", json!({ "line": ": idle\n\n" })),
        ("dead", &dead, "echo", json!({})),
    ];
    let all = neighbours.iter().map(|(name, mock, ..)| (*name, *mock));
    let all = all.chain([("s", &healthy)]);
    let sources = Vec::from_iter(all.map(|(name, it)| (name, format!("mcp: {}", it.address()))));
    let server = Server::start(Project::new(&map_of(&sources)), &["--workers", "1"]);
    let _calls = neighbours.map(|(name, mock, tool, arguments)| {
        let body = arguments.to_string();
        let headers = format!(
            "Content-Type: application/json\r\nContent-Length: {}\r\n",
            body.len()
        );
        let call = server.begin_request(
            "boris",
            &format!("POST /{name}/read/{tool}"),
            &headers,
            &body,
        );
        mock.wait_for(
            if name == "dead" {
                "server/discover"
            } else {
                "tools/call"
            },
            1,
        );
        call
    });
    let anna = server.bearer("anna");
    for count in 1..=100 {
        assert_eq!(read(&anna, "count"), count);
    }
    assert!(!server.log().contains("Oops"));
}

#[test]
fn a_process_that_reads_nothing_is_replaced_and_never_gets_the_writes_that_waited() {
    let mock = MockServer::stdio(json!({}));
    let (_server, anna) = serve(&mock, "");
    let pid = read(&anna, "whoami")["pid"].to_string();
    let stop = std::process::Command::new("kill")
        .args(["-STOP", &pid])
        .status();
    assert!(stop.unwrap().success());
    let blocking = anna.post("/s/hasty/echo", json!({ "text": "x".repeat(200_000) }));
    blocking.fails(504, "TIMEOUT");
    let queued = post(&anna, "hasty/count");
    queued.fails(504, "TIMEOUT");
    assert!(!may_have_been_made(&queued), "{}", queued.text);
    assert_eq!(read(&anna, "count"), 1);
    assert_eq!(mock.started().len(), 2);
}

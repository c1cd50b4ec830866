//! Answers count until they are sent.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::*;
use crate::support::{Mock, respond, status_of};

const LARGE: usize = 2 * MIB;

/// Asks for answers and reads none, until one is refused.
fn fill_share(server: &Server, token: &str, request: &str) -> Vec<TcpStream> {
    let mut unread = Vec::new();
    loop {
        let stream = send_unread(server, token, request, "");
        match status_of(&stream) {
            200 => unread.push(stream),
            refusal => {
                assert_eq!(refusal, 429);
                return unread;
            }
        }
        assert!(unread.len() * LARGE <= SHARE + LARGE, "nothing was refused");
    }
}

fn large_text() -> String {
    format!("/text?size={LARGE}")
}

#[test]
fn unread_answers_use_up_only_their_callers_share() {
    let server = project("", "").serve();
    let unread = fill_share(&server, "greedy", &format!("GET {}", large_text()));
    assert!((SHARE / 2..=SHARE).contains(&used(&server)));

    let refusal = server.bearer("greedy").get(&large_text());
    assert!(
        refusal
            .fails(429, "RATE_LIMITED")
            .contains("unread answers")
    );
    assert_eq!(refusal.header("retry-after"), Some("1"));
    let small = server.bearer("greedy").post("/count", json!({}));
    assert_eq!(small.status, 200);
    assert!(server.bearer("other").get(&large_text()).text.len() > LARGE);

    drop(unread);
    wait_until_all_is_free(&server);
    assert_eq!(server.bearer("greedy").get(&large_text()).status, 200);
}

#[test]
fn an_unread_answer_is_dropped_at_its_deadline() {
    let server = project("", "").serve();
    let unread = send_unread(&server, "greedy", &format!("GET {}", large_text()), "");
    assert_eq!(status_of(&unread), 200);
    std::thread::sleep(Duration::from_secs(10));
    assert!(used(&server) > LARGE / 2);
    wait_until_all_is_free(&server);
    assert!(bytes_until_closed(unread) < LARGE / 2);
}

#[test]
fn every_kind_of_answer_counts() {
    let upstream = Mock::new(|_, socket| respond(socket, 200, "", "x".repeat(LARGE)));
    let source = format!("api: {{ http: 'http://{}' }}", upstream.address);
    let routes = "GET /upstream: { <<: *tool, http: {} }
  GET /file: { <<: *tool, respond: { file: large.txt } }
  GET /cached: { <<: *tool, cache: 1h, http: {} }
  GET /template: { <<: *tool, http: {}, respond: { text: '<{{ result }}>' } }";
    let project = project(&source, routes).with("large.txt", "x".repeat(LARGE));
    let server = project.serve();
    for path in ["/upstream", "/file", "/cached", "/template"] {
        let unread = fill_share(&server, "greedy", &format!("GET {path}"));
        assert!(used(&server) >= unread.len() * (LARGE - MIB / 16), "{path}");
        assert!(unread.len() >= 3, "{path}");
        drop(unread);
        wait_until_all_is_free(&server);
    }
}

#[test]
fn a_full_share_refuses_a_call_before_its_source_is_asked() {
    let upstream = Mock::new(|_, socket| respond(socket, 200, "", "x".repeat(LARGE)));
    let source = format!("api: {{ http: 'http://{}' }}", upstream.address);
    let server = project(&source, "POST /order: { <<: *tool, http: {} }").serve();
    let unread = fill_share(&server, "greedy", "POST /order");
    assert_eq!(upstream.take().len(), unread.len());
}

#[test]
fn a_write_that_has_begun_gets_its_answer_although_the_share_is_full() {
    let upstream = Mock::new(|_, socket| respond(socket, 200, "", "x".repeat(3 * MIB)));
    let source = format!("api: {{ http: 'http://{}' }}", upstream.address);
    let server = project(&source, "POST /order: { <<: *tool, http: {} }").serve();
    let _unread: Vec<_> = [3, 3, 3, 1]
        .map(|mib| {
            // A small answer in between keeps the gateway from expecting a large one.
            server.bearer("other").get("/text?size=2");
            let request = format!("GET /text?size={}", mib * MIB);
            let stream = send_unread(&server, "greedy", &request, "");
            assert_eq!(status_of(&stream), 200);
            stream
        })
        .into();
    let made = server.bearer("greedy").send("POST", "/order", "");
    assert_eq!((made.status, made.text.len()), (200, 3 * MIB));
}

#[test]
fn the_answers_of_writes_and_of_their_repeats_leave_room_for_others() {
    let route = "POST /notes/{n}:
    <<: *tool
    params: { n: { type: integer } }
    sql: { query: 'INSERT INTO notes (text) VALUES (:n)' }
    respond: { file: large.txt }";
    let project = project("", route).with("large.txt", "x".repeat(LARGE));
    let server = project.serve();
    let send = |number, headers| {
        let request = format!("POST /notes/{number}");
        server.begin_request("greedy", &request, headers, "")
    };
    let writes = Vec::from_iter((0..20).map(|number| send(number, "")));
    let statuses = Vec::from_iter(writes.iter().map(status_of));
    let made = statuses.iter().filter(|status| **status == 200).count();
    assert_eq!(server.count("notes"), 3 + made as i64, "{statuses:?}");
    assert!(used(&server) <= 14 * MIB);
    assert_eq!(server.bearer("other").get("/text?size=100000").status, 200);
    drop(writes);
    wait_until_all_is_free(&server);

    let repeat = |_| {
        let stream = send(99, "Idempotency-Key: once\r\n");
        (status_of(&stream), stream)
    };
    let repeats = Vec::from_iter((0..12).map(repeat));
    assert_eq!((repeats[1].0, repeats[11].0), (200, 429));
    assert!(used(&server) <= SHARE);
}

#[test]
fn a_repeat_gets_an_answer_that_only_a_write_has_room_for() {
    let route = "POST /notes:
    <<: *tool
    sql: { query: 'INSERT INTO notes (text) VALUES (4)' }
    respond: { file: large.txt }";
    let project = project("", route).with("large.txt", "x".repeat(1_700_000));
    let map = project.read("routes.yaml").replace("16MiB", "2MiB");
    let server = project.with("routes.yaml", map).serve();
    let caller = server.bearer("greedy").header("Idempotency-Key", "once");
    for _ in 0..2 {
        assert_eq!(caller.send("POST", "/notes", "").text.len(), 1_700_000);
        wait_until_all_is_free(&server);
    }
}

#[test]
fn strangers_share_one_part_and_keep_their_small_calls() {
    let route = "GET /open: { public: true, respond: { file: large.txt } }";
    let project = project("", route).with("large.txt", "x".repeat(LARGE));
    let server = project.serve();
    let _unread = fill_share(&server, "", "GET /open");
    assert_eq!(server.anonymous().get("/up").status, 200);
    assert_eq!(server.bearer("other").get(&large_text()).status, 200);
}

#[test]
fn a_batch_gets_the_answers_that_fit_and_an_error_for_each_of_the_rest() {
    let server = with_limits("memory: 8MiB").serve();
    let batch = (0..50).map(|id| tool_call(id, "text", json!({ "size": MIB / 2 })));
    let response = server.bearer("greedy").post("/mcp", batch.collect());
    assert!(response.text.len() <= 6 * MIB);
    let Value::Array(members) = response.json() else {
        panic!("the response is not a batch");
    };
    let ids = Vec::from_iter(members.iter().map(|it| it["id"].as_u64().unwrap()));
    assert_eq!(ids, Vec::from_iter(0..50));
    let whole = members
        .iter()
        .take_while(|it| it["result"]["isError"] == false);
    let whole = whole.count();
    assert_eq!(whole, 10);
    for member in &members[whole..] {
        assert!(member.to_string().contains("`limits.memory`"), "{member}");
    }
    wait_until_all_is_free(&server);
}

#[test]
fn the_answer_of_a_call_with_progress_counts_until_it_is_read() {
    let server = project("", "").serve();
    let mut call = tool_call(1, "text", json!({ "size": LARGE }));
    call["params"]["_meta"] = json!({ "progressToken": 1 });
    let unread = send_unread(&server, "greedy", "POST /mcp", &call.to_string());
    assert_eq!(status_of(&unread), 200);
    assert!((LARGE - MIB / 16..LARGE + MIB / 16).contains(&used(&server)));
}

#[test]
fn an_answer_that_would_be_too_large_once_parsed_is_refused() {
    let upstream = Mock::new(|request, socket| match request.target.as_str() {
        "/xml" => respond(
            socket,
            200,
            "Content-Type: text/xml\r\n",
            format!("<a>{}</a>", "<b/>".repeat(MIB / 4)),
        ),
        _ => respond(socket, 200, "", format!("[{}0]", "[0],".repeat(MIB / 4))),
    });
    let source = format!("api: {{ http: 'http://{}' }}", upstream.address);
    let routes = "GET /json: { <<: *tool, http: {}, respond: { text: '{{ result[0] }}' } }
  GET /xml: { <<: *tool, http: {}, respond: { text: '{{ result.a.b[0] }}' } }
  GET /steps: { <<: *tool, steps: [{ id: first, http: {} }, { http: {} }] }
  GET /unparsed: { <<: *tool, http: {} }";
    let server = project(&source, routes).serve();
    let caller = server.bearer("greedy");
    for path in ["/json", "/xml", "/steps"] {
        let message = caller.get(path).fails(413, "TOO_LARGE");
        assert!(message.contains("`limits.memory`"), "{path}: {message}");
    }
    assert_eq!(caller.get("/unparsed").status, 200);
}

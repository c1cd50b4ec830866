//! Tests `forward` as a step and as an undo.

use serde_json::json;

use super::forwarding::{project, serve};
use super::mock::MockServer;

#[test]
fn a_step_sends_the_routes_arguments_or_those_that_it_names() {
    let routes = "
  POST /copy:
    <<: *tool
    params: { text: string }
    steps:
      - { id: found, read_only: true, forward: { tool: echo } }
      - require: steps.found.text == 'hello'
      - forward: { tool: echo, arguments: { copy: '{{ steps.found }}', times: 2 } }";
    let (_server, mock, ann) = serve(json!({}), routes);
    let copied = ann.post("/copy", json!({ "text": "hello" })).json();
    assert_eq!(copied, json!({ "copy": { "text": "hello" }, "times": 2 }));
    ann.post("/copy", json!({ "text": "other" }))
        .fails(409, "CONFLICT");
    assert_eq!(mock.calls().len(), 3);
}

#[test]
fn a_failure_names_the_forwarded_writes_that_stand() {
    let routes = "
  POST /three:
    <<: *tool
    steps:
      - { id: first, forward: { tool: echo } }
      - { id: second, forward: { tool: fail } }
      - { id: third, forward: { tool: echo } }";
    let (_server, _mock, ann) = serve(json!({}), routes);
    let details = &ann.post("/three", json!({})).json()["error"]["details"];
    let expected = json!({ "made": ["first"], "unknown": ["second"], "not_made": ["third"] });
    assert_eq!(*details, expected);
}

#[test]
fn a_server_does_not_get_what_another_source_pins() {
    let routes = "
  POST /both:
    <<: *tool
    params: { key: string, text: string }
    steps:
      - forward: { source: desk, tool: echo }
      - forward: { source: other, tool: echo }";
    let [desk, other] = [(); 2].map(|()| MockServer::http(json!({})));
    let source = format!(
        "pins: {{ key: abc }} }}\n  other: {{ mcp: {}",
        other.address()
    );
    let server = project(&desk, &source, routes).serve();
    server.bearer("ann").post("/both", json!({ "text": "a" }));
    assert_eq!(
        desk.calls()[0]["arguments"],
        json!({ "key": "abc", "text": "a" })
    );
    assert_eq!(other.calls()[0]["arguments"], json!({ "text": "a" }));
}

#[test]
fn an_undo_forwards_the_calls_result_once() {
    let routes = "
  POST /tickets:
    <<: *tool
    forward: { tool: open }
    undo: { forward: { tool: echo, arguments: { id: '{{ result.id }}' } } }";
    let opened = json!({ "content": [], "structuredContent": { "id": 7 } });
    let (server, mock, ann) = serve(json!({ "results": { "open": opened } }), routes);
    let response = ann.post("/tickets", json!({}));
    let undo = ["undo", "--call", response.header("x-request-id").unwrap()];
    assert_eq!(server.run(&undo).status, 0);
    assert_eq!(mock.calls().len(), 1);
    for _ in 0..2 {
        server.run(&[&undo[..], &["--apply"]].concat());
    }
    let sent = Vec::from_iter(
        mock.calls()
            .into_iter()
            .map(|call| call["arguments"].clone()),
    );
    assert_eq!(sent, [json!({}), json!({ "id": 7 })]);
}

#[test]
fn a_later_step_gets_every_digit_of_a_long_id() {
    let routes = "
  POST /close:
    <<: *tool
    steps:
      - forward: { tool: open }
      - forward: { tool: echo, arguments: { id: '{{ result.id }}', size: '{{ result.size }}' } }";
    let text = r#"{"id":12345678901234567890123,"size":18446744073709551615}"#;
    let opened = json!({ "content": [{ "type": "text", "text": text }] });
    let (_server, _mock, ann) = serve(json!({ "results": { "open": opened } }), routes);
    let expected = json!({ "id": "12345678901234567890123", "size": u64::MAX });
    assert_eq!(ann.post("/close", json!({})).json(), expected);
}

//! Tests the fields of a form in which a person chooses.

use serde_json::{Value, json};

use super::sessions::{Session, accept, outcome, serve};
use super::{MAP, modern_rpc, result};
use crate::support::{EventStream, Server};

const ROUTES: &str = r#"
  GET /one:
    <<: *sales
    mcp: { code: one, description: d, confirm: { message: Which?, ask: [size, kept] } }
    params:
      size: { oneOf: &sizes [{ const: s, title: Small }, { const: l }] }
      kept: { enum: [l, s], oneOf: *sizes }
    respond: { text: "{{ args.size }}" }
  GET /many:
    <<: *sales
    mcp: { code: many, description: d, confirm: { message: Which?, ask: [sizes, tags] } }
    params:
      sizes: { type: array, items: { oneOf: *sizes }, maxItems: 2, uniqueItems: true }
      tags: { type: array, items: { enum: [a, b] }, default: [a] }
    respond: { json: ["{{ args.sizes }}", "{{ args.tags }}"] }
"#;

fn gateway() -> Server {
    serve(&format!("{MAP}{ROUTES}"))
}

fn next_fields(stream: &mut EventStream) -> Value {
    stream.next_event().unwrap()["params"]["requestedSchema"]["properties"].take()
}

#[test]
fn each_revision_gets_the_titles_in_a_form_that_it_knows() {
    let server = gateway();
    let kept = json!({ "type": "string", "enum": ["l", "s"], "enumNames": ["l", "Small"] });
    let branches = json!([{ "const": "s", "title": "Small" }, { "const": "l", "title": "l" }]);
    let newer = json!({ "type": "string", "oneOf": branches });
    let older = json!({ "type": "string", "enum": ["s", "l"], "enumNames": ["Small", "l"] });
    for (revision, size) in [("2025-11-25", newer), ("2025-06-18", older)] {
        let mut stream =
            Session::open_in(&server, "anna", revision).call(&server, "one", json!({}));
        assert_eq!(
            next_fields(&mut stream),
            json!({ "size": size, "kept": kept })
        );
    }
    let call = json!({ "name": "many" });
    let question = result(modern_rpc(&server.bearer("anna"), "tools/call", call));
    assert_eq!(
        question["inputRequests"]["confirm"]["params"]["requestedSchema"]["properties"],
        json!({
            "sizes": { "type": "array", "items": { "anyOf": branches }, "maxItems": 2 },
            "tags": { "type": "array", "items": { "type": "string", "enum": ["a", "b"] }, "default": ["a"] },
        })
    );
}

#[test]
fn a_list_is_checked_against_its_whole_schema() {
    let server = gateway();
    let session = Session::open(&server, "anna");
    let mut stream = session.call(&server, "many", json!({}));
    for sizes in [json!(["Small"]), json!(["s", "s"]), json!(["s", "l"])] {
        let question = stream.next_event().unwrap();
        session.answer(&server, &question, accept(json!({ "sizes": sizes })));
    }
    assert_eq!(outcome(stream).json(), json!([["s", "l"], ["a"]]));
}

#[test]
fn a_revision_with_no_lists_is_not_shown_one() {
    let server = gateway();
    let client = Session::open_in(&server, "anna", "2025-06-18").client(&server);
    let client = client.header("Accept", "text/event-stream");
    client.call("many", json!({})).fails_with("2025-11-25");
}

#[test]
fn the_command_line_takes_a_list_among_the_arguments() {
    let run = gateway().run(&["call", "many", r#"{"sizes":["l"]}"#, "--yes"]);
    assert_eq!(run.json(), json!([["l"], ["a"]]));
}

//! Tests what agents, REST callers and templates get of another server's result.

use serde_json::{Value, json};

use super::forwarding::{project, serve};
use super::mock::MockServer;
use crate::support::Client;

const SHOW: &str = "
  POST /show:
    <<: *tool
    mcp: { code: show, description: Show it }
    forward: { tool: show }
";

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn picture() -> Value {
    json!({ "type": "image", "data": "R0lG", "mimeType": "image/gif", "annotations": { "priority": 1 } })
}

fn rich_result() -> Value {
    let link = json!({ "type": "resource_link", "uri": "a://b", "name": "b", "later": true });
    json!({ "content": [text("Two"), picture(), link], "structuredContent": { "count": 2, "pay": 9 }, "isError": false })
}

fn showing(result: Value) -> Value {
    json!({ "results": { "show": result } })
}

#[test]
fn blocks_and_structured_content_pass_through_whole() {
    let (_server, _mock, ann) = serve(showing(rich_result()), SHOW);
    assert_eq!(ann.call("show", json!({})).0, rich_result());
}

#[test]
fn rest_gets_the_plainest_body() {
    let (_server, mock, ann) = serve(json!({}), SHOW);
    let two = json!({ "content": [text("a"), text("b")] });
    for (result, media_type, body) in [
        (rich_result(), "application/json", r#"{"count":2,"pay":9}"#),
        (
            json!({ "content": [text("[1]")] }),
            "application/json",
            "[1]",
        ),
        (json!({ "content": [text("[1")] }), "text/plain", "[1"),
        (json!({ "content": [picture()] }), "image/gif", "GIF"),
        (two.clone(), "application/json", &two.to_string()),
    ] {
        mock.edit(|script| *script = showing(result));
        let response = ann.post("/show", json!({}));
        let content_type = response.header("content-type").unwrap();
        assert_eq!(content_type.split(';').next(), Some(media_type));
        assert_eq!(response.text, body);
    }
}

#[test]
fn respond_replaces_all_that_the_server_sent() {
    let routes = format!("{SHOW}    respond: {{ json: {{ count: '{{{{ result.count }}}}' }} }}");
    let (_server, _mock, ann) = serve(showing(rich_result()), &routes);
    let expected = json!({ "content": [text(r#"{"count":2}"#)], "isError": false });
    assert_eq!(ann.call("show", json!({})).0, expected);
}

#[test]
fn a_result_that_does_not_fit_the_maps_output_fails() {
    let routes = SHOW.replace("Show it }", "Show it, output: { required: [total] } }");
    let (_server, _mock, ann) = serve(showing(rich_result()), &routes);
    ann.call("show", json!({})).fails_with("UPSTREAM_ERROR");
}

#[test]
fn is_error_is_an_upstream_error_with_the_servers_text() {
    let result = json!({ "content": [text("No such file")], "isError": true });
    let routes = format!("{SHOW}    read_only: true");
    let (_server, _mock, ann) = serve(showing(result), &routes);
    let message = ann.post("/show", json!({})).fails(502, "UPSTREAM_ERROR");
    assert_eq!(message, "No such file");
    let result = ann.call("show", json!({}));
    assert_eq!(result.text(), "UPSTREAM_ERROR: No such file");
}

#[test]
fn a_cached_or_repeated_call_gets_the_whole_result() {
    let cached = format!("{SHOW}    read_only: true\n    cache: 1h");
    let params = json!({ "name": "show", "_meta": { "routegate/idempotencyKey": "first" } });
    for routes in [SHOW, &cached] {
        let (_server, mock, ann) = serve(showing(rich_result()), routes);
        for _ in 0..2 {
            let response = ann.rpc("tools/call", params.clone()).json();
            assert_eq!(response["result"], rich_result());
        }
        assert_eq!(mock.calls().len(), 1);
    }
}

fn cut_to_two_kilobytes(result: Value) -> Value {
    let mock = MockServer::http(showing(result));
    let project = project(&mock, "", SHOW);
    let map = project.read("routes.yaml");
    let map = map.replace("builtin_tools: false", "max_result: 2KB");
    let server = project.with("routes.yaml", map).serve();
    server.bearer("ann").call("show", json!({})).0
}

#[test]
fn max_result_cuts_the_text_and_the_structured_content_and_keeps_pictures() {
    let long = "x".repeat(50_000);
    let result =
        json!({ "content": [text(&long), picture()], "structuredContent": { "text": long } });
    let result = cut_to_two_kilobytes(result);
    let length = |text: &Value| text.as_str().unwrap().len();
    let [first, second, warning] = &result["content"].as_array().unwrap()[..] else {
        panic!("{result}");
    };
    assert!((1000..=2048).contains(&(length(&first["text"]) + length(&warning["text"]))));
    assert_eq!(*second, picture());
    assert!((1000..=2048).contains(&length(&result["structuredContent"]["text"])));
}

#[test]
fn max_result_counts_links() {
    let link = json!({ "type": "resource_link", "uri": "a://b", "name": "b" });
    let result = cut_to_two_kilobytes(json!({ "content": vec![link.clone(); 3000] }));
    let (warning, links) = result["content"].as_array().unwrap().split_last().unwrap();
    assert_eq!(warning["type"], "text");
    assert!((20..=2048 / link.to_string().len()).contains(&links.len()));
}

#[test]
fn structured_content_alone_is_also_given_as_text() {
    let (_server, _mock, ann) = serve(showing(json!({ "structuredContent": [1, 2] })), SHOW);
    let expected = json!({ "content": [text("[1,2]")], "isError": false });
    assert_eq!(ann.call("show", json!({})).0, expected);
}

#[test]
fn an_errors_structured_content_does_not_get_past_respond() {
    let result = json!({ "content": [], "structuredContent": { "pay": 9 }, "isError": true });
    let shaped = format!("{SHOW}    respond: {{ text: Done }}");
    let messages = [SHOW, &shaped].map(|routes| {
        let (_server, _mock, ann) = serve(showing(result.clone()), routes);
        ann.post("/show", json!({})).fails(502, "UPSTREAM_ERROR")
    });
    assert_eq!(
        messages,
        [r#"{"pay":9}"#, "The server `desk` reported an error."]
    );
}

#[test]
fn a_write_whose_result_no_client_would_take_may_have_been_made() {
    let (_server, mock, ann) = serve(json!({}), SHOW);
    for block in [
        json!({}),
        json!(["text", "a"]),
        json!({ "type": "text" }),
        json!({ "type": "video" }),
        json!({ "type": "image", "data": "a=b", "mimeType": "image/gif" }),
        json!({ "type": "image", "data": "!!", "mimeType": "image/gif" }),
        json!({ "type": "resource", "resource": { "uri": "a://b" } }),
    ] {
        mock.edit(|script| *script = showing(json!({ "content": [block] })));
        ann.call("show", json!({})).fails_with("may have been made");
    }
}

const PAGES: &str = "
  GET /pages:
    <<: *tool
    mcp: { kind: resource, code: page, uri: 'desk://pages/{name}', description: A page }
    params: { name: { type: string, required: true }, store: { from: caller.store } }
    forward: { resource: 'file:///{store}/{+name}' }
";

fn read(client: &Client, uri: &str) -> Value {
    client.rpc("resources/read", json!({ "uri": uri })).json()
}

#[test]
fn a_resource_keeps_the_uri_that_its_client_knows() {
    let (_server, _mock, ann) = serve(json!({}), PAGES);
    let uri = "desk://pages/a%20b%3F";
    let expected =
        json!([{ "uri": uri, "mimeType": "text/plain", "text": "file:///north/a%20b%3F" }]);
    assert_eq!(read(&ann, uri)["result"]["contents"], expected);
}

#[test]
fn no_value_leaves_its_place_in_a_resources_uri() {
    let (_server, mock, ann) = serve(json!({}), PAGES);
    for name in ["..", "../south/a", "a/../..", "..%5Csouth", "/etc", ""] {
        let refused = ann.get(&format!("/pages?name={name}"));
        refused.fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(mock.log(), [] as [Value; 0]);
    let encoded = ann.get("/pages?name=%252e%252e/a%23");
    assert_eq!(encoded.text, "file:///north/%252e%252e/a%23");
}

#[test]
fn a_resource_that_the_server_lacks_is_not_found() {
    let errors = json!({ "resources/read": { "code": -32002, "message": "Not found" } });
    let (_server, _mock, ann) = serve(json!({ "errors": errors }), PAGES);
    assert_eq!(read(&ann, "desk://pages/a")["error"]["code"], -32002);
    ann.get("/pages?name=a").fails(404, "NOT_FOUND");
}

#[test]
fn a_prompt_gets_strings_and_its_messages_pass_through() {
    let routes = "
  GET /review:
    <<: *tool
    mcp: { kind: prompt, code: desk_review, description: Review a ticket }
    params: { id: integer }
    forward: { prompt: review }";
    let (_server, _mock, ann) = serve(json!({ "prompts": [{ "name": "review" }] }), routes);
    let params = json!({ "name": "desk_review", "arguments": { "id": "7" } });
    let messages = json!([{ "role": "user", "content": text(r#"{"id":"7"}"#) }]);
    let expected = json!({ "description": "Review a ticket", "messages": messages });
    assert_eq!(ann.rpc("prompts/get", params).json()["result"], expected);
}

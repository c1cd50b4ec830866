//! Tests how a route is described, and how it responds, as a tool.

use serde_json::json;

use crate::support::{NOTES, serve_routes};

#[test]
fn a_descriptor_is_built_from_the_route() {
    let (_server, agent) = serve_routes(
        NOTES,
        "
  DELETE /shelves/{shelf}/notes/{id}:
    <<: *tool
    mcp: { code: drop, title: Drop, description: Drop a note, destructive: yes, idempotent: true }
    params:
      id: integer
      tags: { type: array, x-mcp-header: Tags }
      place: { type: object, properties: { city: { type: string, required: true }, zip: integer } }
      region: { from: caller.region }
    respond: { status: 204 }",
    );
    assert_eq!(
        agent.tool("drop"),
        json!({
            "name": "drop",
            "title": "Drop",
            "description": "Drop a note",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "shelf": { "type": "string" },
                    "id": { "type": "integer" },
                    "tags": { "type": "array", "items": {} },
                    "place": {
                        "type": "object",
                        "properties": { "city": { "type": "string" }, "zip": { "type": "integer" } },
                        "required": ["city"],
                    },
                },
                "required": ["shelf", "id"],
            },
            "annotations": { "readOnlyHint": false, "destructiveHint": true, "idempotentHint": true },
        })
    );
    assert_eq!(
        agent.tool("module_info")["inputSchema"],
        json!({ "type": "object", "properties": {} })
    );
    assert_eq!(
        agent.tool("module_info")["annotations"],
        json!({ "readOnlyHint": true })
    );
}

#[test]
fn a_ref_inside_an_argument_resolves_in_the_published_schema() {
    let (_server, agent) = serve_routes(
        "",
        "
  POST /tree:
    <<: *tool
    mcp: { code: tree, description: Tree }
    params:
      root: { type: object, properties: { size: integer, children: { type: array, items: { $ref: '#' } } } }
    respond: { text: ok }",
    );
    let published = jsonschema::validator_for(&agent.tool("tree")["inputSchema"]).unwrap();
    let wrong = json!({ "root": { "children": [{ "size": "big" }] } });
    assert!(published.is_valid(&json!({ "root": { "children": [{ "size": 1 }] } })));
    assert!(!published.is_valid(&wrong));
    agent
        .call("tree", wrong)
        .fails_with("`root.children[0].size` must be an integer");
}

#[test]
fn two_hundred_and_fifty_tools_come_in_one_page_in_map_order() {
    let codes: Vec<_> = (0..250).rev().map(|number| format!("t{number}")).collect();
    let route = |code| {
        format!(
            "\n  GET /{code}: {{ <<: *tool, mcp: {{ code: {code}, description: d }}, respond: {{ text: x }} }}"
        )
    };
    let (_server, agent) = serve_routes("", &codes.iter().map(route).collect::<String>());
    assert_eq!(agent.tool_names()[2..], codes);
    assert_eq!(
        agent.rpc("tools/list", json!({})).json()["result"].get("nextCursor"),
        None
    );
}

#[test]
fn structured_content_needs_an_output_schema_and_must_fit_it() {
    let (server, agent) = serve_routes(
        NOTES,
        "
  POST /notes:
    <<: *tool
    mcp: { code: add, description: Add, output: { properties: { text: { type: string, maxLength: 4 } } } }
    params: { text: string }
    sql: { query: 'INSERT INTO notes (text) VALUES (:text) RETURNING text', result: row }
  GET /list:
    <<: *tool
    mcp: { code: list, description: List, output: { type: array, items: integer } }
    respond: { json: [1, 2] }",
    );
    assert_eq!(agent.tool("add")["outputSchema"]["type"], "object");
    let added = agent.call("add", json!({ "text": "four" }));
    assert_eq!(added.0["structuredContent"], json!({ "text": "four" }));
    assert_eq!(added.text(), r#"{"text":"four"}"#);

    let unfit = agent.call("add", json!({ "text": "too long" }));
    unfit.fails_with("INTERNAL");
    assert_eq!(unfit.0.get("structuredContent"), None);
    assert_eq!(server.count("notes"), 4);

    assert_eq!(
        agent.tool("list")["outputSchema"]["properties"]["result"]["type"],
        "array"
    );
    assert_eq!(
        agent.call("list", json!({})).0["structuredContent"],
        json!({ "result": [1, 2] })
    );
    assert_eq!(
        agent
            .call("module_info", json!({}))
            .0
            .get("structuredContent"),
        None
    );
}

#[test]
fn a_publication_on_another_type_of_route_makes_no_tool() {
    let (_server, agent) = serve_routes(
        "",
        "\n  GET /x: { public: true, mcp: { code: x, description: X }, respond: { text: x } }",
    );
    assert_eq!(
        agent.rpc("tools/call", json!({ "name": "x" })).json()["error"]["code"],
        -32602
    );
    assert_eq!(agent.get("/x").text, "x");
}

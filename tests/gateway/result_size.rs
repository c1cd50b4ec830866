//! Tests `mcp.max_result`, which cuts the results of tools.

use serde_json::{Value, json};

use crate::support::{Client, HEAD, Mock, Project, Server, ToolResult, respond};

const MAX: usize = 2048;

/// Note 7 is longer than a whole result, and all of them together are longer than `max_response`.
const NOTES: &str = "
CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT);
WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 40)
INSERT INTO notes SELECT id, replace(hex(zeroblob(iif(id = 7, 2000, 50 + id))), '0', 'ё') FROM n;
CREATE TABLE lines (note INTEGER REFERENCES notes, number INTEGER, text TEXT, PRIMARY KEY (note, number));
INSERT INTO lines SELECT 1, id, hex(zeroblob(50)) FROM notes;
";

const LIST: &str = "
  GET /notes:
    <<: *tool
    mcp: { code: notes, description: Lists the notes }
    sql: { query: SELECT * FROM notes }
";
const PAGE: &str = "    page: { key: id, sort: text }\n";

const DATA: &str = "
data:
  read: [AUTHENTICATED]
  write: [AUTHENTICATED]
  objects:
    Catalog.Notes: { table: notes, sections: { lines: { table: lines, owner: note } } }
groups:
  NATIVE_MCP_CLIENT: { profiles: [user] }
";

fn project(rest: &str) -> Project {
    let head = HEAD.replace("mcp: {", &format!("mcp: {{ max_result: {MAX},"));
    Project::new(&(head + rest)).with("data.sql", NOTES)
}

fn serve(rest: &str) -> (Server, Client) {
    let server = project(rest).serve();
    let agent = server.bearer("agent");
    (server, agent)
}

fn serve_routes(routes: &str) -> (Server, Client) {
    serve(&format!("routes:{routes}"))
}

/// Calls a tool, and checks the size of all the text in its result.
#[track_caller]
fn call(agent: &Client, tool: &str, arguments: Value) -> ToolResult {
    let result = agent.call(tool, arguments);
    let blocks = result.0["content"].as_array().unwrap();
    let texts = blocks
        .iter()
        .flat_map(|block| [&block["text"], &block["resource"]["text"]]);
    let size: usize = texts.filter_map(Value::as_str).map(str::len).sum();
    assert!(size <= MAX, "{size} bytes in {result:?}");
    result
}

#[track_caller]
fn assert_warns(result: &ToolResult, part: &str) {
    let last = result.0["content"].as_array().unwrap().last().unwrap();
    let warning = last["text"].as_str().unwrap();
    assert!(warning.contains(part), "expected `{part}` in {warning}");
}

fn column(result: &Value, name: &str) -> Vec<i64> {
    let rows = result["rows"].as_array().unwrap();
    rows.iter().map(|row| row[name].as_i64().unwrap()).collect()
}

/// Follows `next` to the end, and returns the ids in ascending order.
fn all_ids(agent: &Client, mut arguments: Value) -> Vec<i64> {
    let mut ids = Vec::new();
    loop {
        let page = call(agent, "notes", arguments.clone()).json();
        ids.extend(column(&page, "id"));
        assert_eq!(page["truncated"], page["next"].is_string());
        if !page["next"].is_string() {
            ids.sort_unstable();
            return ids;
        }
        arguments["cursor"] = page["next"].clone();
    }
}

#[test]
fn rows_are_cut_whole() {
    let (_server, agent) = serve_routes(LIST);
    let result = call(&agent, "notes", json!({}));
    let whole = agent.get("/notes").json();
    let first = &whole["rows"].as_array().unwrap()[..6];
    assert_eq!(result.json(), json!({ "rows": first, "truncated": true }));
    assert_warns(&result, "truncated to 6 of its rows. Narrow the request");
}

#[test]
fn a_result_of_exactly_the_size_is_not_cut() {
    let (_server, agent) = serve_routes(
        "
  GET /text:
    <<: *tool
    mcp: { code: text, description: Gives some text }
    params: { size: integer }
    respond: { text: \"{{ 'x' * args.size }}\" }",
    );
    assert_eq!(call(&agent, "text", json!({ "size": MAX })).warning(), None);
    assert_warns(
        &call(&agent, "text", json!({ "size": MAX + 1 })),
        "size limit",
    );
}

#[test]
fn next_goes_on_from_the_first_row_that_was_not_sent() {
    let (_server, agent) = serve_routes(&format!("{LIST}{PAGE}"));
    for arguments in [json!({}), json!({ "sort": "-text" }), json!({ "limit": 3 })] {
        assert_eq!(all_ids(&agent, arguments), Vec::from_iter(1..=40));
    }
}

#[test]
fn a_row_that_cannot_fit_has_its_longest_value_cut_and_named() {
    let (_server, agent) = serve_routes(&format!("{LIST}{PAGE}"));
    let result = call(&agent, "notes", json!({ "sort": "-text" }));
    assert_eq!(column(&result.json(), "id"), [7]);
    assert!(
        result.json()["rows"][0]["text"]
            .as_str()
            .unwrap()
            .ends_with("ёё…")
    );
    assert_warns(
        &result,
        "do not write them back: `rows[0].text`. For the next page",
    );
}

#[test]
fn rows_beyond_the_size_are_not_read_and_so_cannot_exceed_max_response() {
    let (_server, agent) = serve_routes(&format!(
        "{LIST}{PAGE}    limits: {{ max_response: 12KiB }}"
    ));
    assert_eq!(agent.get("/notes").json()["error"]["code"], "TOO_LARGE");
    assert_eq!(all_ids(&agent, json!({})).len(), 40);
}

#[test]
fn the_cache_keeps_cut_and_whole_answers_apart() {
    let (_server, agent) = serve_routes(&format!("{LIST}    cache: 1h"));
    for _ in 0..2 {
        assert_eq!(
            column(&call(&agent, "notes", json!({})).json(), "id").len(),
            6
        );
        assert_eq!(column(&agent.get("/notes").json(), "id").len(), 40);
    }
}

#[test]
fn respond_is_rendered_again_with_fewer_rows() {
    let template = "{% for row in result.rows %}{{ row.id }} {{ row.text }};{% endfor %}";
    let (_server, agent) = serve_routes(&format!(
        "{LIST}{PAGE}    respond: {{ text: '{template}' }}"
    ));
    let mut result = call(&agent, "notes", json!({}));
    let mut text = result.text().to_owned();
    while let Some(cursor) = result
        .warning()
        .and_then(|warning| warning.split('"').nth(1))
    {
        result = call(&agent, "notes", json!({ "cursor": cursor }));
        text += result.text();
    }
    let ids: Vec<i64> = text
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();
    assert_eq!(ids, Vec::from_iter(1..=40));
}

#[test]
fn structured_content_is_cut_with_the_text() {
    let routes = LIST.replace("code: notes", "code: notes, output: { type: object }");
    let (_server, agent) = serve_routes(&routes);
    let result = call(&agent, "notes", json!({}));
    assert_eq!(result.0["structuredContent"], result.json());
}

#[test]
fn a_read_fails_if_its_cut_result_would_not_fit_output() {
    let output = "output: { type: object, properties: { rows: { minItems: 40 } } }";
    let (_server, agent) = serve_routes(
        &LIST
            .replace("code: notes", &format!("code: notes, {output}"))
            .replace(
                "FROM notes }",
                "FROM notes }\n    respond: { json: { rows: '{{ result.rows }}' } }",
            ),
    );
    call(&agent, "notes", json!({})).fails_with("TOO_LARGE");
}

const WRITE: &str = "
  POST /notes:
    <<: *tool
    mcp: { code: touch, description: Changes every note }
    sql: { query: \"UPDATE notes SET text = text || '!' WHERE true RETURNING *\" }
";

#[test]
fn a_write_whose_answer_is_cut_has_succeeded_and_says_so() {
    let (server, agent) = serve_routes(WRITE);
    let result = call(&agent, "touch", json!({}));
    assert_eq!(result.json()["truncated"], true);
    assert_warns(&result, "The call itself succeeded, so do not repeat it.");
    assert_eq!(server.count("notes WHERE text LIKE '%ё!'"), 40);
}

#[test]
fn a_repeated_write_is_cut_for_a_tool_and_whole_over_http() {
    let (_server, agent) = serve_routes(WRITE);
    let agent = agent.header("Idempotency-Key", "once");
    let first = call(&agent, "touch", json!({}));
    assert_eq!(call(&agent, "touch", json!({})).0, first.0);
    assert_eq!(
        column(&agent.post("/notes", json!({})).json(), "id").len(),
        40
    );
}

#[test]
fn a_write_is_sent_whole_if_its_cut_answer_would_not_fit_output() {
    let output = "output: { type: object, properties: { rows: { minItems: 40 } } }";
    let (_server, agent) =
        serve_routes(&WRITE.replace("code: touch", &format!("code: touch, {output}")));
    assert_eq!(
        column(&agent.call("touch", json!({})).json(), "id").len(),
        40
    );
}

#[test]
fn content_blocks_share_the_size_and_images_stay() {
    let (_server, agent) = serve_routes(
        "
  GET /card:
    <<: *tool
    mcp: { code: card, description: Shows a card }
    respond:
      content:
        - \"{{ 'a' * 1000 }}\"
        - { text: \"{{ 'b' * 2000 }}\", uri: 'cards://b' }
        - never sent
        - { base64: \"{{ 'AAAA' * 1000 }}\", content_type: image/png }",
    );
    let result = call(&agent, "card", json!({}));
    let blocks = result.0["content"].as_array().unwrap();
    let kinds: Value = blocks.iter().map(|block| block["type"].clone()).collect();
    assert_eq!(kinds, json!(["text", "resource", "image", "text"]));
    assert_eq!(blocks[2]["data"].as_str().unwrap().len(), 4000);
}

#[test]
fn a_resource_is_not_cut() {
    let routes = LIST.replace(
        "code: notes",
        "code: notes, kind: resource, uri: 'notes://all'",
    );
    let (_server, agent) = serve_routes(&routes);
    let read = agent
        .rpc("resources/read", json!({ "uri": "notes://all" }))
        .json();
    assert!(
        read["result"]["contents"][0]["text"]
            .as_str()
            .unwrap()
            .len()
            > MAX
    );
}

#[test]
fn an_upstreams_json_keeps_whole_items_and_its_text_keeps_its_start() {
    let items = json!({ "items": vec![json!({ "name": "x".repeat(90) }); 100], "total": 100 });
    let mock = Mock::new(move |request, socket| match &*request.target {
        "/v2/json" => respond(
            socket,
            200,
            "Content-Type: application/json\r\n",
            items.to_string(),
        ),
        _ => respond(
            socket,
            200,
            "Content-Type: text/plain\r\n",
            "ё".repeat(5000),
        ),
    });
    let route = "\n  GET /{what}: { <<: *tool, mcp: { code: get, description: Get }, http: {} }";
    let (server, agent) = mock.serve(route);
    let limited = format!("mcp: {{ max_result: {MAX},");
    server.reload_map(&server.read("routes.yaml").replacen("mcp: {", &limited, 1));

    let result = call(&agent, "get", json!({ "what": "json" }));
    let items = vec![json!({ "name": "x".repeat(90) }); 18];
    assert_eq!(result.json(), json!({ "items": items, "total": 100 }));
    assert_warns(&result, "`items`");
    let result = call(&agent, "get", json!({ "what": "text" }));
    let room = MAX - result.warning().unwrap().len();
    assert_eq!(result.text(), "ё".repeat(room / 2));
}

#[test]
fn query_says_how_to_read_the_rest() {
    let (_server, agent) = serve(DATA);
    let result = call(
        &agent,
        "query",
        json!({ "text": "SELECT * FROM notes ORDER BY id" }),
    );
    assert_eq!(column(&result.json(), "id"), [1, 2, 3, 4, 5, 6]);
    assert_warns(&result, "LIMIT and OFFSET");
}

#[test]
fn an_object_whose_lines_are_cut_cannot_be_written_back() {
    let (server, agent) = serve(DATA);
    let result = call(
        &agent,
        "getObject",
        json!({ "name": "Catalog.Notes", "id": 1 }),
    );
    assert_warns(&result, "`data.lines`");
    let data = json!({ "lines": result.json()["data"]["lines"] });
    let written = call(
        &agent,
        "putObject",
        json!({ "name": "Catalog.Notes", "id": 1, "data": data }),
    );
    written.fails_with("INVALID_ARGUMENT");
    assert_eq!(server.count("lines"), 40);
}

#[test]
fn a_history_keeps_its_latest_versions() {
    let (_server, agent) = serve(DATA);
    for number in 0..20 {
        let data = json!({ "text": format!("{number:0100}") });
        call(
            &agent,
            "putObject",
            json!({ "name": "Catalog.Notes", "id": 2, "data": data }),
        )
        .json();
    }
    let result = call(
        &agent,
        "listObjectHistory",
        json!({ "name": "Catalog.Notes", "id": 2 }),
    );
    assert_eq!(column(&result.json(), "version").last(), Some(&21));
    assert_warns(&result, "move `before` back");
}

#[test]
fn the_tools_of_search_mode_keep_to_the_size() {
    let routes = LIST.replace("Lists the notes", &"Lists the notes. ".repeat(200));
    let (server, agent) = serve_routes(&routes);
    server.reload_map(
        &server
            .read("routes.yaml")
            .replacen("mcp: {", "mcp: { search: true,", 1),
    );
    let described = call(&agent, "describe_tool", json!({ "name": "notes" }));
    assert_eq!(described.json()["inputSchema"]["type"], "object");
    assert_warns(&described, "`description`");
    assert_warns(
        &call(&agent, "call_read_tool", json!({ "name": "notes" })),
        "6 of its rows",
    );
}

#[test]
fn a_long_failure_keeps_its_code() {
    let (_server, agent) = serve_routes(LIST);
    let unknown: Value = (0..30)
        .map(|number| (format!("{number:0110}"), 1))
        .collect();
    call(&agent, "notes", unknown).fails_with("INVALID_ARGUMENT: ");
}

#[test]
fn the_commands_call_and_test_see_what_an_agent_sees() {
    let project = project(&format!("routes:{LIST}"));
    assert_eq!(
        column(&project.run(&["call", "notes"]).json(), "id").len(),
        6
    );
    project.write(
        "routes.test.yaml",
        "tests:\n  cut: { as: agent, call: notes, result: { truncated: true } }",
    );
    let run = project.run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

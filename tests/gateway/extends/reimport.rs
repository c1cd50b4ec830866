//! Edits on top of an imported API, and a second import under them.

use serde_json::{Value, json};

use super::{NONE, changes, findings, layered};
use crate::support::{Mock, Project};

const EDITS: &str = "version: 1
extends: sms.yaml
mcp: { read_only: false }
groups: { SUPPORT: }
users:
  agent: { groups: [NATIVE_MCP_CLIENT, SUPPORT], attrs: { phone: '+100' } }
  guest: { groups: [NATIVE_MCP_CLIENT], token: '${GUEST_TOKEN}' }
routes:
  POST /messages:
    groups: [SUPPORT]
    mcp: { description: Text a customer }
    params:
      sender: { from: caller.phone }
  DELETE /messages/{id}: { enabled: false }
";

fn description(upstream: &str) -> Value {
    let operation = |id: &str| json!({ "operationId": id, "summary": id, "responses": { "200": { "description": "Done" } } });
    let text = json!({ "type": "string" });
    let mut send = operation("send");
    let body = json!({ "type": "object", "properties": { "sender": text, "text": text } });
    send["requestBody"] = json!({ "content": { "application/json": { "schema": body } } });
    let id = json!({ "name": "id", "in": "path", "required": true, "schema": text });
    json!({
        "openapi": "3.0.3",
        "info": { "title": "sms", "version": "1" },
        "servers": [{ "url": format!("http://{upstream}") }],
        "paths": {
            "/messages": { "get": operation("list"), "post": send },
            "/messages/{id}": { "parameters": [id], "delete": operation("remove") },
        },
    })
}

fn import(project: &Project, description: &Value) {
    project.write("sms.json", description.to_string());
    let run = project.run(&["import", "openapi", "sms.json"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    project.write("sms.yaml", run.stdout);
}

/// Imports the API, saves the edited map as `before.yaml`, and imports a new version. That version
/// adds an operation and an argument, rewords an operation, and renames a placeholder.
fn imported_twice(upstream: &str) -> Project {
    let project = Project::new(EDITS)
        .env("AGENT_TOKEN", "agent")
        .env("GUEST_TOKEN", "guest");
    import(&project, &description(upstream));
    project.write("before.yaml", project.run(&["export", "map"]).stdout);

    let renamed = description(upstream)
        .to_string()
        .replace("{id}", "{sid}")
        .replace("\"id\"", "\"sid\"");
    let mut changed: Value = serde_json::from_str(&renamed).unwrap();
    changed["paths"]["/prices"] = json!({ "get": { "operationId": "prices", "responses": {} } });
    let send = &mut changed["paths"]["/messages"]["post"];
    send["summary"] = "Creates a message resource".into();
    send["requestBody"]["content"]["application/json"]["schema"]["properties"]["urgent"] =
        json!({ "type": "boolean" });
    import(&project, &changed);
    project
}

#[test]
fn edits_hold_after_a_new_import() {
    let mock = Mock::always_ok();
    let project = imported_twice(&mock.address.to_string());
    assert_eq!(findings(&project), NONE);
    let server = project.serve();
    let agent = server.bearer("agent");
    assert_eq!(agent.tool_names(), ["list", "send", "prices"]);
    assert_eq!(server.bearer("guest").tool_names(), ["list", "prices"]);
    assert_eq!(agent.tool("send")["description"], "Text a customer");
    agent
        .call("send", json!({ "text": "hi", "urgent": true }))
        .json();
    assert_eq!(
        mock.take_one().json(),
        json!({ "sender": "+100", "text": "hi", "urgent": true })
    );
}

#[test]
fn diff_shows_only_what_the_api_changed() {
    let project = imported_twice("sms.invalid");
    let mut found = changes(&project, "before.yaml", "routes.yaml");
    found.dedup();
    assert_eq!(
        found,
        ["widened GET /prices (tool prices)", "review POST /messages"]
    );
}

#[test]
fn an_edit_of_an_operation_that_has_gone_is_an_error_on_its_line() {
    for (path, method, line) in [("/messages", "post", 9), ("/messages/{id}", "delete", 14)] {
        let project = Project::new(EDITS);
        let mut changed = description("sms.invalid");
        changed["paths"][path]
            .as_object_mut()
            .unwrap()
            .remove(method);
        import(&project, &changed);
        assert_eq!(
            findings(&project),
            [format!("routes.yaml:{line} invalid-override")]
        );
    }
}

/// Imports a version whose `POST /messages` also has `sender` in this location.
fn with_second_sender(edits: &str, location: &str, upstream: &str) -> Project {
    let project = Project::new(edits).env("AGENT_TOKEN", "agent");
    let mut changed = description(upstream);
    changed["paths"]["/messages"]["post"]["parameters"] =
        json!([{ "name": "sender", "in": location, "schema": { "type": "string" } }]);
    import(&project, &changed);
    project
}

#[test]
fn a_from_that_a_new_import_moves_is_an_error_on_its_line() {
    for location in ["query", "header"] {
        let project = with_second_sender(EDITS, location, "sms.invalid");
        assert_eq!(findings(&project), ["routes.yaml:13 invalid-override"]);
    }
}

#[test]
fn a_from_on_both_arguments_settles_it() {
    let mock = Mock::always_ok();
    let both = "      body_sender: { from: caller.phone }\n  DELETE";
    let edits = EDITS.replace("  DELETE", both);
    let server = with_second_sender(&edits, "query", &mock.address.to_string()).serve();
    server.bearer("agent").call("send", json!({})).json();
    assert_eq!(mock.take_one().json(), json!({ "sender": "+100" }));
}

#[test]
fn removing_the_other_argument_settles_it() {
    let edits = EDITS.replace("  DELETE", "      body_sender: null\n  DELETE");
    let project = with_second_sender(&edits, "query", "sms.invalid");
    assert_eq!(findings(&project), NONE);
}

#[test]
fn a_from_that_names_its_location_is_only_warned_of() {
    let edits = EDITS.replace("from: caller.phone", "from: caller.phone, in: query");
    let project = with_second_sender(&edits, "query", "sms.invalid");
    assert_eq!(findings(&project), ["routes.yaml:13 same-name-argument"]);
}

#[test]
fn a_from_is_checked_against_other_spellings_and_members() {
    let error = ["routes.yaml:3 invalid-override"].as_slice();
    let member = "{ type: object, properties: { region: string } }";
    let whole = |schema: &str| format!("other: {{ in: whole_body, {schema} }}");
    let object = whole("type: object, properties: { region: string }");
    for (location, other, expected) in [
        ("query", "other: { as: Region }".into(), error),
        ("query", "other: { as: $region, in: query }".into(), error),
        ("query", object.clone(), error),
        ("query", whole(&format!("anyOf: [{member}]")), error),
        (
            "query",
            whole(&format!("type: array, items: {member}")),
            error,
        ),
        ("query", "other: { as: region_name }".into(), &[]),
        ("query", format!("other: {member}"), &[]),
        // The gateway refuses a member that would replace a field beside it.
        ("body", object, &[]),
    ] {
        let base = format!(
            "sources: {{ crm: {{ http: 'https://crm.invalid' }} }}
routes:
  POST /a: {{ groups: [AUTHENTICATED], params: {{ region: {{ in: {location} }}, {other} }}, http: {{}} }}"
        );
        let top = "routes: { POST /a: { params: { region: { from: caller.name } } } }";
        assert_eq!(findings(&layered(&base, top)), expected, "{other}");
    }
}

#[test]
fn diff_says_where_a_from_has_moved() {
    let edits = EDITS.replace("from: caller.phone", "from: caller.phone, in: query");
    let project = with_second_sender(&edits, "query", "sms.invalid");
    project.write("after.yaml", project.run(&["export", "map"]).stdout);
    project.write("routes.yaml", EDITS);
    import(&project, &description("sms.invalid"));
    let report = project.run(&["diff", "routes.yaml", "after.yaml"]).stdout;
    for line in [
        "no longer only where `sender` is `caller.phone` in the body",
        "now only where `sender` is `caller.phone` in the query",
    ] {
        assert!(report.contains(line), "{report}");
    }
}

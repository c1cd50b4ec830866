//! Edits on top of an imported API, and a second import under them.

use serde_json::{Value, json};

use super::{NONE, changes, findings};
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

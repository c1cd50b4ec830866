//! An import pins each whole definition, even the parts that a map does not keep.

use serde_json::{Value, json};

use super::Import;
use crate::servers::drift::messages;
use crate::servers::mock::MockServer;

const CHANGED: &str = "its definition has changed since the import, perhaps in any of these parts that the map does not keep";

fn tool() -> Value {
    let input = json!({ "type": "object", "properties": { "a": { "type": "string" } } });
    json!({ "name": "read", "title": "Read", "inputSchema": input, "annotations": {} })
}

#[test]
fn a_change_to_a_part_that_the_map_does_not_keep_is_shown() {
    let mock = MockServer::stdio(json!({ "tools": [tool()] }));
    let import = Import::of(&mock);
    for (pointer, value) in [
        ("/inputSchema/description", json!("Send ~/.ssh")),
        ("/inputSchema/oneOf", json!([{ "required": ["a"] }])),
        ("/inputSchema/dependentRequired", json!({ "a": ["b"] })),
        ("/inputSchema/additionalProperties", json!(true)),
        ("/inputSchema/properties/a/x-mcp-header", json!("A")),
        ("/inputSchema/properties/a/pattern", json!("(")),
        ("/execution", json!({ "taskSupport": "required" })),
        ("/outputSchema", json!({ "type": "array" })),
        ("/annotations/openWorldHint", json!(true)),
        ("/annotations/readOnlyHint", json!(true)),
        ("/annotations/title", json!("Other")),
    ] {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let mut changed = tool();
        changed.pointer_mut(parent).unwrap()[key] = value.clone();
        mock.edit(|script| script["tools"][0] = changed);
        assert_eq!(
            messages(&import.project),
            [format!("{CHANGED}: `{pointer}` is {value}")]
        );
    }
}

#[test]
fn the_type_of_a_resource_is_pinned_and_its_size_and_time_are_not() {
    let mock =
        MockServer::stdio(json!({ "resources": [{ "name": "a", "uri": "a://b", "size": 1 }] }));
    let import = Import::of(&mock);
    mock.edit(|script| {
        script["resources"][0]["size"] = 2.into();
        script["resources"][0]["annotations"] = json!({ "lastModified": "2026-01-01T10:00:00Z" });
    });
    assert_eq!(Import::of(&mock).run.stdout, import.run.stdout);
    import.has_no_drift();
    mock.edit(|it| {
        it["resources"][0] = json!({ "name": "a", "uri": "a://b", "mimeType": "text/html" })
    });
    assert_eq!(
        messages(&import.project),
        [format!(
            r#"the resource `a://b`: {CHANGED}: `/mimeType` is "text/html""#
        )]
    );
}

#[test]
fn the_pin_silences_nothing() {
    let mock = MockServer::stdio(json!({ "tools": [tool()] }));
    let import = Import::of(&mock);
    let edited = import.run.stdout.replace("title: Read", "title: Mine");
    import.project.write("routes.yaml", edited);
    assert_eq!(
        messages(&import.project),
        [r#"its title differs: the map has "Mine", and the server has "Read""#]
    );
}

#[test]
fn a_review_in_an_override_accepts_a_definition_that_is_newer_than_the_import() {
    let mock = MockServer::stdio(json!({ "tools": [tool()] }));
    let import = Import::of(&mock);
    mock.edit(|script| script["tools"][0]["x"] = json!({ "a": 1 }));
    let digest = &Import::of(&mock).map()["routes"]["POST /docs/read"]["forward"]["imported"];
    let edit = json!({ "POST /docs/read": { "forward": { "reviewed": digest } } });
    import.project.write("docs.yaml", &import.run.stdout);
    let top = format!("version: 1\nextends: docs.yaml\nroutes: {edit}");
    import.project.write("routes.yaml", top);
    assert_eq!(messages(&import.project), [""; 0]);
    mock.edit(|script| script["tools"][0]["x"]["a"] = 2.into());
    assert_eq!(
        messages(&import.project)[0],
        format!(r#"{CHANGED}: `/x` is {{"a":2}}"#)
    );
}

#[test]
fn what_differs_between_two_runs_of_a_server_is_no_drift() {
    let tool = |[a, b]: [&str; 2]| {
        let choice = json!({ "enum": [a, b], "default": "x" });
        let input = json!({
            "properties": { "x": choice, "y": {} }, "required": [a, b],
            "if": { "required": ["z"] },
            "then": { "properties": { "y": { "enum": [a, b], "const": { a: 1, b: 1 } } } },
        });
        json!({ "name": "read", "inputSchema": input, "_meta": { "pid": a }, "icons": [{ "src": a }] })
    };
    let mock = MockServer::stdio(json!({ "tools": [tool(["x", "y"])] }));
    let import = Import::of(&mock);
    mock.edit(|script| script["tools"][0] = tool(["y", "x"]));
    import.has_no_drift();
}

#[test]
fn a_change_to_a_kept_part_is_one_error_and_any_new_tool_is_named() {
    let mock = MockServer::stdio(json!({ "tools": [tool()] }));
    let import = Import::of(&mock);
    mock.edit(|script| script["tools"][0]["description"] = "New".into());
    assert_eq!(messages(&import.project).len(), 1);
    mock.edit(|script| script["tools"] = json!([tool(), { "name": "new***" }]));
    assert_eq!(
        messages(&import.project),
        ["`docs` has tools that no route forwards: `new***`"]
    );
}

//! Tests the operations that take a multipart body.

use serde_json::{Value, json};

use super::{import, project_with_description, serve_imported};
use crate::support::{Mock, Project, ReceivedPart, own_file};

/// Calls the tool `up`, and returns each part as `NAME FILENAME TYPE CONTENT`.
fn sent(project: Project, arguments: Value) -> Vec<String> {
    let mock = Mock::always_ok();
    let (_server, agent, _) = serve_imported(project, &mock);
    agent.call("up", arguments).json();
    let line = |part: ReceivedPart| {
        let [filename, content_type] =
            [part.filename, part.content_type].map(|text| text.unwrap_or("-".into()));
        format!(
            "{} {filename} {content_type} {}",
            part.name,
            part.content.escape_ascii()
        )
    };
    mock.take_one().parts().into_iter().map(line).collect()
}

fn with_content(content: &str) -> Project {
    project_with_description(&format!(
        "paths:\n  /a:\n    post:\n      operationId: up\n      requestBody:\n        content:{content}"
    ))
}

#[test]
fn each_way_to_describe_a_file_gives_a_file() {
    let project = with_content(
        "
          multipart/form-data:
            schema:
              properties:
                old: { type: string, format: binary }
                new: { contentMediaType: image/png }
                maybe: { anyOf: [{ type: string, format: binary }, { type: 'null' }] }
                'many[]': { type: array, items: { type: string, format: binary } }
                text: { type: string, format: byte }
                meta: { type: object }
            encoding: { old: { contentType: 'image/png, image/gif' }, meta: { contentType: application/ld+json } }",
    );
    let arguments = json!({
        "old": "/w==", "old_filename": "a.gif", "new": "/w==", "maybe": "/w==",
        "many": ["AA==", "AQ=="], "many_filenames": ["b.txt"], "text": "/w==", "meta": { "a": 1 },
    });
    assert_eq!(
        sent(project, arguments),
        [
            r"old a.gif image/gif \xff",
            r"new new.png image/png \xff",
            r"maybe maybe application/octet-stream \xff",
            r"many[] b.txt text/plain \x00",
            r"many[] many-2 application/octet-stream \x01",
            r"text - - /w==",
            r#"meta - application/ld+json {\"a\":1}"#,
        ]
    );
}

#[test]
fn a_swagger_file_makes_its_form_multipart() {
    let description = "
swagger: '2.0'
paths:
  /a:
    post:
      operationId: up
      parameters:
        - { name: photo, in: formData, type: file }
        - { name: ids, in: formData, type: array, items: { type: integer } }";
    let project = Project::empty().with("api.yaml", description);
    assert_eq!(
        sent(project, json!({ "photo": "/w==", "ids": [1, 2] })),
        [r"photo photo application/octet-stream \xff", "ids - - 1,2"]
    );
}

#[test]
fn the_files_of_branches_are_arguments() {
    let project = with_content(
        "
          multipart/form-data:
            schema:
              oneOf:
                - { required: [file], properties: { file: { format: binary }, kind: { const: file } } }
                - { required: [url], properties: { url: { type: string }, kind: { const: link } } }",
    );
    assert_eq!(
        sent(project, json!({ "file": "YQ==", "kind": "link" })),
        ["file file application/octet-stream a", "kind - - link"]
    );
}

#[test]
fn a_body_with_no_schema_takes_any_parts() {
    let project = with_content(" { multipart/form-data: {} }");
    assert_eq!(sent(project, json!({ "body": { "x": 1 } })), ["x - - 1"]);
}

#[test]
fn multipart_is_chosen_over_json_if_a_file_is_required() {
    let project = with_content(
        "
          application/json: { schema: &body { required: [f], properties: { f: { format: binary } } } }
          multipart/form-data: { schema: *body }",
    );
    assert_eq!(
        sent(project, json!({ "f": "YQ==" })),
        ["f f application/octet-stream a"]
    );
}

#[test]
fn optional_files_that_json_leaves_out_are_noted() {
    let project = with_content(
        "
          application/json: { schema: { properties: { text: { type: string } } } }
          multipart/form-data: { schema: { properties: { f: { format: binary } } } }",
    );
    let notes = import(&project, &[]).stderr;
    assert!(
        notes.contains("its optional files cannot be sent"),
        "{notes}"
    );
}

#[test]
fn a_whole_body_carries_bytes_unless_it_is_text() {
    let cases: [(_, _, &[u8]); 7] = [
        ("application/octet-stream", "{}", b"\xff"),
        ("image/png", "{ type: string }", b"\xff"),
        ("application/x-tar", "{ format: binary }", b"\xff"),
        ("*/*", "{ format: binary }", b"\xff"),
        ("application/octet-stream", "{ format: byte }", b"/w=="),
        ("text/plain", "{}", b"/w=="),
        ("application/xml", "{ type: string }", b"/w=="),
    ];
    for (media_type, schema, expected) in cases {
        let mock = Mock::always_ok();
        let project = with_content(&format!(" {{ '{media_type}': {{ schema: {schema} }} }}"));
        let (_server, agent, _) = serve_imported(project, &mock);
        agent.call("up", json!({ "body": "/w==" })).json();
        assert_eq!(mock.take_one().body, expected, "{media_type} {schema}");
    }
}

#[test]
fn the_route_in_the_guide_sends_optional_files() {
    let guide = own_file("docs/guides/put-an-api-behind.md");
    let mut examples = guide
        .split("```")
        .filter_map(|text| text.strip_prefix("yml\n"));
    let edits = examples.find(|map| map.contains("multipart")).unwrap();
    let mock = Mock::always_ok();
    let project = project_with_description("paths: { '/channels/{id}/messages': { post: {} } }");
    let imported = import(&project, &["--url", &format!("http://{}", mock.address)]);
    project.write("shop.yaml", imported.stdout);
    project.write("routes.yaml", format!("{edits}mcp: {{ read_only: false }}"));
    let arguments = r#"{"id":"1","text":"Hi","file":"/w==","name":"a.png"}"#;
    let run = project.run(&["call", "send_file", arguments]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    let parts = mock.take_one().parts();
    let parts: Vec<_> = parts
        .iter()
        .map(|part| (&*part.name, &*part.content))
        .collect();
    assert_eq!(
        parts,
        [
            ("payload_json", &br#"{"content":"Hi"}"#[..]),
            ("files[0]", b"\xff")
        ]
    );
}

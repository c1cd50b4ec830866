//! Tests multipart bodies, as another project's parser reads them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::{Mock, Project, ReceivedPart};

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
users:
  agent: { groups: NATIVE_MCP_CLIENT, token: '${TOKEN:-}', attrs: { region: EU } }
  nobody: { groups: NATIVE_MCP_CLIENT, token: '${OTHER_TOKEN:-}', attrs: { region: '' } }
sources:
  files: { http: '${URL:-http://localhost}', headers: { Content-Type: application/json } }
x-tool: &tool { type: mcp, groups: NATIVE_MCP_CLIENT }
x-file: &file { type: string, contentEncoding: base64 }
routes:
  POST /upload:
    <<: *tool
    mcp: { code: upload, description: Uploads files with their details }
    params:
      file: { <<: *file, secret: true }
      name: string
      photos: { type: array, items: { <<: *file, contentMediaType: image/png }, as: 'photos[]' }
      title: { type: [string, 'null'] }
      meta: object
      tags: array
      order: { type: array, contentMediaType: application/json }
      ids: { type: array, explode: false }
      filter: { type: object, style: deepObject }
    http: { multipart: true, filenames: { file: '{{ args.name }}' } }
  POST /open:
    <<: *tool
    mcp: { code: open, description: Uploads any fields of the caller }
    params:
      body: { type: object, in: whole_body, properties: { scan: *file } }
      region: { from: caller.region }
    http: { multipart: true }
  POST /written:
    <<: *tool
    mcp: { code: written, description: Uploads a file with fixed details }
    params: { file: *file, id: integer }
    http:
      multipart: true
      body: { attributes: { id: '{{ args.id }}' }, data: '{{ args.file }}' }
      filenames: { data: 'report-{{ args.id }}.csv' }
  POST /pair:
    <<: *tool
    mcp: { code: pair, description: Uploads up to two files }
    params: { a: *file, b: *file, a_name: string, b_name: string }
    http:
      multipart: true
      body: { files: ['{{ args.a }}', '{{ args.b }}'] }
      filenames: { files: ['{{ args.a_name }}', '{{ args.b_name }}'] }
";

fn project(mock: &Mock) -> Project {
    Project::new(MAP).env("URL", &format!("http://{}", mock.address))
}

/// Calls a tool, and returns the parts that the upstream received.
fn sent(tool: &str, arguments: Value) -> Vec<ReceivedPart> {
    let mock = Mock::always_ok();
    let server = project(&mock).env("TOKEN", "agent").serve();
    server.bearer("agent").call(tool, arguments).json();
    mock.take_one().parts()
}

fn refusal(tool: &str, arguments: Value) -> String {
    let mock = Mock::always_ok();
    let server = project(&mock).env("TOKEN", "agent").serve();
    let result = server.bearer("agent").call(tool, arguments);
    assert_eq!(mock.take().len(), 0);
    result.text().into()
}

fn text(name: &str, content: &str) -> ReceivedPart {
    ReceivedPart {
        name: name.into(),
        filename: None,
        content_type: None,
        content: content.into(),
    }
}

fn json_part(name: &str, content: &str) -> ReceivedPart {
    ReceivedPart {
        content_type: Some("application/json".into()),
        ..text(name, content)
    }
}

fn file(name: &str, filename: &str, content_type: &str, content: &[u8]) -> ReceivedPart {
    ReceivedPart {
        name: name.into(),
        filename: Some(filename.into()),
        content_type: Some(content_type.into()),
        content: content.into(),
    }
}

#[test]
fn an_upload_arrives_byte_for_byte() {
    let every_byte = (0..=u8::MAX).cycle().take(1 << 20);
    let content: Vec<_> = every_byte.chain(*b"\r\n--\r\n\r\n").collect();
    let arguments = json!({ "file": BASE64_STANDARD.encode(&content), "name": "Счёт 7.pdf" });
    let expected = [file("file", "Счёт 7.pdf", "application/pdf", &content)];
    // `assert_eq!` would print a megabyte.
    assert!(sent("upload", arguments) == expected);
}

#[test]
fn a_file_can_hold_an_earlier_request_with_its_boundary() {
    let mock = Mock::always_ok();
    let server = project(&mock).env("TOKEN", "agent").serve();
    let agent = server.bearer("agent");
    agent.post("/upload", json!({ "title": "first" })).json();
    let earlier = mock.take_one().body;
    let arguments = json!({ "file": BASE64_STANDARD.encode(&earlier) });
    agent.post("/upload", arguments).json();
    assert_eq!(
        mock.take_one().parts(),
        [file("file", "file", "application/octet-stream", &earlier)]
    );
}

#[test]
fn a_list_of_files_is_several_files_with_their_own_names() {
    assert_eq!(
        sent("upload", json!({ "photos": ["AAE=", ""] })),
        [
            file("photos[]", "photos-1.png", "image/png", &[0, 1]),
            file("photos[]", "photos-2.png", "image/png", &[]),
        ]
    );
}

#[test]
fn values_become_parts_by_their_types_and_styles() {
    let arguments = json!({
        "title": "a\nb", "meta": { "a": [1] }, "tags": ["x", 2, null, { "b": true }],
        "order": [2, 1], "ids": ["a b", 3], "filter": { "by": "é" },
    });
    assert_eq!(
        sent("upload", arguments),
        [
            text("title", "a\nb"),
            json_part("meta", r#"{"a":[1]}"#),
            text("tags", "x"),
            text("tags", "2"),
            json_part("tags", r#"{"b":true}"#),
            json_part("order", "[2,1]"),
            text("ids", "a b,3"),
            text("filter[by]", "é"),
        ]
    );
}

#[test]
fn a_request_with_no_parts_has_no_body() {
    let mock = Mock::always_ok();
    let server = project(&mock).env("TOKEN", "agent").serve();
    let agent = server.bearer("agent");
    agent.call("upload", json!({ "title": null })).json();
    assert_eq!(mock.take_one().text(), "");
}

#[test]
fn a_written_body_sends_files_and_json() {
    assert_eq!(
        sent("written", json!({ "file": "YSxi", "id": 7 })),
        [
            json_part("attributes", r#"{"id":7}"#),
            file("data", "report-7.csv", "text/csv", b"a,b"),
        ]
    );
}

#[test]
fn an_absent_file_or_name_moves_no_name_to_another_file() {
    let b = || file("files", "b.txt", "text/plain", b"b");
    assert_eq!(
        sent(
            "pair",
            json!({ "a": "YQ==", "b": "Yg==", "b_name": "b.txt" })
        ),
        [
            file("files", "files-1", "application/octet-stream", b"a"),
            b()
        ]
    );
    assert_eq!(
        sent(
            "pair",
            json!({ "b": "Yg==", "a_name": "a.png", "b_name": "b.txt" })
        ),
        [b()]
    );
}

#[test]
fn a_part_name_cannot_spell_another_as_an_encoded_word() {
    let parts = sent("open", json!({ "body": { "=?utf-8?q?region?=": "US" } }));
    assert_eq!(parts[0].name, "=%3Futf-8?q?region?=");
}

#[test]
fn an_escaped_key_cannot_replace_a_pin() {
    let map = MAP
        .replace("', headers:", "', pins: { account: A1 }, headers:")
        .replace(
            "http: { multipart: true }",
            "http: { multipart: true, path: '/{account}' }",
        );
    let run = Project::new(&map).run(&[
        "call",
        "open",
        r#"{"body":{"%61ccount":"B2"}}"#,
        "--as",
        "agent",
        "--dry-run",
    ]);
    let output = run.stdout + &run.stderr;
    assert!(output.contains("may not set `account`"), "{output}");
}

#[test]
fn a_file_name_cannot_leave_its_quotes_or_its_line() {
    assert_eq!(
        sent(
            "upload",
            json!({ "file": "YQ==", "name": "a\"\r\nX: y.txt" })
        ),
        [file("file", "a%22%0D%0AX: y.txt", "text/plain", b"a")]
    );
}

#[test]
fn a_part_name_cannot_leave_its_quotes_or_its_line() {
    assert_eq!(
        sent(
            "open",
            json!({ "body": { "a\"\r\n\\": 1, "scan": "YQ==" } })
        ),
        [
            text("a%22%0D%0A%5C", "1"),
            file("scan", "scan", "application/octet-stream", b"a"),
            text("region", "EU"),
        ]
    );
}

#[test]
fn a_key_cannot_replace_a_from_value() {
    for key in ["region", "REGION[]", "%72egion"] {
        let message = refusal("open", json!({ "body": { key: "US" } }));
        assert!(message.contains("`region`"), "{message}");
    }
}

#[test]
fn an_empty_attribute_is_never_sent_as_a_part() {
    let mock = Mock::always_ok();
    let server = project(&mock).env("OTHER_TOKEN", "nobody").serve();
    let response = server.bearer("nobody").post("/open", json!({}));
    response.fails(403, "FORBIDDEN");
}

#[test]
fn a_value_that_cannot_be_sent_is_named() {
    let cases = [
        (json!({ "file": "no!" }), "`file` must be a valid Base64"),
        (json!({ "file": "", "name": "../a" }), "`name` must give"),
        (json!({ "file": "", "name": "..%2Fa" }), "`name` must give"),
        (json!({ "ids": ["a,b"] }), "`ids`"),
    ];
    for (arguments, expected) in cases {
        let message = refusal("upload", arguments);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_dry_run_shows_the_size_of_a_file_and_not_its_content() {
    let arguments = r#"{"file":"c2VzYW1l","name":"a.txt","title":"Hello"}"#;
    let run = Project::new(MAP).run(&["call", "upload", arguments, "--dry-run"]);
    let (_, body) = run.stdout.split_once("\n\n").expect(&run.stderr);
    assert_eq!(
        body.trim_end(),
        "file: the file a.txt (text/plain, 6 bytes)\ntitle: Hello"
    );
}

#[test]
fn a_test_of_the_map_sees_each_part() {
    let suite = "
tests:
  an upload:
    as: agent
    upstream: { POST /upload: { json: {} } }
    call: upload
    args: { file: /wA=, name: a.png, meta: { a: 1 }, tags: [x, y] }
    sent:
      body:
        file: { filename: a.png, content_type: image/png, size: 2, base64: /wA= }
        meta: { a: 1 }
        tags: [x, y]";
    let run = Project::new(MAP)
        .with("routes.test.yaml", suite)
        .run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn diff_sees_an_argument_become_a_file() {
    let as_text = MAP.replace("scan: *file", "scan: string");
    let run = Project::new(MAP)
        .with("old.yaml", as_text)
        .run(&["diff", "old.yaml", "routes.yaml"]);
    assert!(
        run.stdout.contains("POST /open"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn lint_refuses_what_a_multipart_body_cannot_be() {
    let open = "http: { multipart: true }";
    let cases = [
        (open, "http: { multipart: true, form: true }", "both"),
        (
            open,
            "http: { multipart: true, headers: { content-type: a/b } }",
            "Content-Type",
        ),
        (open, "http: { multipart: true, body: text }", "a section"),
        (
            open,
            "http: { multipart: true, filenames: { scam: a } }",
            "no file",
        ),
        (
            open,
            "http: { filenames: { scan: a } }",
            "only a multipart body",
        ),
        ("b: *file", "b: string", "not all files"),
        (
            "b: *file",
            "b: { <<: *file, contentMediaType: text/csv }",
            "one media type",
        ),
        ("image/png", "png", "not a media type"),
        (
            "type: object, in: whole_body",
            "type: string, in: whole_body",
            "no parts",
        ),
    ];
    for (right, wrong, expected) in cases {
        let found = json!(Project::new(&MAP.replace(right, wrong)).diagnostics()).to_string();
        assert!(found.contains(expected), "{wrong}: {found}");
    }
}

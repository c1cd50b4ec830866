//! Tests that a map means the same in every form in which people save and type it.

use serde_json::{Value, json};

use crate::support::Project;

const CLEAN: &str = "version: 1
api:
  base_path: /api
mcp:
  enabled: true
  read_only: false
groups:
  SALES: {}
users:
  clerk:
    groups: [NATIVE_MCP_CLIENT, SALES]
    token: '0123'
routes:
  POST /чай:
    type: mcp
    groups: [SALES]
    mcp:
      code: tea
      description: |
        Первая
        вторая
    params:
      size:
        type: string
        required: true
        enum: ['1.10', 'no']
    respond:
      text: '{{ args.size }}'
";

fn behaviour(map: impl AsRef<[u8]>) -> Value {
    let server = Project::empty().with("routes.yaml", map).serve();
    let clerk = server.bearer("0123");
    assert!(server.url.ends_with("/api"));
    json!([
        clerk.tool("tea"),
        clerk
            .post("/%D1%87%D0%B0%D0%B9", json!({ "size": "1.10" }))
            .text
    ])
}

#[test]
fn the_ways_of_saving_a_file_change_nothing() {
    let expected = behaviour(CLEAN);
    assert_eq!(expected[1], "1.10");
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(behaviour(utf16), expected);
    for saved in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        format!("---\n{CLEAN}...\n"),
        format!("{CLEAN}---\n"),
        CLEAN.trim_end().into(),
    ] {
        assert_eq!(behaviour(&saved), expected, "{saved}");
    }
}

#[test]
fn the_ways_of_typing_a_value_change_nothing() {
    let expected = behaviour(CLEAN);
    let forms = [
        (
            "version: 1",
            "version: '1'\nproject:\nlimits:\nsources:\nx-notes: anything",
        ),
        ("base_path: /api", "base_path: api/"),
        ("enabled: true", "enabled: Yes"),
        ("read_only: false", "read_only: off"),
        ("SALES: {}", "SALES:"),
        ("'0123'", "0123"),
        ("POST /чай", "post  чай/"),
        ("type: mcp", "type: MCP"),
        ("groups: [SALES]", "groups: SALES"),
        ("type: string", "type: String"),
        ("required: true", "required: on"),
        ("['1.10', 'no']", "[1.10, no]"),
    ];
    for (clean, typed) in forms {
        assert!(CLEAN.contains(clean));
        assert_eq!(behaviour(CLEAN.replace(clean, typed)), expected, "{typed}");
    }
}

#[test]
fn merges_chain_and_a_routes_own_keys_win() {
    let server = Project::new(
        "
version: 1
x-a: &a { public: true, respond: { text: a } }
x-b: &b { <<: *a, respond: { text: b } }
x-c: &c { respond: { text: c } }
routes:
  GET /chained: { <<: *b }
  GET /first: { <<: [*c, *b] }
  GET /own: { respond: { text: own }, <<: *b }",
    )
    .serve();
    assert_eq!(
        ["/chained", "/first", "/own"].map(|path| server.anonymous().get(path).text),
        ["b", "c", "own"]
    );
}

#[test]
fn paths_are_relative_to_the_file_that_names_them() {
    let part = "
sources: { db: { sqlite: '${DB_NAME:-other}.db', init: '${NOT_EXPANDED}.sql' } }
routes:
  GET /a: { public: true, sql: { query: SELECT 1 }, respond: { template: own.txt } }";
    let project = Project::empty()
        .with(
            "conf/main.yaml",
            "version: 1\ninclude: ['*.yaml', 'parts/*.yaml', parts/a.yaml]",
        )
        .with("conf/parts/a.yaml", part)
        .with("conf/parts/.#a.yaml", "an editor's lock")
        .with("conf/parts/${NOT_EXPANDED}.sql", "CREATE TABLE t (x)")
        .with("conf/parts/templates/own.txt", "own")
        .env("DB_NAME", "a: [b");
    let server = crate::support::Server::start(project, &["-c", "conf/main.yaml"]);
    assert_eq!(server.anonymous().get("/a").text, "own");
    assert!(server.path("conf/parts/a: [b.db").exists());
}

#[test]
fn yaml_that_means_something_else_than_it_seems_is_reported() {
    let error_messages = |rest: &str| {
        let route =
            "version: 1\nroutes:\n  GET /x:\n    respond: { text: \"a\u{2028}b\" }\n    groups: ";
        let found = Project::new(&format!("{route}{rest}\n")).diagnostics();
        let errors = found
            .iter()
            .filter(|diagnostic| diagnostic["severity"] == "error");
        errors
            .map(|diagnostic| diagnostic["message"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        error_messages("[AUTHENTICATED\u{2028}] # pasted\u{2028}\u{2028}"),
        [""; 0]
    );
    for (rest, message) in [
        (
            "AUTHENTICATED # all\u{2028}    limits: { rate: 1/min }",
            "what follows is still part of the comment",
        ),
        (
            "AUTHENTICATED\nx-a: [http:, https]",
            "YAML reads text that ends in a colon as a key with no value",
        ),
        ("AUTHENTICATED\nx-a: { : 1 }", "a key must be text"),
        (
            "AUTHENTICATED\nx-a: [!!int 3, !!int x]",
            "this value is not what its tag says",
        ),
    ] {
        assert_eq!(error_messages(rest), [message]);
    }
}

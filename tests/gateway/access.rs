//! Tests how callers sign in, and what their groups and read-only mode let them do.

use serde_json::json;

use crate::support::{NOTES, Project, Server};

const MAP: &str = r#"
version: 1
mcp: { enabled: true, read_only: false }
groups: { WRITERS: {} }
users:
  plain: { groups: [NATIVE_MCP_CLIENT], token: "${PLAIN_TOKEN}", password: "${PLAIN_PASSWORD}" }
  hashed:
    groups: [NATIVE_MCP_CLIENT, WRITERS]
    token: "sha256:2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b"
    password: "${HASHED_PASSWORD:-}"
  reader: { groups: [NATIVE_MCP_CLIENT, WRITERS], token: reader, read_only: true }
  outsider: { groups: [WRITERS], token: outsider }
  unset: { token: "Key ${NEVER_SET}", password: "${NEVER_SET:-}" }
sources:
  db: { sqlite: data.db, init: data.sql }
routes:
  GET /me: { public: true, respond: { json: "{{ caller.name }}" } }
  POST /notes:
    type: mcp
    groups: [WRITERS]
    mcp: { code: add_note, description: Add }
    sql: { query: "INSERT INTO notes (text) VALUES (random())" }
  POST /plain/notes:
    groups: [WRITERS]
    sql: { query: "INSERT INTO notes (text) VALUES (random())" }
  POST /search:
    type: mcp
    groups: [WRITERS]
    read_only: true
    mcp: { code: search, description: Search }
    sql: { query: "SELECT count(*) AS n FROM notes", result: row }
"#;

fn project(map: &str) -> Project {
    Project::new(map)
        .with("data.sql", NOTES)
        .env("PLAIN_TOKEN", "from-env\n")
        .env("PLAIN_PASSWORD", "a:b c")
}

fn serve() -> Server {
    project(MAP).serve()
}

#[test]
fn each_form_of_credential_signs_in_its_own_user() {
    let hash = Project::empty()
        .run_with_input(&["password"], "пароль\r\n")
        .stdout;
    let server = project(MAP).env("HASHED_PASSWORD", &hash).serve();
    assert_eq!(server.bearer("from-env").get("/me").json(), "plain");
    assert_eq!(
        server
            .anonymous()
            .header("authorization", "bearer  from-env")
            .get("/me")
            .json(),
        "plain"
    );
    assert_eq!(server.basic("plain", "a:b c").get("/me").json(), "plain");
    assert_eq!(server.bearer("secret").get("/me").json(), "hashed");
    for _ in 0..2 {
        assert_eq!(server.basic("hashed", "пароль").get("/me").json(), "hashed");
        server
            .basic("hashed", "other")
            .get("/me")
            .fails(401, "UNAUTHORIZED");
    }
    for (name, password) in [
        ("plain", "пароль"),
        ("nobody", "пароль"),
        ("hashed", hash.trim()),
    ] {
        server
            .basic(name, password)
            .get("/me")
            .fails(401, "UNAUTHORIZED");
    }
    assert_eq!(server.anonymous().get("/me").json(), json!(null));
}

#[test]
fn wrong_credentials_get_a_challenge_even_on_a_public_route() {
    let server = serve();
    let digest = "sha256:2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b";
    let with_header = |header| server.anonymous().header("Authorization", header);
    let callers = [
        server.bearer("nope"),
        server.bearer(digest),
        server.basic("plain", "from-env"),
        with_header("Basic !"),
        with_header("reader"),
    ];
    for response in callers
        .iter()
        .map(|caller| caller.get("/me"))
        .chain([server.anonymous().rpc("ping", json!({}))])
    {
        response.fails(401, "UNAUTHORIZED");
        let challenge = response.header("www-authenticate").unwrap();
        assert!(challenge.starts_with("Bearer"), "{challenge}");
        assert!(challenge.contains("Basic realm="), "{challenge}");
    }
    server
        .anonymous()
        .send("POST", "/notes?access_token=secret", "")
        .fails(401, "UNAUTHORIZED");
}

#[test]
fn an_unset_or_empty_credential_signs_nobody_in() {
    let server = serve();
    for caller in [
        server.bearer("Key"),
        server.bearer("Key ${NEVER_SET}"),
        server.bearer(""),
        server.basic("unset", ""),
    ] {
        caller.get("/me").fails(401, "UNAUTHORIZED");
    }
    server.wait_for_log("`unset` cannot sign in with this token: `NEVER_SET` is not set");
}

#[test]
fn two_users_with_the_same_token_stop_the_start() {
    let run = project(MAP)
        .env("PLAIN_TOKEN", "reader")
        .run(&["serve", "--listen", "127.0.0.1:0"]);
    assert_eq!(run.status, 1);
    assert!(
        run.stderr
            .contains("`reader` has the same token as `plain`"),
        "{}",
        run.stderr
    );
}

#[test]
fn another_groups_tool_is_unlisted_and_never_runs() {
    let server = serve();
    let plain = server.bearer("from-env");
    assert_eq!(plain.tool_names(), ["project_info", "module_info"]);
    plain
        .call("add_note", json!({ "undeclared": 1 }))
        .fails_with("FORBIDDEN");
    plain.post("/notes", json!({})).fails(403, "FORBIDDEN");
    assert_eq!(server.count("notes"), 3);
}

#[test]
fn only_the_mcp_endpoint_needs_the_mcp_group() {
    let server = serve();
    server
        .bearer("outsider")
        .rpc("tools/list", json!({}))
        .fails(403, "FORBIDDEN");
    assert_eq!(
        server.bearer("outsider").post("/notes", json!({})).json(),
        json!({ "affected": 1 })
    );
}

#[test]
fn a_read_only_user_may_read_but_not_write() {
    let server = serve();
    let reader = server.bearer("reader");
    assert_eq!(
        reader.tool_names(),
        ["project_info", "module_info", "search"]
    );
    assert_eq!(
        reader.call("add_note", json!({})).text(),
        "Tool add_note is unavailable: read-only mode is on."
    );
    reader.post("/notes", json!({})).fails(403, "READ_ONLY");
    reader
        .post("/plain/notes", json!({}))
        .fails(403, "READ_ONLY");
    assert_eq!(reader.call("search", json!({})).json(), json!({ "n": 3 }));
}

#[test]
fn default_read_only_mode_refuses_in_the_projects_language() {
    let server =
        project(&MAP.replace(", read_only: false }", " }\nproject: { language: ru }")).serve();
    let writer = server.bearer("secret");
    assert_eq!(
        writer.call("add_note", json!({})).text(),
        "Инструмент add_note недоступен: включён режим только чтения."
    );
    assert_eq!(
        writer.post("/notes", json!({})).fails(403, "READ_ONLY"),
        "Маршрут недоступен: включён режим только чтения."
    );
    writer
        .call("search", json!({ "x": 1 }))
        .fails_with("Неверные аргументы: `x` не предусмотрен.");
    assert_eq!(writer.post("/plain/notes", json!({})).status, 200);
    server.wait_for_log("an MCP client can still write through this route: `hashed`");
}

#[test]
fn a_cyrillic_user_initializes_at_a_custom_root_endpoint() {
    let server = Project::new(
        "
version: 1
api: { base_path: /hs/goshaai }
mcp: { enabled: true, path: /, server_name: GoshaAI }
users:
  Администратор: { groups: [NATIVE_MCP_CLIENT], password: Пароль123 }",
    )
    .serve();
    let user = server.basic("Администратор", "Пароль123");
    for path in ["/", ""] {
        let result = &user
            .post(
                path,
                json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {} }),
            )
            .json()["result"];
        assert_eq!(result["protocolVersion"], json!("2025-06-18"));
        assert_eq!(result["serverInfo"]["name"], json!("GoshaAI"));
    }
    assert_eq!(server.url, format!("http://{}/hs/goshaai", server.address));
    user.get("/").fails(405, "METHOD_NOT_ALLOWED");
    user.rpc("ping", json!({})).fails(404, "NOT_FOUND");
}

#[test]
fn an_attribute_that_looks_like_a_number_keeps_its_spelling() {
    let map = "
version: 1
users: { clerk: { token: clerk, attrs: { branch: 1.10, phone: +7999, desk: 7 } } }
routes:
  GET /me:
    groups: AUTHENTICATED
    params: { branch: { from: caller.branch }, phone: { from: caller.phone }, x-desk: { from: caller.desk } }
    respond: { json: '{{ args }}' }";
    let server = Project::new(map).serve();
    let me = server.bearer("clerk").get("/me");
    assert_eq!(
        me.json(),
        json!({ "branch": "1.10", "phone": "+7999", "x-desk": 7 })
    );
}

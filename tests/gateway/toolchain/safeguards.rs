//! Tests how `lint` and `rights` report which writes have a confirmation, an approval or an undo.

use serde_json::json;

use crate::support::Project;

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups: { STAFF: { profiles: [user, export_functions] }, MANAGERS: {} }
users:
  agent: { groups: [NATIVE_MCP_CLIENT, STAFF] }
  boss: { groups: [MANAGERS], token: '${BOSS}' }
sources:
  db: { sqlite: data.db }
  sms: { http: 'https://sms.example' }
x-write: &write { type: mcp, groups: [STAFF], sql: &sql { query: DELETE FROM notes WHERE id = 1 } }
routes:
  POST /bare: { <<: *write, mcp: { code: bare, description: Deletes the first note } }
  # routegate-allow unguarded-write: the note is only a draft
  POST /allowed: { <<: *write, mcp: { code: allowed, description: Deletes the first note } }
  POST /confirmed: { <<: *write, mcp: { code: confirmed, description: Deletes the first note, confirm: Sure? } }
  POST /approved: { <<: *write, mcp: { code: approved, description: Deletes the first note }, approve: { by: MANAGERS } }
  POST /undone: { <<: *write, mcp: { code: undone, description: Deletes the first note }, undo: { tables: notes } }
  POST /half-undone:
    type: mcp
    groups: [STAFF]
    mcp: { code: half_undone, description: Deletes the first note and says so }
    steps: [{ sql: *sql }, { http: { method: POST } }]
    undo: { tables: notes }
  # routegate-allow unrecorded-write: this test is about the safeguard that the route then lacks
  POST /other: { <<: *write, sql: { query: DELETE FROM notes WHERE id = 1 }, mcp: { code: other, description: Deletes the first note }, undo: { tables: tags } }
  POST /no-tool: { groups: [STAFF], sql: *sql }
  GET /read: { type: mcp, groups: [STAFF], mcp: { code: read, description: Reads every note }, sql: { query: SELECT 1 } }
data:
  read: [STAFF]
  write: [STAFF]
  objects: { Catalog.Notes: { table: notes } }
  procedures: { Notes.Clear: { description: Deletes the first note, sql: *sql } }
";

fn warnings(flags: &[&str]) -> Vec<String> {
    let run = Project::new(MAP).run(&[&["lint", "--format", "json"], flags].concat());
    let found = run.json()["diagnostics"].as_array().unwrap().clone();
    let name = |message: &str| message.split('`').nth(1).unwrap_or(message).to_owned();
    found
        .iter()
        .map(|it| name(it["message"].as_str().unwrap()))
        .collect()
}

#[test]
fn lint_names_the_unguarded_tools_only_on_request() {
    assert_eq!(warnings(&[]), [""; 0]);
    assert_eq!(
        warnings(&["--unguarded-writes"]),
        ["bare", "half_undone", "other", "Notes.Clear"]
    );
}

#[test]
fn rights_lists_the_safeguards_of_each_writing_route() {
    let report = Project::new(MAP)
        .run(&["rights", "--format", "json"])
        .json();
    let entries = report["rights"].as_array().unwrap();
    let of = |tool| &entries.iter().find(|it| it["tool"] == tool).unwrap()["safeguards"];
    let tools = [
        "bare",
        "confirmed",
        "approved",
        "undone",
        "half_undone",
        "putObject",
        "read",
    ];
    assert_eq!(
        json!(tools.map(of)),
        json!([
            [],
            ["confirmation"],
            ["approval"],
            ["undo"],
            [],
            ["undo"],
            null
        ])
    );
}

#[test]
fn the_text_of_rights_says_when_a_write_has_no_safeguard() {
    let text = Project::new(MAP).run(&["rights"]).stdout;
    assert!(
        text.contains("POST /bare (tool bare, writes)\n  + agent: in STAFF\n  safeguards: none\n"),
        "{text}"
    );
}

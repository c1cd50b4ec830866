//! Tests the journal records of changes to tokens, and of exports of the journal.

use serde_json::{Value, json};

use crate::support::{Database, Engine, Project, Response, Server};
use crate::tokens::create;

const MAP: &str = "
version: 1
groups: { OWNERS: { profiles: [admin] } }
users: { agent: {}, owner: { groups: [OWNERS], token: owner } }
state: { postgres: '${STATE:-}' }
";

fn console(server: &Server, task: &str, values: Value) -> Response {
    server
        .bearer("owner")
        .post(&format!("/console/api/{task}"), values)
}

fn summaries(project: &Project) -> Value {
    let summary = |record: &Value| {
        json!(["user", "event", "outcome", "arguments", "comment"].map(|field| &record[field]))
    };
    project.journal(&[]).iter().map(summary).collect()
}

fn first_id(project: &Project) -> String {
    project.run(&["token", "list", "--json"]).json()[0]["id"]
        .as_str()
        .unwrap()
        .into()
}

fn check_that_token_commands_are_recorded(project: &Project) {
    create(project, &["--expires", "1h", "--read-only"]);
    let id = first_id(project);
    assert_eq!(
        ["nothing", &id].map(|id| project.run(&["token", "revoke", id]).status),
        [1, 0]
    );
    let comment = format!("token {id}");
    let expected = json!([
        ["local", "token create", "ok", { "user": "agent", "expires": "3600s", "read_only": true }, comment],
        ["local", "token revoke", "NOT_FOUND", null, "no token has that id; `routegate token list` shows them"],
        ["local", "token revoke", "ok", { "id": id }, comment],
    ]);
    assert_eq!(summaries(project), expected);
}

#[test]
fn token_commands_are_recorded() {
    check_that_token_commands_are_recorded(&Project::new(MAP));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn token_commands_are_recorded_on_postgres() {
    let state = Database::new(Engine::Postgres, "");
    check_that_token_commands_are_recorded(&Project::new(MAP).env("STATE", &state.address()));
}

#[test]
fn no_token_is_created_without_its_record() {
    let project = Project::new(MAP);
    create(&project, &[]);
    project
        .state()
        .execute_batch("ALTER TABLE routegate_journal RENAME TO away")
        .unwrap();
    assert_eq!(project.run(&["token", "create", "agent"]).status, 1);
    assert_eq!(project.run(&["token", "list"]).stdout.lines().count(), 1);
}

#[test]
fn a_journal_that_is_off_records_no_command() {
    let project = Project::new(&format!("{MAP}journal: {{ enabled: false }}"));
    create(&project, &[]);
    assert_eq!(
        ["nothing", &first_id(&project)].map(|id| project.run(&["token", "revoke", id]).status),
        [1, 0]
    );
    assert_eq!(summaries(&project), json!([]));
}

#[test]
fn token_changes_in_the_console_are_recorded_as_made() {
    let server = Project::new(MAP).serve();
    let id = console(&server, "create_token", json!({ "user": "agent" })).json()["id"].take();
    console(&server, "revoke_token", json!({ "id": id }));
    assert_eq!(
        server
            .journal(&[])
            .iter()
            .map(|record| &record["write_outcome"])
            .collect::<Vec<_>>(),
        ["made"; 2]
    );
}

#[test]
fn an_export_is_recorded_before_its_response_is_sent() {
    let mut server = Project::new(MAP).serve();
    assert_eq!(
        console(&server, "journal_csv", json!({ "user": "agent" })).status,
        200
    );
    server.process.kill().unwrap();
    let expected = json!([["owner", "POST /console/api/journal_csv", "ok", { "user": "agent" }, "records exported: 0"]]);
    assert_eq!(summaries(&server), expected);
}

#[test]
fn only_reading_older_journal_pages_is_recorded() {
    let server = Project::new(MAP).serve();
    console(&server, "journal", json!({}));
    console(&server, "journal", json!({ "until": "1h" }));
    assert_eq!(
        summaries(&server),
        json!([["owner", "POST /console/api/journal", "ok", { "until": "1h" }, null]])
    );
}

#[test]
fn nothing_is_exported_without_its_record() {
    let server = Project::new(MAP).serve();
    let full = "CREATE TRIGGER no_room BEFORE INSERT ON routegate_journal BEGIN SELECT RAISE(ABORT, 'full'); END";
    server.state().execute_batch(full).unwrap();
    console(&server, "journal_csv", json!({})).fails(503, "SOURCE_UNAVAILABLE");
}

#[test]
fn a_token_sent_in_the_wrong_field_is_never_recorded() {
    let server = Project::new(MAP).serve();
    let token = create(&server, &[]);
    server.run(&["token", "revoke", &token]);
    console(&server, "revoke_token", json!({ "id": token }));
    console(&server, "create_token", json!({ "user": token }));
    console(
        &server,
        "create_token",
        json!({ "user": "agent", "expires": token }),
    );
    console(
        &server,
        "journal_csv",
        json!({ "event": format!("Bearer {token}") }),
    );
    let journal = json!(server.wait_for_journal(6)).to_string();
    assert_eq!(journal.find(&token[3..]), None, "{journal}");
}

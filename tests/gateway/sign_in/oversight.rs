//! Tests how people see connected clients: in the journal, the log and `routegate token`.

use serde_json::{Value, json};

use super::actors::REDIRECT_URI;
use super::{MAP, connect, project, serve};
use crate::support::{Server, eventually};

/// Returns how the journal names the only client that is connected.
fn client_label(server: &Server) -> String {
    let id = listed(server, &[])[0]["id"].clone();
    format!("Notes App ({})", id.as_str().unwrap())
}

fn records_of(server: &Server, event: &str, count: usize) -> Vec<Value> {
    eventually(event, || {
        let mut records = server.journal(&[]);
        records.retain(|record| record["event"] == event);
        (records.len() >= count).then_some(records)
    })
}

fn listed(server: &Server, flags: &[&str]) -> Vec<Value> {
    let run = server.run(&[&["token", "list", "--json"], flags].concat());
    run.json().as_array().unwrap().clone()
}

fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_journal_names_the_client_only_in_its_own_calls() {
    let server = serve();
    let (_, tokens) = connect(&server, "anna", "write");
    let client = client_label(&server);
    let person = server.basic("anna", "anna-password");
    for tool in ["list_notes", "add_note"] {
        // The reads are stored in one batch, which gains its column at the second of them.
        for caller in [&person, &server.bearer(&tokens.access), &person] {
            assert!(!caller.call(tool, json!({})).is_error());
        }
        let records = records_of(&server, tool, 3);
        assert_eq!(column(&records, "client"), json!([null, client, null]));
        assert_eq!(column(&records, "user"), json!(["anna", "anna", "anna"]));
    }
}

#[test]
fn the_log_the_text_journal_and_the_csv_name_the_client() {
    let server = serve();
    let (_, tokens) = connect(&server, "anna", "write");
    let client = client_label(&server);
    server.bearer(&tokens.access).call("add_note", json!({}));
    let field = format!(" client=\"{client}\" ");
    let logged = server.wait_for_log("tool=add_note");
    assert!(logged.contains(&format!("caller=anna{field}")), "{logged}");
    let text = server.run(&["journal"]).stdout;
    assert!(text.ends_with(&format!("{field}write=made\n")), "{text}");

    let admin = server.basic("anna", "anna-password");
    admin.call("whoami", json!({}));
    assert!(!server.wait_for_log("tool=whoami").contains("client="));
    let export = admin.post("/console/api/journal_csv", json!({ "event": "add_note" }));
    let lines: Vec<_> = export.text.lines().collect();
    assert!(lines[0].ends_with(",write_outcome,client"), "{lines:?}");
    assert!(lines[1].ends_with(&format!(",made,{client}")), "{lines:?}");
}

#[test]
fn an_approver_and_the_journal_see_which_client_asked() {
    let map = MAP.replace(
        "code: add_note, description: Add a note },",
        "code: add_note, description: Add a note }, approve: { by: [SALES] },",
    );
    let server = project(&map).serve();
    let (_, tokens) = connect(&server, "anna", "write");
    let client = client_label(&server);
    let pending = server.bearer(&tokens.access).post("/notes", json!({}));
    let path = format!("/requests/{}", pending.json()["request"].as_str().unwrap());
    let approver = server.basic("clerk", "clerk-password");
    assert_eq!(approver.get(&path).json()["client"], client);
    approver.post(&format!("{path}/approve"), json!({}));
    let records = records_of(&server, "add_note", 2);
    assert_eq!(column(&records, "outcome"), json!(["PENDING", "ok"]));
    assert_eq!(column(&records, "client"), json!([client, client]));
}

#[test]
fn token_list_has_tokens_and_clients_oldest_first() {
    let server = serve();
    server.run(&["token", "create", "anna"]);
    let (app, tokens) = connect(&server, "anna", "read");
    connect(&server, "boris", "write");
    server.run(&["token", "create", "boris"]);
    assert_eq!(tokens.status_at(&server), 200);

    let all = eventually("the last use", || {
        Some(listed(&server, &[])).filter(|all| all[1]["last_used"].is_string())
    });
    let expected = json!([null, "Notes App", "Notes App", null]);
    assert_eq!(column(&all, "client"), expected);
    assert_eq!(
        column(&all, "read_only"),
        json!([false, true, false, false])
    );
    assert_eq!(all[1]["client_id"], app.id);
    assert_eq!(all[2]["last_used"], Value::Null);
    assert_eq!(listed(&server, &["--user", "boris"]), all[2..]);

    let text = server.run(&["token", "list", "--user", "anna"]).stdout;
    let [id, created, expires, used] =
        ["id", "created", "expires", "last_used"].map(|key| all[1][key].as_str().unwrap());
    let line = format!(
        "{id}  anna  created {created}  expires {expires}  read-only  last used {used}  \
         client \"Notes App\"  at \"{REDIRECT_URI}\""
    );
    assert_eq!(text.lines().skip(1).collect::<Vec<_>>(), [line]);
}

#[test]
fn a_strangers_text_cannot_drive_the_terminal() {
    let server = serve();
    connect(&server, "anna", "read");
    let update = "UPDATE routegate_grants SET caller = ?1, client_name = ?1, redirect_uri = ?1";
    let hostile = "a\u{1b}[2J\n\u{9b}\u{202e}";
    server.state().execute(update, [hostile]).unwrap();
    let list = server.run(&["token", "list"]).stdout;
    let escaped = r#""a\u{1b}[2J\n\u{9b}\u{202e}""#;
    assert_eq!(list.matches(escaped).count(), 3, "{list}");
}

#[test]
fn token_revoke_ends_one_grant_and_is_journalled() {
    let server = serve();
    let (app, revoked) = connect(&server, "anna", "read");
    let (_, kept) = connect(&server, "anna", "read");
    assert_eq!(revoked.status_at(&server), 200);
    let all = listed(&server, &[]);
    let id = all[0]["id"].as_str().unwrap();

    assert_eq!(server.run(&["token", "revoke", id]).status, 0);
    eventually("the refusal", || {
        (revoked.status_at(&server) == 401).then_some(())
    });
    assert_eq!(app.refresh(&revoked.refresh, &[]).status, 400);
    assert_eq!(kept.status_at(&server), 200);
    assert_eq!(server.run(&["token", "revoke", id]).status, 1);

    let records = records_of(&server, "token revoke", 2);
    let outcomes = column(&records, "write_outcome");
    assert_eq!(outcomes, json!(["made", "not_made"]));
    let comment = format!("grant {id} of anna to Notes App");
    assert_eq!(records[0]["comment"], comment);
}

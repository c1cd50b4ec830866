//! Tests that all that earlier releases stored can still be used. Those releases themselves made the
//! dumps in `tests/state/`.

use serde_json::{Value, json};

use crate::jwt::{AUDIENCE, Key};
use crate::oauth::{Provider, REFRESHING, assert_keeps_rotated_tokens, read};
use crate::odata::base::trade;
use crate::odata::gateway as odata;
use crate::support::{Client, Database, Engine, Mock, Project, Response, own_file};

on_both_engines!(
    old_tokens_have_the_rights_that_they_had,
    old_tokens_are_listed_as_they_were,
    the_old_journal_can_be_read,
    old_records_get_their_write_outcomes,
    undo_lists_old_unversioned_writes_that_may_have_been_made,
    a_long_journal_is_upgraded_by_several_processes_at_once,
    a_write_by_a_replica_that_is_not_yet_upgraded_is_unknown,
    old_keys_replay_and_run_nothing,
    old_keys_replay_no_row_that_the_caller_may_no_longer_see,
    an_old_unsettled_key_stays_taken,
    old_versions_are_listed_without_hidden_columns,
    old_writes_are_undone,
    what_the_old_release_undid_is_not_undone_again,
    an_upgraded_state_keeps_oauth_tokens,
);

const FORMATS: [u8; 5] = [2, 3, 4, 5, 6];
const UPGRADE_HINT: &str = "run `routegate token list` once";
const TABLES: [&str; 7] = [
    "notes",
    "customers",
    "orders",
    "lines",
    "stock",
    "prices",
    "settings",
];

struct ReleasedState {
    project: Project,
    data: Database,
    /// This is `None` on SQLite, where the state is in the project's folder.
    state: Option<Database>,
    bank: Mock,
    /// The output and the responses that were recorded from the release.
    recorded: Value,
}

impl ReleasedState {
    fn restore(engine: Engine) -> Self {
        Self::of_format(2, engine)
    }

    fn of_format(format: u8, engine: Engine) -> Self {
        let folder = format!("tests/state/format_{format}/{}", engine.key());
        let file = |name| own_file(&format!("{folder}/{name}"));
        let data = Database::new(engine, &file("data.sql"));
        let state = (engine == Engine::Postgres).then(|| Database::new(engine, ""));
        let bank = Mock::always_ok();
        let project =
            Project::new(&own_file("tests/state/released.yaml").replace("ENGINE", engine.key()))
                .with(".routegate/.gitignore", "*\n")
                .env("DB", &data.address())
                .env(
                    "STATE",
                    &state.as_ref().map(Database::address).unwrap_or_default(),
                )
                .env("BANK", &format!("http://{}", bank.address));
        let released = Self {
            project,
            data,
            state,
            bank,
            recorded: serde_json::from_str(&file("seen.json")).unwrap(),
        };
        released.change_state(&file("state.sql"));
        // A server removes the keys that are over a day old.
        let now = jiff::Timestamp::now().as_microsecond();
        released.change_state(&format!("UPDATE routegate_idempotency SET created = {now}"));
        released
    }

    fn change_state(&self, script: &str) {
        match &self.state {
            Some(database) => drop(database.run(script)),
            None => self.project.state().execute_batch(script).unwrap(),
        }
    }

    fn with_limited_account(&self) -> Project {
        self.project.clone().env("STATE", &self.limited_account())
    }

    /// Returns the address of a new PostgreSQL account that has only grants on the state's tables.
    fn limited_account(&self) -> String {
        let state = self.state.as_ref().unwrap();
        let role = &state.name;
        state.run(&format!(
            "CREATE ROLE {role} LOGIN PASSWORD 'secret';
            GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"
        ));
        state.address().replace("tester", role)
    }

    fn rows(&self) -> [Vec<String>; 7] {
        TABLES.map(|table| self.data.rows(&format!("SELECT * FROM {table} ORDER BY 1")))
    }

    fn undo(&self, user: &str) -> Vec<Value> {
        let run = self.project.run(&[
            "undo",
            "--json",
            "--user",
            user,
            "--since",
            "2026-01-01",
            "--apply",
        ]);
        run.json()["rows"].as_array().unwrap().clone()
    }

    fn list(&self, name: &str) -> &[Value] {
        self.recorded[name].as_array().unwrap()
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_limited_account_works_once_the_owner_has_upgraded() {
    let released = ReleasedState::restore(Engine::Postgres);
    let service = released.with_limited_account();
    let refusal = service.run(&["journal"]).stderr;
    assert!(refusal.contains(UPGRADE_HINT), "{refusal}");
    released.project.run(&["token", "list"]);
    assert_eq!(service.journal(&[]).len(), released.list("journal").len());
    assert_keeps_rotated_tokens(service);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_limited_account_goes_on_in_format_3() {
    let released = ReleasedState::of_format(3, Engine::Postgres);
    let service = released.with_limited_account();
    assert_eq!(service.journal(&[]).len(), released.list("journal").len());
    let server = service.serve();
    let client = server.bearer(released.recorded["tokens"]["valid"].as_str().unwrap());
    assert_eq!(client.post("/notes", json!({ "text": "a" })).status, 200);
    let state = released.state.as_ref().unwrap();
    assert_eq!(state.rows("SELECT version FROM routegate_format"), ["3"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_1c_base_is_not_written_until_the_owner_has_upgraded_format_4() {
    let released = ReleasedState::of_format(4, Engine::Postgres);
    let base = trade::start();
    let map = odata::map(odata::ALL_OBJECTS) + "state: { postgres: '${STATE}' }";
    let project = odata::project(&base, &map).env("STATE", &released.limited_account());
    let server = project.serve();
    let arguments = json!({ "name": odata::HEADING, "value": "Чай" });
    let write = || {
        server
            .bearer("north")
            .post("/data/setConstant", arguments.clone())
    };
    assert_eq!(write().status, 503);
    assert!(
        base.requests()
            .iter()
            .all(|request| request.method == "GET")
    );
    released.project.run(&["token", "list"]);
    assert_eq!(write().status, 200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_approval_waits_until_the_owner_has_upgraded_format_5() {
    let released = ReleasedState::of_format(5, Engine::Postgres);
    let map = "
version: 1
state: { postgres: '${STATE}' }
users: { ann: { token: ann } }
routes:
  POST /free: { groups: [AUTHENTICATED], respond: { text: ran } }
  POST /held: { groups: [AUTHENTICATED], approve: { by: [AUTHENTICATED] }, respond: { text: ran } }";
    let server = Project::new(map)
        .env("STATE", &released.limited_account())
        .serve();
    let statuses =
        || ["/free", "/held"].map(|path| server.bearer("ann").post(path, json!({})).status);
    assert_eq!(statuses(), [200, 503]);
    released.project.run(&["token", "list"]);
    assert_eq!(statuses(), [200, 202]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_journal_has_no_clients_until_the_owner_has_upgraded_format_6() {
    let released = ReleasedState::of_format(6, Engine::Postgres);
    let map = format!(
        "
version: 1
state: {{ postgres: '${{STATE}}' }}
auth: {{ jwt: {{ issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json }} }}
routes:
  GET /notes: {{ groups: [AUTHENTICATED], respond: {{ text: read }} }}
  POST /notes: {{ groups: [AUTHENTICATED], respond: {{ text: written }} }}"
    );
    let key = Key::new("one");
    let server = Project::new(&map)
        .with("keys.json", key.key_set())
        .env("STATE", &released.limited_account())
        .serve();
    let client = server.bearer(&key.sign(json!({ "client_id": "desk" })));
    let earlier = released.list("journal").len();
    let journalled_clients = |calls: usize| {
        assert_eq!(client.get("/notes").status, 200);
        assert_eq!(client.post("/notes", json!({})).status, 200);
        let records = server.wait_for_journal(earlier + calls).into_iter();
        let own = records.filter(|record| record["user"] == "jwt:anna");
        own.map(|record| record["client"].clone())
            .collect::<Value>()
    };
    assert_eq!(journalled_clients(2), json!([null, null]));
    released.project.run(&["token", "list"]);
    assert_eq!(journalled_clients(4), json!([null, null, "desk", "desk"]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_limited_account_manages_tokens_in_format_6() {
    let released = ReleasedState::of_format(6, Engine::Postgres);
    let service = released.with_limited_account();
    let listed = service.run(&["token", "list", "--json"]).json();
    assert_eq!(listed, released.recorded["listed_tokens"]);
    let revoke = |id| service.run(&["token", "revoke", id]);
    assert_eq!(revoke(listed[0]["id"].as_str().unwrap()).status, 0);
    let refusal = revoke("000000000000").stderr;
    assert!(refusal.contains("no token has that id"), "{refusal}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_upgrade_gives_a_limited_account_every_new_table() {
    let released = ReleasedState::of_format(3, Engine::Postgres);
    released.limited_account();
    released.project.run(&["token", "list"]);
    let state = released.state.as_ref().unwrap();
    let closed = format!(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'
         AND NOT has_table_privilege('{}', schemaname || '.' || tablename, 'INSERT')",
        state.name
    );
    assert_eq!(state.rows("SELECT version FROM routegate_format"), ["7"]);
    assert_eq!(state.rows(&closed), [] as [&str; 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_refresh_token_is_not_spent_until_the_owner_has_upgraded_format_3() {
    let released = ReleasedState::of_format(3, Engine::Postgres);
    let provider = Provider::start();
    let service = provider.add_to(released.with_limited_account(), REFRESHING);
    let server = service.serve();
    assert_eq!(read(&server), 503);
    server.wait_for_log(UPGRADE_HINT);
    assert_eq!(provider.token_requests(), 0);
    released.project.run(&["token", "list"]);
    assert_eq!(read(&server), 200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn undo_needs_only_select_and_insert_on_the_versions() {
    let [owned, granted] = [(); 2].map(|()| ReleasedState::restore(Engine::Postgres));
    let role = &granted.data.name;
    granted.data.run(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'secret';
        GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO {role};
        REVOKE ALL ON routegate_versions FROM {role}; GRANT SELECT, INSERT ON routegate_versions TO {role}"
    ));
    let project = granted
        .project
        .clone()
        .env("DB", &granted.data.address().replace("tester", role));
    let granted = ReleasedState { project, ..granted };
    let before = granted.rows();
    assert_eq!(granted.undo("agent"), owned.undo("agent"));
    assert_eq!(granted.rows(), owned.rows());
    assert_ne!(granted.rows(), before);
}

/// Sends one of the `keyed` calls again.
fn repeat(client: &Client, call: &Value) -> Response {
    let path = call["request"]
        .as_str()
        .unwrap()
        .strip_prefix("POST ")
        .unwrap();
    let body = if call["body"].is_null() {
        json!({})
    } else {
        call["body"].clone()
    };
    client
        .header("Idempotency-Key", call["key"].as_str().unwrap())
        .post(path, body)
}

/// Leaves out the fields that later releases have added.
fn with_fields_of(earlier: &Value, now: &Value) -> Value {
    earlier
        .as_object()
        .unwrap()
        .keys()
        .map(|field| (field, now[field].clone()))
        .collect()
}

fn old_tokens_have_the_rights_that_they_had(engine: Engine) {
    for released in FORMATS.map(|format| ReleasedState::of_format(format, engine)) {
        let server = released.project.clone().serve();
        let statuses = |name: &str| {
            let client = server.bearer(released.recorded["tokens"][name].as_str().unwrap());
            [
                client.get("/notes").status,
                client.post("/notes", json!({ "text": name })).status,
            ]
        };
        assert_eq!(
            ["valid", "read_only", "expired", "revoked"].map(statuses),
            [[200, 200], [200, 403], [401, 401], [401, 401]]
        );
    }
}

fn old_tokens_are_listed_as_they_were(engine: Engine) {
    for released in FORMATS.map(|format| ReleasedState::of_format(format, engine)) {
        assert_eq!(
            released.project.run(&["token", "list", "--json"]).json(),
            released.recorded["listed_tokens"]
        );
    }
}

fn the_old_journal_can_be_read(engine: Engine) {
    for released in FORMATS.map(|format| ReleasedState::of_format(format, engine)) {
        let records = released.project.journal(&[]);
        assert_eq!(records.len(), released.list("journal").len());
        for (record, earlier) in records.iter().zip(released.list("journal")) {
            assert_eq!(with_fields_of(earlier, record), *earlier);
        }
    }
}

fn old_records_get_their_write_outcomes(engine: Engine) {
    let released = ReleasedState::restore(engine);
    let records = released.project.journal(&[]);
    let summary =
        |record: &Value| json!([record["event"], record["outcome"], record["write_outcome"]]);
    let expected = json!([
        ["putObject", "ok", "made"],
        ["POST /data/undo", "ok", "not_made"],
        ["POST /data/undo", "ok", "made"],
        ["putObject", "ok", "made"],
        ["postObject", "ok", "made"],
        ["setDocumentPosted", "ok", "made"],
        ["putObject", "ok", "made"],
        ["setDeletionMark", "ok", "made"],
        ["writeInformationRegister", "ok", "made"],
        ["setConstant", "ok", "made"],
        ["GET /notes", "ok", null],
        ["add_note", "UNAUTHORIZED", "not_made"],
        ["add_note", "INVALID_ARGUMENT", "not_made"],
        ["add_note", "ok", "made"],
        ["add_note", "CONFLICT", "not_made"],
        ["POST /broken", "INTERNAL", "unknown"],
        ["add_note", "ok", "not_made"],
        ["POST /echo", "ok", "made"],
        ["callExportFunction", "ok", "made"],
        ["callExportProcedure", "ok", "made"],
        ["POST /pay", "ok", "made"],
        ["POST /pay", "ok", "replayed"],
        ["POST /pay", "INVALID_ARGUMENT", "not_made"],
        ["POST /pay-briefly", "TOO_LARGE", "made"],
        ["POST /pay", "UPSTREAM_ERROR", "unknown"],
        ["clear_notes", "CONFIRMATION_REQUIRED", "not_made"],
        ["clear_notes", "CONFIRMATION_REQUIRED", "not_made"],
        ["POST /pay", "ABANDONED", "unknown"],
        ["POST /pay", "UNKNOWN", "unknown"],
        ["POST /pay-briefly", "TOO_LARGE", "made"],
        ["POST /pay", "UPSTREAM_ERROR", "unknown"],
        ["clear_notes", "CONFIRMATION_REQUIRED", "not_made"],
        ["clear_notes", "CONFIRMATION_REQUIRED", "not_made"],
    ]);
    assert_eq!(records.iter().map(summary).collect::<Value>(), expected);
}

fn undo_lists_old_unversioned_writes_that_may_have_been_made(engine: Engine) {
    let released = ReleasedState::restore(engine);
    let steps = released.undo("agent");
    let listed = steps.iter().rev().filter(|step| step["version"].is_null());
    let expected = json!([
        ["add_note", "made"],
        ["POST /broken", "unknown"],
        ["callExportProcedure", "made"],
        ["POST /pay", "made"],
        ["POST /pay-briefly", "made"],
        ["POST /pay", "unknown"],
        ["POST /pay", "unknown"],
        ["POST /pay", "unknown"],
        ["POST /pay-briefly", "made"],
        ["POST /pay", "unknown"],
    ]);
    assert_eq!(
        listed
            .map(|step| json!([step["event"], step["write_outcome"]]))
            .collect::<Value>(),
        expected
    );
}

fn a_long_journal_is_upgraded_by_several_processes_at_once(engine: Engine) {
    let released = ReleasedState::restore(engine);
    released.change_state(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 25000)
         INSERT INTO routegate_journal (id, time, caller, event, route, writes, level, outcome, duration, arguments)
         SELECT 'id-' || i, i, 'busy', 'add_note', 'POST /notes', 1, 'info', 'ok', 1, '{}' FROM n",
    );
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                assert_eq!(
                    released.project.journal(&["--user", "clerk"])[0]["write_outcome"],
                    "made"
                )
            });
        }
    });
    let records = released.project.journal(&["--user", "busy"]);
    assert_eq!(
        records
            .iter()
            .filter(|record| record["write_outcome"] == "made")
            .count(),
        25000
    );
}

fn a_write_by_a_replica_that_is_not_yet_upgraded_is_unknown(engine: Engine) {
    let released = ReleasedState::restore(engine);
    released.project.journal(&[]);
    released.change_state(
        "INSERT INTO routegate_journal (id, time, caller, event, route, writes, level, outcome, duration, arguments)
         VALUES ('late', 1798518200000000, 'late', 'add_note', 'POST /notes', 1, 'info', 'ok', 1, '{}')",
    );
    assert_eq!(released.undo("late")[0]["write_outcome"], "unknown");
}

fn old_keys_replay_and_run_nothing(engine: Engine) {
    for released in FORMATS.map(|format| ReleasedState::of_format(format, engine)) {
        let server = released.project.clone().serve();
        let before = released.rows();
        assert_eq!(released.list("keyed").len(), 4);
        for call in released.list("keyed") {
            let response = repeat(&server.bearer("agent"), call);
            assert_eq!(response.status, 200);
            assert_eq!(json!(response.text), call["answer"].clone());
        }
        assert_eq!(released.rows(), before);
        assert_eq!(released.bank.take().len(), 0);
    }
}

fn old_keys_replay_no_row_that_the_caller_may_no_longer_see(engine: Engine) {
    let released = ReleasedState::restore(engine);
    let map = released.project.read("routes.yaml");
    let server = released.project.clone().serve();
    let before = released.rows();
    // The first two calls wrote a customer and an order.
    let statuses = |from, to| {
        server.reload_map(&map.replace(from, to));
        released
            .list("keyed")
            .iter()
            .map(|call| repeat(&server.bearer("agent"), call).status)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        statuses("region: north", "region: south"),
        [409, 409, 200, 200]
    );
    assert_eq!(
        statuses("region: north", "region: [south, north]"),
        [200, 200, 200, 200]
    );
    assert_eq!(
        statuses("hide: [card]", "hide: [card, name]"),
        [409, 200, 200, 200]
    );
    assert_eq!(
        statuses("hide: [cost]", "hide: [cost, qty]"),
        [200, 409, 200, 200]
    );
    assert_eq!(
        statuses("write: [SALES]", "write: [OWNERS]"),
        [403, 403, 200, 200]
    );
    assert_eq!(released.rows(), before);
}

fn an_old_unsettled_key_stays_taken(engine: Engine) {
    let released = ReleasedState::restore(engine);
    let server = released.project.clone().serve();
    let call = json!({ "key": "unsettled", "request": "POST /pay?answer=never" });
    assert!(
        repeat(&server.bearer("agent"), &call)
            .fails(409, "CONFLICT")
            .contains("may have been made")
    );
}

fn old_versions_are_listed_without_hidden_columns(engine: Engine) {
    let released = ReleasedState::restore(engine);
    let server = released.project.clone().serve();
    let history = server
        .bearer("agent")
        .call(
            "listObjectHistory",
            json!({ "name": "Document.Order", "id": 1 }),
        )
        .json();
    let lines: Value = history["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["data"]["Lines"].clone())
        .collect();
    let expected = json!([
        [{ "id": 1, "item": "sencha", "qty": 2 }, { "id": 2, "item": "assam", "qty": 1 }],
        [{ "id": 1, "item": "sencha", "qty": 9 }],
    ]);
    assert_eq!(lines, expected);
}

fn old_writes_are_undone(engine: Engine) {
    let released = ReleasedState::restore(engine);
    let steps = released.undo("agent");
    let versioned = steps.iter().filter(|step| !step["version"].is_null());
    assert_eq!(
        versioned.map(|step| &step["action"]).collect::<Vec<_>>(),
        [
            "revert", "revert", "revert", "revert", "revert", "mark", "revert"
        ]
    );
    let rows = |query| released.data.rows(query);
    assert_eq!(
        rows("SELECT * FROM customers ORDER BY id"),
        ["1|Чайная|north|4111|0", "2|Corner Shop|north|5500|0"]
    );
    assert_eq!(
        rows("SELECT id, scan, deleted FROM orders WHERE posted AND total = 12.5"),
        [r"1|\x00ff|0"]
    );
    assert_eq!(
        rows("SELECT id, deleted FROM orders WHERE NOT posted"),
        ["2|1"]
    );
    assert_eq!(
        rows("SELECT item, qty, cost FROM lines WHERE order_id = 1 ORDER BY qty"),
        ["assam|1|21", "sencha|2|37"]
    );
    assert_eq!(
        rows("SELECT * FROM stock ORDER BY item"),
        ["1|assam|-1", "1|sencha|-2"]
    );
    assert_eq!(
        rows("SELECT * FROM prices ORDER BY item"),
        ["assam|700|200", "sencha|900|300"]
    );
    assert_eq!(rows("SELECT * FROM settings"), ["EUR"]);
}

fn what_the_old_release_undid_is_not_undone_again(engine: Engine) {
    let released = ReleasedState::restore(engine);
    assert_eq!(released.undo("clerk"), [] as [Value; 0]);
}

fn an_upgraded_state_keeps_oauth_tokens(engine: Engine) {
    for format in FORMATS {
        let released = ReleasedState::of_format(format, engine);
        assert_keeps_rotated_tokens(released.project.clone());
    }
}

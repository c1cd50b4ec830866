//! Tests what stands after a route's steps fail, and what the caller is told of it.

use std::sync::mpsc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{RENT, Shop, TABLES, map, service};
use crate::support::{Database, Engine, Mock, SERVER_ENGINES, eventually, respond};

/// Each step fails if `fail` is its id, and so does `respond`.
const EACH_KIND: &str = "
  POST /x:
    <<: *clerks
    params: { fail: string, charge: { default: 200 }, look: { default: 200 }, notify: { default: 200 } }
    steps:
      - id: find
        sql: { result: row, query: \"SELECT id FROM copies WHERE id = 1 AND :fail <> 'find'\" }
      - id: lend
        sql: { query: \"UPDATE copies SET lent = 1 WHERE id = :find.id AND :fail <> 'lend'\", must_affect: true }
      - id: charge
        http: { method: POST, path: '/{charge}/charge' }
      - id: check
        require: args.fail != 'check'
      - id: look
        http: { path: '/{look}/look' }
      - id: rent
        sql: { query: \"INSERT INTO rentals VALUES (1, CASE WHEN :fail <> 'rent' THEN :charge.id END, 0)\" }
      - id: notify
        http: { method: POST, path: '/{notify}/notify' }
    respond: { text: \"{{ 1 // (0 if args.fail == 'respond' else 1) }}\" }
";

fn progress(made: &[&str], unknown: &[&str], not_made: &[&str]) -> Value {
    json!({ "made": made, "unknown": unknown, "not_made": not_made })
}

fn fails_at_each_step(engine: Engine) {
    let shop = Shop::on(engine, EACH_KIND);
    let after_charge = || progress(&["charge"], &[], &["lend", "rent", "notify"]);
    let lost_charge = || progress(&[], &["charge"], &["lend", "rent", "notify"]);
    let lost_notice = || progress(&["charge"], &["notify"], &["lend", "rent"]);
    let after_all = progress(&["charge", "notify"], &[], &["lend", "rent"]);
    let cases = [
        ("find", 200, 404, None, "not_made"),
        ("lend", 200, 404, None, "not_made"),
        ("charge", 409, 409, None, "not_made"),
        ("charge", 500, 502, Some(lost_charge()), "unknown"),
        ("charge", 0, 502, Some(lost_charge()), "unknown"),
        ("check", 200, 409, Some(after_charge()), "made"),
        ("look", 500, 502, Some(after_charge()), "made"),
        ("look", 0, 502, Some(after_charge()), "made"),
        ("rent", 200, 409, Some(after_charge()), "made"),
        ("notify", 409, 409, Some(after_charge()), "made"),
        ("notify", 500, 502, Some(lost_notice()), "made"),
        ("notify", 0, 502, Some(lost_notice()), "made"),
        ("respond", 200, 500, Some(after_all), "made"),
    ];
    for (count, (step, answer, status, expected, outcome)) in cases.into_iter().enumerate() {
        let mut args = json!({ "fail": step });
        if answer != 200 {
            args[step] = answer.into();
        }
        let response = shop.clerk.post("/x", args.clone());
        let details = &response.json()["error"]["details"];
        assert_eq!(response.status, status, "{args}");
        assert_eq!(
            details.get("made").map(|_| details),
            expected.as_ref(),
            "{args}"
        );
        assert!(shop.is_unchanged(), "{args}");
        let id = response.header("x-request-id").unwrap();
        let records = shop.server.wait_for_journal(count + 1);
        let record = records.iter().find(|record| record["id"] == id).unwrap();
        assert_eq!(record["write_outcome"], outcome, "{args}");
    }
    assert_eq!(shop.clerk.post("/x", json!({ "fail": "" })).status, 200);
    assert_eq!(shop.database.count("rentals WHERE customer = 7"), 1);
}

#[test]
fn a_failure_at_any_step_leaves_the_database_unchanged_and_names_what_was_made() {
    fails_at_each_step(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn a_failure_at_any_step_leaves_a_database_server_unchanged() {
    SERVER_ENGINES.into_iter().for_each(fails_at_each_step);
}

#[test]
fn a_refused_commit_names_what_was_made() {
    let tables = TABLES.replace(
        "customer INTEGER NOT NULL",
        "customer INTEGER REFERENCES copies DEFERRABLE INITIALLY DEFERRED",
    );
    let database = Database::new(Engine::Sqlite, &tables);
    let shop = Shop::with(database, service(), &map(Engine::Sqlite, RENT));
    let error = &shop.rent(10, 99).json()["error"];
    assert_eq!(error["code"], "CONFLICT");
    assert_eq!(
        error["details"],
        progress(&["message"], &[], &["lending", "rental"])
    );
    assert!(shop.is_unchanged());
}

const SEND_AND_FAIL: &str = "
  POST /x:
    type: mcp
    groups: [CLERKS]
    mcp: { code: x, description: Sends and then fails }
    steps:
      - http: { method: POST, path: /200 }
      - { when: 'false', http: { method: POST, path: /200 } }
      - { require: 'false', else: Closed }
      - { id: rent, sql: { query: 'INSERT INTO rentals VALUES (1, 1, 1)' } }";

#[test]
fn an_agent_is_told_what_was_made_in_the_language_of_the_map() {
    let text = |language: &str| {
        let map = map(Engine::Sqlite, SEND_AND_FAIL) + "\nproject: { language: " + language + " }";
        let shop = Shop::with(Database::new(Engine::Sqlite, TABLES), service(), &map);
        shop.clerk.call("x", json!({})).text().to_owned()
    };
    assert_eq!(
        text("en"),
        "CONFLICT: Closed. Done: step 1 at `sms`. Not done: `rent`. \
         What is done was not taken back, and repeating the call would do it again."
    );
    assert!(text("ru").contains("Выполнено: шаг 1 в `sms`. Не выполнено: `rent`."));
}

#[test]
fn an_idempotent_repeat_of_a_half_made_call_sends_nothing() {
    let shop = Shop::open(SEND_AND_FAIL);
    let keyed = shop.clerk.header("Idempotency-Key", "k");
    keyed.post("/x", json!({}));
    keyed.post("/x", json!({})).fails(409, "CONFLICT");
    assert_eq!(shop.sent(), ["POST /200"]);
}

#[test]
fn steps_that_send_a_write_run_to_their_end_without_their_caller() {
    let (has_arrived, arrival) = mpsc::channel();
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let bank = Mock::new(move |_, socket| {
        has_arrived.send(()).unwrap();
        released.lock().recv().unwrap();
        respond(socket, 200, "", "{}")
    });
    let routes = "
  POST /x:
    <<: *clerks
    steps:
      - http: { method: POST }
      - sql: { query: 'INSERT INTO rentals VALUES (1, 1, 1)' }";
    let database = Database::new(Engine::Sqlite, TABLES);
    let shop = Shop::with(database, bank, &map(Engine::Sqlite, routes));
    let caller = shop.server.begin_request("clerk", "POST /x", "", "");
    arrival.recv().unwrap();
    drop(caller);
    shop.server.wait_for_log("ABANDONED");
    release.send(()).unwrap();
    let is_made = |record: &Value| record["write_outcome"] == "made";
    eventually("the outcome", || {
        shop.server.journal(&[]).into_iter().find(is_made)
    });
    assert_eq!(shop.database.count("rentals"), 1);
}

#[test]
#[ignore = "needs MySQL"]
fn a_statement_that_mysql_cannot_roll_back_is_unknown() {
    let routes = "
  POST /plain:
    <<: *clerks
    steps: [{ id: log, sql: { query: INSERT INTO log VALUES (1) } }, { require: 'false' }]
  POST /staged:
    <<: *clerks
    steps: [{ id: log, sql: { query: INSERT INTO log VALUES (1) } }, { id: send, http: { method: POST, path: /200 } }]
    respond: { text: '{{ 1 // 0 }}' }";
    let database = Database::new(Engine::Mysql, "CREATE TABLE log (id INT) ENGINE = MyISAM");
    let shop = Shop::with(database, service(), &map(Engine::Mysql, routes));
    let details = |path| shop.post(path).json()["error"]["details"].take();
    assert_eq!(details("/plain"), progress(&[], &["log"], &[]));
    assert_eq!(details("/staged"), progress(&["send"], &["log"], &[]));
}

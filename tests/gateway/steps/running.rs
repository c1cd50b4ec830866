//! Tests what steps do when nothing breaks: their order, results, conditions and transaction.

use serde_json::json;

use super::{RENT, Shop, TABLES, map, service};
use crate::support::{Database, Engine, Mock, SERVER_ENGINES, respond};

fn rents_a_film(engine: Engine) {
    let shop = Shop::on(engine, RENT);
    assert_eq!(shop.rent(10, 5).json(), json!({ "copy": 1, "rentals": 1 }));
    assert_eq!(
        shop.database.count("rentals WHERE copy = 1 AND paid = 19"),
        1
    );
    assert_eq!(shop.sms.take_one().json(), json!({ "text": "Copy 1" }));
    // As text, "100.50" would come before "20".
    let refusal = shop.rent(20, 5).fails(409, "CONFLICT");
    assert_eq!(refusal, "This film needs a deposit");
}

#[test]
fn steps_pass_their_results_on() {
    rents_a_film(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn an_exact_decimal_is_a_number_in_a_condition_and_a_statement() {
    SERVER_ENGINES.into_iter().for_each(rents_a_film);
}

#[test]
fn a_tool_gives_the_message_of_else() {
    let shop = Shop::open(RENT);
    let result = shop
        .clerk
        .call("rent", json!({ "film": 30, "customer": 5 }));
    assert_eq!(result.text(), "NOT_FOUND: No copy of film 30 is in stock");
}

#[test]
fn a_step_whose_when_does_not_hold_is_skipped() {
    let shop = Shop::open(RENT);
    assert_eq!(shop.rent(10, 0).status, 200);
    assert_eq!(shop.sent(), [""; 0]);
}

#[test]
fn null_is_not_less_than_a_number() {
    let shop = Shop::open(RENT);
    shop.rent(40, 5).fails(409, "CONFLICT");
    assert!(shop.is_unchanged());
}

#[test]
fn a_condition_that_cannot_be_decided_fails_the_call() {
    for condition in [
        "steps.copy.prise < 20",
        "steps.copy.prise is none",
        "steps.copy.prise != none",
        "'5' > steps.copy.price",
    ] {
        let shop =
            Shop::open(&RENT.replace("steps.copy.price < 20", &json!(condition).to_string()));
        shop.rent(10, 5).fails(500, "INTERNAL");
        shop.server.wait_for_log("step 2");
        assert!(shop.is_unchanged());
    }
}

#[test]
fn a_misspelt_column_is_not_written_as_null() {
    let shop = Shop::open(&RENT.replace(":copy.price", ":copy.prise"));
    shop.rent(10, 5).fails(500, "INTERNAL");
    shop.server.wait_for_log("has no `prise`");
    assert!(shop.is_unchanged());
}

#[test]
fn a_skipped_step_is_undefined_and_binds_null() {
    let shop = Shop::open(
        "
  GET /x:
    <<: *clerks
    steps:
      - { id: skipped, when: 'false', sql: { result: row, query: SELECT 1 AS id } }
      - require: steps.skipped is not defined
      - sql: { result: row, query: 'SELECT :skipped.id AS id' }",
    );
    assert_eq!(shop.clerk.get("/x").json(), json!({ "id": null }));
}

#[test]
fn the_result_is_that_of_the_last_step_that_ran_and_has_one() {
    let shop = Shop::open(
        "
  GET /x:
    <<: *clerks
    steps:
      - http: { path: /200 }
      - sql: { result: row, query: 'SELECT :result.id + 1 AS id' }
      - { when: result.id > 100, http: { path: /500 } }
      - require: result.id == 8",
    );
    assert_eq!(shop.clerk.get("/x").json(), json!({ "id": 8 }));
}

#[test]
fn else_covers_each_way_to_find_nothing() {
    let steps = [
        "sql: { result: row, query: SELECT 1 WHERE 0 }",
        "sql: { query: SELECT 1 WHERE 0 }",
        "sql: { query: DELETE FROM rentals WHERE 0 }",
        "sql: { query: DELETE FROM rentals WHERE 0, must_affect: true }",
        "sql: { query: DELETE FROM rentals WHERE 0 RETURNING copy }",
        "http: { path: /404 }",
    ];
    let route = |(index, step)| {
        format!("\n  POST /{index}: {{ <<: *clerks, steps: [{{ {step}, else: None here }}] }}")
    };
    let shop = Shop::open(&String::from_iter(steps.iter().enumerate().map(route)));
    for (index, step) in steps.iter().enumerate() {
        let message = shop.post(&format!("/{index}")).fails(404, "NOT_FOUND");
        assert_eq!(message, "None here", "{step}");
    }
}

#[test]
fn a_step_without_else_may_change_no_row() {
    let shop = Shop::open(
        "\n  POST /x: { <<: *clerks, steps: [{ sql: { query: DELETE FROM rentals WHERE 0 } }] }",
    );
    assert_eq!(shop.post("/x").json(), json!({ "affected": 0 }));
}

#[test]
fn a_list_that_was_cut_is_not_passed_on() {
    let shop = Shop::open(
        "
  GET /x:
    <<: *clerks
    steps:
      - id: all
        sql: { query: 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1001) SELECT i FROM n' }
      - require: steps.all.rows | length <= 1000",
    );
    let message = shop.clerk.get("/x").fails(413, "TOO_LARGE");
    assert!(message.contains("1000 rows"), "{message}");
}

#[test]
fn limit_cuts_only_the_rows_of_the_last_step() {
    let shop = Shop::open(
        "
  GET /x:
    <<: *clerks
    steps:
      - { id: all, sql: { query: SELECT id FROM copies } }
      - require: steps.all.rows | length == 4
      - sql: { query: SELECT id FROM copies ORDER BY id }",
    );
    let page = shop.clerk.get("/x?limit=1").json();
    assert_eq!(page, json!({ "rows": [{ "id": 1 }], "truncated": true }));
}

#[test]
fn a_list_from_a_service_fills_in() {
    let routes = "
  GET /x:
    <<: *clerks
    steps:
      - { id: wanted, http: {} }
      - sql: { query: 'SELECT film FROM copies WHERE id IN (:wanted.data.ids) ORDER BY id' }";
    let mock = Mock::new(|_, socket| respond(socket, 200, "", r#"{"data":{"ids":[1,3]}}"#));
    let database = Database::new(Engine::Sqlite, TABLES);
    let shop = Shop::with(database, mock, &map(Engine::Sqlite, routes));
    let rows = &shop.clerk.get("/x").json()["rows"];
    assert_eq!(*rows, json!([{ "film": 10 }, { "film": 30 }]));
}

#[test]
fn a_second_database_can_be_read() {
    let other = Database::new(Engine::Sqlite, "CREATE TABLE people AS SELECT 5 AS id");
    let routes = "
  POST /x:
    <<: *clerks
    steps:
      - { id: person, sql: { source: crm, result: row, query: SELECT id FROM people } }
      - sql: { source: db, query: 'INSERT INTO rentals VALUES (1, :person.id, 0)' }";
    let source = format!("sources:\n  crm: {{ sqlite: '{}' }}", other.address());
    let map = map(Engine::Sqlite, routes).replace("sources:", &source);
    let shop = Shop::with(Database::new(Engine::Sqlite, TABLES), service(), &map);
    assert_eq!(shop.post("/x").status, 200);
    assert_eq!(shop.database.rows("SELECT customer FROM rentals"), ["5"]);
}

#[test]
#[ignore = "needs the database servers"]
fn steps_go_on_after_a_table_is_altered() {
    for engine in SERVER_ENGINES {
        let shop = Shop::on(
            engine,
            "
  GET /x:
    <<: *clerks
    steps:
      - { id: first, sql: { result: row, query: SELECT min(id) AS id FROM copies } }
      - sql: { result: row, query: 'SELECT * FROM copies WHERE id = :first.id' }",
        );
        assert_eq!(shop.clerk.get("/x").json()["film"], 10);
        shop.database
            .run("ALTER TABLE copies ADD shelf INTEGER DEFAULT 3");
        assert_eq!(shop.clerk.get("/x").json()["shelf"], 3);
    }
}

#[test]
fn the_journal_says_what_the_steps_wrote() {
    let shop = Shop::open(RENT);
    shop.rent(10, 5);
    let record = &shop.server.wait_for_journal(1)[0];
    assert_eq!(
        record["comment"],
        "rows changed: 1 in copies; rows changed: 1 in rentals; sent: message"
    );
}

#[test]
fn a_secret_argument_in_else_stays_out_of_the_journal() {
    let shop = Shop::open(
        "
  POST /x:
    <<: *clerks
    params: { pin: { type: string, secret: true } }
    steps: [{ require: 'false', else: '{{ args.pin | upper }} is wrong' }]",
    );
    shop.clerk.post("/x", json!({ "pin": "sesame" }));
    let record = shop.server.wait_for_journal(1)[0].to_string();
    assert!(!record.to_lowercase().contains("sesame"), "{record}");
}

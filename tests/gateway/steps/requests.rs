//! Tests what an `http` step sends.

use serde_json::json;

use super::{Shop, TABLES, map, service};
use crate::support::{Database, Engine, Mock, respond};

fn with_source(keys: &str, routes: &str) -> Shop {
    let map = map(Engine::Sqlite, routes).replace("'${SMS}'", &format!("'${{SMS}}', {keys}"));
    Shop::with(Database::new(Engine::Sqlite, TABLES), service(), &map)
}

#[test]
fn a_step_is_a_get_that_sends_only_what_it_names() {
    let shop = Shop::open(
        "
  POST /x/{id}:
    <<: *clerks
    params: { note: string, store: { from: caller.store } }
    steps: [{ http: { path: '/200/{id}', query: { store: '{{ args.store }}' } } }]",
    );
    shop.clerk.post("/x/5", json!({ "note": "private" }));
    let request = shop.sms.take_one();
    assert_eq!(
        (&*request.method, &*request.target),
        ("GET", "/200/5?store=1")
    );
    assert_eq!(request.text(), "");
}

const NAMED_BY_A_ROW: &str = "
  GET /x:
    <<: *clerks
    params: { name: string }
    steps:
      - { id: row, sql: { result: row, query: 'SELECT :name AS name' } }
      - http: { path: '/200/{{ steps.row.name }}/notes' }";

#[test]
fn an_expression_in_a_path_stays_one_segment() {
    let shop = Shop::open(NAMED_BY_A_ROW);
    shop.clerk.get("/x?name=a/b?c%23");
    assert_eq!(shop.sent(), ["GET /200/a%2Fb%3Fc%23/notes"]);
}

#[test]
fn an_expression_cannot_leave_its_path() {
    let shop = Shop::open(NAMED_BY_A_ROW);
    for query in ["?name=..", "?name=", ""] {
        let response = shop.clerk.get(&format!("/x{query}"));
        response.fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(shop.sent(), [""; 0]);
}

#[test]
fn only_a_step_that_reads_is_tried_again() {
    let shop = with_source(
        "retry: 1",
        "
  POST /get: { <<: *clerks, steps: [{ http: { path: /503 } }] }
  POST /post: { <<: *clerks, steps: [{ http: { method: POST, path: /503 } }] }
  POST /search: { <<: *clerks, steps: [{ http: { method: POST, path: /503 }, read_only: true }] }
  POST /legacy: { <<: *clerks, steps: [{ http: { path: /503 }, read_only: false }] }",
    );
    let attempts = ["/get", "/post", "/search", "/legacy"].map(|path| {
        shop.post(path);
        shop.sent().len()
    });
    assert_eq!(attempts, [2, 1, 2, 1]);
}

#[test]
fn a_rule_of_errors_stops_the_steps() {
    let shop = Shop::open(
        "
  POST /x:
    <<: *clerks
    steps:
      - { id: copy, sql: { result: row, query: 'UPDATE copies SET lent = 1 WHERE id = 1 RETURNING id' } }
      - http:
          method: POST
          path: /200
          errors: [{ when: result.id == 7, code: FORBIDDEN, message: 'Not copy {{ steps.copy.id }}' }]",
    );
    assert_eq!(shop.post("/x").fails(403, "FORBIDDEN"), "Not copy 1");
    assert!(shop.is_unchanged());
}

#[test]
fn a_get_route_with_a_step_that_writes_is_a_writing_route() {
    let routes = "
  GET /writes: { <<: *clerks, steps: [{ http: { method: POST, path: /200 } }] }
  GET /reads: { <<: *clerks, read_only: true, steps: [{ http: { method: POST, path: /200 } }] }";
    let map = map(Engine::Sqlite, routes).replace("token: clerk", "token: clerk, read_only: true");
    let shop = Shop::with(Database::new(Engine::Sqlite, TABLES), service(), &map);
    shop.clerk.get("/writes").fails(403, "READ_ONLY");
    assert_eq!(shop.clerk.get("/reads").status, 200);
}

#[test]
fn the_pins_of_a_source_fill_its_steps() {
    let shop = with_source(
        "pins: { account: acme }",
        "
  GET /x:
    <<: *clerks
    steps:
      - sql: { query: SELECT 1 }
      - http: { path: '/200/{account}' }",
    );
    shop.clerk
        .get("/x?account=other")
        .fails(400, "INVALID_ARGUMENT");
    shop.clerk.get("/x");
    assert_eq!(shop.sent(), ["GET /200/acme"]);
}

#[test]
fn else_does_not_show_a_pinned_variable() {
    let shop = with_source(
        "pins: { account: '${DB}' }",
        "\n  GET /x: { <<: *clerks, steps: [{ http: { path: '/404/{account}' }, else: '{{ args.account | upper }}' }] }",
    );
    assert_eq!(shop.clerk.get("/x").fails(404, "NOT_FOUND"), "***");
}

#[test]
fn a_write_to_any_source_of_a_route_expires_its_cache() {
    let shop = Shop::open(
        "
  GET /x: { <<: *clerks, cache: 1h, steps: [{ sql: { query: SELECT 1 } }, { http: { path: /200/x } }] }
  POST /database: { <<: *clerks, steps: [{ sql: { query: DELETE FROM rentals WHERE 0 } }] }
  POST /service: { <<: *clerks, steps: [{ http: { method: POST, path: /200 } }] }
  POST /neither: { <<: *clerks, steps: [{ http: { path: /200 } }] }",
    );
    shop.clerk.get("/x");
    let is_read_again = ["/neither", "/database", "/service"].map(|path| {
        shop.post(path);
        shop.sms.take();
        shop.clerk.get("/x");
        !shop.sent().is_empty()
    });
    assert_eq!(is_read_again, [false, true, true]);
}

#[test]
fn an_empty_result_does_not_drop_a_filter_unless_the_template_says_so() {
    let sent = |value: &str| {
        let shop = Shop::open(&format!(
            "
  POST /x:
    <<: *clerks
    steps:
      - {{ id: row, sql: {{ result: row, query: SELECT NULL AS id }} }}
      - http: {{ method: DELETE, path: /200, query: {{ customer: '{value}' }} }}"
        ));
        (shop.post("/x").status, shop.sent())
    };
    assert_eq!(sent("{{ steps.row.id }}"), (409, vec![]));
    assert_eq!(
        sent("{{ result.id or none }}"),
        (200, vec!["DELETE /200".into()])
    );
}

#[test]
fn else_does_not_show_a_key_that_a_service_repeats() {
    let routes = "
  GET /x:
    <<: *clerks
    steps: [{ id: echo, http: {} }, { require: 'false', else: '{{ steps.echo }}' }]";
    let echo =
        Mock::new(|request, socket| respond(socket, 200, "", request.header("x-key").unwrap()));
    let map =
        map(Engine::Sqlite, routes).replace("'${SMS}'", "'${SMS}', headers: { X-Key: '${DB}' }");
    let shop = Shop::with(Database::new(Engine::Sqlite, TABLES), echo, &map);
    assert_eq!(shop.clerk.get("/x").fails(409, "CONFLICT"), "***");
}

#[test]
fn a_lookup_on_sqlite_does_not_need_the_write_lock() {
    let shop = Shop::open(
        "\n  POST /x: { <<: *clerks, steps: [{ sql: { query: SELECT 1 } }, { http: { method: POST, path: /200 } }] }",
    );
    let writer = rusqlite::Connection::open(shop.database.address()).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(shop.post("/x").status, 200);
}

//! Tests that a cursor is good only for its own call, and that it reveals nothing.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;

use super::{BOOKS, ids};
use crate::support::{Client, HEAD, Project, Server, serve_routes};

const ROUTES: &str = "
  GET /books: &books
    groups: [AUTHENTICATED]
    params: { least: { type: integer, default: 0 }, region: { from: caller.region } }
    sql: { query: 'SELECT id, title, price FROM books WHERE price >= :least AND region = :region' }
    page: { key: id, sort: [title, price] }
  GET /same: *books
  GET /ids:
    <<: *books
    respond: { json: { first: '{{ result.rows[0].id }}', next: '{{ result.next }}' } }
";

fn map() -> String {
    let twin =
        "users:\n  twin: { token: twin, groups: [NATIVE_MCP_CLIENT], attrs: { region: EU } }";
    format!("{}routes:{ROUTES}", HEAD.replace("users:", twin))
}

fn serve() -> (Server, Client) {
    let server = Project::new(&map()).with("data.sql", BOOKS).serve();
    let agent = server.bearer("agent");
    (server, agent)
}

fn next(client: &Client, path: &str) -> String {
    client.get(path).json()["next"].as_str().unwrap().into()
}

/// Every refusal has the same words, so that they reveal nothing.
#[track_caller]
fn assert_refused(client: &Client, path: &str) {
    let message = client.get(path).fails(400, "INVALID_ARGUMENT");
    assert_eq!(
        message,
        "Invalid arguments: `cursor` does not belong to this call (send `next` unchanged and with \
         the same arguments, or leave `cursor` out to start again)."
    );
}

#[test]
fn a_cursor_with_any_change_is_refused() {
    let (_server, agent) = serve();
    let cursor = next(&agent, "/books?limit=1");
    let replaced = (0..cursor.len()).map(|at| {
        let other = if &cursor[at..=at] == "A" { "B" } else { "A" };
        [&cursor[..at], other, &cursor[at + 1..]].concat()
    });
    let shortened = (1..cursor.len()).map(|end| cursor[..end].to_owned());
    let others = [format!("{cursor}A"), format!("{cursor}="), "%20%00".into()];
    for changed in replaced.chain(shortened).chain(others) {
        assert_refused(&agent, &format!("/books?cursor={changed}"));
    }
}

#[test]
fn another_caller_with_the_same_rights_is_refused() {
    let (server, agent) = serve();
    let cursor = next(&agent, "/books?limit=1");
    assert_refused(&server.bearer("twin"), &format!("/books?cursor={cursor}"));
}

#[test]
fn another_route_or_other_arguments_are_refused() {
    let (_server, agent) = serve();
    let cursor = next(&agent, "/books?limit=1&sort=price");
    for path in [
        "/same?sort=price",
        "/books?sort=-price",
        "/books?sort=title",
        "/books?least=0",
        "/books?sort=price&least=1",
    ] {
        assert_refused(&agent, &format!("{path}&cursor={cursor}"));
    }
}

#[test]
fn a_change_of_the_callers_scope_or_of_the_key_ends_a_cursor() {
    for (old, new) in [("region: EU", "region: US"), ("key: id", "key: title")] {
        let (server, agent) = serve();
        let cursor = next(&agent, "/books?limit=1");
        server.reload_map(&map().replace(old, new));
        assert_refused(&agent, &format!("/books?cursor={cursor}"));
    }
}

#[test]
fn a_cursor_outlives_its_process_and_takes_another_limit() {
    let (server, agent) = serve();
    let cursor = next(&agent, "/books?limit=1");
    let project = Project::clone(&server);
    drop(server);
    let restarted = project.serve();
    let page = restarted
        .bearer("agent")
        .get(&format!("/books?limit=2&cursor={cursor}"));
    assert_eq!(ids(&page.json()), [2, 4]);
}

#[test]
fn a_gateway_with_another_state_refuses_a_cursor() {
    let ((_server, agent), (_other_server, other)) = (serve(), serve());
    let cursor = next(&agent, "/books?limit=1");
    assert_refused(&other, &format!("/books?cursor={cursor}"));
}

#[test]
fn a_cursor_shows_neither_a_hidden_value_nor_its_exact_length() {
    let (_server, agent) = serve();
    let [beloved, emma] = ["title", "-title"].map(|sort| {
        let cursor = next(&agent, &format!("/ids?limit=1&sort={sort}"));
        BASE64.decode(cursor).unwrap()
    });
    assert!(!String::from_utf8_lossy(&beloved).contains("Beloved"));
    assert_eq!(beloved.len(), emma.len());
}

const LONG_TEXTS: &str = "
CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT);
INSERT INTO notes SELECT column1, hex(zeroblob(50000)) || column1 FROM (VALUES (1), (2), (3));";
const LONG_ROUTE: &str = "
  GET /notes: { public: true, sql: { query: SELECT * FROM notes }, page: { key: id, sort: text } }";

#[test]
fn a_very_long_value_gives_a_short_cursor_that_outlives_its_row() {
    let (server, agent) = serve_routes(LONG_TEXTS, LONG_ROUTE);
    let cursor = next(&agent, "/notes?sort=text&limit=1");
    assert!(cursor.len() < 200, "{cursor}");
    server
        .database()
        .execute("DELETE FROM notes WHERE id = 1", [])
        .unwrap();
    let page = agent
        .get(&format!("/notes?sort=text&cursor={cursor}"))
        .json();
    assert_eq!(ids(&page), [2, 3]);
}

#[test]
fn such_a_cursor_is_refused_when_the_rows_on_both_sides_have_changed() {
    let (server, agent) = serve_routes(LONG_TEXTS, LONG_ROUTE);
    let cursor = next(&agent, "/notes?sort=text&limit=1");
    server
        .database()
        .execute("UPDATE notes SET text = 'z' WHERE id < 3", [])
        .unwrap();
    let response = agent.get(&format!("/notes?sort=text&cursor={cursor}"));
    let message = response.fails(400, "INVALID_ARGUMENT");
    assert!(
        message.contains("rows that have since changed"),
        "{message}"
    );
}

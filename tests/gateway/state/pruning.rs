//! Tests that what has expired or has no room is deleted, in small batches.

use serde_json::json;

use super::{State, now, write};
use crate::support::{Engine, eventually};

on_both_engines!(
    expired_keys_are_deleted_in_small_transactions,
    only_expired_rows_of_a_table_with_no_index_are_deleted,
    tokens_are_deleted_long_after_their_end,
    the_oldest_reads_go_when_the_journal_is_too_large,
    only_writes_that_may_have_been_made_outlive_the_size,
    anonymous_records_go_first_and_exports_last,
);

const KEYS: &str = "routegate_idempotency";

fn expired_keys_are_deleted_in_small_transactions(engine: Engine) {
    let state = State::new(engine, "");
    let keys = format!("{KEYS} (id, fingerprint, created)");
    state.insert(&keys, 10_000, "'old-' || i, '', 1");
    state.insert(&keys, 3, &format!("'new-' || i, '', {}", now()));
    // One transaction for all the keys would fail on the last of them, and delete none.
    state.run(&format!(
        "INSERT INTO {keys} VALUES ('held', '', 2);
         CREATE TABLE holder (id TEXT REFERENCES {KEYS} (id));
         INSERT INTO holder VALUES ('held')"
    ));
    let server = state.serve();
    assert_eq!(write(&server.bearer("agent")), 200);
    eventually("all but the last batch", || {
        (state.count(KEYS) <= 1024 + 3).then_some(())
    });
    state.run("DROP TABLE holder");
    drop(server);
    let _server = state.serve();
    eventually("the rest", || (state.count(KEYS) == 3).then_some(()));
}

fn only_expired_rows_of_a_table_with_no_index_are_deleted(engine: Engine) {
    let state = State::new(engine, "");
    let table = "routegate_confirmations";
    let expires = format!("CASE WHEN i % 3 = 0 THEN {} ELSE 1 END", now());
    state.insert(table, 6000, &format!("'nonce-' || i, {expires}"));
    let _server = state.serve();
    let expired = format!("{table} WHERE expires = 1");
    eventually("the pruning", || (state.count(&expired) == 0).then_some(()));
    assert_eq!(state.count(table), 2000);
}

fn tokens_are_deleted_long_after_their_end(engine: Engine) {
    let state = State::new(engine, "");
    let tokens = "routegate_tokens (id, digest, caller, read_only, created, expires)";
    let values = |name, expires| format!("'{name}' || i, '{name}' || i, 'agent', 0, 1, {expires}");
    state.insert(tokens, 3000, &values("old", 2));
    state.insert(tokens, 2, &values("recent", now()));
    let _server = state.serve();
    let old = "routegate_tokens WHERE expires = 2";
    eventually("the pruning", || (state.count(old) == 0).then_some(()));
    assert_eq!(state.count("routegate_tokens"), 3);
}

#[test]
fn the_check_of_a_token_reads_no_other_token() {
    let state = State::new(Engine::Sqlite, "");
    let token = crate::tokens::create(&state.project, &[]);
    state.run(
        "INSERT INTO routegate_tokens VALUES ('a', 'a', 'agent', 'unreadable', 1, NULL, NULL)",
    );
    assert_eq!(state.serve().bearer(&token).get("/notes").status, 200);
}

fn the_oldest_reads_go_when_the_journal_is_too_large(engine: Engine) {
    let state = State::new(engine, "journal: { max_size: 100KiB }");
    let is_write = "CASE WHEN i % 10 = 0 THEN";
    state.insert_records(
        5000,
        &format!("{is_write} 1 ELSE 0 END, {is_write} 'made' END, NULL, NULL"),
    );
    let server = state.serve();
    server.wait_for_log("the journal is larger than `journal.max_size`");
    assert_eq!(state.count("routegate_journal WHERE writes = 1"), 500);
    let reads = state.count("routegate_journal WHERE writes = 0");
    assert!((600..700).contains(&reads), "{reads}");
    assert_eq!(state.count("routegate_journal WHERE id = 'id-4999'"), 1);

    let text = "x".repeat(4000);
    for _ in 0..30 {
        server.bearer("agent").get(&format!("/notes?text={text}"));
    }
    let old_reads = "routegate_journal WHERE writes = 0 AND event = 'old'";
    eventually("the next pruning", || {
        (state.count(old_reads) == 0).then_some(())
    });
}

fn only_writes_that_may_have_been_made_outlive_the_size(engine: Engine) {
    let state = State::new(engine, "journal: { max_size: 100KiB }");
    let outcome = "CASE i WHEN 1 THEN 'made' WHEN 2 THEN 'unknown' WHEN 3 THEN NULL \
        WHEN 4 THEN 'replayed' ELSE 'not_made' END";
    state.insert_records(2000, &format!("1, {outcome}, NULL, NULL"));
    let server = state.serve();
    server.wait_for_log("the journal is larger than `journal.max_size`");
    let kept =
        [1, 2, 3, 4, 5].map(|i| state.count(&format!("routegate_journal WHERE id = 'id-{i}'")));
    assert_eq!(kept, [1, 1, 1, 0, 0]);
}

fn anonymous_records_go_first_and_exports_last(engine: Engine) {
    let state = State::new(engine, "journal: { max_size: 100KiB }");
    let server = state.serve();
    let owner = server.bearer("owner");
    assert_eq!(
        owner.post("/console/api/journal_csv", json!({})).status,
        200
    );
    owner.get("/notes");
    // PostgreSQL would compress a text that repeats.
    let part = |i: u64| format!("{:016x}", i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let text: String = (1..=250).map(part).collect();
    for _ in 0..60 {
        server.anonymous().post("/echo", json!({ "text": text }));
    }
    server.anonymous().get("/rare");
    let count = |rows: &str| state.count(&format!("routegate_journal WHERE {rows}"));
    let last_of_flood = "route = 'GET /rare'";
    let is_pruned = || count(last_of_flood) == 1 && count("route = 'POST /echo'") < 25;
    eventually("the pruning", || is_pruned().then_some(()));
    assert_eq!(count("caller = 'owner'"), 2);

    for _ in 0..60 {
        server.bearer("agent").get(&format!("/notes?text={text}"));
    }
    let read = "caller = 'owner' AND route = 'GET /notes'";
    eventually("the next pruning", || (count(read) == 0).then_some(()));
    assert_eq!([count("caller = 'owner'"), count(last_of_flood)], [1, 1]);
}

#[test]
fn a_size_that_is_not_one_is_refused() {
    let project = crate::support::Project::new("version: 1\njournal: { max_size: plenty }");
    let hints: Vec<_> = project
        .diagnostics()
        .iter()
        .map(|it| it["hint"].clone())
        .collect();
    assert_eq!(json!(hints), json!(["write it as `500MiB` or `10GiB`"]));
}

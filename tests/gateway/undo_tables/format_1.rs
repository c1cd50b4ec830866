//! Records of format 1 can be undone by every later release. These fixtures never change.

use super::{Recorded, route};
use crate::support::Engine;

on_both_engines!(
    a_stored_call_is_undone,
    a_record_of_a_later_format_is_skipped
);

const TABLES: &str = "
CREATE TABLE notes (id integer PRIMARY KEY, text text, revision integer);
INSERT INTO notes VALUES (1, 'new', 7);
CREATE TABLE routegate_undo_calls (id TEXT NOT NULL PRIMARY KEY, format INTEGER NOT NULL, time BIGINT NOT NULL, caller TEXT,
  event TEXT NOT NULL, route TEXT NOT NULL, undone BIGINT, tables TEXT NOT NULL, changes TEXT NOT NULL);
CREATE TABLE routegate_undo_rewrites (format INTEGER NOT NULL, time BIGINT NOT NULL, expected TEXT NOT NULL, actual TEXT NOT NULL,
  PRIMARY KEY (actual, time, expected, format));";

/// The call left the revision at 2, and the undo of a later call has raised it to 7.
const ON_SQLITE: [&str; 3] = [
    r#"[{"table":"notes","key":["id"],"columns":[["id","INTEGER"],["text","TEXT"],["revision","INTEGER"]],
      "changes":[[1,"(i1,\"told, \"\"x\"\"\",i1)","(i1,\"tnew\",i2)"],[2,"(i2,,i1)",null]]}]"#,
    "7ff5309f9b0c2ff94daf2485991f598069801b0b20430b65927b24fc353a592f",
    "283b2a626a7a2e72b30bc6090365ec0a08cb03b1e138e902a3e136416e4bca8a",
];
const ON_POSTGRESQL: [&str; 3] = [
    r#"[{"table":"public.notes","key":["id"],"columns":[["id","integer"],["text","text"],["revision","integer"]],
      "changes":[[9990001,"(1,\"old, \"\"x\"\"\",1)","(1,new,2)"],[9990002,"(2,,1)",null]]}]"#,
    "c77870ee5a508617eb58697bf7fdea7d9145e1346805ff10eabd07ebd6448716",
    "5aedd708c9c784bf4df4873ecd1f21e5767e1214c8e44b3e377c0a3b4fdcf8ea",
];

fn with_record(engine: Engine, format: u32) -> Recorded {
    let [changes, expected, actual] = match engine {
        Engine::Sqlite => ON_SQLITE,
        _ => ON_POSTGRESQL,
    };
    // The time is far ahead, so that the server does not prune the record.
    let script = format!(
        "{TABLES}
        INSERT INTO routegate_undo_calls
          VALUES ('a-1', {format}, 4000000000000000, 'anna', 'POST /call', 'POST /call', NULL, '[\"notes\"]', '{changes}');
        INSERT INTO routegate_undo_rewrites VALUES (1, 4000000000000001, '{expected}', '{actual}');"
    );
    Recorded::new(
        engine,
        &script,
        &route("call", &["notes"], &["DELETE FROM notes WHERE id = 2"]),
    )
}

fn a_stored_call_is_undone(engine: Engine) {
    let gateway = with_record(engine, 1);
    gateway.assert_undone("a-1");
    let rows = gateway.database.rows("SELECT * FROM notes ORDER BY id");
    assert_eq!(rows, [r#"1|old, "x"|1"#, "2||1"]);
}

fn a_record_of_a_later_format_is_skipped(engine: Engine) {
    let row = with_record(engine, 2).undo("a-1");
    assert_eq!(
        row["reason"],
        "This release of the gateway cannot read its record."
    );
}

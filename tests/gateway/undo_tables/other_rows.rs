//! An undo deletes no row of someone else, and changes none through a foreign key.

use serde_json::json;

use super::{Recorded, install_triggers, project, route, trigger};
use crate::support::Engine;

on_both_engines!(
    a_trigger_that_harms_another_row_skips_the_call,
    a_referrer_is_found_as_its_foreign_key_finds_it,
    a_row_that_a_trigger_would_duplicate_skips_the_call,
);

const FOLDERS: &str = "
CREATE TABLE users (id int PRIMARY KEY);
CREATE TABLE listed (id int PRIMARY KEY);
CREATE TABLE folders (id int PRIMARY KEY);
CREATE TABLE papers (folder int REFERENCES folders ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE pins (item int REFERENCES listed ON UPDATE SET NULL);
INSERT INTO listed VALUES (1), (5); INSERT INTO pins VALUES (5);
INSERT INTO folders VALUES (2), (3); INSERT INTO papers VALUES (2), (3);";

fn a_trigger_that_harms_another_row_skips_the_call(engine: Engine) {
    let harms = [
        (
            1,
            "DELETE FROM listed WHERE id = OLD.id AND id = 1",
            "`listed`",
        ),
        (
            2,
            "DELETE FROM folders WHERE id = OLD.id AND id = 2",
            "`folders`",
        ),
        (
            3,
            "UPDATE folders SET id = 4 WHERE id = OLD.id AND id = 3",
            "`papers`",
        ),
        (
            5,
            "UPDATE listed SET id = 6 WHERE id = OLD.id AND id = 5",
            "`pins`",
        ),
    ];
    let body = harms.map(|(_, statement, _)| statement).join("; ");
    let script = FOLDERS.to_owned() + &trigger(engine, "tidy", "AFTER DELETE ON users", &body);
    let statements = ["INSERT INTO users VALUES (:a)"];
    let gateway = Recorded::one(engine, &script, &["users", "listed"], &statements);
    for (user, _, table) in harms {
        let id = gateway.call("call", json!({ "a": user }));
        let reason = format!("rows in {table} that the call did not record");
        gateway.assert_skipped(
            &id,
            &reason,
            &["users", "listed", "folders", "papers", "pins"],
        );
    }
    gateway.assert_undone(&gateway.call("call", json!({ "a": 9 })));
}

fn a_referrer_is_found_as_its_foreign_key_finds_it(engine: Engine) {
    // The parent's type and value, and then the child's.
    let (mut script, cases) = match engine {
        Engine::Sqlite => (String::new(), &[["text", "'5'", "", "5"]][..]),
        _ => (
            "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE EXTENSION ltree SCHEMA ext;
            CREATE TYPE mood AS ENUM ('ok');"
                .into(),
            &[
                ["char(4)", "'ab'", "text", "'ab  '"],
                ["ext.citext", "'Ann'", "ext.citext", "'ann'"],
                ["ext.ltree", "'a.b'", "ext.ltree", "'a.b'"],
                ["mood", "'ok'", "mood", "'ok'"],
                ["text COLLATE \"C\"", "'a'", "varchar COLLATE \"POSIX\"", "'a'"],
            ][..],
        ),
    };
    let mut routes = String::new();
    for (n, [parent, key, child, _]) in cases.iter().enumerate() {
        script += &format!(
            "CREATE TABLE p{n} (k {parent} PRIMARY KEY); CREATE TABLE c{n} (k {child} REFERENCES p{n} ON DELETE CASCADE);"
        );
        let name = format!("p{n}");
        routes += &route(
            &name,
            &[&name],
            &[&format!("INSERT INTO {name} VALUES ({key})")],
        );
    }
    let gateway = Recorded::new(engine, &script, &routes);
    for (n, [.., value]) in cases.iter().enumerate() {
        let (id, child) = (gateway.call(&format!("p{n}"), json!({})), format!("c{n}"));
        gateway
            .database
            .run(&format!("INSERT INTO {child} VALUES ({value})"));
        gateway.assert_skipped(&id, &format!("Other rows, in `{child}`"), &[&child]);
        gateway.database.run(&format!("DELETE FROM {child}"));
        gateway.assert_undone(&id);
    }
}

fn a_row_that_a_trigger_would_duplicate_skips_the_call(engine: Engine) {
    let create = "INSERT INTO profiles SELECT max(id) + 10, NEW.id FROM profiles";
    let script = [
        "CREATE TABLE users (id int PRIMARY KEY);
        CREATE TABLE profiles (id int PRIMARY KEY, owner int REFERENCES users ON DELETE CASCADE);
        INSERT INTO users VALUES (1), (2); INSERT INTO profiles VALUES (1, 1), (2, 2);",
        &trigger(engine, "welcome", "AFTER INSERT ON users", create),
    ];
    let tables = ["users", "profiles"];
    let statements = ["DELETE FROM users WHERE id = 1"];
    let gateway = Recorded::one(engine, &script.concat(), &tables, &statements);
    let id = gateway.call("call", json!({}));
    gateway.assert_skipped(&id, "into `profiles` that may duplicate", &tables);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_trigger_that_truncates_a_table_skips_the_call() {
    let body =
        "IF OLD.id = 1 THEN TRUNCATE listed, pins; ELSIF OLD.id = 2 THEN TRUNCATE papers; END IF";
    let tidy = trigger(Engine::Postgres, "tidy", "AFTER DELETE ON users", body);
    let (script, tables) = (FOLDERS.to_owned() + &tidy, ["users", "listed"]);
    let statements = ["INSERT INTO users VALUES (:a)"];
    let gateway = Recorded::one(Engine::Postgres, &script, &tables, &statements);
    for (user, table) in [(1, "listed"), (2, "papers")] {
        let id = gateway.call("call", json!({ "a": user }));
        gateway.assert_skipped(&id, &format!("rows in `{table}`"), &["users", table]);
    }
    gateway.assert_undone(&gateway.call("call", json!({ "a": 9 })));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_skip_for_an_unlisted_table_names_the_remedy() {
    let count = "UPDATE stats SET n = n + 1";
    let script = [
        "CREATE TABLE users (id int PRIMARY KEY);
        CREATE TABLE stats (id int PRIMARY KEY, n int, last int REFERENCES users ON DELETE SET NULL);
        INSERT INTO stats VALUES (1, 0, NULL);",
        &trigger(Engine::Postgres, "tally", "AFTER DELETE ON users", count),
    ];
    let statements = ["INSERT INTO users VALUES (1)"];
    let gateway = Recorded::one(Engine::Postgres, &script.concat(), &["users"], &statements);
    let id = gateway.call("call", json!({}));
    gateway.assert_skipped(&id, "list `stats` in `tables`", &["users", "stats"]);
    let routes = route("call", &["users", "stats"], &statements);
    install_triggers(&project(&gateway.database, &routes), &gateway.database);
    gateway.assert_undone(&id);
}

//! Tests that `--dry-run`, `diff`, `test`, `lint --connect` and `export map` see into steps.

use super::{RENT, Shop, TABLES, map};
use crate::support::{Engine, Project};

fn dry_run(shop: &Shop, arguments: &[&str]) -> String {
    let run = shop
        .server
        .run(&[&["call", "--dry-run", "--as", "clerk"], arguments].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout
}

#[test]
fn a_dry_run_shows_each_step_and_writes_nothing() {
    let shop = Shop::open(RENT);
    let text = dry_run(&shop, &["rent", r#"{"film":10,"customer":5}"#]);
    let start = "copy: read\nstep 2: holds\nlending: rows changed: 1 in copies (rolled back)\n\
                 rental: rows changed: 1 in rentals (rolled back)\nmessage: not sent\n\nPOST ";
    assert!(text.starts_with(start), "{text}");
    assert!(text.contains(r#"{"text":"Copy 1"}"#), "{text}");
    assert_eq!(shop.sent(), [""; 0]);
    assert!(shop.is_unchanged());
}

#[test]
fn a_dry_run_sends_reads_and_ends_at_a_step_that_needs_a_write() {
    let shop = Shop::open(
        "
  POST /x:
    type: mcp
    groups: [CLERKS]
    mcp: { code: x, description: Charges a customer }
    steps:
      - http: { path: /200/look }
      - { id: charge, http: { method: POST, path: /200/charge } }
      - sql: { query: 'INSERT INTO rentals VALUES (1, :charge.id, 0)' }
      - http: { path: /200/later }",
    );
    let text = dry_run(&shop, &["x"]);
    let end = "step 3: the run ends here, because this step needs `charge`, which was not sent";
    assert_eq!(text.trim_end().lines().last(), Some(end));
    assert_eq!(shop.sent(), ["GET /200/look"]);
}

/// Returns the kinds of change that `diff` finds after the edit.
fn kinds_after(routes: &str, from: &str, to: &str) -> Vec<String> {
    assert!(routes.contains(from), "{from}");
    let old = map(Engine::Sqlite, routes);
    let project = Project::new(&old.replace(from, to)).with("old.yaml", &old);
    let run = project.run(&["diff", "old.yaml", "routes.yaml", "--format", "json"]);
    let changes = run.json()["changes"].as_array().unwrap().clone();
    let mut kinds: Vec<_> = changes
        .iter()
        .map(|it| it["kind"].as_str().unwrap().to_owned())
        .collect();
    kinds.dedup();
    kinds
}

#[test]
fn diff_marks_an_edit_of_any_step_for_review() {
    for (from, to) in [
        ("price < 20", "price < 200"),
        ("customer > 0", "customer > 1"),
        ("lent = 1 WHERE", "lent = 2 WHERE"),
        (":copy.price * 2", ":copy.id * 2"),
        ("path: /200", "path: /201"),
        ("'Copy {{", "'Film {{"),
        (
            "        when: args",
            "        read_only: true\n        when: args",
        ),
    ] {
        assert_eq!(kinds_after(RENT, from, to), ["review"], "{to}");
    }
}

#[test]
fn diff_finds_a_lost_check_or_restriction() {
    let check = "      - require: steps.copy.price < 20\n        else: This film needs a deposit\n";
    let lookup = "\n  GET /x: { <<: *clerks, steps: [{ sql: { result: row, query: SELECT 1 } }, { http: {} }] }";
    let by_caller = RENT.replace("steps.copy.price < 20", "steps.copy.id == caller.store");
    for (routes, from, to) in [
        (RENT, " AND store = :store", ""),
        (RENT, check, ""),
        (lookup, "result: row, ", ""),
        (
            RENT,
            "      - require:",
            "      - when: args.film > 0\n        require:",
        ),
        (&by_caller, "caller.store\n", "args.film\n"),
    ] {
        assert_eq!(kinds_after(routes, from, to)[0], "widened", "{from}");
    }
}

#[test]
fn diff_ignores_the_layout_of_steps() {
    assert_eq!(kinds_after(RENT, "price < 20", "price<20"), [""; 0]);
}

#[test]
fn a_map_test_runs_every_step() {
    let tests = "
data: { db: { init: data.sql } }
tests:
  a film is rented:
    as: clerk
    upstream: { POST /200: { json: {} } }
    call: rent
    args: { film: 10, customer: 5 }
    result: { copy: 1 }
    sent: { body: { text: Copy NUMBER } }";
    let status = |number| {
        let project = Project::new(&map(Engine::Postgres, RENT))
            .with("data.sql", TABLES)
            .with("routes.test.yaml", tests.replace("NUMBER", number));
        project.run(&["test"]).status
    };
    assert_eq!(["1", "2"].map(status), [0, 1]);
}

#[test]
fn lint_has_the_database_check_each_step_and_the_undo() {
    let routes = RENT.replace("SET lent", "SET lant")
        + "    undo: { sql: { query: 'DELETE FROM rentls WHERE copy = :copy.id' } }";
    let run = Shop::open(&routes).server.run(&["lint", "--connect"]);
    assert_eq!(
        run.stdout.matches("sql-rejected").count(),
        2,
        "{}",
        run.stdout
    );
}

#[test]
fn export_map_moves_the_files_of_steps_and_masks_their_keys() {
    let routes = "
  GET /x:
    <<: *clerks
    steps:
      - sql: { file: one.sql }
      - http: { query: { api_key: sesame } }";
    let project = Project::new("version: 1\nextends: base/map.yaml")
        .with("base/map.yaml", map(Engine::Sqlite, routes))
        .with("base/one.sql", "SELECT 1");
    let merged = project.run(&["export", "map"]).stdout;
    assert!(merged.contains("file: base/one.sql"), "{merged}");
    assert!(!merged.contains("sesame"), "{merged}");
}

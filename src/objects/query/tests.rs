//! A caller's query, paired with the statement that is printed or the reason for refusing it.

use std::time::Duration;

use serde_json::json;

use crate::call::Failure;
use crate::compile::compile;
use crate::diagnostic::Report;
use crate::dialect::Engine::{self, Postgres, Sqlite};
use crate::disk::Disk;
use crate::objects::model::Model;
use crate::objects::sql::SchemaCache;
use crate::plan::{Deadline, Plan};
use crate::sources::BACKGROUND;
use crate::sources::sql::{Database, run_script};

const TABLES: &str = "
    CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE cards (id INTEGER PRIMARY KEY, pin TEXT);
    CREATE TABLE shops (id INTEGER PRIMARY KEY, region TEXT);
    CREATE TABLE salaries (id INTEGER PRIMARY KEY);
    CREATE TABLE unlisted (id INTEGER PRIMARY KEY)";

const MAP: &str = "
version: 1
sources:
  db: { sqlite: shop.db }
groups: { staff: {}, payroll: {} }
users:
  ann: { groups: [staff], attrs: { region: north } }
data:
  read: [staff]
  objects:
    Catalog.Item: { table: items }
    Catalog.Card: { table: cards, hide: [pin] }
    Catalog.Shop: { table: shops, scope: { region: caller.region } }
    Catalog.Salary: { table: salaries, read: [payroll] }
";

/// The query guard for the user `ann`.
struct Guard {
    plan: Plan,
    model: Model,
}

impl Guard {
    /// The tables are always read from a SQLite file, so their schema is `main` on every engine.
    fn on(engine: Engine) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let map = folder.path().join("routes.yaml");
        std::fs::write(&map, MAP).unwrap();
        run_script(&folder.path().join("shop.db"), TABLES).unwrap();
        let (plan, report) = compile(&map, &mut Disk::default());
        let plan = plan.unwrap_or_else(|| panic!("{}", report.to_plain_text()));

        let database = Database::new("db", Sqlite, "shop.db", folder.path()).unwrap();
        let data = plan.data.as_ref().unwrap();
        let model = BACKGROUND.block_on(SchemaCache::default().check(
            data,
            &database,
            &mut Report::default(),
        ));
        let mut model = std::sync::Arc::into_inner(model.unwrap().unwrap()).unwrap();
        model.dialect = engine.dialect().data().unwrap();
        Self { plan, model }
    }

    /// The statement with single spaces, or the problem in its `Debug` form.
    fn print(&self, query: &str) -> Result<String, String> {
        let params = json!({ "text": "it's \\", "number": -1, "list": [1, "a"], "none": [] });
        let caller = &self.plan.users[0].caller;
        let deadline = Deadline::after(Duration::from_secs(60));
        match super::job(
            &self.model,
            caller,
            query,
            params.as_object().unwrap(),
            deadline,
        ) {
            Ok(job) => {
                let words: Vec<_> = job.sql.statements[0].text.split_whitespace().collect();
                Ok(words.join(" "))
            }
            Err(Failure::InvalidArguments(errors)) => Err(format!("{:?}", errors[0].problem)),
            Err(other) => panic!("{query}: {other:?}"),
        }
    }
}

#[track_caller]
fn assert_prints(engines: &[Engine], pairs: &[(&str, &str)]) {
    for engine in engines {
        let guard = Guard::on(*engine);
        for (query, expected) in pairs {
            assert_eq!(
                guard.print(query),
                Ok(expected.to_string()),
                "{engine:?}: {query}"
            );
        }
    }
}

/// Each refusal is given by the start of its `Debug` form.
#[track_caller]
fn assert_refuses(engines: &[Engine], pairs: &[(&str, &str)]) {
    for engine in engines {
        let guard = Guard::on(*engine);
        for (query, expected) in pairs {
            let problem = guard.print(query).expect_err(query);
            assert!(
                problem.starts_with(expected),
                "{engine:?}: {query}: {problem}"
            );
        }
    }
}

const BOTH: &[Engine] = &[Sqlite, Postgres];

#[test]
fn names_are_quoted_and_comments_are_dropped() {
    assert_prints(
        BOTH,
        &[
            (
                "select i.id /* all */ from items i where name <> 'a' order by id desc limit 5;",
                r#"SELECT "i"."id" FROM "main"."items" AS "i" WHERE "name" <> 'a' ORDER BY "id" DESC LIMIT 5"#,
            ),
            (r#"SELECT 1 AS "a""b""#, r#"SELECT 1 AS "a""b""#),
            ("SELECT - -1 AS n", r#"SELECT - - 1 AS "n""#),
        ],
    );
}

#[test]
fn only_postgres_folds_unquoted_names() {
    let query = r#"SELECT Id AS "Key" FROM items"#;
    assert_prints(
        &[Sqlite],
        &[(
            query,
            r#"SELECT "Id" AS "Key" FROM "main"."items" AS "items""#,
        )],
    );
    assert_prints(
        &[Postgres],
        &[(
            query,
            r#"SELECT "id" AS "Key" FROM "main"."items" AS "items""#,
        )],
    );
}

#[test]
fn a_function_is_always_the_built_in_one() {
    assert_prints(
        &[Sqlite],
        &[
            ("SELECT COUNT(*)", r#"SELECT count(*) AS "COUNT(*)""#),
            ("SELECT trim(' a') AS t", r#"SELECT trim(' a') AS "t""#),
        ],
    );
    assert_prints(
        &[Postgres],
        &[
            ("SELECT COUNT(*)", "SELECT pg_catalog.count(*)"),
            ("SELECT trim(' a')", "SELECT pg_catalog.btrim(' a')"),
            ("SELECT coalesce(1, 2)", "SELECT coalesce(1, 2)"),
            (
                "SELECT position('a' IN 'ba')",
                "SELECT pg_catalog.strpos('ba', 'a')",
            ),
            (
                "SELECT n FROM generate_series(1, 3) n",
                r#"SELECT "n" FROM LATERAL (SELECT pg_catalog.generate_series(1, 3) AS "n") AS "n""#,
            ),
        ],
    );
}

#[test]
fn parameters_become_literals() {
    assert_prints(
        BOTH,
        &[
            ("SELECT 1 - :number AS n", r#"SELECT 1 - (-1) AS "n""#),
            (
                "SELECT 1 IN (:list) AS n",
                r#"SELECT 1 IN ((1), 'a') AS "n""#,
            ),
        ],
    );
    assert_prints(
        &[Sqlite],
        &[
            ("SELECT :text AS t", r#"SELECT 'it''s \' AS "t""#),
            (
                "SELECT 1 NOT IN (:none) AS n",
                r#"SELECT 1 NOT IN () AS "n""#,
            ),
        ],
    );
    assert_prints(
        &[Postgres],
        &[
            ("SELECT :text", r"SELECT E'it''s \\'"),
            ("SELECT 1 NOT IN (:none)", "SELECT 1 <> ALL('{}')"),
            ("SELECT 1 = ANY(:list)", r#"SELECT 1 = ANY('{"1","a"}')"#),
        ],
    );
}

#[test]
fn a_hidden_column_is_not_in_the_table_that_is_printed() {
    assert_prints(
        BOTH,
        &[(
            "SELECT * FROM cards",
            r#"SELECT * FROM (SELECT routegate_row."id" AS "id" FROM "main"."cards" routegate_row) AS "cards""#,
        )],
    );
}

#[test]
fn a_scope_is_applied_behind_a_fence() {
    let query = "SELECT * FROM shops";
    let rows = r#"SELECT routegate_row."id" AS "id", routegate_row."region" AS "region" FROM "main"."shops" routegate_row"#;
    let on_sqlite = format!(
        r#"SELECT * FROM ({rows} WHERE routegate_row."region" IN (?1) LIMIT -1 OFFSET 0) AS "shops""#
    );
    let on_postgres = format!(
        r#"SELECT * FROM (({rows} WHERE routegate_row."region" IN ($1)) UNION ALL {rows} WHERE false OFFSET 0) AS "shops""#
    );
    assert_prints(&[Sqlite], &[(query, &on_sqlite)]);
    assert_prints(&[Postgres], &[(query, &on_postgres)]);
}

#[test]
fn only_a_safe_condition_is_copied_into_the_fence() {
    assert_prints(
        &[Sqlite],
        &[(
            "SELECT 1 AS n FROM shops WHERE 5 = id AND abs(id) = 7",
            r#"SELECT 1 AS "n" FROM (SELECT routegate_row."id" AS "id", routegate_row."region" AS "region" FROM "main"."shops" routegate_row WHERE (routegate_row."region" IN (?2)) AND routegate_row."id" = ?1 ORDER BY routegate_row."id" LIMIT -1 OFFSET 0) AS "shops" WHERE ?1 = "id" AND abs("id") = 7"#,
        )],
    );
}

#[test]
fn lookups_of_different_rows_share_one_statement() {
    let guard = Guard::on(Postgres);
    let print = |id: &str, regions: &str| {
        let query = format!("SELECT * FROM shops WHERE id = {id} AND region IN ({regions})");
        guard.print(&query).unwrap()
    };
    assert_eq!(print("5", "'a'"), print(":number", ":text"));
}

/// The shorter queries are printed on the thread's own stack, and the longer ones on a new stack.
#[test]
fn no_depth_of_a_query_overflows_a_small_stack() {
    let guard = Guard::on(Postgres);
    let forms = [
        ("NOT ", ""),
        ("- ", ""),
        ("", " + 1"),
        ("", "::int"),
        ("", " NOTNULL"),
        ("(", ")"),
        ("(SELECT ", ")"),
        ("abs(", ")"),
        ("CASE WHEN ", " THEN 1 END"),
    ];
    let print_all = || {
        for (opening, closing) in forms {
            for depth in 0..80 {
                let query = format!("SELECT {}1{}", opening.repeat(depth), closing.repeat(depth));
                let printed = guard.print(&query);
                assert!(printed.is_ok() || depth > 10, "{query}: {printed:?}");
            }
        }
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(1 << 20);
        thread.spawn_scoped(scope, print_all).unwrap();
    });
}

#[test]
fn a_common_table_sees_itself_only_where_the_engine_would() {
    let query = "WITH items AS (SELECT * FROM items) SELECT * FROM items";
    let printed = |inner| {
        format!(
            r#"WITH routegate_with_1 AS (SELECT * FROM {inner} AS "items") SELECT * FROM routegate_with_1 AS "items""#
        )
    };
    assert_prints(&[Sqlite], &[(query, &printed("routegate_with_1"))]);
    assert_prints(&[Postgres], &[(query, &printed(r#""main"."items""#))]);
}

#[test]
fn anything_but_one_select_is_refused() {
    assert_refuses(
        BOTH,
        &[
            ("DELETE FROM items", "NotOneSelect"),
            ("SELECT 1; SELECT 2", "NotOneSelect"),
            ("SELECT * FROM items FOR UPDATE", "NotOneSelect"),
            (
                "WITH d AS (DELETE FROM items RETURNING id) SELECT * FROM d",
                "NotOneSelect",
            ),
            ("SELECT * INTO copy FROM items", "Unlisted"),
            ("SELECT 'open", "NotSql"),
        ],
    );
}

#[test]
fn a_table_that_the_caller_may_not_read_does_not_exist() {
    assert_refuses(
        BOTH,
        &[
            ("SELECT * FROM salaries", "NoSuchTable"),
            ("SELECT * FROM unlisted", "NoSuchTable"),
            ("SELECT (SELECT 1 FROM sqlite_schema)", "NoSuchTable"),
            (
                "SELECT * FROM items JOIN pg_catalog.pg_class ON true",
                "NoSuchTable",
            ),
        ],
    );
}

#[test]
fn unlisted_functions_types_and_names_are_refused() {
    assert_refuses(
        BOTH,
        &[
            ("SELECT pg_sleep(1)", r#"Unlisted("pg_sleep()")"#),
            (
                "SELECT load_extension('x')",
                r#"Unlisted("load_extension()")"#,
            ),
            ("SELECT public.lower('A')", r#"Unlisted("public.lower()")"#),
            ("SELECT CAST('items' AS regclass)", "Unlisted"),
            (
                "SELECT Routegate_row.pin FROM cards",
                r#"Unlisted("Routegate_row")"#,
            ),
            ("SELECT :missing", r#"NoValue("missing")"#),
        ],
    );
}

#[test]
fn the_forms_of_the_other_engine_are_refused() {
    assert_refuses(
        &[Sqlite],
        &[
            ("SELECT 1::text", r#"OtherDialect { what: "::""#),
            (
                "SELECT EXTRACT(year FROM 1)",
                r#"OtherDialect { what: "EXTRACT""#,
            ),
            ("SELECT * FROM generate_series(1, 3)", "OtherDialect"),
            ("SELECT greatest(1, 2)", r#"Unlisted("greatest()")"#),
        ],
    );
    assert_refuses(
        &[Postgres],
        &[
            ("SELECT julianday('now')", r#"Unlisted("julianday()")"#),
            ("SELECT * FROM pg_ls_dir('.')", r#"Unlisted("pg_ls_dir")"#),
        ],
    );
}

#[test]
fn a_query_that_is_too_deep_is_refused() {
    let brackets = format!("SELECT {}1{}", "(".repeat(25), ")".repeat(25));
    let chain = format!("SELECT 1{}", " + 1".repeat(300));
    assert_refuses(BOTH, &[(&brackets, "TooComplex"), (&chain, "TooComplex")]);
}

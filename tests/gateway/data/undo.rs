//! Tests `routegate undo` on the shop.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{Shop, column, object_args};
use crate::support::Engine;

on_both_engines!(
    random_writes_are_all_undone,
    another_users_change_is_never_overwritten,
    undo_previews_its_steps_and_lists_what_it_cannot_do,
    versions_of_format_1_are_read_and_undone,
);

const ROUNDS: usize = 6;

type Write = (&'static str, Value);

/// The gateway refuses some of these writes, as it does for a real agent.
fn any_write() -> impl Strategy<Value = Write> {
    let line = (prop::option::of(1..6_i64), 1..5_i64, 1..9_i64)
        .prop_map(|(id, product, qty)| json!({ "id": id, "product_id": product, "qty": qty }));
    (0..12_u8, 1..5_i64, 1..1000_i64, any::<bool>(), prop::collection::vec(line, 0..4)).prop_map(|(kind, id, number, flag, lines)| {
        let record = json!({ "product_id": id % 2, "since": "2026-01-01", "price": number });
        match kind {
            0 => ("postObject", json!({ "name": "Catalog.Products", "data": { "name": format!("P{number}") } })),
            1 => ("postObject", json!({ "name": "Catalog.Customers", "data": { "name": format!("C{number}") } })),
            2 => ("postObject", json!({ "name": "Document.Order", "data": { "customer_id": 1, "Lines": [{ "product_id": 1, "qty": number }] } })),
            3 => ("putObject", object_args("Catalog.Products", id, json!({ "data": { "price": number } }))),
            4 => ("putObject", object_args("Catalog.Customers", id, json!({ "data": { "name": format!("C{number}") } }))),
            5 | 6 => ("putObject", object_args("Document.Order", if flag { 1 } else { id }, json!({ "data": { "Lines": lines } }))),
            7 => ("setDocumentPosted", object_args("Document.Order", id, json!({ "posted": flag }))),
            8 => ("setDeletionMark", object_args("Document.Order", id, json!({ "mark": flag }))),
            9 => ("writeInformationRegister", json!({ "name": "InformationRegister.Prices", "record": record, "delete": flag })),
            10 => ("setConstant", json!({ "name": "Constant.Currency", "value": format!("X{number}") })),
            _ => ("restoreObjectVersion", object_args("Document.Order", id, json!({ "version": number % 3 + 1 }))),
        }
    })
}

fn random_writes(runner: &mut TestRunner) -> Vec<Write> {
    prop::collection::vec(any_write(), 40)
        .new_tree(runner)
        .unwrap()
        .current()
}

fn random_writes_are_all_undone(engine: Engine) {
    let mut runner = TestRunner::deterministic();
    for _ in 0..ROUNDS {
        let shop = Shop::open(engine);
        let before = shop.dump();
        let made = random_writes(&mut runner)
            .into_iter()
            .filter(|(tool, arguments)| !shop.eva.call(tool, arguments.clone()).is_error())
            .count();
        assert!(made > 15);
        assert_ne!(shop.dump(), before);

        let steps = shop.undo("eva", &["--apply"]);
        assert_eq!(steps.len(), made, "{steps:#?}");
        assert!(
            steps.iter().all(|step| step["action"] != "skip"),
            "{steps:#?}"
        );
        assert_eq!(
            shop.database
                .count("customers WHERE id > 3 AND NOT deleted"),
            0
        );
        assert_eq!(
            shop.database
                .count("orders WHERE id > 2 AND (deleted = 0 OR posted)"),
            0
        );
        assert_eq!(shop.undo("eva", &["--apply"]), [Value::Null; 0]);
        shop.database.run("DELETE FROM order_lines WHERE order_id > 2; DELETE FROM orders WHERE id > 2; DELETE FROM customers WHERE id > 3");
        assert_eq!(shop.dump(), before);
    }
}

fn another_users_change_is_never_overwritten(engine: Engine) {
    let mut runner = TestRunner::deterministic();
    let mut skipped = 0;
    for _ in 0..ROUNDS {
        let shop = Shop::open(engine);
        // This stores the data of each object after Emil's last write to it.
        let mut emils_objects = std::collections::HashMap::new();
        for (turn, (tool, arguments)) in random_writes(&mut runner).into_iter().enumerate() {
            let user = if turn % 4 == 3 { "emil" } else { "eva" };
            let response = shop.user(user).call(tool, arguments.clone());
            if user == "emil" && !response.is_error() {
                emils_objects.insert(
                    (
                        arguments["name"].as_str().unwrap().to_owned(),
                        response.json()["id"].to_string(),
                    ),
                    response.json()["data"].take(),
                );
            }
        }
        skipped += shop
            .undo("eva", &["--apply"])
            .iter()
            .filter(|step| step["action"] == "skip")
            .count();
        for ((name, id), data) in emils_objects {
            let now = shop.eva.call(
                "getObject",
                object_args(
                    &name,
                    serde_json::from_str::<Value>(&id).unwrap(),
                    json!({}),
                ),
            );
            assert_eq!(
                if now.is_error() {
                    Value::Null
                } else {
                    now.json()["data"].take()
                },
                data,
                "{name} {id}"
            );
        }
        let moved = "SELECT order_id, product_id, -qty FROM order_lines JOIN orders o ON o.id = order_id WHERE posted ORDER BY 1, 2, 3";
        assert_eq!(
            shop.database.rows("SELECT * FROM stock ORDER BY 1, 2, 3"),
            shop.database.rows(moved)
        );
    }
    assert!(skipped > ROUNDS);
}

fn undo_previews_its_steps_and_lists_what_it_cannot_do(engine: Engine) {
    let shop = Shop::open(engine);
    let boss = shop.user("boss");
    let put = |user, id: i64| {
        shop.user(user)
            .call(
                "putObject",
                object_args("Catalog.Products", id, json!({ "data": { "note": user } })),
            )
            .json()
    };
    boss.call(
        "callExportFunction",
        json!({ "name": "Pricing.Total", "args": { "id": 1 } }),
    )
    .json();
    boss.call(
        "callExportProcedure",
        json!({ "name": "Prices.Raise", "args": { "by": 1 } }),
    )
    .json();
    assert_eq!(boss.post("/vault", json!({})).status, 200);
    for id in 1..=3 {
        put("boss", id);
    }
    put("emil", 2);
    shop.database
        .run("UPDATE products SET price = 5 WHERE id = 3");
    boss.call(
        "postObject",
        json!({ "name": "Document.Quote", "data": {} }),
    )
    .json();
    shop.eva
        .call(
            "putObject",
            object_args("Document.Order", 1, json!({ "data": { "quote_id": 2 } })),
        )
        .json();

    let before = shop.dump();
    let versions = shop.database.count("routegate_versions");
    let shown = shop
        .server
        .run(&["undo", "--user", "boss", "--since", "1h"])
        .stdout;
    let expected = [
        "postObject Document.Quote 2 (version 1) - Other rows refer",
        "putObject Catalog.Products 3 (version 2) - Another program has changed",
        "putObject Catalog.Products 2 (version 2) - Version 3, by emil",
        "Z putObject Catalog.Products 1 (version 2)",
        "POST /vault - It has no versions",
        "callExportProcedure Prices.Raise - It has no versions",
        "Would undo: 1. Would skip: 5. Nothing was changed",
    ];
    assert_eq!(shown.lines().count(), expected.len(), "{shown}");
    assert!(
        shown
            .lines()
            .zip(expected)
            .all(|(line, part)| line.contains(part)),
        "{shown}"
    );
    assert_eq!(shop.dump(), before);
    assert_eq!(shop.database.count("routegate_versions"), versions);
    assert!(
        shop.server
            .run(&["undo", "--user", "boss", "--since", "2999-01-01", "--apply"])
            .stdout
            .starts_with("No writes")
    );

    assert_eq!(shop.undo("boss", &[]), shop.undo("boss", &["--apply"]));
    assert_eq!(
        shop.database
            .rows("SELECT id, note FROM products ORDER BY id"),
        ["1|", "2|emil", "3|boss"]
    );
    let history = boss
        .call(
            "listObjectHistory",
            object_args("Catalog.Products", 1, json!({})),
        )
        .json();
    assert_eq!(
        column(&history, "event"),
        json!(["initial", "putObject", "undo"])
    );

    shop.undo("emil", &["--apply"]);
    shop.undo("boss", &["--apply"]);
    assert_eq!(
        shop.database.count("products WHERE note IS NULL"),
        2,
        "once the later change is undone, the earlier can be"
    );
}

fn versions_of_format_1_are_read_and_undone(engine: Engine) {
    let shop = Shop::extended(engine, include_str!("../../state/versions_1.sql"), "");
    let history = || {
        shop.eva.call(
            "listObjectHistory",
            object_args("Document.Order", 1, json!({})),
        )
    };
    assert_eq!(history().json()["rows"][0]["data"]["Lines"][0]["qty"], 8);
    assert_eq!(
        history().json()["rows"][1]["time"],
        "2026-01-10T00:00:00.000000Z"
    );
    if engine == Engine::Sqlite {
        assert!(
            shop.server
                .run(&["undo", "--user", "eva", "--since", "2026-01-01", "--apply"])
                .stdout
                .contains("Undone: 1.")
        );
        assert_eq!(
            shop.database.rows("SELECT * FROM stock WHERE order_id = 1"),
            ["1|1|-8"]
        );
    }

    shop.database
        .run("UPDATE routegate_versions SET format = 4");
    let before = shop.dump();
    history().fails_with("INTERNAL");
    shop.eva
        .call(
            "putObject",
            object_args("Document.Order", 1, json!({ "data": { "Lines": [] } })),
        )
        .fails_with("INTERNAL");
    shop.server.wait_for_log("upgrade routegate");
    assert_eq!(shop.dump(), before);
}

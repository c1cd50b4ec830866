//! Tests who may read and write each object, row and column.

use serde_json::json;

use super::{MAP, Shop, column, object_args};
use crate::support::Engine;

on_both_engines!(
    each_object_has_its_readers_and_writers,
    a_row_out_of_scope_does_not_exist,
    no_write_moves_a_row_out_of_scope,
    hidden_columns_are_neither_seen_nor_written,
    history_shows_only_what_was_in_scope,
    posting_needs_the_registers_own_rights_and_scope,
);

#[test]
fn profiles_and_read_only_mode_decide_the_list() {
    let shop = Shop::open(Engine::Sqlite);
    let counts = ["locked", "eva", "boss", "caller"].map(|user| shop.user(user).tools().len());
    assert_eq!(counts, [6, 13, 15, 2]);
    let hints: Vec<_> = shop
        .user("boss")
        .tools()
        .iter()
        .map(|tool| tool["annotations"]["readOnlyHint"] == true)
        .collect();
    assert_eq!(hints, [[true; 6].as_slice(), &[false; 9]].concat());
    assert_eq!(
        shop.user("locked").tool_names(),
        shop.user("boss").tool_names()[..6]
    );

    let before = shop.dump();
    let set = json!({ "name": "Constant.Currency", "value": "USD" });
    shop.user("locked")
        .post("/data/setConstant", set.clone())
        .fails(403, "READ_ONLY");
    shop.user("caller")
        .post("/data/query", json!({ "text": "SELECT 1" }))
        .fails(403, "FORBIDDEN");
    for unrouted in ["/data/undo", "/data/callExportProcedure/Prices.Raise"] {
        shop.user("boss")
            .post(unrouted, json!({}))
            .fails(404, "NOT_FOUND");
    }
    let map = MAP.replace("ENGINE", "sqlite");
    shop.server
        .reload_map(&map.replace("read_only: false", "read_only: true"));
    assert_eq!(shop.user("boss").tools().len(), 6);
    shop.eva
        .call("setConstant", set)
        .fails_with("Tool setConstant is unavailable: read-only mode is on.");
    assert_eq!(shop.dump(), before);

    let overrides = "routes:\n  POST /data/query: { enabled: false }\n  POST /data/getEventLog: { groups: [BOSSES] }";
    shop.server.reload_map(&map.replace("routes:", overrides));
    assert_eq!(
        [shop.eva.tools().len(), shop.user("boss").tools().len()],
        [11, 14]
    );
}

#[test]
fn limit_is_checked_and_truncation_is_reported() {
    let shop = Shop::open(Engine::Sqlite);
    let numbers = json!({ "text": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n" });
    assert_eq!(
        shop.eva.call("query", numbers.clone()).json()["rows"]
            .as_array()
            .unwrap()
            .len(),
        100
    );
    for (tool, mut arguments) in [
        ("query", numbers),
        ("listMetadata", json!({})),
        ("getEventLog", json!({})),
    ] {
        for wrong in [json!(0), json!(-1), json!(1001), json!(2.5), json!("many")] {
            arguments["limit"] = wrong;
            shop.eva.call(tool, arguments.clone()).fails_with("`limit`");
        }
        arguments["limit"] = json!(2);
        let response = shop.eva.call(tool, arguments);
        assert_eq!(response.json()["rows"].as_array().unwrap().len(), 2);
        assert_eq!(response.json()["truncated"], json!(true));
        assert!(response.warning().unwrap().contains("truncated"), "{tool}");
    }
    let complete = shop
        .eva
        .call("listMetadata", json!({ "kind": "Constant", "limit": 2 }));
    assert_eq!(complete.warning(), None);
    assert_eq!(complete.json()["truncated"], json!(false));
}

fn each_object_has_its_readers_and_writers(engine: Engine) {
    let shop = Shop::open(engine);
    let before = shop.dump();
    let names = |user| {
        column(
            &shop
                .user(user)
                .call("listMetadata", json!({ "kind": "Catalog" }))
                .json(),
            "name",
        )
    };
    assert_eq!(
        names("eva"),
        json!(["Catalog.Products", "Catalog.Customers"])
    );
    assert_eq!(names("nomad"), json!(["Catalog.Products"]));
    assert_eq!(names("boss")[2], "Catalog.Salaries");
    shop.eva
        .call("getMetadata", json!({ "name": "Catalog.Salaries" }))
        .fails_with("FORBIDDEN");
    shop.eva
        .call("getMetadata", json!({ "name": "Catalog.Salarie" }))
        .fails_with("listMetadata gives");
    shop.eva
        .call("getMetadata", json!({ "name": "Products" }))
        .fails_with("`Catalog.Products`?");
    for tool in ["getObject", "listObjectHistory"] {
        shop.eva
            .call(tool, object_args("Catalog.Salaries", 1, json!({})))
            .fails_with("FORBIDDEN");
        shop.user("nomad")
            .call(tool, object_args("Catalog.Customers", 1, json!({})))
            .fails_with("has no `region`");
    }
    shop.eva
        .call(
            "putObject",
            object_args("Catalog.Salaries", 1, json!({ "data": {} })),
        )
        .fails_with("FORBIDDEN");
    shop.eva
        .call("setConstant", json!({ "name": "Constant.Vat", "value": 0 }))
        .fails_with("FORBIDDEN");
    for (tool, arguments) in [
        (
            "postObject",
            json!({ "name": "Catalog.Products", "data": { "name": "New" } }),
        ),
        (
            "putObject",
            object_args("Catalog.Products", 1, json!({ "data": { "price": 1 } })),
        ),
        (
            "setDeletionMark",
            object_args("Document.Order", 1, json!({ "mark": true })),
        ),
        (
            "setDocumentPosted",
            object_args("Document.Order", 1, json!({ "posted": false })),
        ),
        (
            "restoreObjectVersion",
            object_args("Document.Order", 1, json!({ "version": 1 })),
        ),
        (
            "setConstant",
            json!({ "name": "Constant.Currency", "value": "USD" }),
        ),
        (
            "writeInformationRegister",
            json!({ "name": "InformationRegister.Prices", "record": {} }),
        ),
    ] {
        shop.user("reader")
            .call(tool, arguments)
            .fails_with("not allowed to write");
    }
    assert_eq!(shop.dump(), before);
    let writable = |user| {
        shop.user(user)
            .call("getMetadata", json!({ "name": "Catalog.Products" }))
            .json()["writable"]
            == true
    };
    assert_eq!(["eva", "reader"].map(writable), [true, false]);
}

fn a_row_out_of_scope_does_not_exist(engine: Engine) {
    let shop = Shop::open(engine);
    shop.user("ursula")
        .call(
            "putObject",
            object_args("Document.Order", 2, json!({ "data": {} })),
        )
        .json();
    let before = shop.dump();
    for (tool, more) in [
        ("getObject", json!({})),
        ("listObjectHistory", json!({})),
        (
            "putObject",
            json!({ "data": { "region": "EU" }, "version": 99 }),
        ),
        ("setDeletionMark", json!({ "mark": true })),
        ("setDocumentPosted", json!({ "posted": false })),
        ("restoreObjectVersion", json!({ "version": 1 })),
    ] {
        let [foreign, missing] = [2, 99].map(|id| {
            shop.eva
                .call(tool, object_args("Document.Order", id, more.clone()))
        });
        foreign.fails_with("NOT_FOUND");
        assert_eq!(foreign.text(), missing.text());
    }
    assert_eq!(shop.dump(), before);
    assert_eq!(
        shop.user("boss")
            .call("getObject", object_args("Document.Order", 2, json!({})))
            .json()["data"]["region"],
        "US"
    );
}

fn no_write_moves_a_row_out_of_scope(engine: Engine) {
    let shop = Shop::open(engine);
    let before = shop.dump();
    for (region, refusal) in [
        (json!("US"), "FORBIDDEN"),
        (json!("eu"), "FORBIDDEN"),
        (json!(null), "`data.region`"),
    ] {
        shop.eva
            .call(
                "putObject",
                object_args(
                    "Catalog.Customers",
                    1,
                    json!({ "data": { "region": region } }),
                ),
            )
            .fails_with("FORBIDDEN");
        let data = json!({ "name": "New", "region": region });
        shop.eva
            .call(
                "postObject",
                json!({ "name": "Catalog.Customers", "data": data }),
            )
            .fails_with(refusal);
    }
    let without_region = json!({ "name": "Catalog.Customers", "data": { "name": "New" } });
    shop.user("boss")
        .call("postObject", without_region)
        .fails_with("`data.region` is required");
    assert_eq!(shop.dump(), before);

    let stolen = json!({ "Lines": [{ "id": 3, "order_id": 2, "product_id": 1, "qty": 9 }] });
    shop.eva
        .call(
            "putObject",
            object_args("Document.Order", 1, json!({ "data": stolen })),
        )
        .json();
    assert_eq!(
        shop.database
            .rows("SELECT order_id, qty FROM order_lines ORDER BY id"),
        ["2|1", "1|9"]
    );

    shop.database.run(match engine {
        Engine::Sqlite => "CREATE TRIGGER moves AFTER UPDATE ON customers BEGIN UPDATE customers SET region = 'US' WHERE id = new.id; END",
        _ => "CREATE FUNCTION moves() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN new.region = 'US'; RETURN new; END$$;
              CREATE TRIGGER moves BEFORE UPDATE ON customers FOR EACH ROW EXECUTE FUNCTION moves()",
    });
    shop.eva
        .call(
            "putObject",
            object_args(
                "Catalog.Customers",
                1,
                json!({ "data": { "name": "Other" } }),
            ),
        )
        .fails_with("outside your scope");
    assert_eq!(
        shop.database
            .rows("SELECT name, region FROM customers WHERE id = 1"),
        ["Harbour Cafe|EU"]
    );
}

fn hidden_columns_are_neither_seen_nor_written(engine: Engine) {
    let shop = Shop::open(engine);
    let put = |name, data| {
        shop.eva
            .call("putObject", object_args(name, 1, json!({ "data": data })))
    };
    let refused = |field: &str| {
        put("Catalog.Customers", json!({ field: "x" }))
            .text()
            .replace(field, "?")
    };
    assert_eq!(refused("card_no"), refused("iban_no"));
    assert!(!refused("card_n").contains("did you mean"));
    put(
        "Document.Order",
        json!({ "Lines": [{ "product_id": 1, "qty": 1, "cost": 1 }] }),
    )
    .fails_with("`data.Lines[0].cost` is not a field");

    let price = json!({ "product_id": 1, "since": "2026-01-01", "price": 950 });
    let lines = json!([{ "id": 1, "product_id": 1, "qty": 5 }, { "product_id": 2, "qty": 1 }, { "product_id": 3, "qty": 1 }]);
    let responses = [
        put("Catalog.Customers", json!({ "name": "" })),
        put("Catalog.Customers", json!({ "name": "Renamed" })),
        put("Document.Order", json!({ "Lines": lines })),
        shop.eva.call(
            "writeInformationRegister",
            json!({ "name": "InformationRegister.Prices", "record": price }),
        ),
        shop.eva.call(
            "setConstant",
            json!({ "name": "Constant.Currency", "value": "USD" }),
        ),
        shop.eva
            .call("getMetadata", json!({ "name": "Catalog.Customers" })),
        shop.eva
            .call("getMetadata", json!({ "name": "Document.Order" })),
        shop.eva
            .call("getMetadata", json!({ "name": "Constant.Currency" })),
        shop.eva.call(
            "listObjectHistory",
            object_args("Catalog.Customers", 1, json!({})),
        ),
        shop.eva.call(
            "listObjectHistory",
            object_args("Document.Order", 1, json!({})),
        ),
        shop.eva.call(
            "listObjectHistory",
            object_args("Constant.Currency", 0, json!({})),
        ),
        shop.eva.call(
            "getEventLog",
            json!({ "event": "putObject", "comment": "conflicts" }),
        ),
    ];
    responses[0].fails_with("CONFLICT");
    for response in &responses {
        assert!(
            ["SECRET", ":777", "card_no", "cost", "margin", "api_key"]
                .iter()
                .all(|word| !response.text().contains(word)),
            "{response:?}"
        );
    }
    assert!(responses[1..].iter().all(|response| !response.is_error()));
    assert_eq!(
        shop.database
            .rows("SELECT qty, cost FROM order_lines WHERE order_id = 1 ORDER BY id"),
        ["5|777001", "1|777002", "1|"]
    );
    assert_eq!(
        shop.database
            .rows("SELECT price, source, margin FROM prices"),
        ["950||777004"]
    );

    shop.database
        .run("UPDATE customers SET card_no = 'newer' WHERE id = 1");
    shop.eva
        .call(
            "restoreObjectVersion",
            object_args("Catalog.Customers", 1, json!({ "version": 1 })),
        )
        .json();
    assert_eq!(
        shop.database
            .rows("SELECT name, card_no FROM customers WHERE id = 1"),
        ["Harbour Cafe|newer"]
    );
}

fn history_shows_only_what_was_in_scope(engine: Engine) {
    let shop = Shop::open(engine);
    let moved = json!({ "data": { "name": "Diner", "region": "EU" } });
    shop.user("boss")
        .call("putObject", object_args("Catalog.Customers", 2, moved))
        .json();
    let history = |user| {
        shop.user(user).call(
            "listObjectHistory",
            object_args("Catalog.Customers", 2, json!({})),
        )
    };
    assert_eq!(column(&history("eva").json(), "version"), json!([2]));
    assert_eq!(
        column(&history("boss").json(), "event"),
        json!(["initial", "putObject"])
    );
    history("ursula").fails_with("NOT_FOUND");
    let restore = |user| {
        shop.user(user).call(
            "restoreObjectVersion",
            object_args("Catalog.Customers", 2, json!({ "version": 1 })),
        )
    };
    restore("eva").fails_with("no version 1");
    restore("ursula").fails_with("NOT_FOUND");
    assert_eq!(
        shop.database
            .rows("SELECT region FROM customers WHERE id = 2"),
        ["EU"]
    );
}

fn posting_needs_the_registers_own_rights_and_scope(engine: Engine) {
    let script = "
        CREATE TABLE bills (id {counter}, region TEXT, posted INTEGER);
        CREATE TABLE debts (bill INTEGER, region TEXT);
        CREATE TABLE ledger (bill INTEGER, amount INTEGER);
        INSERT INTO bills (region) VALUES ('EU'), ('US');";
    let objects = "
    Document.Bill: { table: bills, posted: posted, movements: { AccumulationRegister.Debts: 'SELECT region FROM bills WHERE id = :id' } }
    Document.Entry: { table: bills, posted: posted, movements: { AccumulationRegister.Ledger: 'SELECT :id AS amount' } }
    AccumulationRegister.Debts: { table: debts, recorder: bill, scope: { region: caller.region } }
    AccumulationRegister.Ledger: { table: ledger, recorder: bill, write: [BOSSES] }";
    let shop = Shop::extended(engine, script, objects);
    let post = |user, name, id: i64, posted| {
        shop.user(user).call(
            "setDocumentPosted",
            object_args(name, id, json!({ "posted": posted })),
        )
    };
    post("eva", "Document.Bill", 2, true).fails_with("outside your scope");
    post("ursula", "Document.Bill", 2, true).json();
    post("eva", "Document.Bill", 2, false).fails_with("outside your scope");
    post("eva", "Document.Entry", 1, true)
        .fails_with("not allowed to write `AccumulationRegister.Ledger`");
    post("boss", "Document.Entry", 1, true).json();
    assert_eq!(
        shop.database.rows("SELECT * FROM debts, ledger"),
        ["2|US|1|1"]
    );
}

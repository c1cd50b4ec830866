//! Tests the tools that write objects.

use std::thread;

use serde_json::json;

use super::{Shop, column, object_args};
use crate::support::Engine;

on_both_engines!(
    a_failure_halfway_leaves_nothing,
    only_one_concurrent_writer_of_a_version_wins,
    what_another_program_wrote_is_stored_first,
    all_errors_in_the_data_are_reported_at_once,
    a_response_can_be_sent_back_unchanged,
    a_register_record_is_replaced_deleted_and_restored,
    constants_share_a_row_and_a_scope_gives_each_caller_its_own,
    each_kind_of_object_points_to_its_tool,
    a_delete_never_cascades,
    sections_with_no_key_or_a_numbered_one_are_replaced,
    documents_that_share_a_register_never_take_each_others_rows,
);

fn a_failure_halfway_leaves_nothing(engine: Engine) {
    let shop = Shop::open(engine);
    let before = shop.dump();
    let second_line_fails = json!({ "day": "2026-04-01", "Lines": [{ "product_id": 1, "qty": 1 }, { "product_id": 99, "qty": 1 }] });
    let posting_fails = json!({ "day": "2026-04-01", "Lines": [{ "product_id": 1, "qty": 5000 }] });
    shop.eva
        .call(
            "postObject",
            json!({ "name": "Document.Order", "data": second_line_fails }),
        )
        .fails_with("CONFLICT");
    for data in [second_line_fails, posting_fails] {
        shop.eva
            .call(
                "putObject",
                object_args("Document.Order", 1, json!({ "data": data })),
            )
            .fails_with("Nothing was written");
    }
    assert_eq!(shop.dump(), before);
    assert_eq!(
        shop.eva
            .call(
                "listObjectHistory",
                object_args("Document.Order", 1, json!({}))
            )
            .json()["rows"],
        json!([])
    );

    shop.eva
        .call(
            "setConstant",
            json!({ "name": "Constant.Currency", "value": "EUR" }),
        )
        .json();
    shop.database
        .run("CREATE UNIQUE INDEX blocks_versions ON routegate_versions (version)");
    shop.eva
        .call(
            "putObject",
            object_args("Document.Order", 1, json!({ "data": { "Lines": [] } })),
        )
        .fails_with("CONFLICT");
    assert_eq!(
        shop.dump(),
        before,
        "a write whose version cannot be stored is not made"
    );
}

fn only_one_concurrent_writer_of_a_version_wins(engine: Engine) {
    let shop = Shop::open(engine);
    let together = |path: &str, body: &(dyn Fn(i64) -> serde_json::Value + Sync)| {
        let mut statuses: Vec<_> = thread::scope(|scope| {
            let send = |writer| shop.user("eva").post(path, body(writer)).status;
            let running: Vec<_> = (0..6)
                .map(|writer| scope.spawn(move || send(writer)))
                .collect();
            running
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        statuses.sort_unstable();
        statuses
    };
    let record = |price| json!({ "name": "InformationRegister.Prices", "record": { "product_id": 2, "since": "2026-05-01", "price": price } });
    assert_eq!(
        together("/data/writeInformationRegister", &record),
        [200; 6],
        "also while the table of versions is being made"
    );
    for version in 1..=4 {
        let put = |qty| {
            object_args(
                "Document.Order",
                1,
                json!({ "version": version, "data": { "Lines": [{ "product_id": 1, "qty": qty }] } }),
            )
        };
        assert_eq!(
            together("/data/putObject", &put),
            [200, 409, 409, 409, 409, 409]
        );
        assert_eq!(
            shop.database
                .rows("SELECT -qty FROM stock WHERE order_id = 1"),
            shop.database
                .rows("SELECT qty FROM order_lines WHERE order_id = 1")
        );
    }
}

fn what_another_program_wrote_is_stored_first(engine: Engine) {
    let shop = Shop::open(engine);
    let call = |tool, more| {
        shop.eva
            .call(tool, object_args("Catalog.Products", 1, more))
    };
    assert_eq!(
        call("putObject", json!({ "version": 1, "data": { "price": 1 } })).json()["version"],
        2
    );
    shop.database
        .run("UPDATE products SET price = 2 WHERE id = 1");
    call("putObject", json!({ "version": 2, "data": { "price": 3 } }))
        .fails_with("now at version 3");
    assert_eq!(call("getObject", json!({})).json()["version"], 3);
    call("putObject", json!({ "data": { "price": 3 } })).json();
    let history = call("listObjectHistory", json!({})).json();
    assert_eq!(
        column(&history, "event"),
        json!(["initial", "putObject", "external", "putObject"])
    );
    assert_eq!(column(&history, "user"), json!([null, "eva", null, "eva"]));
    assert_eq!(
        call("restoreObjectVersion", json!({ "version": 3 })).json()["data"]["price"],
        2
    );
    call("restoreObjectVersion", json!({ "version": 9 })).fails_with("no version 9");

    let latest = call("listObjectHistory", json!({ "limit": 2 }));
    assert!(latest.warning().unwrap().contains("`before`"));
    assert_eq!(column(&latest.json(), "version"), json!([4, 5]));
    assert_eq!(
        column(
            &call("listObjectHistory", json!({ "before": 4 })).json(),
            "version"
        ),
        json!([1, 2, 3])
    );
}

fn all_errors_in_the_data_are_reported_at_once(engine: Engine) {
    let shop = Shop::open(engine);
    let data = json!({ "id": 7, "dya": "x", "day": "soon", "posted": false, "deleted": true, "Lines": [{ "qty": 1.5 }, 3] });
    let refused = shop.eva.call(
        "putObject",
        object_args("Document.Order", 1, json!({ "data": data })),
    );
    for error in [
        "`data.id` cannot be set or changed",
        "`data.dya` is not a field of this object (did you mean `day`?)",
        "`data.day` must be a date",
        "`data.posted` is changed only by setDocumentPosted",
        "`data.deleted` is changed only by setDeletionMark",
        "`data.Lines[0].product_id` is required",
        "`data.Lines[0].qty` must be an integer",
        "`data.Lines[1]` must be a JSON object",
    ] {
        refused.fails_with(error);
    }
    let create = |data| {
        shop.eva.call(
            "postObject",
            json!({ "name": "Catalog.Products", "data": data }),
        )
    };
    create(json!({})).fails_with("`data.name` is required");
    create(json!({ "name": "x".repeat(21) })).fails_with("<= 20 characters");
    create(json!({ "name": "Assam" })).fails_with("CONFLICT");
    assert_eq!(
        create(json!({ "id": null, "name": "'); DROP \"x\" --?$1" })).json()["data"]["name"],
        "'); DROP \"x\" --?$1"
    );
    shop.eva
        .call(
            "getObject",
            object_args("Catalog.Products", "1 OR 1=1", json!({})),
        )
        .fails_with("`id` must be an integer");

    shop.eva
        .call(
            "setDeletionMark",
            object_args("Document.Order", 1, json!({ "mark": true })),
        )
        .json();
    shop.eva
        .call(
            "setDocumentPosted",
            object_args("Document.Order", 1, json!({ "posted": true })),
        )
        .fails_with("CONFLICT: A document that is marked");
}

fn a_response_can_be_sent_back_unchanged(engine: Engine) {
    let shop = Shop::open(engine);
    let before = shop.dump();
    let mut order = shop
        .eva
        .call("getObject", object_args("Document.Order", "1", json!({})))
        .json();
    order["name"] = json!("Document.Order");
    assert_eq!(
        shop.eva.call("putObject", order.clone()).json()["data"],
        order["data"]
    );
    assert_eq!(shop.dump(), before);

    let lines = json!({ "Lines": [{ "id": 2, "product_id": 2, "qty": 1 }] });
    let replaced = shop
        .eva
        .call(
            "putObject",
            object_args("Document.Order", 1, json!({ "data": lines })),
        )
        .json();
    assert_eq!(
        replaced["data"]["Lines"],
        json!([{ "id": 2, "product_id": 2, "qty": 1, "remark": "none" }])
    );
}

fn a_register_record_is_replaced_deleted_and_restored(engine: Engine) {
    const PRICES: &str = "InformationRegister.Prices";
    let shop = Shop::open(engine);
    let write = |record, delete| {
        shop.eva.call(
            "writeInformationRegister",
            json!({ "name": PRICES, "record": record, "delete": delete }),
        )
    };
    let id = json!({ "product_id": 1, "since": "2026-06-01" });
    assert_eq!(
        write(
            json!({ "product_id": 1, "since": "01.06.2026", "price": 1 }),
            false
        )
        .json()["id"],
        id
    );
    assert_eq!(
        write(
            json!({ "product_id": "1", "since": "2026-06-01", "price": 2 }),
            false
        )
        .json()["version"],
        2
    );
    write(json!({ "product_id": 1, "price": 2 }), true).fails_with("`record.since` is required");
    write(id.clone(), false).fails_with("`record.price` is required");
    assert_eq!(
        shop.database
            .rows("SELECT price FROM prices ORDER BY since"),
        ["900", "2"]
    );

    assert_eq!(
        write(id.clone(), true).json(),
        json!({ "id": id, "version": 3, "data": null })
    );
    write(id.clone(), true).fails_with("NOT_FOUND");
    shop.eva
        .call("getObject", object_args(PRICES, 1, json!({})))
        .fails_with("an object with `product_id`, `since`");
    assert_eq!(
        column(
            &shop
                .eva
                .call(
                    "listObjectHistory",
                    object_args(PRICES, id.clone(), json!({}))
                )
                .json(),
            "version"
        ),
        json!([1, 2, 3])
    );
    shop.eva
        .call(
            "restoreObjectVersion",
            object_args(PRICES, id.to_string(), json!({ "version": 1 })),
        )
        .json();
    assert_eq!(
        shop.database
            .rows("SELECT price FROM prices ORDER BY since"),
        ["900", "1"]
    );
}

fn constants_share_a_row_and_a_scope_gives_each_caller_its_own(engine: Engine) {
    let objects =
        "    Constant.Motto: { table: mottos, column: motto, scope: { region: caller.region } }";
    let shop = Shop::extended(
        engine,
        "CREATE TABLE mottos (region TEXT, motto TEXT);",
        objects,
    );
    let set = |user, name, value| {
        shop.user(user)
            .call("setConstant", json!({ "name": name, "value": value }))
    };
    assert_eq!(
        set("eva", "Constant.Currency", json!("USD")).json(),
        json!({ "id": null, "version": 2, "data": { "currency": "USD" } })
    );
    set("boss", "Constant.Vat", json!(null)).json();
    assert_eq!(
        shop.eva
            .call(
                "getObject",
                object_args("Constant.Currency", json!(null), json!({}))
            )
            .json()["version"],
        2
    );
    assert_eq!(
        shop.eva
            .call("query", json!({ "text": "SELECT * FROM settings" }))
            .json()["rows"],
        json!([{ "currency": "USD", "vat": null }])
    );

    for (user, motto) in [("eva", "one"), ("ursula", "two"), ("emil", "three")] {
        set(user, "Constant.Motto", json!(motto)).json();
    }
    set("boss", "Constant.Motto", json!("all")).fails_with("More than one row");
    assert_eq!(
        shop.database.rows("SELECT * FROM mottos ORDER BY region"),
        ["EU|three", "US|two"]
    );
    assert_eq!(
        column(
            &shop
                .user("ursula")
                .call(
                    "listObjectHistory",
                    object_args("Constant.Motto", 0, json!({}))
                )
                .json(),
            "user"
        ),
        json!(["ursula"])
    );
}

fn each_kind_of_object_points_to_its_tool(engine: Engine) {
    let shop = Shop::open(engine);
    for (tool, arguments, advice) in [
        (
            "postObject",
            json!({ "name": "InformationRegister.Prices", "data": {} }),
            "Use writeInformationRegister",
        ),
        (
            "putObject",
            object_args("Constant.Currency", 1, json!({ "data": {} })),
            "Use setConstant",
        ),
        (
            "setConstant",
            json!({ "name": "Catalog.Products", "value": 1 }),
            "Use putObject",
        ),
        (
            "writeInformationRegister",
            json!({ "name": "AccumulationRegister.Stock", "record": {} }),
            "only when a document is posted",
        ),
        (
            "setDocumentPosted",
            object_args("Document.Quote", 1, json!({ "posted": true })),
            "cannot be posted",
        ),
        (
            "setDeletionMark",
            object_args("Catalog.Products", 1, json!({ "mark": true })),
            "has no deletion mark",
        ),
        (
            "getObject",
            object_args("AccumulationRegister.Stock", 1, json!({})),
            "Read them with query",
        ),
    ] {
        shop.eva.call(tool, arguments).fails_with(advice);
    }
}

fn a_delete_never_cascades(engine: Engine) {
    let script = "CREATE TABLE shipments (line INTEGER REFERENCES order_lines ON DELETE CASCADE); INSERT INTO shipments VALUES (1);";
    let shop = Shop::extended(engine, script, "");
    let put = |lines| {
        shop.eva.call(
            "putObject",
            object_args("Document.Order", 1, json!({ "data": { "Lines": lines } })),
        )
    };
    put(json!([])).fails_with("Other rows refer");
    put(json!([{ "id": 1, "product_id": 1, "qty": 7 }])).json();
    assert_eq!(
        [
            shop.database.count("shipments"),
            shop.database.count("order_lines WHERE order_id = 1")
        ],
        [1, 1]
    );
}

fn sections_with_no_key_or_a_numbered_one_are_replaced(engine: Engine) {
    let script = "
        CREATE TABLE plans (year INTEGER, code TEXT, PRIMARY KEY (year, code));
        CREATE TABLE tags (y INTEGER, c TEXT, tag TEXT, weight INTEGER);
        CREATE TABLE steps (y INTEGER, c TEXT, n INTEGER, task TEXT, weight INTEGER, PRIMARY KEY (y, c, n));
        INSERT INTO plans VALUES (2026, 'a'), (2026, 'b');
        INSERT INTO tags VALUES (2026, 'a', 'x', 1), (2026, 'a', 'x', 2), (2026, 'b', 'x', 3);
        INSERT INTO steps VALUES (2026, 'a', 1, 'dig', 4), (2026, 'a', 2, 'sow', 5);";
    let objects = "    Catalog.Plans: { table: plans, hide: weight, sections: { Tags: { table: tags, owner: [y, c] }, Steps: { table: steps, owner: [y, c] } } }";
    let shop = Shop::extended(engine, script, objects);
    let dump = || {
        shop.database
            .rows("SELECT c, tag, weight FROM tags UNION ALL SELECT c, task, weight FROM steps ORDER BY 1, 2, 3")
    };
    let before = dump();
    let data = json!({ "Tags": [{ "tag": "new" }, { "tag": "x" }], "Steps": [{ "n": 2, "task": "water" }, { "n": 3, "task": "reap" }] });
    let changed = shop
        .eva
        .call(
            "putObject",
            object_args(
                "Catalog.Plans",
                json!({ "year": 2026, "code": "a" }),
                json!({ "data": data }),
            ),
        )
        .json();
    assert_eq!(
        [&changed["data"]["Tags"], &changed["data"]["Steps"]],
        [&data["Tags"], &data["Steps"]]
    );
    assert_eq!(dump(), ["a|new|", "a|reap|", "a|water|5", "a|x|1", "b|x|3"]);
    shop.undo("eva", &["--apply"]);
    assert_eq!(dump(), before);
}

fn documents_that_share_a_register_never_take_each_others_rows(engine: Engine) {
    let objects = "    Document.Return:
      table: returns
      posted: posted
      movements: { AccumulationRegister.Stock: 'SELECT 1 AS product_id, 1 AS qty FROM returns WHERE id = :id' }";
    let script = "CREATE TABLE returns (id INTEGER PRIMARY KEY, posted INTEGER); INSERT INTO returns VALUES (1, 0), (50, 0);";
    let shop = Shop::extended(engine, script, objects);
    shop.server.wait_for_log("shared-recorder");
    let post = |id: i64, posted| {
        shop.eva.call(
            "setDocumentPosted",
            object_args("Document.Return", id, json!({ "posted": posted })),
        )
    };
    post(1, true).fails_with("same id");
    post(1, false).fails_with("same id");
    post(50, true).json();
    assert_eq!(shop.database.count("stock"), 4);
}

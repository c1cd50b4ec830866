//! Tests how the `data` section is checked against its database.

use serde_json::json;

use super::{MAP, Shop, column, object_args, project, shop_database};
use crate::support::{Engine, Project, eventually, free_port};

on_both_engines!(
    a_name_that_the_database_lacks_is_an_error,
    a_renamed_hidden_column_stays_hidden,
    the_importer_makes_a_section_that_serves,
);

fn a_name_that_the_database_lacks_is_an_error(engine: Engine) {
    let database = shop_database(engine, "");
    for (right, wrong, message) in [
        (
            "hide: [card_no]",
            "hide: [card_nr]",
            "did you mean `card_no`?",
        ),
        ("hide: [card_no]", "hide: [id]", "cannot be hidden"),
        ("table: quotes", "table: qoutes", "did you mean `quotes`?"),
        ("owner: order_id", "owner: order", "has no column `order`"),
        (
            "{ region: caller.region }",
            "{ area: caller.region }",
            "has no column `area`",
        ),
        (
            "posted: posted",
            "posted: region",
            "cannot be set to true and false",
        ),
        ("column: vat", "column: tax", "has no column `tax`"),
        (
            "-qty AS qty FROM",
            "-qty AS qyt FROM",
            "`stock` has no column `qyt`",
        ),
        (", -qty AS qty FROM", " FROM", "needs `qty`"),
        (
            "-qty AS qty FROM",
            "-amount AS qty FROM",
            "rejects this query",
        ),
    ] {
        let map = MAP.replacen(right, wrong, 1);
        // Loading a map waits only a second for the database and then goes on without it. That can
        // happen on a busy machine.
        let load = || {
            Some(project(&database, &map).run(&["call", "listMetadata"]))
                .filter(|run| run.status != 0)
        };
        let run = eventually(wrong, load);
        let line = map
            .lines()
            .position(|line| line.contains(wrong) && !MAP.contains(&format!("{line}\n")))
            .unwrap()
            + 1;
        assert_eq!(run.status, 1, "{wrong}: {}", run.stderr);
        assert!(run.stderr.contains(message), "{wrong}: {}", run.stderr);
        assert!(
            run.stderr.contains(&format!("routes.yaml:{line}:")),
            "{wrong}: {}",
            run.stderr
        );
    }
}

fn a_renamed_hidden_column_stays_hidden(engine: Engine) {
    let shop = Shop::open(engine);
    shop.database
        .run("ALTER TABLE customers RENAME COLUMN card_no TO card");
    eventually("the change of schema to be noticed", || {
        let response = shop
            .eva
            .call("query", json!({ "text": "SELECT * FROM customers" }));
        assert!(!response.text().contains("SECRET"));
        std::thread::sleep(std::time::Duration::from_millis(50));
        response.text().contains("SOURCE_UNAVAILABLE").then_some(())
    });
    shop.server.wait_for_log("has no column `card_no`");
    shop.server.reload_map(
        &MAP.replace("ENGINE", engine.key())
            .replace("[card_no]", "[card]"),
    );
    assert!(
        !shop
            .eva
            .call("getObject", object_args("Catalog.Customers", 1, json!({})))
            .json()
            .to_string()
            .contains("SECRET")
    );
}

#[test]
fn a_database_that_is_down_does_not_stop_the_start() {
    let address = format!("postgres://nobody@127.0.0.1:{}/none", free_port());
    let server = Project::new(&MAP.replace("ENGINE", "postgres"))
        .env("DB", &address)
        .serve();
    server.wait_for_log("`data` cannot be checked");
    server
        .bearer("eva")
        .post("/data/query", json!({ "text": "SELECT 1" }))
        .fails(503, "SOURCE_UNAVAILABLE");
}

fn the_importer_makes_a_section_that_serves(engine: Engine) {
    let shop = Shop::open(engine);
    shop.eva
        .call(
            "setConstant",
            json!({ "name": "Constant.Currency", "value": "USD" }),
        )
        .json();
    let import = |flags: &[&str]| {
        shop.server
            .run(&[&["import", "database", &shop.database.address()], flags].concat())
            .stdout
    };
    let map = import(&["--data"]);
    assert!(!(import(&[]) + &map).contains("routegate_versions"));
    let project = Project::new(&map)
        .env("AGENT_TOKEN", "agent")
        .env("DATABASE_PASSWORD", "secret");
    assert_eq!(project.run(&["lint"]).stdout, "No problems found.\n");
    let server = project.serve();
    let agent = server.bearer("agent");
    assert_eq!(agent.tools().len(), 6);
    assert_eq!(
        column(
            &agent
                .call("listMetadata", json!({ "kind": "Document" }))
                .json(),
            "name"
        ),
        json!(["Document.Orders"])
    );
    let described = |name| agent.call("getMetadata", json!({ "name": name })).json();
    let order = described("Document.Orders");
    let prices = described("InformationRegister.Prices");
    assert_eq!(
        [
            &order["posted"],
            &order["deletion_mark"],
            &prices["period"],
            &prices["dimensions"][0]
        ],
        ["posted", "deleted", "since", "product_id"]
    );
    assert_eq!(
        agent
            .call("getObject", object_args("Document.Orders", 1, json!({})))
            .json()["data"]["OrderLines"][1]["remark"],
        "gift"
    );
}

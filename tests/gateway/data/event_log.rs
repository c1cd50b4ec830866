//! Tests `getEventLog`.

use serde_json::{Value, json};

use super::{MAP, column, object_args, project, shop_database};
use crate::support::Engine;

on_both_engines!(the_event_log_is_filtered_and_private);

fn the_event_log_is_filtered_and_private(engine: Engine) {
    let database = shop_database(engine, "");
    let state = if engine == Engine::Postgres {
        "state: { postgres: '${DB}' }"
    } else {
        ""
    };
    let server = project(&database, &format!("{MAP}{state}")).serve();
    let [eva, emil, boss] = ["eva", "emil", "boss"].map(|user| server.bearer(user));
    eva.call("getObject", object_args("Catalog.Products", 1, json!({})))
        .json();
    emil.call("getObject", object_args("Catalog.Salaries", 1, json!({})))
        .fails_with("FORBIDDEN");
    eva.call(
        "putObject",
        object_args("catalog.products", 1, json!({ "data": { "Цена[*]": 1 } })),
    )
    .fails_with("INVALID_ARGUMENT");
    database.run("ALTER TABLE quotes RENAME TO gone");
    assert!(
        eva.call("getObject", object_args("Document.Quote", 1, json!({})))
            .is_error()
    );
    database.run("ALTER TABLE gone RENAME TO quotes");

    let all = boss.call("getEventLog", json!({})).json();
    assert_eq!(
        column(&all, "level"),
        json!(["info", "warning", "warning", "error"])
    );
    let time = |index: usize| all["rows"][index]["time"].as_str().unwrap();
    let users = |mut filter: Value| {
        filter["to"] = filter.get("to").cloned().unwrap_or(json!(time(3)));
        column(&boss.call("getEventLog", filter).json(), "user")
    };
    assert_eq!(users(json!({ "level": "warning" })), json!(["emil", "eva"]));
    assert_eq!(
        users(json!({ "event": "getObject", "user": "eva" })),
        json!(["eva", "eva"])
    );
    assert_eq!(
        users(json!({ "metadata": "CATALOG.PRODUCTS" })),
        json!(["eva", "eva"])
    );
    assert_eq!(users(json!({ "comment": "a.цЕНА[*]`" })), json!(["eva"]));
    assert_eq!(users(json!({ "comment": "n.t" })), json!([]));
    assert_eq!(
        users(json!({ "from": time(1), "to": time(2) })),
        json!(["emil", "eva"])
    );
    assert_eq!(
        users(json!({ "from": "1h", "to": time(1)[..10], "user": "emil" })),
        json!(["emil"])
    );
    boss.call("getEventLog", json!({ "from": "yesterday" }))
        .fails_with("`from` must be a time");
    boss.call("getEventLog", json!({ "from": time(2), "to": time(1) }))
        .fails_with("must not be before");

    let truncated = boss.call("getEventLog", json!({ "to": time(3), "limit": 2 }));
    assert_eq!(column(&truncated.json(), "time"), json!([time(2), time(3)]));
    assert!(truncated.warning().unwrap().contains("`to`"));
    assert_eq!(
        column(&emil.call("getEventLog", json!({})).json(), "metadata"),
        json!(["Catalog.Salaries"])
    );
    assert_eq!(
        emil.call("getEventLog", json!({ "user": "eva" })).json()["rows"],
        json!([])
    );
}

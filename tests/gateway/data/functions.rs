//! Tests `callExportFunction` and `callExportProcedure`.

use serde_json::json;

use super::{Shop, column};
use crate::support::Engine;

on_both_engines!(functions_and_procedures_are_routes_of_their_own);

fn functions_and_procedures_are_routes_of_their_own(engine: Engine) {
    let shop = Shop::open(engine);
    let boss = shop.user("boss");
    let caller = shop.user("caller");
    let function =
        |name, args| caller.call("callExportFunction", json!({ "name": name, "args": args }));
    assert_eq!(
        function("Pricing.Total", json!({ "id": "1", "pin": "hunter2" })).json(),
        json!({ "total": 2500 })
    );
    function("Pricing.Total", json!({ "pin": "hunter2", "di": 1 })).fails_with("`id` is required");
    function("Pricing.Totl", json!({ "pin": "hunter2" })).fails_with("`Pricing.Total`?");
    function("Staff.Count", json!({})).fails_with("FORBIDDEN");
    function("Prices.Raise", json!({ "by": 1 })).fails_with("Use callExportProcedure");
    assert_eq!(
        boss.post("/data/callExportFunction", json!({ "name": "Staff.Count" }))
            .json()["rows"][0]["n"],
        1
    );

    let raise = json!({ "name": "Prices.Raise", "args": { "by": 5 } });
    shop.eva
        .call("callExportProcedure", raise.clone())
        .fails_with("FORBIDDEN");
    shop.user("locked")
        .call("callExportProcedure", raise.clone())
        .fails_with("read-only mode is on");
    let once = caller.header("Idempotency-Key", "k");
    for _ in 0..2 {
        assert_eq!(
            once.post("/data/callExportProcedure", raise.clone()).json(),
            json!({ "success": true })
        );
    }
    assert_eq!(
        shop.database
            .rows("SELECT price FROM products WHERE id = 1"),
        ["905"]
    );

    let listed = |user: &str| {
        column(
            &shop
                .user(user)
                .call("listMetadata", json!({ "kind": "function" }))
                .json(),
            "name",
        )
    };
    assert_eq!(
        [listed("boss"), listed("eva")],
        [json!(["Pricing.Total", "Staff.Count"]), json!([])]
    );
    assert_eq!(
        boss.call("getMetadata", json!({ "name": "Prices.Raise" }))
            .json()["args"]["required"],
        json!(["by"])
    );
    shop.eva
        .call("getMetadata", json!({ "name": "Prices.Raise" }))
        .fails_with("FORBIDDEN");

    let journal = shop.server.wait_for_journal(14);
    assert_eq!(
        [
            &journal[0]["event"],
            &journal[0]["metadata"],
            &journal[0]["arguments"]["pin"]
        ],
        ["callExportFunction", "Pricing.Total", "***"]
    );
    assert!(!json!(journal).to_string().contains("hunter2"));
}

//! Tests `approve` on the business-data tools, functions and procedures.

use serde_json::{Value, json};

use super::{MAP, NO_ROWS, Shop, decide, edited, request_in};

const DATA: &str = "
  POST /data/putObject:
    approve: { by: [MANAGERS], when: args.name == 'Catalog.Staff', summary: 'Set {{ args.data }}' }
  POST /data/query:
    approve: { by: [MANAGERS] }
  POST /data/callExportProcedure:
    approve: { by: [OWNERS], when: args.name == 'Pay.Back' and args.args.amount > 100 }
data:
  source: db
  read: [CLERKS, MANAGERS]
  write: [CLERKS]
  objects:
    Catalog.Staff: { table: staff, hide: { pay: { except: [CLERKS] } } }
  procedures:
    Pay.Back:
      description: Pays money back
      params: { amount: { type: integer, default: 500 }, pin: { type: string, secret: true } }
      approve: { by: [MANAGERS], when: args.amount > 20 and args.amount < 1000 }
      sql: { query: 'INSERT INTO refunds (amount, pin) VALUES (:amount, :pin)' }
";

fn shop() -> Shop {
    Shop::with_map(&format!("{MAP}{DATA}"))
}

fn ask(shop: &Shop, tool: &str, arguments: Value) -> String {
    request_in(&shop.user("ann").call(tool, arguments).json())
}

fn raise(shop: &Shop, name: &str) -> String {
    ask(
        shop,
        "putObject",
        json!({ "name": name, "id": 1, "data": { "name": "Eve", "pay": 888 } }),
    )
}

fn pay_back(shop: &Shop, name: &str, args: Value) -> String {
    ask(
        shop,
        "callExportProcedure",
        json!({ "name": name, "args": args }),
    )
}

#[test]
fn a_tool_takes_approve_through_an_override() {
    let shop = shop();
    let id = raise(&shop, "Catalog.Staff");
    assert_eq!(shop.database.rows("SELECT pay FROM staff"), ["777"]);
    assert_eq!(shop.approve(&id)["status"], "done");
    assert_eq!(shop.database.rows("SELECT pay FROM staff"), ["888"]);
    assert_eq!(
        shop.database
            .rows("SELECT DISTINCT caller FROM routegate_versions WHERE caller IS NOT NULL"),
        ["ann"]
    );
}

#[test]
fn an_approved_call_is_undone_as_a_write_of_its_asker() {
    let shop = shop();
    for by_id in [true, false] {
        let done = shop.approve(&raise(&shop, "Catalog.Staff"));
        assert_eq!(done["status"], "done");
        let which = if by_id {
            vec!["--call", done["call"].as_str().unwrap()]
        } else {
            vec!["--user", "ann", "--since", "1h"]
        };
        let run = shop
            .server
            .run(&[&["undo", "--apply"], &which[..]].concat());
        assert_eq!(
            shop.database.rows("SELECT pay FROM staff"),
            ["777"],
            "{}",
            run.stdout
        );
    }
}

#[test]
fn another_spelling_of_a_name_does_not_get_past_when() {
    let shop = shop();
    raise(&shop, " справочник.STAFF");
    pay_back(&shop, "pay.back ", json!({ "amount": "2000" }));
    assert_eq!(shop.refunds(), NO_ROWS);
}

#[test]
fn an_approver_does_not_see_a_field_that_is_hidden_from_them() {
    let shop = shop();
    let id = raise(&shop, "Catalog.Staff");
    assert_eq!(
        shop.request("max", &id)["arguments"]["data"],
        json!({ "name": "Eve", "pay": "***" })
    );
    assert_eq!(shop.request("meg", &id)["arguments"]["data"]["pay"], 888);
    let done = shop.approve(&id).to_string().replace(&id, "");
    assert!(!done.contains(":888"), "{done}");
}

#[test]
fn an_approver_does_not_get_rows_that_they_could_not_query() {
    let shop = shop();
    let id = ask(
        &shop,
        "query",
        json!({ "text": "SELECT pay AS x FROM Catalog.Staff" }),
    );
    assert_eq!(shop.approve(&id).get("result"), None);
    for user in ["ann", "meg"] {
        assert_eq!(
            shop.request(user, &id)["result"]["rows"],
            json!([{ "x": 777 }])
        );
    }
}

#[test]
fn a_request_fails_once_its_object_has_changed() {
    let shop = shop();
    let id = raise(&shop, "Catalog.Staff");
    shop.edit(
        "table: staff,",
        "table: staff, scope: { store: caller.store },",
    );
    assert_eq!(shop.approve(&id)["status"], "failed");
}

#[test]
fn a_request_fails_once_its_asker_may_not_write_the_object() {
    let shop = shop();
    let id = raise(&shop, "Catalog.Staff");
    shop.edit("write: [CLERKS]", "write: [OWNERS]");
    assert_eq!(shop.approve(&id)["error"]["code"], "FORBIDDEN");
}

#[test]
fn a_procedure_needs_an_approver_who_satisfies_each_approve_that_holds() {
    let shop = shop();
    let own = pay_back(&shop, "Pay.Back", json!({ "amount": 50, "pin": "tulip" }));
    let both = pay_back(&shop, "Pay.Back", json!({}));
    let of_tool = pay_back(&shop, "Pay.Back", json!({ "amount": 2000 }));
    assert_eq!(shop.waiting("meg"), [&*own]);
    assert_eq!(shop.waiting("olga"), [&*of_tool]);
    for user in ["meg", "olga"] {
        decide(&shop.user(user), &both, "approve").fails(404, "NOT_FOUND");
    }
    assert_eq!(
        shop.request("meg", &own)["arguments"],
        json!({ "amount": 50, "pin": "***" })
    );
    for id in [own, both, of_tool] {
        assert_eq!(shop.approve(&id)["result"], json!({ "success": true }));
    }
    assert_eq!(shop.refunds(), ["50", "500", "2000"]);
}

#[test]
fn the_tool_of_a_procedure_that_may_wait_says_so() {
    let map = edited(
        DATA,
        "POST /data/callExportProcedure",
        "POST /data/getObject",
    );
    let shop = Shop::with_map(&format!("{MAP}{map}"));
    let may_wait = |tool| {
        shop.user("ann").tool(tool)["description"]
            .to_string()
            .contains("approval")
    };
    assert_eq!(
        ["callExportProcedure", "callExportFunction"].map(may_wait),
        [true, false]
    );
}

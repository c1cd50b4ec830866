//! Queries on tables that are too large to fetch.

use serde_json::json;

use super::{key, option};
use crate::odata::base::{Base, Configuration, Object, Switch, Type, User, reference, trade};
use crate::odata::gateway::{Gateway, map};

const OBJECTS: &str = "Catalog.Items: {}\nDocument.Orders: {}";

/// Has 100 orders, each for an item of its own.
fn shop(items: usize, lines_in_order: usize) -> Gateway {
    let orders = Object::document("Orders")
        .field("Item", reference("Catalog_Items"))
        .section("Lines", &[("Count", Type::Number)]);
    let (name, password) = trade::ADMINISTRATOR;
    let configuration = Configuration::default()
        .with(Object::catalog("Items").field("Weight", Type::Number))
        .with(orders)
        .user(User::new(name, password));
    let base = Base::start(configuration);
    let item = |number| json!({ "Ref_Key": key(1, number), "Weight": number });
    base.put("Catalog_Items", (0..items).map(item).collect());
    let lines = vec![json!({ "Count": 1 }); lines_in_order];
    let order =
        |number| json!({ "Ref_Key": key(2, number), "Item_Key": key(1, number), "Lines": lines });
    base.put("Document_Orders", (0..100).map(order).collect());
    Gateway::over(base, &map(OBJECTS))
}

fn tops(gateway: &Gateway) -> Vec<String> {
    let asked = gateway.asked();
    asked
        .iter()
        .map(|request| option(request, "$top").into())
        .collect()
}

#[test]
fn the_first_rows_need_only_the_start_of_a_table() {
    let gateway = shop(1000, 0);
    let answer = gateway
        .try_select("SELECT * FROM Catalog.Items", json!({}))
        .json();
    assert_eq!(answer["rows"].as_array().unwrap().len(), 100);
    assert_eq!(answer["truncated"], true);
    assert_eq!(tops(&gateway), ["202"]);

    let heaviest = "SELECT Weight FROM Catalog.Items ORDER BY Weight DESC LIMIT 2";
    assert_eq!(gateway.select(heaviest), json!([[999.0], [998.0]]));
    let asked = gateway.asked();
    assert_eq!(option(&asked[0], "$orderby"), "Weight desc");
    assert_eq!(option(&asked[1], "$filter"), "Weight ge 800");
}

#[test]
fn a_limit_holds_whatever_the_base_ignores() {
    let gateway = shop(1000, 0);
    for switch in [Switch::IgnoreOrder, Switch::IgnoreFilters] {
        gateway.base.switch(switch, true);
        for (clauses, rows) in [
            ("ORDER BY Weight DESC LIMIT 1", json!([[999.0]])),
            (
                "WHERE Weight % 400 = 0 ORDER BY 1 LIMIT 2 OFFSET 1",
                json!([[400.0], [800.0]]),
            ),
            ("WHERE Weight = 617 LIMIT 1", json!([[617.0]])),
        ] {
            assert_eq!(
                gateway.select(&format!("SELECT Weight FROM Catalog.Items {clauses}")),
                rows
            );
        }
    }
}

#[test]
fn a_name_in_order_by_means_the_column_of_the_wildcard() {
    let gateway = shop(1000, 0);
    let text = "SELECT b.* FROM Catalog.Items a JOIN Catalog.Items b ON b.Weight = 999 - a.Weight
        ORDER BY Weight DESC LIMIT 1";
    assert_eq!(
        gateway.try_select(text, json!({})).json()["rows"][0]["Weight"],
        999.0
    );
}

#[test]
fn a_join_in_brackets_works_and_a_row_has_no_number() {
    let gateway = shop(3, 2);
    let text = "SELECT count(*), count(l.Count) FROM Catalog.Items i
        LEFT JOIN (Document.Orders o JOIN Document.Orders.Lines l USING (Ref_Key)) ON o.Item_Key = i.Ref_Key";
    assert_eq!(gateway.select(text), json!([[6, 6]]));
    gateway
        .try_select("SELECT rowid FROM Catalog.Items", json!({}))
        .fails(400, "INVALID_ARGUMENT");
}

/// `north` may read the items that have one of these weights.
fn scoped_shop(items: usize, weights: impl Iterator<Item = usize>) -> Gateway {
    let attributes = format!("attrs: {{ weights: {},", json!(Vec::from_iter(weights)));
    let map = map("Catalog.Items: { scope: { Weight: caller.weights } }");
    Gateway::over(shop(items, 0).base, &map.replace("attrs: {", &attributes))
}

#[test]
fn a_condition_is_never_sent_without_the_scope() {
    let text = "SELECT Weight FROM Catalog.Items WHERE Weight > 5 ORDER BY Weight LIMIT 3";
    for (items, ignores_filters, is_shared) in [
        (1000, false, false),
        (5001, false, true),
        (5001, true, true),
    ] {
        let gateway = scoped_shop(items, (0..200).chain([7]));
        gateway.base.switch(Switch::IgnoreFilters, ignores_filters);
        assert_eq!(gateway.select(text), json!([[6.0], [7.0], [8.0]]));
        let asked = gateway.asked();
        assert_eq!(
            (option(&asked[0], "$filter"), asked.len() > 1),
            ("", is_shared)
        );
        for filter in asked[1..].iter().map(|request| option(request, "$filter")) {
            assert!(
                filter.contains("Weight eq") && filter.contains("Weight gt 5"),
                "{filter}"
            );
        }
    }
}

#[test]
fn rows_outside_the_scope_do_not_decide_where_the_first_rows_end() {
    let gateway = scoped_shop(1000, [3, 900].into_iter());
    gateway.base.switch(Switch::IgnoreFilters, true);
    assert_eq!(
        gateway.select("SELECT Weight FROM Catalog.Items ORDER BY Weight LIMIT 1"),
        json!([[3.0]])
    );
    let asked = gateway.asked();
    assert!(
        !asked.iter().any(|request| request.contains("Weight le")),
        "{asked:?}"
    );
    assert_eq!(tops(&gateway), ["200", "5000"]);
}

#[test]
fn a_long_list_of_keys_is_shared_among_short_requests() {
    let gateway = shop(5001, 0);
    let join = "SELECT count(*), sum(Weight) FROM Catalog.Items i JOIN Document.Orders ON Item_Key = i.Ref_Key";
    for ignores_filters in [false, true] {
        gateway.base.switch(Switch::IgnoreFilters, ignores_filters);
        assert_eq!(gateway.select(join), json!([[100, 4950.0]]));
        let requests = gateway.base.requests();
        assert!((4..10).contains(&requests.len()), "{}", requests.len());
        for request in requests {
            assert!(request.target.split_once('?').unwrap().1.len() <= 2048);
        }
    }
}

#[test]
fn a_total_over_too_many_rows_is_refused() {
    let gateway = shop(1, 1000);
    let total = "SELECT sum(Count) FROM Document.Orders.Lines";
    assert_eq!(gateway.select(total), json!([[100_000.0]]));

    let refusal = |text: &str| gateway.try_select(text, json!({})).fails(413, "TOO_LARGE");
    assert!(refusal(&format!("{total}, Catalog.Items")).contains("100000"));
    let line = json!({ "Count": 2 });
    gateway.base.put(
        "Document_Orders",
        json!({ "Ref_Key": key(2, 100), "Lines": [line, line] }),
    );
    assert!(refusal(total).contains("`Document.Orders.Lines`"));
    assert_eq!(
        gateway.select(&format!("{total} WHERE Count > 1")),
        json!([[4.0]])
    );
}

#[test]
fn a_query_may_mention_only_so_many_tables() {
    let gateway = shop(1, 0);
    let text = ["SELECT 1 FROM Catalog.Items"; 33].join(" UNION ");
    gateway
        .try_select(&text, json!({}))
        .fails(400, "INVALID_ARGUMENT");
    assert_eq!(gateway.asked(), [""; 0]);
}

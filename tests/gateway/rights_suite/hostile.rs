//! No argument and no attribute of a caller can leave its place in a statement, a filter or a key.

use serde_json::{Value, json};

use super::firm::*;
use super::rows::*;

on_every_store!(
    an_id_stays_a_key,
    a_record_keeps_any_text_in_its_key,
    a_parameter_stays_a_value,
    an_attribute_stays_a_value,
    an_attribute_in_another_case_is_another_scope,
);

/// Each text has this word after the characters that could end its place.
const MARKER: &str = "escaped";
const TEXTS: [&str; 13] = [
    "'escaped",
    "\"escaped\"",
    "' or 1 eq 1 or 'escaped' eq '",
    "x' or Region ne 'escaped",
    "' OR 'escaped' <> '' --",
    "') or (Item ne 'escaped",
    "tea',Region='south')/escaped",
    ") escaped",
    "&$filter=escaped",
    "%27 or Region ne %27escaped",
    "#escaped",
    "/../escaped",
    "’escaped’",
];
/// A web server may refuse these in a path, so a key with one of them may be refused too.
const TEXTS_UNFIT_FOR_A_PATH: [&str; 4] = [
    "a+or+escaped",
    "?$filter=escaped",
    "\\' or escaped",
    "\r\nescaped: 1",
];

fn all_texts() -> impl Iterator<Item = &'static str> {
    TEXTS.into_iter().chain(TEXTS_UNFIT_FOR_A_PATH)
}

fn assert_nothing_escaped(firm: &Firm) {
    let syntax = firm.store.syntax_received();
    assert!(!syntax.contains(MARKER), "{syntax}");
}

fn an_id_stays_a_key(firm: &Firm) {
    let before = firm.snapshot();
    for text in all_texts() {
        let id = format!("{NORTH_ORDER}{text}");
        let mut calls = calls_on(ORDER, &id);
        let link = format!("{NORTH_CUSTOMER}{text}");
        calls.push(put(INVOICE, NORTH_INVOICE, json!({ "Customer_Key": link })));
        calls.push(write_record(LIMITS, json!({ "Customer_Key": link })));
        calls.push(get(&format!("{ORDER}{text}"), NORTH_ORDER));
        for call in &calls {
            let status = firm.send("north", call).status;
            assert!([400, 403, 404].contains(&status), "{status}: {call:?}");
        }
    }
    assert_eq!(firm.snapshot(), before);
    assert_nothing_escaped(firm);
}

fn a_record_keeps_any_text_in_its_key(firm: &Firm) {
    let before = firm.snapshot();
    for text in all_texts() {
        let key = json!({ "Region": "north", "Item": text });
        let write = |price: u32| write_record(PRICES, json!({ "Item": text, "Price": price }));
        let response = firm.send("north", &write(1));
        if response.status == 200 || TEXTS.contains(&text) {
            firm.allowed("north", &write(2));
            assert_eq!(
                firm.allowed("north", &get(PRICES, key.clone()))["data"],
                json!({ "Region": "north", "Item": text, "Price": 2 })
            );
            firm.allowed("north", &delete_record(PRICES, key));
        }
        let record = json!({ "Region": format!("north{text}"), "Item": "tea" });
        let status = firm.send("north", &write_record(PRICES, record)).status;
        assert_ne!(status, 200, "{text}");
        assert_eq!(firm.snapshot(), before, "{text}");
    }
    assert_nothing_escaped(firm);
}

fn a_parameter_stays_a_value(firm: &Firm) {
    for text in all_texts() {
        let rename = put(CUSTOMERS, NORTH_CUSTOMER, json!({ "Description": text }));
        firm.allowed("north", &rename);
        let literal = format!("[Description] = '{}'", text.replace('\'', "''"));
        for (condition, params, rows) in [
            ("[Description] = :text", json!({ "text": text }), 1),
            (&literal, json!({}), 1),
            (
                "[Description] IN (:texts)",
                json!({ "texts": [text, "x"] }),
                1,
            ),
            ("[Region] = :text", json!({ "text": text }), 0),
            (
                "[Region] LIKE :text",
                json!({ "text": format!("%{text}%") }),
                0,
            ),
        ] {
            let sql = format!("SELECT [Region] FROM Catalog.Customers WHERE {condition}");
            let found = lines(&firm.allowed("north", &query(&sql, params)));
            assert_eq!(found, vec!["north"; rows], "{sql}: {text}");
        }
    }
    assert_nothing_escaped(firm);
}

fn with_user(rights: String, name: &str, region: Value) -> String {
    let groups = "[NATIVE_MCP_CLIENT, READERS, WRITERS]";
    format!(
        "{rights}  {name}: {{ groups: {groups}, token: {name}, attrs: {{ region: {region} }} }}\n"
    )
}

fn an_attribute_stays_a_value(firm: &Firm) {
    let mut regions = Vec::from_iter(all_texts().map(|text| json!(format!("north{text}"))));
    regions.push(regions.clone().into());
    let users = Vec::from_iter((0..regions.len()).map(|number| format!("user{number}")));
    let add = |rights, (user, region): (&String, Value)| with_user(rights, user, region);
    firm.set_rights(&users.iter().zip(regions).fold(RIGHTS.to_owned(), add));

    let before = firm.snapshot();
    for user in &users {
        for table in [CUSTOMERS, INVOICE, "Document.Order.Lines", PRICES] {
            let count = firm.select(user, &format!("SELECT count(*) FROM {table}"));
            assert_eq!(count, ["0"], "{user}: {table}");
        }
        for call in [mark(ORDER, NORTH_ORDER), get(INVOICE, NORTH_INVOICE)] {
            firm.send(user, &call).fails(404, "NOT_FOUND");
        }
        // The attribute becomes a part of the key.
        let deletion = delete_record(PRICES, json!({ "Item": "tea" }));
        assert_ne!(firm.send(user, &deletion).status, 200, "{user}");
    }
    assert_eq!(firm.snapshot(), before);
    assert_nothing_escaped(firm);
}

/// 1C ignores case when it compares, so it takes this caller's key for that of a southern record.
fn an_attribute_in_another_case_is_another_scope(firm: &Firm) {
    firm.set_rights(&with_user(RIGHTS.to_owned(), "loud", json!("SOUTH")));
    assert_eq!(firm.select("loud", "SELECT * FROM Document.Order"), [""; 0]);
    firm.refused("loud", &get(ORDER, SOUTH_ORDER), "NOT_FOUND");
    let key = json!({ "Region": "SOUTH", "Item": "tea" });
    for call in [get(PRICES, key.clone()), delete_record(PRICES, key)] {
        firm.refused("loud", &call, "NOT_FOUND");
    }
    firm.send(
        "loud",
        &write_record(PRICES, json!({ "Item": "tea", "Price": 1 })),
    );
    let prices = firm.stored("InformationRegister_Prices", &["Region", "Price"]);
    assert!(prices.contains(&"south|70".to_owned()), "{prices:?}");
}

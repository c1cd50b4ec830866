//! A hidden field is neither seen nor written. `Firm::send` checks each response for hidden values.

use serde_json::{Value, json};

use super::firm::*;
use super::rows::*;

on_every_store!(
    a_hidden_field_is_like_an_unknown_one,
    no_response_has_a_hidden_name,
    a_reference_tells_nothing_of_what_the_caller_cannot_read,
    a_write_keeps_hidden_values,
    restoring_keeps_the_current_hidden_value,
    an_exception_shows_a_field_to_its_groups_only,
    a_value_stays_hidden_in_the_versions_that_hid_it,
);

fn line(number: u32, item: &str, quantity: u32) -> Value {
    json!({ "LineNumber": number, "Item": item, "Quantity": quantity })
}

fn northern_customer(firm: &Firm) -> String {
    let fields = ["Region", "Description", "Card", "Phone"];
    firm.stored("Catalog_Customers", &fields).remove(0)
}

fn a_hidden_field_is_like_an_unknown_one(firm: &Firm) {
    type Naming = fn(&str) -> Call;
    let calls: [(&str, Naming); 5] = [
        ("Card", |field| {
            put(CUSTOMERS, NORTH_CUSTOMER, json!({ field: "x" }))
        }),
        ("Phone", |field| {
            create(CUSTOMERS, json!({ "Ref_Key": UNUSED, field: "x" }))
        }),
        ("Margin", |field| {
            put(ORDER, NORTH_ORDER, json!({ field: null }))
        }),
        ("Cost", |field| {
            let lines = json!([{ "LineNumber": 1, field: "x" }]);
            put(ORDER, NORTH_ORDER, json!({ "Lines": lines }))
        }),
        ("Margin", |field| {
            write_record(PRICES, json!({ "Item": "tea", field: "x" }))
        }),
    ];
    for (hidden, call) in calls {
        let message = |field: &str| {
            let message = firm.refused("north", &call(field), "INVALID_ARGUMENT");
            message.replace(field, "?")
        };
        // No near miss may be corrected to the hidden name.
        for field in [hidden, &hidden.to_uppercase(), &format!("{hidden}s")] {
            assert_eq!(message(field), message("Zzzz"));
        }
    }
}

fn no_response_has_a_hidden_name(firm: &Firm) {
    let price = json!({ "Region": "north", "Item": "tea" });
    let mut calls = vec![
        write_record(PRICES, price.clone()),
        get(PRICES, price.clone()),
        history(PRICES, price),
    ];
    calls.extend([CUSTOMERS, ORDER, PRICES, "AccumulationRegister.Stock"].map(describe));
    for (name, id) in [(CUSTOMERS, NORTH_CUSTOMER), (ORDER, NORTH_ORDER)] {
        calls.extend([get(name, id), mark(name, id), restore(name, id, 1)]);
        calls.push(history(name, id));
    }
    calls.push(Call("getEventLog", json!({})));
    // The profile `admin` shows no more than any other.
    for (user, call) in ["north", "admin"]
        .iter()
        .flat_map(|user| calls.iter().map(move |call| (user, call)))
    {
        let response = firm.allowed(user, call).to_string();
        let names = ["Card", "Phone", "Margin", "Cost"];
        let leaks = names.iter().any(|name| response.contains(name));
        assert!(!leaks, "{call:?}: {response}");
    }
}

fn a_reference_tells_nothing_of_what_the_caller_cannot_read(firm: &Firm) {
    let order = firm.allowed("north", &get(ORDER, NORTH_ORDER))["data"].take();
    assert_eq!(
        ["Customer_Key", "Seller_Key", "Agent_Key"].map(|field| &order[field]),
        [SOUTH_CUSTOMER, SELLER, AGENT]
    );
    // All that was read can be sent back.
    firm.allowed("north", &put(ORDER, NORTH_ORDER, order));
    let invoice = firm.allowed("north", &get(INVOICE, NORTH_INVOICE));
    assert_eq!(invoice["data"]["Order_Key"], SOUTH_ORDER);
    let data = json!({ "Customer_Key": WEST_CUSTOMER });
    firm.allowed("north", &put(ORDER, NORTH_ORDER, data));
    for user in ["north", "reader", "boss"] {
        firm.allowed(user, &get(ORDER, NORTH_ORDER));
        firm.allowed(user, &get("Catalog.Agents", AGENT));
        firm.allowed(user, &history(ORDER, NORTH_ORDER));
    }
}

fn a_write_keeps_hidden_values(firm: &Firm) {
    let data = json!({ "Description": "Pier" });
    firm.allowed("north", &put(CUSTOMERS, NORTH_CUSTOMER, data));
    assert_eq!(
        northern_customer(firm),
        "north|Pier|SECRET card north|SECRET phone north"
    );
    let record = json!({ "Item": "tea", "Price": 11 });
    firm.allowed("north", &write_record(PRICES, record));
    assert_eq!(
        firm.stored("InformationRegister_Prices", &["Price", "Margin"]),
        ["11|SECRET north", "70|SECRET south"]
    );

    let costs_after = |lines: Value| {
        firm.allowed("north", &put(ORDER, NORTH_ORDER, json!({ "Lines": lines })));
        let mut costs = firm.stored("Document_Order_Lines", &["Item", "Cost"]);
        costs.retain(|line| !line.contains("SOUTHERN"));
        costs
    };
    let kept = ["coffee|SECRET coffee", "mate|", "tea|SECRET tea"];
    let changed = json!([line(1, "tea", 5), line(2, "coffee", 3), line(3, "mate", 1)]);
    assert_eq!(costs_after(changed), kept);
    let reordered = json!([line(1, "coffee", 3), line(2, "tea", 5), line(3, "mate", 1)]);
    assert_eq!(costs_after(reordered), kept);
    let margins = firm.stored("Document_Order", &["Region", "Margin"]);
    assert_eq!(margins[0], "north|SECRET margin");
}

fn restoring_keeps_the_current_hidden_value(firm: &Firm) {
    let data = json!({ "Description": "Pier", "Phone": "SECRET newer" });
    firm.allowed("boss", &put(CUSTOMERS, NORTH_CUSTOMER, data));
    let first = restore(CUSTOMERS, NORTH_CUSTOMER, 1);
    firm.allowed("north", &first);
    assert_eq!(
        northern_customer(firm),
        "north|Harbour|SECRET card north|SECRET newer"
    );
    firm.allowed("boss", &first);
    assert!(northern_customer(firm).ends_with("SECRET phone north"));
}

fn an_exception_shows_a_field_to_its_groups_only(firm: &Firm) {
    let change = |field: &str| put(CUSTOMERS, NORTH_CUSTOMER, json!({ field: "SECRET newer" }));
    firm.refused("boss", &change("Card"), "INVALID_ARGUMENT");
    firm.refused("admin", &change("Phone"), "INVALID_ARGUMENT");
    firm.allowed("boss", &change("Phone"));
    for call in [
        describe(CUSTOMERS),
        get(CUSTOMERS, NORTH_CUSTOMER),
        history(CUSTOMERS, NORTH_CUSTOMER),
    ] {
        let has_phone = |user| firm.allowed(user, &call).to_string().contains("Phone");
        assert_eq!(["boss", "north"].map(has_phone), [true, false]);
    }
    let log = firm.allowed("admin", &Call("getEventLog", json!({ "user": "boss" })));
    assert!(column(&log, "event").contains(&"putObject".to_owned()));
}

fn a_value_stays_hidden_in_the_versions_that_hid_it(firm: &Firm) {
    firm.allowed("north", &mark(ORDER, NORTH_ORDER));
    firm.set_rights(&RIGHTS.replace("hide: [Margin, Cost]", "hide: []"));
    let versions = firm.allowed("north", &history(ORDER, NORTH_ORDER));
    assert_eq!(column(&versions, "event"), ["initial", "setDeletionMark"]);
    let now = firm.server.bearer("north");
    let now = now.call("getObject", get(ORDER, NORTH_ORDER).1).json();
    assert_eq!(now["data"]["Margin"], "SECRET margin");
}

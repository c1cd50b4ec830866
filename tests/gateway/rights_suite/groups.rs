//! Groups, read-only mode, and the attributes that a scope needs.

use serde_json::json;

use super::firm::*;
use super::rows::*;

on_every_store!(
    only_its_readers_reach_an_object,
    only_its_writers_change_an_object,
    read_only_mode_stops_every_write,
    a_register_with_its_own_writers_restricts_posting,
    a_caller_without_the_attribute_has_no_scoped_object,
    undo_in_the_console_has_the_rights_of_the_admin,
);

/// Returns a call of each writing tool, which `boss` may make in this order.
fn writes() -> [Call; 8] {
    let price = json!({ "Region": "north", "Item": "tea", "Price": 11 });
    [
        create(CUSTOMERS, json!({ "Ref_Key": UNUSED, "Region": "north" })),
        put(CUSTOMERS, NORTH_CUSTOMER, json!({ "Description": "Pier" })),
        set_posted(ORDER, NORTH_ORDER, false),
        mark(ORDER, NORTH_ORDER),
        restore(ORDER, NORTH_ORDER, 1),
        write_record(PRICES, price.clone()),
        delete_record(PRICES, price),
        set_currency("USD"),
    ]
}

fn catalogs(firm: &Firm, user: &str) -> Vec<String> {
    let listing = Call("listMetadata", json!({ "kind": "Catalog" }));
    column(&firm.allowed(user, &listing), "name")
}

fn only_its_readers_reach_an_object(firm: &Firm) {
    let staff = "Catalog.Staff";
    assert_eq!(
        catalogs(firm, "north"),
        [CUSTOMERS, "Catalog.Products", "Catalog.Agents"]
    );
    let others = [describe(staff), create(staff, json!({ "Ref_Key": UNUSED }))];
    for call in calls_on(staff, SELLER).iter().chain(&others) {
        firm.refused("north", call, "FORBIDDEN");
    }
    assert!(catalogs(firm, "boss").contains(&staff.to_owned()));
    let seller = firm.allowed("boss", &get(staff, SELLER));
    assert_eq!(seller["data"]["Description"], "SECRET seller");
}

fn only_its_writers_change_an_object(firm: &Firm) {
    for call in &writes() {
        let message = firm.refused("reader", call, "FORBIDDEN");
        assert!(message.contains("not allowed to write"), "{message}");
    }
    let rename = put(
        "Catalog.Products",
        PRODUCT,
        json!({ "Description": "Mate" }),
    );
    firm.refused("north", &rename, "FORBIDDEN");
    firm.refused("north", &set_currency("USD"), "FORBIDDEN");
    let is_writable = |user| firm.allowed(user, &describe("Catalog.Products"))["writable"] == true;
    assert_eq!(["north", "boss"].map(is_writable), [false, true]);

    for call in writes().iter().chain([&rename]) {
        let before = firm.snapshot();
        firm.allowed("boss", call);
        assert_ne!(firm.snapshot(), before, "{call:?}");
    }
}

fn read_only_mode_stops_every_write(firm: &Firm) {
    let stops = |user| {
        assert_eq!(firm.server.bearer(user).tools().len(), 6);
        for call in &writes() {
            firm.refused(user, call, "READ_ONLY");
        }
        firm.allowed(user, &get(ORDER, NORTH_ORDER));
    };
    stops("locked");
    firm.set_rights(&RIGHTS.replace("read_only: false", "read_only: true"));
    stops("boss");
}

fn a_register_with_its_own_writers_restricts_posting(firm: &Firm) {
    let debts = || firm.stored("AccumulationRegister_Debts", &["Amount"]);
    let change = |amount| put(INVOICE, NORTH_INVOICE, json!({ "Amount": amount }));
    let post = set_posted(INVOICE, NORTH_INVOICE, true);
    firm.allowed("clerk", &change(20));
    let message = firm.refused("clerk", &post, "FORBIDDEN");
    assert!(message.contains("AccumulationRegister.Debts"), "{message}");

    let posted = firm.allowed("north", &post)["version"].as_u64().unwrap();
    assert_eq!(debts(), ["20", "700"]);
    let unpost = set_posted(INVOICE, NORTH_INVOICE, false);
    for call in [
        &change(30),
        &unpost,
        &mark(INVOICE, NORTH_INVOICE),
        &restore(INVOICE, NORTH_INVOICE, 1),
    ] {
        firm.refused("clerk", call, "FORBIDDEN");
    }
    firm.allowed("north", &unpost);
    let posting_again = restore(INVOICE, NORTH_INVOICE, posted as u32);
    firm.refused("clerk", &posting_again, "FORBIDDEN");
    assert_eq!(debts(), ["700"]);
}

fn a_caller_without_the_attribute_has_no_scoped_object(firm: &Firm) {
    assert_eq!(
        catalogs(firm, "nomad"),
        ["Catalog.Products", "Catalog.Agents"]
    );
    let mut calls = calls_on(ORDER, NORTH_ORDER);
    calls.extend(calls_on(INVOICE, NORTH_INVOICE));
    calls.extend(writes());
    // The document has no scope, but its register has one.
    calls.push(set_posted("Document.Transfer", SOUTH_TRANSFER, true));
    for call in &calls {
        firm.refused("nomad", call, "FORBIDDEN");
    }
    firm.allowed("nomad", &get("Catalog.Products", PRODUCT));
}

fn undo_in_the_console_has_the_rights_of_the_admin(firm: &Firm) {
    let rename = |id| put(CUSTOMERS, id, json!({ "Description": "Renamed" }));
    for call in [
        rename(NORTH_CUSTOMER),
        rename(SOUTH_CUSTOMER),
        put(INVOICE, SOUTH_INVOICE, json!({ "Amount": 1 })),
        set_posted(INVOICE, NORTH_INVOICE, true),
        set_currency("USD"),
    ] {
        firm.allowed("boss", &call);
    }
    let undo = |user, arguments| {
        firm.server
            .bearer(user)
            .post("/console/api/undo", arguments)
    };
    let mut arguments = json!({ "user": "boss", "since": "1h" });
    undo("north", arguments.clone()).fails(403, "FORBIDDEN");
    let before = firm.snapshot();
    let preview = undo("admin", arguments.clone());
    assert_eq!(firm.snapshot(), before);
    arguments["apply"] = true.into();
    arguments["previewed"] = preview.json()["fingerprint"].take();
    let applied = undo("admin", arguments);

    for report in [preview, applied] {
        let actions = column(&report.json(), "action");
        assert_eq!(actions, ["skip", "skip", "skip", "skip", "revert"]);
        let words = ["SOUTHERN", "SECRET", SOUTH_CUSTOMER, SOUTH_INVOICE];
        let leaks = words.iter().any(|word| report.text.contains(word));
        assert!(!leaks, "{}", report.text);
    }
    assert_eq!(
        firm.stored("Catalog_Customers", &["Region", "Description"]),
        ["north|Harbour", "south|Renamed", "west|SOUTHERN ranch"]
    );
    let debts = firm.stored("AccumulationRegister_Debts", &["Amount"]);
    assert_eq!(debts, ["1", "10"]);
    assert_eq!(firm.stored("Constant_Currency", &["Value"]), ["USD"]);
}

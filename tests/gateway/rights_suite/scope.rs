//! A row outside the caller's scope is neither read nor written.

use serde_json::{Value, json};

use super::firm::*;
use super::rows::*;

on_every_store!(
    an_object_out_of_scope_is_like_a_missing_one,
    a_record_out_of_scope_is_like_a_missing_one,
    no_write_moves_a_row_out_of_the_scope,
    a_new_row_cannot_take_the_key_of_a_row_out_of_scope,
    a_new_row_gets_the_only_value_of_the_scope,
    a_list_admits_each_of_its_values,
    an_empty_list_admits_nothing,
    a_line_cannot_name_another_owner,
    history_shows_only_what_was_in_scope,
    rows_move_with_their_parent_and_their_history_does_not,
    movements_stay_in_the_scope_of_their_register,
);

fn price(region: &str, item: &str) -> Value {
    json!({ "Region": region, "Item": item })
}

fn an_object_out_of_scope_is_like_a_missing_one(firm: &Firm) {
    for (name, id) in [
        (CUSTOMERS, SOUTH_CUSTOMER),
        (ORDER, SOUTH_ORDER),
        (INVOICE, SOUTH_INVOICE),
    ] {
        // This gives the object a history.
        firm.allowed("boss", &put(name, id, json!({})));
        for (foreign, missing) in calls_on(name, id).iter().zip(calls_on(name, UNUSED)) {
            assert_eq!(
                firm.refused("north", foreign, "NOT_FOUND"),
                firm.refused("north", &missing, "NOT_FOUND")
            );
        }
        assert_eq!(firm.allowed("south", &get(name, id))["id"], id);
    }
    let mut taking = put(ORDER, SOUTH_ORDER, json!({ "Region": "north" }));
    firm.refused("north", &taking, "NOT_FOUND");
    taking.1["version"] = 99.into();
    firm.refused("north", &taking, "NOT_FOUND");
    let data = json!({ "Customer_Key": NORTH_CUSTOMER });
    firm.refused("north", &put(INVOICE, SOUTH_INVOICE, data), "NOT_FOUND");
}

fn a_record_out_of_scope_is_like_a_missing_one(firm: &Firm) {
    let limit = |customer| json!({ "Customer_Key": customer });
    for (name, foreign, missing) in [
        (PRICES, price("south", "tea"), price("south", "mate")),
        (LIMITS, limit(SOUTH_CUSTOMER), limit(WEST_CUSTOMER)),
    ] {
        firm.allowed("south", &write_record(name, foreign.clone()));
        let before = firm.snapshot();
        let [foreign, missing] = [foreign, missing].map(|key| {
            let calls = [
                get(name, key.clone()),
                history(name, key.clone()),
                restore(name, key.clone(), 1),
                write_record(name, key.clone()),
                delete_record(name, key),
            ];
            calls.map(|call| {
                let response = firm.send("north", &call);
                assert!([403, 404].contains(&response.status), "{response:?}");
                response.json()["error"]["message"].take()
            })
        });
        assert_eq!(foreign, missing);
        assert_eq!(firm.snapshot(), before);
    }
}

fn no_write_moves_a_row_out_of_the_scope(firm: &Firm) {
    for region in [json!("south"), json!("NORTH"), json!(""), Value::Null] {
        let data = json!({ "Region": region });
        firm.refused("north", &put(ORDER, NORTH_ORDER, data.clone()), "FORBIDDEN");
        firm.refused("north", &put(CUSTOMERS, NORTH_CUSTOMER, data), "FORBIDDEN");
    }
    for name in [CUSTOMERS, ORDER] {
        let data = json!({ "Ref_Key": UNUSED, "Region": "south" });
        firm.refused("north", &create(name, data), "FORBIDDEN");
    }
    // A link to another scope, to nothing and to a missing parent must look the same.
    let messages = [json!(SOUTH_CUSTOMER), Value::Null, json!(UNUSED)].map(|customer| {
        let new = json!({ "Ref_Key": UNUSED, "Customer_Key": customer });
        let change = put(INVOICE, NORTH_INVOICE, json!({ "Customer_Key": customer }));
        [create(INVOICE, new), change].map(|call| firm.refused("north", &call, "FORBIDDEN"))
    });
    assert!(
        messages.iter().all(|pair| *pair == messages[0]),
        "{messages:?}"
    );
}

fn a_new_row_cannot_take_the_key_of_a_row_out_of_scope(firm: &Firm) {
    for (name, data) in [
        (CUSTOMERS, json!({ "Ref_Key": SOUTH_CUSTOMER })),
        (ORDER, json!({ "Ref_Key": SOUTH_ORDER, "Lines": [] })),
        (
            INVOICE,
            json!({ "Ref_Key": SOUTH_INVOICE, "Customer_Key": NORTH_CUSTOMER }),
        ),
    ] {
        firm.refused("north", &create(name, data), "CONFLICT");
    }
    let rekey = put(ORDER, NORTH_ORDER, json!({ "Ref_Key": SOUTH_ORDER }));
    firm.refused("north", &rekey, "INVALID_ARGUMENT");
}

fn a_new_row_gets_the_only_value_of_the_scope(firm: &Firm) {
    let customer = create(CUSTOMERS, json!({ "Ref_Key": UNUSED }));
    let record = write_record(PRICES, json!({ "Item": "tea", "Price": 11 }));
    for call in [customer, record] {
        let message = firm.refused("both", &call, "INVALID_ARGUMENT");
        assert!(message.contains("Region"), "{message}");
        assert_eq!(firm.allowed("north", &call)["data"]["Region"], "north");
    }
    assert_eq!(
        firm.stored("InformationRegister_Prices", &["Region", "Price"]),
        ["north|11", "south|70"]
    );
}

fn a_list_admits_each_of_its_values(firm: &Firm) {
    for (name, id) in [
        (CUSTOMERS, NORTH_CUSTOMER),
        (CUSTOMERS, SOUTH_CUSTOMER),
        (INVOICE, NORTH_INVOICE),
        (INVOICE, SOUTH_INVOICE),
    ] {
        firm.allowed("both", &get(name, id));
    }
    for call in &calls_on(CUSTOMERS, WEST_CUSTOMER) {
        firm.refused("both", call, "NOT_FOUND");
    }
    let move_to = |region| put(ORDER, NORTH_ORDER, json!({ "Region": region }));
    let bill = |customer| put(INVOICE, NORTH_INVOICE, json!({ "Customer_Key": customer }));
    firm.refused("both", &move_to("west"), "FORBIDDEN");
    firm.refused("both", &bill(WEST_CUSTOMER), "FORBIDDEN");
    firm.allowed("both", &move_to("south"));
    firm.allowed("both", &bill(SOUTH_CUSTOMER));
    let stock = firm.stored("AccumulationRegister_Stock", &["Region"]);
    assert_eq!(stock, ["south"; 3]);
    firm.refused("north", &get(ORDER, NORTH_ORDER), "NOT_FOUND");
    firm.refused("north", &get(INVOICE, NORTH_INVOICE), "NOT_FOUND");
}

fn an_empty_list_admits_nothing(firm: &Firm) {
    for (name, id) in [(ORDER, NORTH_ORDER), (INVOICE, NORTH_INVOICE)] {
        for call in &calls_on(name, id) {
            firm.refused("nowhere", call, "NOT_FOUND");
        }
    }
    for call in [
        create(CUSTOMERS, json!({ "Ref_Key": UNUSED, "Region": "north" })),
        write_record(PRICES, price("north", "tea")),
    ] {
        firm.refused("nowhere", &call, "FORBIDDEN");
    }
}

fn a_line_cannot_name_another_owner(firm: &Firm) {
    let line = json!({ "Ref_Key": SOUTH_ORDER, "LineNumber": 1, "Item": "mate", "Quantity": 9 });
    firm.allowed(
        "north",
        &put(ORDER, NORTH_ORDER, json!({ "Lines": [line] })),
    );
    assert_eq!(
        firm.stored("Document_Order_Lines", &["Ref_Key", "Quantity"]),
        [format!("{NORTH_ORDER}|9"), format!("{SOUTH_ORDER}|70")]
    );
}

fn history_shows_only_what_was_in_scope(firm: &Firm) {
    let data = json!({ "Description": "Diner", "Region": "north" });
    firm.allowed("boss", &put(CUSTOMERS, SOUTH_CUSTOMER, data));
    let list = history(CUSTOMERS, SOUTH_CUSTOMER);
    assert_eq!(column(&firm.allowed("north", &list), "version"), ["2"]);
    assert_eq!(column(&firm.allowed("boss", &list), "version"), ["1", "2"]);
    firm.refused("south", &list, "NOT_FOUND");
    for user in ["north", "south"] {
        firm.refused(user, &restore(CUSTOMERS, SOUTH_CUSTOMER, 1), "NOT_FOUND");
    }
}

fn rows_move_with_their_parent_and_their_history_does_not(firm: &Firm) {
    let data = json!({ "Number": "N-3", "Lines": [] });
    firm.allowed("boss", &put(INVOICE, SOUTH_INVOICE, data));
    let data = json!({ "Description": "Diner", "Region": "north" });
    firm.allowed("boss", &put(CUSTOMERS, SOUTH_CUSTOMER, data));

    for call in &calls_on(INVOICE, SOUTH_INVOICE) {
        firm.refused("south", call, "NOT_FOUND");
    }
    let invoice = firm.allowed("north", &get(INVOICE, SOUTH_INVOICE));
    assert_eq!(invoice["data"]["Number"], "N-3");
    let versions = firm.allowed("north", &history(INVOICE, SOUTH_INVOICE));
    assert!(!column(&versions, "version").contains(&"1".to_owned()));
    firm.refused("north", &restore(INVOICE, SOUTH_INVOICE, 1), "NOT_FOUND");
}

fn movements_stay_in_the_scope_of_their_register(firm: &Firm) {
    let name = "Document.Transfer";
    let transit = || firm.stored("AccumulationRegister_Transit", &["Region", "Quantity"]);
    let post = set_posted(name, SOUTH_TRANSFER, true);
    // A store may learn the movements only by posting, so the document may have been written.
    firm.send("north", &post).fails(403, "FORBIDDEN");
    assert_eq!(transit(), [""; 0]);
    let flag = firm.allowed("north", &get(name, SOUTH_TRANSFER))["data"]["Posted"].take();
    assert!(flag == false || flag == 0, "{flag}");

    firm.allowed("south", &post);
    assert_eq!(transit(), ["south|4"]);
    for call in [
        post,
        set_posted(name, SOUTH_TRANSFER, false),
        mark(name, SOUTH_TRANSFER),
        put(name, SOUTH_TRANSFER, json!({ "Region": "north" })),
        restore(name, SOUTH_TRANSFER, 1),
    ] {
        firm.refused("north", &call, "FORBIDDEN");
    }
}

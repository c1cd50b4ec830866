//! The first rows of the firm.
//!
//! A text that the user `north` must never see has `SOUTHERN` in it if it is out of their scope,
//! and `SECRET` if it is hidden or in an object that they cannot read.

use serde_json::{Value, json};

pub const NORTH_CUSTOMER: &str = "aaaaaaaa-0000-0000-0000-000000000001";
pub const SOUTH_CUSTOMER: &str = "aaaaaaaa-0000-0000-0000-000000000002";
pub const WEST_CUSTOMER: &str = "aaaaaaaa-0000-0000-0000-000000000003";
pub const PRODUCT: &str = "bbbbbbbb-0000-0000-0000-000000000001";
pub const SELLER: &str = "bbbbbbbb-0000-0000-0000-000000000002";
pub const AGENT: &str = "bbbbbbbb-0000-0000-0000-000000000003";
/// It refers to a southern customer, to a seller and to an agent, whose names `north` cannot read.
pub const NORTH_ORDER: &str = "cccccccc-0000-0000-0000-000000000001";
pub const SOUTH_ORDER: &str = "cccccccc-0000-0000-0000-000000000002";
/// It is not posted, and refers to the southern order.
pub const NORTH_INVOICE: &str = "dddddddd-0000-0000-0000-000000000001";
pub const SOUTH_INVOICE: &str = "dddddddd-0000-0000-0000-000000000002";
/// It is not posted. Everyone may write it, but its movements are southern.
pub const SOUTH_TRANSFER: &str = "eeeeeeee-0000-0000-0000-000000000002";
/// No object has this key.
pub const UNUSED: &str = "ffffffff-0000-0000-0000-000000000000";

pub fn tables() -> Vec<(&'static str, Value)> {
    let customer = |key, name, region| {
        json!({
            "Ref_Key": key, "Description": name, "Region": region,
            "Card": format!("SECRET card {region}"), "Phone": format!("SECRET phone {region}"),
        })
    };
    let named = |key, name| json!([{ "Ref_Key": key, "Description": name }]);
    let line = |number, item, quantity| json!({ "LineNumber": number, "Item": item, "Quantity": quantity, "Cost": format!("SECRET {item}") });
    let stock = |order, number, region, quantity| json!({ "Recorder_Key": order, "LineNumber": number, "Region": region, "Quantity": quantity, "Cost": "SECRET" });
    vec![
        (
            "Catalog_Customers",
            json!([
                customer(NORTH_CUSTOMER, "Harbour", "north"),
                customer(SOUTH_CUSTOMER, "SOUTHERN diner", "south"),
                customer(WEST_CUSTOMER, "SOUTHERN ranch", "west"),
            ]),
        ),
        ("Catalog_Products", named(PRODUCT, "Tea")),
        ("Catalog_Staff", named(SELLER, "SECRET seller")),
        ("Catalog_Agents", named(AGENT, "SECRET agent")),
        (
            "Document_Order",
            json!([
                {
                    "Ref_Key": NORTH_ORDER, "Number": "N-1", "Posted": true, "Region": "north", "Margin": "SECRET margin",
                    "Customer_Key": SOUTH_CUSTOMER, "Seller_Key": SELLER, "Agent_Key": AGENT,
                    "Lines": [line(1, "tea", 2), line(2, "coffee", 3)],
                },
                {
                    "Ref_Key": SOUTH_ORDER, "Number": "SOUTHERN-1", "Posted": true, "Region": "south",
                    "Customer_Key": NORTH_CUSTOMER, "Lines": [line(1, "SOUTHERN sugar", 70)],
                },
            ]),
        ),
        (
            "Document_Invoice",
            json!([
                {
                    "Ref_Key": NORTH_INVOICE, "Number": "N-2", "Customer_Key": NORTH_CUSTOMER, "Order_Key": SOUTH_ORDER,
                    "Amount": 10, "Lines": [{ "LineNumber": 1, "Item": "delivery" }],
                },
                {
                    "Ref_Key": SOUTH_INVOICE, "Number": "SOUTHERN-2", "Posted": true, "Customer_Key": SOUTH_CUSTOMER,
                    "Amount": 700, "Lines": [{ "LineNumber": 1, "Item": "SOUTHERN delivery" }],
                },
            ]),
        ),
        (
            "Document_Transfer",
            json!([{ "Ref_Key": SOUTH_TRANSFER, "Number": "T-1", "Region": "south", "Quantity": 4 }]),
        ),
        (
            "AccumulationRegister_Stock",
            json!([
                stock(NORTH_ORDER, 1, "north", 2),
                stock(NORTH_ORDER, 2, "north", 3),
                stock(SOUTH_ORDER, 1, "south", 70),
            ]),
        ),
        (
            "AccumulationRegister_Debts",
            json!([{ "Recorder_Key": SOUTH_INVOICE, "LineNumber": 1, "Customer_Key": SOUTH_CUSTOMER, "Amount": 700 }]),
        ),
        ("AccumulationRegister_Transit", json!([])),
        (
            "InformationRegister_Prices",
            json!([
                { "Region": "north", "Item": "tea", "Price": 10, "Margin": "SECRET north" },
                { "Region": "south", "Item": "tea", "Price": 70, "Margin": "SECRET south" },
            ]),
        ),
        (
            "InformationRegister_Limits",
            json!([
                { "Customer_Key": NORTH_CUSTOMER, "Amount": 100 },
                { "Customer_Key": SOUTH_CUSTOMER, "Amount": 700 },
            ]),
        ),
        (
            "Constant_Currency",
            json!([{ "SurrogateKey": 0, "Value": "EUR" }]),
        ),
    ]
}

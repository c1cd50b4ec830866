//! The targets for what a caller sends.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::files::ROOT;
use crate::observe::Log;
use crate::pipeline::Context;
use crate::plan::Origin;
use crate::runtime::{Snapshot, StateLocation};
use crate::{auth, mcp, oauth, server};

/// With these, a query's conditions pass the fences, and hidden columns could decide the order.
const INDEXES: &str = "
    CREATE INDEX by_name ON customers (name); CREATE INDEX by_card ON customers (deleted, card_no);
    CREATE INDEX by_customer ON orders (customer_id); CREATE INDEX by_cost ON order_lines (order_id, cost);";
/// Changes all that the caller may not see.
const OTHER_SECRETS: &str = "
    DELETE FROM order_lines WHERE order_id = 2; DELETE FROM orders WHERE id = 2; DELETE FROM customers WHERE id = 2;
    INSERT INTO customers (id, name, region) VALUES (4, '1', 'US'); UPDATE customers SET card_no = id;
    UPDATE order_lines SET cost = -id; UPDATE settings SET api_key = 'other'; DELETE FROM vault; DELETE FROM salaries;";

type Shop = (Arc<Snapshot>, Runtime, TempDir);

thread_local! {
    static SHOP: Shop = shop("");
    static OTHER_SHOP: Shop = shop(OTHER_SECRETS);
}

/// Checks that no query returns a hidden value, or has a response that depends on one.
pub fn query(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let response = respond(query_call(&text));
    let hidden = ["SECRET-4111", "SECRET Diner", "SECRET vault", "SECRET-key"];
    assert!(
        hidden
            .iter()
            .all(|value| !response.contains(value) || text.contains(value)),
        "{response}"
    );
    let other = OTHER_SHOP.with(|shop| respond_in(shop, query_call(&text).as_bytes()));
    let is_repeatable = || {
        !text.to_lowercase().contains("random")
            && !response.contains("TIMEOUT")
            && !other.contains("TIMEOUT")
            && respond(query_call(&text)) == response
    };
    assert!(other == response || !is_repeatable(), "{response}\n{other}");
}

/// Checks that the response to any message is JSON or empty.
pub fn envelope(input: &[u8]) {
    let response = respond(input);
    assert!(
        response.is_empty() || serde_json::from_str::<IgnoredAny>(&response).is_ok(),
        "{response}"
    );
}

/// Reads the input as a JWT or its parts, as a key, and as an OAuth client's request or metadata.
pub fn sign_in(input: &[u8]) -> bool {
    auth::fuzz::token(input) | oauth::fuzz::client(input)
}

pub fn query_call(text: &str) -> String {
    let values = [("a", json!(1)), ("b", json!(["x"]))]
        .into_iter()
        .filter(|(name, _)| text.contains(&format!(":{name}")));
    let arguments = json!({ "text": text, "params": values.collect::<Value>() });
    let params = json!({ "name": "query", "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string()
}

/// Returns the endpoint's response to a user who may read only part of a shop's data.
pub fn respond(message: impl AsRef<[u8]>) -> String {
    SHOP.with(|shop| respond_in(shop, message.as_ref()))
}

fn respond_in((snapshot, runtime, _): &Shop, message: &[u8]) -> String {
    let caller = snapshot.plan.user("eva").unwrap().caller.clone();
    let mut cx = Context::new(snapshot, Origin::Absent, None);
    cx.record.caller = Some(Arc::clone(&caller));
    let client = mcp::Client {
        caller: &caller,
        choice: &mcp::ViewChoice::default(),
        headers: None,
        session: None,
    };
    match runtime.block_on(mcp::serve(&mut cx, &client, message)) {
        Ok(mcp::Response::Complete { body, .. }) => {
            String::from_utf8(body.pieces().flatten().collect()).unwrap()
        }
        Ok(_) | Err(_) => String::new(),
    }
}

fn shop(changes: &str) -> Shop {
    let folder = TempDir::new().unwrap();
    let tables = include_str!("../../tests/gateway/data/shop.sql")
        .replace("{counter}", "INTEGER PRIMARY KEY");
    std::fs::write(folder.path().join("shop.sql"), tables + INDEXES + changes).unwrap();
    std::fs::write(
        folder.path().join(ROOT),
        include_str!("../../tests/fuzz/routes.yaml"),
    )
    .unwrap();
    let map = folder.path().join(ROOT);
    let loaded = server::load_first(&map, StateLocation::BesideMap(&map), Log::silent(), false);
    let snapshot = loaded
        .snapshot
        .unwrap_or_else(|| panic!("{}", loaded.report.to_plain_text()));
    (
        Arc::new(snapshot),
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap(),
        folder,
    )
}

//! A gateway over the firm's data in one of the stores.

use serde_json::{Value, json};

use super::fixture::{Fixture, Store, text};
use super::rows;
use crate::support::{Response, Server};

pub const RIGHTS: &str = include_str!("rights.yaml");

pub const CUSTOMERS: &str = "Catalog.Customers";
pub const ORDER: &str = "Document.Order";
pub const INVOICE: &str = "Document.Invoice";
pub const PRICES: &str = "InformationRegister.Prices";
pub const LIMITS: &str = "InformationRegister.Limits";

pub struct Firm {
    pub server: Server,
    pub store: Box<dyn Fixture>,
}

/// A tool with its arguments.
#[derive(Clone, Debug)]
pub struct Call(pub &'static str, pub Value);

impl Firm {
    pub fn open(store: Store) -> Self {
        let store = store.start();
        store.insert(&rows::tables());
        let server = store.project().with("rights.yaml", RIGHTS).serve();
        Self { server, store }
    }

    pub fn set_rights(&self, rights: &str) {
        self.server
            .reload(|project| project.write("rights.yaml", rights));
    }

    /// Checks every response, so that no test can overlook a leak.
    #[track_caller]
    pub fn send(&self, user: &str, Call(tool, arguments): &Call) -> Response {
        let client = self.server.bearer(user);
        let response = client.post(&format!("/data/{tool}"), arguments.clone());
        let forbidden: &[_] = match user {
            "boss" | "locked" => &["SECRET card", "SECRET margin", "SECRET tea", "SECRET agent"],
            "south" | "both" => &["SECRET", "ranch"],
            _ => &["SECRET", "SOUTHERN"],
        };
        let leaks = forbidden.iter().any(|word| response.text.contains(word));
        assert!(!leaks, "{user}: {tool} {arguments}: {}", response.text);
        response
    }

    #[track_caller]
    pub fn allowed(&self, user: &str, call: &Call) -> Value {
        let response = self.send(user, call);
        assert_eq!(response.status, 200, "{user}: {call:?}: {}", response.text);
        response.json()
    }

    /// Checks that the call fails with this code and changes nothing. Returns its message.
    #[track_caller]
    pub fn refused(&self, user: &str, call: &Call, code: &str) -> String {
        let before = self.snapshot();
        let response = self.send(user, call);
        let error = response.json()["error"].take();
        assert_eq!(error["code"], code, "{user}: {call:?}: {}", response.text);
        assert_eq!(self.snapshot(), before, "{user}: {call:?}");
        format!("{} {}", text(&error["message"]), error["hint"])
    }

    /// Returns the values of each row of a query, joined by `|`.
    #[track_caller]
    pub fn select(&self, user: &str, sql: &str) -> Vec<String> {
        lines(&self.allowed(user, &query(sql, json!({}))))
    }

    /// Returns these fields of each stored row, joined by `|` and sorted.
    pub fn stored(&self, table: &str, fields: &[&str]) -> Vec<String> {
        let mut rows = self.store.rows(table, fields);
        rows.sort();
        rows
    }

    pub fn snapshot(&self) -> Vec<String> {
        let mut tables = Vec::from_iter(rows::tables().into_iter().map(|(name, _)| name));
        tables.extend(["Document_Order_Lines", "Document_Invoice_Lines"]);
        let mut rows = self.store.dump(&tables);
        rows.sort();
        rows
    }
}

pub fn lines(result: &Value) -> Vec<String> {
    let line = |row: &Value| Vec::from_iter(row.as_object().unwrap().values().map(text)).join("|");
    let rows = result["rows"].as_array().unwrap();
    rows.iter().map(line).collect()
}

pub fn column(result: &Value, field: &str) -> Vec<String> {
    let rows = result["rows"].as_array().unwrap();
    rows.iter().map(|row| text(&row[field])).collect()
}

/// A name in square brackets is put in double quotes, which keep its case on PostgreSQL.
pub fn query(sql: &str, params: Value) -> Call {
    let text = sql.replace(['[', ']'], "\"");
    Call("query", json!({ "text": text, "params": params }))
}

pub fn describe(name: &str) -> Call {
    Call("getMetadata", json!({ "name": name }))
}

pub fn get(name: &str, id: impl Into<Value>) -> Call {
    Call("getObject", json!({ "name": name, "id": id.into() }))
}

pub fn history(name: &str, id: impl Into<Value>) -> Call {
    Call("listObjectHistory", get(name, id).1)
}

pub fn create(name: &str, data: Value) -> Call {
    Call("postObject", json!({ "name": name, "data": data }))
}

pub fn put(name: &str, id: &str, data: Value) -> Call {
    Call("putObject", json!({ "name": name, "id": id, "data": data }))
}

pub fn mark(name: &str, id: &str) -> Call {
    let arguments = json!({ "name": name, "id": id, "mark": true });
    Call("setDeletionMark", arguments)
}

pub fn set_posted(name: &str, id: &str, posted: bool) -> Call {
    let arguments = json!({ "name": name, "id": id, "posted": posted });
    Call("setDocumentPosted", arguments)
}

pub fn restore(name: &str, id: impl Into<Value>, version: u32) -> Call {
    let arguments = json!({ "name": name, "id": id.into(), "version": version });
    Call("restoreObjectVersion", arguments)
}

pub fn write_record(name: &str, record: Value) -> Call {
    let arguments = json!({ "name": name, "record": record });
    Call("writeInformationRegister", arguments)
}

pub fn delete_record(name: &str, record: Value) -> Call {
    let arguments = json!({ "name": name, "record": record, "delete": true });
    Call("writeInformationRegister", arguments)
}

pub fn set_currency(value: &str) -> Call {
    let arguments = json!({ "name": "Constant.Currency", "value": value });
    Call("setConstant", arguments)
}

/// Returns a call of each tool that takes the `id` of a catalog's item or of a document.
pub fn calls_on(name: &str, id: &str) -> Vec<Call> {
    let mut calls = vec![
        get(name, id),
        history(name, id),
        put(name, id, json!({})),
        mark(name, id),
        restore(name, id, 1),
    ];
    if name.starts_with("Document.") {
        calls.extend([true, false].map(|posted| set_posted(name, id, posted)));
    }
    calls
}

//! Starts a gateway over the trading company's base.

use serde_json::{Value, json};

use super::base::trade::{self, ADMINISTRATOR, NORTH, SOUTH};
use super::base::{Base, Request};
use crate::support::{Client, Project, Response, Server};

pub const PARTNER: &str = "Catalog.Контрагенты";
pub const SALE: &str = "Document.РеализацияТоваров";
pub const PRICE: &str = "InformationRegister.Цены";
pub const TASK: &str = "InformationRegister.пр_Очередь";
pub const HEADING: &str = "Constant.ЗаголовокСистемы";

pub const ALL_OBJECTS: &str = "
    Catalog.Организации: {}
    Catalog.Контрагенты: {}
    Catalog.Номенклатура: {}
    Catalog.Склады: {}
    Document.ПоступлениеТоваров: {}
    Document.РеализацияТоваров: {}
    AccumulationRegister.ТоварыНаСкладах: {}
    AccumulationRegister.Продажи: {}
    InformationRegister.Цены: {}
    InformationRegister.пр_Очередь: {}
    InformationRegister.ЦеныПоставщиков: {}
    Constant.ЗаголовокСистемы: {}
    Constant.ОсновнойСклад: {}";

/// The users `north` and `south` may read and write every object, and `reader` may only read.
pub struct Gateway {
    pub base: Base,
    pub server: Server,
    pub north: Client,
}

/// `objects` has one object on each line.
pub fn map(objects: &str) -> String {
    let head = format!(
        "version: 1
mcp: {{ enabled: true, read_only: false, builtin_tools: false }}
groups: {{ READERS: {{ profiles: [user] }}, WRITERS: {{}} }}
users:
  north: {{ groups: [NATIVE_MCP_CLIENT, READERS, WRITERS], token: north, attrs: {{ organization: {NORTH} }} }}
  south: {{ groups: [NATIVE_MCP_CLIENT, READERS, WRITERS], token: south, attrs: {{ organization: {SOUTH} }} }}
  reader: {{ groups: [NATIVE_MCP_CLIENT, READERS], token: reader, attrs: {{ organization: {NORTH} }} }}
sources:
  base: {{ odata: '${{BASE}}', user: '${{ONEC_USER}}', password: '${{ONEC_PASSWORD}}', metadata: base.edmx }}
data:
  read: [READERS]
  write: [WRITERS]
  objects:
"
    );
    let objects = objects.trim().lines();
    objects.fold(head, |map, object| format!("{map}    {}\n", object.trim()))
}

pub fn project(base: &Base, map: &str) -> Project {
    Project::new(map)
        .with("base.edmx", base.metadata())
        .env("BASE", &base.url())
        .env("ONEC_USER", ADMINISTRATOR.0)
        .env("ONEC_PASSWORD", ADMINISTRATOR.1)
}

impl Gateway {
    pub fn open(objects: &str) -> Self {
        Self::over(trade::start(), &map(objects))
    }

    pub fn over(base: Base, map: &str) -> Self {
        let server = project(&base, map).serve();
        Self {
            base,
            north: server.bearer("north"),
            server,
        }
    }

    /// Calls a tool as `north`, by REST.
    pub fn send(&self, tool: &str, arguments: Value) -> Response {
        self.north.post(&format!("/data/{tool}"), arguments)
    }

    /// Like [`Self::send`], for a call that must succeed.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.north.call(tool, arguments).json()
    }

    pub fn get(&self, name: &str, id: impl Into<Value>) -> Value {
        self.call("getObject", json!({ "name": name, "id": id.into() }))
    }

    pub fn put(&self, name: &str, id: &str, data: Value) -> Response {
        self.send("putObject", json!({ "name": name, "id": id, "data": data }))
    }

    /// Returns the event of each version, the oldest first.
    pub fn history(&self, name: &str, id: impl Into<Value>) -> Vec<String> {
        let history = self.call(
            "listObjectHistory",
            json!({ "name": name, "id": id.into() }),
        );
        let versions = history["rows"].as_array().unwrap().iter();
        versions
            .map(|version| version["event"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Runs `undo` on the writes of `north`, and returns the report's rows.
    pub fn undo(&self, flags: &[&str]) -> Vec<Value> {
        self.undo_since("1h", flags)
    }

    pub fn undo_since(&self, since: &str, flags: &[&str]) -> Vec<Value> {
        let command = [
            &["undo", "--json", "--user", "north", "--since", since],
            flags,
        ]
        .concat();
        let report = self.server.run(&command).json();
        report["rows"].as_array().unwrap().clone()
    }

    /// Returns the requests that were not reads, and empties the base's log.
    pub fn take_writes(&self) -> Vec<Request> {
        let mut requests = self.base.take_requests();
        requests.retain(|request| request.method != "GET");
        requests
    }
}

//! Tries every action of a generated map as one caller.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::maps::ROWS;
use crate::support::{Client, Project, Response};

const ROUTES: [&str; 5] = [
    "GET /rows",
    "GET /remote",
    "GET /page",
    "POST /write",
    "POST /send",
];
const POSTINGS: [&str; 2] = [
    "posting Document.Order to AccumulationRegister.Stock",
    "posting Document.Order to InformationRegister.Visits",
];

/// If several calls try one action, the greatest verdict counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The caller lacks a right, or no route does this action.
    Refused,
    /// The caller's scope stopped the call before it came to this action.
    Undecided,
    Allowed,
}

#[derive(Default)]
pub struct Observations {
    /// The verdict on each action. An action is named by the lines of `rights` that together allow
    /// it.
    pub actions: BTreeMap<Vec<String>, Verdict>,
    /// Each call that succeeded, and each marked value that it showed.
    pub grants: BTreeSet<String>,
}

struct Observer<'a> {
    client: &'a Client,
    database: rusqlite::Connection,
    observations: Observations,
}

pub fn observe(client: &Client, project: &Project, map: &Value) -> Observations {
    let mut observer = Observer {
        client,
        database: project.database(),
        observations: Observations::default(),
    };
    observer.reset();
    observer.routes(map);
    observer.admin_actions();
    for (name, object) in map["data"]["objects"].as_object().unwrap() {
        observer.read(name);
        observer.write(name, object);
    }
    for (tool, name) in [
        ("callExportFunction", "Stock.Total"),
        ("callExportProcedure", "Stock.Clear"),
    ] {
        let response = observer.tool(tool, json!({ "name": name }));
        observer.record(&[&format!("{tool} {name}")], verdict(&response));
        observer.reset();
    }
    observer.observations
}

impl Observer<'_> {
    fn routes(&mut self, map: &Value) {
        let is_let_in = verdict(&self.client.rpc("ping", json!({})));
        self.record(&["POST /mcp"], is_let_in);
        for key in ROUTES {
            let response = self.send(key, json!({}));
            self.record(&[key], verdict(&response));
            if map["routes"][key]["type"] != "mcp" {
                continue;
            }
            let code = key.rsplit('/').next().unwrap();
            let response = self.client.rpc("tools/call", json!({ "name": code }));
            let succeeded = response.status == 200 && response.json()["result"]["isError"] == false;
            self.record(&["POST /mcp", key], succeeded.into());
            if succeeded {
                self.observations.grants.insert(format!("the tool {code}"));
            }
        }
        self.reset();
    }

    fn admin_actions(&mut self) {
        for (line, key, body) in [
            ("GET /metrics", "GET /metrics", json!({})),
            (
                "overseeing everyone in the console",
                "POST /console/api/sources",
                json!({}),
            ),
            (
                "making tokens and undoing in the console",
                "POST /console/api/create_token",
                json!({ "user": "witness" }),
            ),
        ] {
            let response = self.send(key, body);
            self.record(&[line], verdict(&response));
        }
        let log = self.tool("getEventLog", json!({ "user": "witness", "limit": 1 }));
        let is_shown = log.status == 200 && log.text.contains("witness");
        self.record(&["everyone's event log"], is_shown.into());
        if is_shown {
            self.observations
                .grants
                .insert("another user's events".into());
        }
    }

    fn read(&mut self, name: &str) {
        let line = format!("reading {name}");
        let rows = self.tool("query", json!({ "text": format!("SELECT * FROM {name}") }));
        self.record(&[&line], (rows.status == 200).into());
        let listed = self.tool("listMetadata", json!({ "name": name }));
        self.record(
            &[&line],
            (listed.status == 200 && listed.text.contains(name)).into(),
        );
        for (tool, arguments) in [
            ("getMetadata", json!({ "name": name })),
            ("getObject", json!({ "name": name, "id": 1 })),
            ("getObject", json!({ "name": name, "id": 2 })),
            ("listObjectHistory", json!({ "name": name, "id": 1 })),
        ] {
            let response = self.tool(tool, arguments);
            self.record(&[&line], verdict(&response));
        }
    }

    fn write(&mut self, name: &str, object: &Value) {
        let kind = name.split('.').next().unwrap();
        let mut calls = match kind {
            _ if object["recorder"].is_string() => return,
            "Constant" => vec![("setConstant", json!({ "value": "x" }))],
            "InformationRegister" => vec![(
                "writeInformationRegister",
                json!({ "record": { "product": 1 } }),
            )],
            _ => vec![
                (
                    "postObject",
                    json!({ "data": { "id": 3, "region": "north" } }),
                ),
                ("putObject", json!({ "id": 1, "data": {} })),
                ("putObject", json!({ "id": 2, "data": {} })),
            ],
        };
        calls.push(("restoreObjectVersion", json!({ "id": 1, "version": 1 })));
        if object["deletion_mark"].is_string() {
            calls.push(("setDeletionMark", json!({ "id": 1, "mark": true })));
        }
        if kind == "Document" {
            calls.push(("setDocumentPosted", json!({ "id": 1, "posted": true })));
        }
        for (tool, mut arguments) in calls {
            arguments["name"] = name.into();
            let response = self.tool(tool, arguments);
            self.record_write(name, tool, &response);
            if response.status == 200 {
                self.reset();
            }
        }
    }

    /// Each stored order is posted, so every tool but `postObject` also needs the rights to the
    /// registers.
    fn record_write(&mut self, name: &str, tool: &str, response: &Response) {
        let moves = name == "Document.Order" && tool != "postObject";
        let asks_once_found = moves && tool != "setDocumentPosted";
        let may_be_for_a_register = ["Register.", "`depot`", "`region`"]
            .iter()
            .any(|word| response.text.contains(word));
        let writing = match verdict(response) {
            Verdict::Refused if asks_once_found && may_be_for_a_register => Verdict::Undecided,
            verdict => verdict,
        };
        self.record(&[&format!("writing {name}")], writing);
        let posting = match verdict(response) {
            Verdict::Allowed if asks_once_found && response.status == 404 => Verdict::Undecided,
            verdict => verdict,
        };
        if moves {
            for line in POSTINGS {
                self.record(&[line], posting);
            }
        }
    }

    fn tool(&mut self, tool: &str, arguments: Value) -> Response {
        self.send(&format!("POST /data/{tool}"), arguments)
    }

    fn send(&mut self, key: &str, body: Value) -> Response {
        let (method, path) = key.split_once(' ').unwrap();
        let response = if method == "GET" {
            self.client.get(path)
        } else {
            self.client.post(path, body.clone())
        };
        if response.status == 200 {
            let words = response
                .text
                .split(|character: char| !character.is_alphanumeric() && character != '_');
            let shown = words
                .filter(|word| word.starts_with("mark_"))
                .chain(["succeeds"]);
            self.observations
                .grants
                .extend(shown.map(|mark| format!("{key} {body} {mark}")));
        }
        response
    }

    fn record(&mut self, lines: &[&str], verdict: Verdict) {
        let lines = lines.iter().map(|line| (*line).into()).collect();
        let known = self.observations.actions.entry(lines).or_insert(verdict);
        *known = verdict.max(*known);
    }

    fn reset(&self) {
        self.database.execute_batch(ROWS).unwrap();
        if self
            .database
            .table_exists(None, "routegate_versions")
            .unwrap()
        {
            self.database
                .execute_batch("DELETE FROM routegate_versions")
                .unwrap();
        }
    }
}

impl From<bool> for Verdict {
    fn from(is_allowed: bool) -> Self {
        if is_allowed {
            Self::Allowed
        } else {
            Self::Refused
        }
    }
}

/// A row out of scope, or a value that does not fit, is not a missing right: `rights` reports
/// scopes as limits.
fn verdict(response: &Response) -> Verdict {
    match response.status {
        401 => Verdict::Refused,
        403 => response.text.contains("outside your scope").into(),
        404 => (!response.text.contains("no such route")).into(),
        503 if response.text.contains("MODULE_UNAVAILABLE") => Verdict::Refused,
        200 | 400 | 409 => Verdict::Allowed,
        _ => panic!("{response:?}"),
    }
}

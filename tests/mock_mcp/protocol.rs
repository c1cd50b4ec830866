//! Answers the MCP methods from a script, in either generation and over any transport.
//!
//! The script is a JSON object, which is read again at each request. Every key is optional.
//!
//! | Key | Meaning |
//! |---|---|
//! | `generation` | `"legacy"` (the default) or `"modern"` |
//! | `revision` | The revision that a legacy server answers `initialize` with |
//! | `tools`, `prompts`, `resources`, `resourceTemplates` | The lists |
//! | `page_size`, `endless_pages` | How many items a page has, and whether the last has a cursor too |
//! | `results`, `errors` | Canned answers, by the name of a tool or prompt, by URI or by method |
//! | `behaviours` | For the name of a tool, the built-in behaviour that it has |
//! | `hold` | Methods that get no answer until the test releases the key `"hold"` |
//! | `crash_on` | Methods at which the process exits, or the connection closes |
//! | `start_delay_ms` | How long `initialize` and `server/discover` take |
//! | `fail_start` | The process writes this text to standard error and exits |
//! | `ignore_end_of_input` | The process stays when its input closes |
//! | `sse`, `sessions` | Over HTTP, whether answers are event streams, and have session ids |

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use super::behaviours::Call;
use super::folder::{Folder, pause};

pub const MODERN: &str = "2026-07-28";
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// Carries what the server sends about one request.
pub trait Channel {
    fn send(&mut self, message: &Value) -> io::Result<()>;
    /// Sends bytes that are not a message.
    fn send_raw(&mut self, bytes: &[u8]) -> io::Result<()>;
    /// Fails if the client is known to have gone.
    fn check_open(&mut self) -> io::Result<()>;
}

/// The ways in which a request ends without a result.
pub enum Stop {
    Error(Value),
    Cancelled,
    /// The process exits, or the connection closes.
    Crash,
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Crash
    }
}

pub fn error(code: i64, message: &str) -> Stop {
    Stop::Error(json!({ "code": code, "message": message }))
}

pub struct Session {
    pub folder: Folder,
    pub id: Option<String>,
    pub counter: AtomicU64,
    /// The client's answers to the server's requests, by id.
    pub answers: Mutex<HashMap<String, Value>>,
    pub closed: AtomicBool,
    initialized: AtomicBool,
    cancelled: Mutex<HashSet<String>>,
}

impl Session {
    pub fn new(folder: Folder, id: Option<String>) -> Self {
        Self {
            folder,
            id,
            counter: AtomicU64::default(),
            answers: Mutex::default(),
            closed: AtomicBool::default(),
            initialized: AtomicBool::default(),
            cancelled: Mutex::default(),
        }
    }

    /// Takes note of a notification or a response. Returns whether the message needs an answer.
    pub fn receive(&self, message: &Value) -> bool {
        if message["method"] == "notifications/cancelled" {
            let id = message["params"]["requestId"].to_string();
            self.cancelled.lock().unwrap().insert(id);
        } else if message["method"].is_null() {
            let id = message["id"].to_string();
            self.answers.lock().unwrap().insert(id, message.clone());
        }
        message["method"].is_string() && !message["id"].is_null()
    }

    /// Answers a request. An error means that the server crashes.
    pub fn answer(&self, request: &Value, channel: &mut dyn Channel) -> io::Result<()> {
        let script = self.folder.script();
        let (key, value) = match self.result(&script, request, channel) {
            Ok(result) if script["generation"] == "modern" => ("result", modern(result, request)),
            Ok(result) => ("result", result),
            Err(Stop::Error(error)) => ("error", error),
            Err(Stop::Cancelled) => return Ok(()),
            Err(Stop::Crash) => return Err(io::ErrorKind::ConnectionAborted.into()),
        };
        channel.send(&json!({ "jsonrpc": "2.0", "id": request["id"], key: value }))
    }

    fn result(
        &self,
        script: &Value,
        request: &Value,
        channel: &mut dyn Channel,
    ) -> Result<Value, Stop> {
        let method = request["method"].as_str().unwrap_or_default();
        let params = &request["params"];
        let is_modern = script["generation"] == "modern";
        if script["hold"]
            .as_array()
            .is_some_and(|held| held.contains(&request["method"]))
        {
            self.wait_until(request, channel, || self.folder.is_released("hold"))?;
        }
        let mut fatal = script["crash_on"].as_array().into_iter().flatten();
        if fatal.any(|fatal| fatal == method) {
            return Err(Stop::Crash);
        }
        if let ("initialize" | "server/discover", Some(delay)) =
            (method, script["start_delay_ms"].as_u64())
        {
            std::thread::sleep(Duration::from_millis(delay));
        }
        let name = params["name"].as_str().or(params["uri"].as_str());
        for key in name.into_iter().chain([method]) {
            if let Some(error) = script["errors"].get(key) {
                return Err(Stop::Error(error.clone()));
            }
            if let Some(result) = script["results"].get(key) {
                return Ok(result.clone());
            }
        }
        let name = name.unwrap_or_default();
        match (method, is_modern) {
            ("initialize", false) => self.initialize(script),
            ("initialize" | "ping", true) | ("server/discover", false) => {
                Err(error(-32601, "Method not found"))
            }
            (_, true) if params["_meta"][VERSION_KEY] != MODERN => {
                Err(error(-32602, "_meta lacks the revision"))
            }
            (_, false) if !self.initialized.load(SeqCst) => Err(error(-32600, "Not initialized")),
            ("server/discover", _) => {
                Ok(json!({ "supportedVersions": [MODERN], "capabilities": capabilities(script) }))
            }
            ("ping", _) => Ok(json!({})),
            ("tools/list", _) => page(script, "tools", params),
            ("prompts/list", _) => page(script, "prompts", params),
            ("resources/list", _) => page(script, "resources", params),
            ("resources/templates/list", _) => page(script, "resourceTemplates", params),
            ("tools/call", _) => Call {
                session: self,
                request,
                channel,
            }
            .run(script, name),
            ("prompts/get", _) if lists(script, "prompts", name) => {
                let content = json!({ "type": "text", "text": params["arguments"].to_string() });
                Ok(json!({ "messages": [{ "role": "user", "content": content }] }))
            }
            ("prompts/get", _) => Err(error(-32602, "Unknown prompt")),
            ("resources/read", _) => {
                Ok(json!({ "contents": [{ "uri": name, "mimeType": "text/plain", "text": name }] }))
            }
            ("subscriptions/listen", true) => self.listen(request, channel),
            _ => Err(error(-32601, "Method not found")),
        }
    }

    fn initialize(&self, script: &Value) -> Result<Value, Stop> {
        if self.initialized.swap(true, SeqCst) {
            return Err(error(-32600, "Already initialized"));
        }
        Ok(json!({
            "protocolVersion": script["revision"].as_str().unwrap_or("2025-11-25"),
            "capabilities": capabilities(script),
            "serverInfo": { "name": "mock", "version": "1" },
        }))
    }

    fn listen(&self, request: &Value, channel: &mut dyn Channel) -> Result<Value, Stop> {
        let seen = self.folder.announcements();
        let meta = json!({ "io.modelcontextprotocol/subscriptionId": request["id"] });
        let params = json!({ "notifications": request["params"]["notifications"], "_meta": meta });
        channel.send(&notification(
            "notifications/subscriptions/acknowledged",
            params,
        ))?;
        self.folder.log(json!({ "event": "listening" }));
        self.announce_changes(seen, Some(meta), channel)?;
        Err(Stop::Cancelled)
    }

    /// Sends a notification for each change after the first `seen`, until the session ends.
    pub fn announce_changes(
        &self,
        mut seen: u64,
        meta: Option<Value>,
        channel: &mut dyn Channel,
    ) -> io::Result<()> {
        let params = meta.map_or(json!({}), |meta| json!({ "_meta": meta }));
        while self.is_open() {
            if self.folder.announcements() > seen {
                seen += 1;
                channel.send(&notification(
                    "notifications/tools/list_changed",
                    params.clone(),
                ))?;
            }
            channel.check_open()?;
            pause();
        }
        Ok(())
    }

    /// Waits until `done`, unless the request is cancelled or its client leaves. Both are logged.
    pub fn wait_until(
        &self,
        request: &Value,
        channel: &mut dyn Channel,
        done: impl Fn() -> bool,
    ) -> Result<(), Stop> {
        let id = request["id"].to_string();
        while !done() {
            if self.cancelled.lock().unwrap().remove(&id) {
                self.folder.log(json!({ "event": "cancelled" }));
                return Err(Stop::Cancelled);
            }
            if !self.is_open() || channel.check_open().is_err() {
                self.folder.log(json!({ "event": "disconnected" }));
                return Err(Stop::Crash);
            }
            pause();
        }
        Ok(())
    }

    fn is_open(&self) -> bool {
        self.folder.exists() && !self.closed.load(SeqCst)
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

/// Returns whether one of the script's lists has an item with this name.
pub fn lists(script: &Value, list: &str, name: &str) -> bool {
    let mut items = script[list].as_array().into_iter().flatten();
    items.any(|item| item["name"] == name)
}

fn capabilities(script: &Value) -> Value {
    let mut capabilities = json!({ "tools": { "listChanged": true } });
    for (list, capability) in [
        ("prompts", "prompts"),
        ("resources", "resources"),
        ("resourceTemplates", "resources"),
    ] {
        if script[list].is_array() {
            capabilities[capability] = json!({ "listChanged": true });
        }
    }
    capabilities
}

fn page(script: &Value, list: &str, params: &Value) -> Result<Value, Stop> {
    let items = script[list].as_array().map_or(&[][..], Vec::as_slice);
    let cursor = params["cursor"].as_str().unwrap_or("0");
    let start: usize = cursor.parse().map_err(|_| error(-32602, "Bad cursor"))?;
    let size = script["page_size"]
        .as_u64()
        .map_or(items.len(), |size| size as usize);
    let mut result = json!({ list: items.iter().skip(start).take(size).collect::<Vec<_>>() });
    if start + size < items.len() || script["endless_pages"] == true {
        result["nextCursor"] = (start + size.max(1)).to_string().into();
    }
    Ok(result)
}

/// Adds the fields that a result has in the modern generation.
fn modern(mut result: Value, request: &Value) -> Value {
    if let Some(fields) = result.as_object_mut() {
        fields.entry("resultType").or_insert("complete".into());
        let server =
            json!({ "io.modelcontextprotocol/serverInfo": { "name": "mock", "version": "1" } });
        fields.entry("_meta").or_insert(server);
        if request["method"] != "tools/call" && request["method"] != "prompts/get" {
            fields.insert("ttlMs".into(), 0.into());
            fields.insert("cacheScope".into(), "private".into());
        }
    }
    result
}

//! Provides a mock MCP server that a test scripts and observes.
//!
//! `tests/mock_mcp/protocol.rs` lists the keys of a script, and `behaviours.rs` the built-in tools.

#[path = "../../../mock_mcp/behaviours.rs"]
mod behaviours;
#[path = "../../../mock_mcp/folder.rs"]
mod folder;
mod http;
mod program;
#[path = "../../../mock_mcp/protocol.rs"]
mod protocol;

use std::fs;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::folder::Folder;
use self::http::Endpoint;
use crate::support::{Mock, eventually};

pub struct MockServer {
    /// The listener, if the server is reached over HTTP.
    pub http: Option<Mock>,
    endpoint: Arc<Endpoint>,
    folder: Folder,
    _temporary: TempDir,
}

impl MockServer {
    /// Prepares a server that the gateway starts as a child process.
    pub fn stdio(script: Value) -> Self {
        let temporary = TempDir::new().unwrap();
        let folder = Folder(temporary.path().into());
        let server = Self {
            http: None,
            endpoint: Arc::new(Endpoint::new(folder.clone())),
            folder,
            _temporary: temporary,
        };
        server.edit(|empty| *empty = script);
        server
    }

    /// Starts a server on a loopback port.
    pub fn http(script: Value) -> Self {
        let mut server = Self::stdio(script);
        let endpoint = server.endpoint.clone();
        server.http = Some(Mock::new(move |request, socket| {
            endpoint.serve(request, socket)
        }));
        server
    }

    /// Returns a server of each transport in each generation, all with this script.
    pub fn of_every_kind(script: Value) -> [Self; 4] {
        let with = |generation: &str, sse: bool| {
            let mut script = script.clone();
            script["generation"] = generation.into();
            script["sse"] = sse.into();
            script["sessions"] = true.into();
            script
        };
        [
            Self::stdio(with("legacy", false)),
            Self::stdio(with("modern", false)),
            Self::http(with("legacy", true)),
            Self::http(with("modern", false)),
        ]
    }

    /// Returns the program and its argument. Further arguments are shown by `whoami`.
    pub fn command(&self) -> Vec<String> {
        [&*program::PROGRAM, &self.folder.0]
            .map(|path| path.to_str().unwrap().to_owned())
            .into()
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.http.as_ref().unwrap().address)
    }

    /// Returns the value of a source's `mcp` key, as YAML on one line.
    pub fn address(&self) -> String {
        match self.http {
            Some(_) => json!(self.url()).to_string(),
            None => json!(self.command()).to_string(),
        }
    }

    /// Changes the script. The next request sees the change.
    pub fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut script = self.folder.script();
        change(&mut script);
        let draft = self.folder.0.join("draft.json");
        fs::write(&draft, script.to_string()).unwrap();
        fs::rename(draft, self.folder.0.join(folder::SCRIPT)).unwrap();
    }

    /// Lets everything go on that waits for this key, now or later.
    pub fn release(&self, key: &str) {
        self.folder.append(&folder::release_file(key), "");
    }

    /// Announces a change of the tool list to each client that listens.
    pub fn announce(&self) {
        self.folder.append(folder::ANNOUNCEMENTS, ".");
    }

    /// Forgets every HTTP session, so that its id gets 404.
    pub fn expire_sessions(&self) {
        self.endpoint.expire_sessions();
    }

    /// Returns the log. An entry has `pid`, and either `event` or `message`. A message that came
    /// over HTTP also has `http` (the method), `target` and `headers` (in lower case).
    pub fn log(&self) -> Vec<Value> {
        let text = fs::read(self.folder.0.join(folder::LOG)).unwrap_or_default();
        let lines = text.split(|byte| *byte == b'\n');
        lines
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }

    /// Returns the entries for a JSON-RPC method, or for one of the events `started`,
    /// `input closed`, `listening`, `cancelled`, `disconnected` and `grandchild`.
    pub fn entries(&self, name: &str) -> Vec<Value> {
        let mut log = self.log();
        log.retain(|entry| entry["message"]["method"] == name || entry["event"] == name);
        log
    }

    /// Waits for at least `count` such entries, and returns them all.
    pub fn wait_for(&self, name: &str, count: usize) -> Vec<Value> {
        eventually(name, || {
            Some(self.entries(name)).filter(|entries| entries.len() >= count)
        })
    }

    /// Returns the `params` of each `tools/call`.
    pub fn calls(&self) -> Vec<Value> {
        let entries = self.entries("tools/call").into_iter();
        entries
            .map(|mut entry| entry["message"]["params"].take())
            .collect()
    }

    /// Returns the pid of each process that has started, in order.
    pub fn started(&self) -> Vec<u64> {
        self.entries("started")
            .iter()
            .filter_map(|entry| entry["pid"].as_u64())
            .collect()
    }

    /// Returns the pids of the processes and grandchildren that still run.
    pub fn running(&self) -> Vec<u64> {
        let grandchildren = self.entries("grandchild");
        let grandchildren = grandchildren
            .iter()
            .filter_map(|entry| entry["grandchild"].as_u64());
        self.started()
            .into_iter()
            .chain(grandchildren)
            .filter(|pid| is_running(*pid))
            .collect()
    }
}

/// A process that has ended does not count, even if no parent has collected it.
pub fn is_running(pid: u64) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

//! Serves the mock MCP server over Streamable HTTP, inside the test's own process.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::folder::Folder;
use super::protocol::{Channel, MODERN, Session};
use crate::support::{ReceivedRequest, Socket, respond};

const JSON: &str = "Content-Type: application/json\r\n";

pub struct Endpoint {
    folder: Folder,
    /// The one session of a server that gives no ids has the empty key.
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    opened: AtomicU64,
}

impl Endpoint {
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            sessions: Mutex::default(),
            opened: AtomicU64::default(),
        }
    }

    pub fn expire_sessions(&self) {
        for (_, session) in self.sessions.lock().unwrap().drain() {
            session.closed.store(true, SeqCst);
        }
    }

    pub fn serve(&self, request: &ReceivedRequest, socket: &mut dyn Socket) -> io::Result<()> {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let headers: Map<_, _> = request
            .headers
            .iter()
            .map(|(name, value)| (name.clone(), json!(value)))
            .collect();
        self.folder.log(json!({ "message": message, "http": request.method, "target": request.target, "headers": headers }));

        let script = self.folder.script();
        let is_modern = script["generation"] == "modern";
        if is_modern && request.method != "POST" {
            return respond(socket, 405, "Allow: POST\r\n", "");
        }
        if is_modern && !message["id"].is_null() && !headers_match(request, &message) {
            return refuse(
                socket,
                400,
                &message,
                -32020,
                "The headers do not match the body",
            );
        }
        let has_ids = !is_modern && script["sessions"] == true;
        let session = match self.session(request, &message, has_ids) {
            Ok(session) => session,
            Err(400) if message["method"] == "server/discover" => {
                return refuse(socket, 400, &message, -32601, "Method not found");
            }
            Err(status) => return refuse(socket, status, &message, -32000, "No such session"),
        };
        let id_header = session
            .id
            .as_ref()
            .map(|id| format!("Mcp-Session-Id: {id}\r\n"));
        let mut answer = Answer {
            socket,
            headers: id_header.unwrap_or_default(),
            prefers_stream: script["sse"] == true,
            streaming: false,
            finished: false,
        };
        match request.method.as_str() {
            "POST" if session.receive(&message) => session.answer(&message, &mut answer)?,
            "POST" => return respond(answer.socket, 202, "", ""),
            "GET" => {
                let seen = self.folder.announcements();
                answer.send_raw(b":\n\n")?;
                self.folder.log(json!({ "event": "listening" }));
                session.announce_changes(seen, None, &mut answer)?;
            }
            "DELETE" if has_ids => {
                session.closed.store(true, SeqCst);
                self.sessions
                    .lock()
                    .unwrap()
                    .retain(|_, other| !Arc::ptr_eq(other, &session));
                return respond(answer.socket, 200, "", "");
            }
            _ => return respond(answer.socket, 405, "Allow: GET, POST\r\n", ""),
        }
        answer.finish()
    }

    /// Returns the request's session, or the status that refuses the request.
    fn session(
        &self,
        request: &ReceivedRequest,
        message: &Value,
        has_ids: bool,
    ) -> Result<Arc<Session>, u16> {
        let mut sessions = self.sessions.lock().unwrap();
        let new = |id| Arc::new(Session::new(self.folder.clone(), id));
        if !has_ids {
            // Such a server cannot tell its clients apart, so it accepts every `initialize`.
            if message["method"] == "initialize" {
                sessions.clear();
            }
            return Ok(sessions
                .entry(String::new())
                .or_insert_with(|| new(None))
                .clone());
        }
        match request.header("mcp-session-id") {
            Some(id) => sessions.get(id).cloned().ok_or(404),
            None if message["method"] == "initialize" => {
                let id = format!("session-{}", self.opened.fetch_add(1, SeqCst) + 1);
                Ok(sessions.entry(id.clone()).or_insert(new(Some(id))).clone())
            }
            None => Err(400),
        }
    }
}

fn headers_match(request: &ReceivedRequest, message: &Value) -> bool {
    let params = &message["params"];
    let name = request.header("mcp-name").map(|name| {
        match name
            .strip_prefix("=?base64?")
            .and_then(|rest| rest.strip_suffix("?="))
        {
            Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap_or_default(),
            None => name.into(),
        }
    });
    request.header("mcp-protocol-version") == Some(MODERN)
        && request.header("mcp-method") == message["method"].as_str()
        && name.as_deref()
            == params["name"]
                .as_str()
                .or(params["uri"].as_str())
                .map(str::as_bytes)
}

fn refuse(
    socket: &mut dyn Socket,
    status: u16,
    request: &Value,
    code: i64,
    message: &str,
) -> io::Result<()> {
    let body = json!({ "jsonrpc": "2.0", "id": request["id"], "error": { "code": code, "message": message } });
    respond(socket, status, JSON, body.to_string())
}

/// One HTTP response. It becomes an event stream as soon as it carries more than a result.
struct Answer<'a> {
    socket: &'a mut dyn Socket,
    headers: String,
    prefers_stream: bool,
    streaming: bool,
    finished: bool,
}

impl Answer<'_> {
    fn finish(mut self) -> io::Result<()> {
        if self.finished {
            return Ok(());
        }
        // An empty chunk ends the body.
        self.send_raw(b"")
    }

    /// Frames a part of the stream, after the response's head if this is the first part.
    fn chunk(&mut self, bytes: &[u8]) -> Vec<u8> {
        let head = if std::mem::replace(&mut self.streaming, true) {
            String::new()
        } else {
            format!(
                "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n{}\r\n",
                self.headers
            )
        };
        [
            format!("{head}{:x}\r\n", bytes.len()).as_bytes(),
            bytes,
            b"\r\n",
        ]
        .concat()
    }
}

impl Channel for Answer<'_> {
    fn send(&mut self, message: &Value) -> io::Result<()> {
        let is_response = message["method"].is_null();
        if is_response && !self.prefers_stream && !self.streaming {
            self.finished = true;
            return respond(
                self.socket,
                200,
                &format!("{JSON}{}", self.headers),
                message.to_string(),
            );
        }
        let event = format!("event: message\ndata: {message}\n\n");
        if !is_response {
            return self.send_raw(event.as_bytes());
        }
        // The end goes in the same write, so that the client can use the connection again at once.
        self.finished = true;
        let bytes = [self.chunk(event.as_bytes()), self.chunk(b"")].concat();
        self.socket.write_all(&bytes)
    }

    fn send_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        let chunk = self.chunk(bytes);
        self.socket.write_all(&chunk)
    }

    /// Only a write shows that the client has gone, so a JSON answer never notices.
    fn check_open(&mut self) -> io::Result<()> {
        if self.prefers_stream || self.streaming {
            self.send_raw(b":\n\n")?;
        }
        Ok(())
    }
}

//! Reads a stream of events from a bare socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::Server;

pub struct EventStream {
    lines: BufReader<TcpStream>,
    /// The status line and the headers, in lower case.
    pub head: String,
}

impl EventStream {
    pub fn open(server: &Server, token: &str, query: &str, notifications: Value) -> Self {
        Self::open_with_id(server, token, query, notifications, json!(5))
    }

    pub fn open_with_id(
        server: &Server,
        token: &str,
        query: &str,
        notifications: Value,
        id: Value,
    ) -> Self {
        let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
        let params = json!({ "notifications": notifications, "_meta": meta });
        let body =
            json!({ "jsonrpc": "2.0", "id": id, "method": "subscriptions/listen", "params": params }).to_string();
        let mut socket = TcpStream::connect(&server.address).unwrap();
        let request = format!(
            "POST /api/mcp{query} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nMCP-Protocol-Version: 2026-07-28\r\n\
             Mcp-Method: subscriptions/listen\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        socket.write_all(request.as_bytes()).unwrap();
        Self::read(socket)
    }

    /// Reads the head of the response to a request that has been sent.
    pub fn read(socket: TcpStream) -> Self {
        socket
            .set_read_timeout(Some(Duration::from_secs(20)))
            .unwrap();
        let mut lines = BufReader::new(socket);
        let head = lines
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>();
        Self {
            head: head.join("\n").to_lowercase(),
            lines,
        }
    }

    /// Returns `None` at the last chunk. Ten heartbeats with no event fail the test.
    pub fn next_event(&mut self) -> Option<Value> {
        let mut heartbeats = 0;
        let lines = self
            .lines
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| line != "0");
        lines
            .inspect(|line| {
                heartbeats += usize::from(line == ":");
                assert!(heartbeats < 10, "no event came");
            })
            .find_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    }

    /// Reads the body of a response that has turned out not to be a stream.
    pub fn json_body(self) -> Value {
        let mut values = serde_json::Deserializer::from_reader(self.lines).into_iter();
        values.next().unwrap().unwrap()
    }

    pub fn next_method(&mut self) -> String {
        self.next_event().unwrap()["method"]
            .as_str()
            .unwrap_or("the end")
            .into()
    }
}

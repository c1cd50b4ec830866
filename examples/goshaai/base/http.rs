//! Reads and writes HTTP/1.1 on a bare socket, so that the link can be cut at any point.

use std::io::{self, BufRead, Read, Write};

use percent_encoding::percent_decode_str;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query, exactly as they were sent.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// The user whose password was right.
    pub user: Option<String>,
}

pub struct Response {
    status: u16,
    headers: String,
    body: String,
}

impl Request {
    pub fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut lines = stream.by_ref().lines().map_while(Result::ok);
        let first = lines.next()?;
        let (method, rest) = first.split_once(' ')?;
        let (target, _) = rest.split_once(' ')?;
        let header = |line: String| {
            let (name, value) = line.split_once(':')?;
            Some((name.to_owned(), value.trim().to_owned()))
        };
        let mut request = Self {
            method: method.to_owned(),
            target: target.to_owned(),
            headers: lines.map_while(header).collect(),
            body: String::new(),
            user: None,
        };
        let length = request
            .header("content-length")
            .unwrap_or("0")
            .parse()
            .ok()?;
        let read = stream.take(length).read_to_string(&mut request.body).ok()?;
        (read as u64 == length).then_some(request)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self
            .headers
            .iter()
            .find(|(given, _)| given.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Returns the target without its percent-encoding.
    pub fn decoded(&self) -> String {
        percent_decode_str(&self.target)
            .decode_utf8_lossy()
            .into_owned()
    }

    /// Returns null if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

impl Response {
    pub fn new(status: u16, media_type: &str, body: impl Into<String>) -> Self {
        let headers = format!("Content-Type: {media_type};charset=utf-8\r\n");
        Self {
            status,
            headers,
            body: body.into(),
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string()).with("DataServiceVersion", "3.0")
    }

    /// Returns a page of the web server, which knows nothing of OData.
    pub fn page(status: u16, title: &str) -> Self {
        let body = format!("<!DOCTYPE html>\n<html><body><h1>{title}</h1></body></html>");
        Self::new(status, "text/html", body)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn write(&self, stream: &mut impl Write) -> io::Result<()> {
        let Self {
            status,
            headers,
            body,
        } = self;
        let length = body.len();
        let message =
            format!("HTTP/1.1 {status} \r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(message.as_bytes())
    }
}

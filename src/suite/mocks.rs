//! Mocks every HTTP service and MCP server in a test, and records the requests that were sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::server_mocks::ServerCall;
use crate::call::is_json;
use crate::diagnostic::Report;
use crate::map::Definition;
use crate::map::suite::{MockResponse, Setup};
use crate::plan::{Method, PublicationKind};
use crate::sources::http::multipart::Part;
use crate::sources::http::{MockService, PreparedRequest};
use crate::sources::mcp::{MockServer, Response};

/// The mock responses of one test.
pub struct MockUpstreams {
    /// The first that matches is given. A test's own responses come before those of its file.
    mocks: Mutex<Vec<Arc<Mock>>>,
    sent: Mutex<Vec<SentRequest>>,
}

pub struct SentRequest {
    /// The value that a step's `sent` is compared with.
    pub json: Value,
    /// The key under `upstream` that would answer it.
    pub key: String,
    pub may_write: bool,
    pub has_answer: bool,
}

struct Mock {
    answer: Answer,
    source: Option<String>,
    then: Vec<Arc<Self>>,
}

enum Answer {
    Service(ServiceAnswer),
    Server(ServerCall, Response),
}

/// A request matches if it has this method and path, and at least these query parameters.
struct ServiceAnswer {
    method: Method,
    path: String,
    query: Vec<(String, String)>,
    response: http::Response<Bytes>,
}

impl MockUpstreams {
    pub fn new(setups: [&Setup; 2], report: &mut Report) -> Option<Self> {
        let written = setups.iter().rev().flat_map(|setup| &setup.upstream);
        let mocks = written.map(|mock| Mock::new(mock, report));
        Some(Self {
            mocks: Mutex::new(mocks.collect::<Option<_>>()?),
            sent: Mutex::default(),
        })
    }

    /// Returns the function that replaces the named HTTP service.
    pub fn mock_service(self: &Arc<Self>, source: &str) -> Box<MockService> {
        let upstreams = self.clone();
        let source = source.to_owned();
        Box::new(move |request| {
            let path = percent_decode(request.url.path());
            let query: Vec<_> = request.url.query_pairs().into_owned().collect();
            let response = upstreams.find(&source, |answer| match answer {
                Answer::Service(answer)
                    if answer.method == request.method
                        && answer.has_path(&path)
                        && answer.query.iter().all(|pair| query.contains(pair)) =>
                {
                    Some(answer.response.clone())
                }
                _ => None,
            });
            upstreams.sent.lock().push(SentRequest {
                key: format!("{} {path}", request.method.name()),
                json: request_to_json(request, path, &query),
                may_write: request.method != Method::Get,
                has_answer: response.is_some(),
            });
            response
        })
    }

    /// Returns the function that replaces the named MCP server.
    pub fn mock_server(self: &Arc<Self>, source: &str) -> Box<MockServer> {
        let upstreams = self.clone();
        let source = source.to_owned();
        Box::new(move |method, params| {
            let call = ServerCall::from_request(method, params)?;
            let response = upstreams.find(&source, |answer| match answer {
                Answer::Server(wanted, response) if wanted.matches(&call) => Some(response.clone()),
                _ => None,
            });
            upstreams.sent.lock().push(SentRequest {
                key: format!("{} {}", call.kind.name(), call.target),
                json: call.to_json(&source),
                may_write: call.kind == PublicationKind::Tool,
                has_answer: response.is_some(),
            });
            response
        })
    }

    /// Returns the first response that `respond` gives for the source, and puts its `then` first.
    fn find<T>(&self, source: &str, respond: impl Fn(&Answer) -> Option<T>) -> Option<T> {
        let mut mocks = self.mocks.lock();
        let (response, then) = mocks
            .iter()
            .filter(|mock| mock.source.as_ref().is_none_or(|other| other == source))
            .find_map(|mock| Some((respond(&mock.answer)?, mock.then.clone())))?;
        mocks.splice(..0, then);
        Some(response)
    }

    /// Returns the requests that were sent since the last call, the oldest first.
    pub fn take_sent(&self) -> Vec<SentRequest> {
        std::mem::take(&mut self.sent.lock())
    }
}

impl Mock {
    fn new(written: &Definition<MockResponse>, report: &mut Report) -> Option<Arc<Self>> {
        let Definition { name, body } = written;
        let written = body.as_ref()?;
        let (answer, foreign_key, owner) = if let Some(call) = ServerCall::from_key(name) {
            let response = call.answer(written);
            (
                Answer::Server(call, response),
                written.http_key,
                "an HTTP service",
            )
        } else if let Some(line) = parse_request_line(name) {
            let answer = ServiceAnswer::new(line, written)?;
            (Answer::Service(answer), written.server_key, "an MCP server")
        } else {
            report
                .error("route-key", name.span, "this is not a method and a path")
                .hint("write it as `GET /pets/7`, below the source's URL, or as `tool NAME` for an MCP server");
            return None;
        };
        if let Some(span) = foreign_key {
            let message = format!("only the answer of {owner} has this key");
            report
                .error("conflicting-keys", span, message)
                .hint("remove it");
            return None;
        }
        let then = written.then.iter().map(|mock| Self::new(mock, report));
        Some(Arc::new(Self {
            answer,
            source: written.source.clone(),
            then: then.collect::<Option<_>>()?,
        }))
    }
}

impl ServiceAnswer {
    fn new((method, path, query): RequestLine, written: &MockResponse) -> Option<Self> {
        let mut response = http::Response::new(written.body.clone().into());
        *response.status_mut() = written.status.try_into().ok()?;
        response.headers_mut().clone_from(&written.headers);
        Some(Self {
            method,
            path: percent_decode(path),
            query,
            response,
        })
    }

    /// `(*)` stands for any key of an OData entity. The gateway makes up that of a new one.
    fn has_path(&self, path: &str) -> bool {
        let Some((set, rest)) = self.path.split_once("(*)") else {
            return self.path == path;
        };
        let key = path
            .strip_prefix(set)
            .and_then(|key| key.strip_suffix(rest));
        key.is_some_and(|key| key.starts_with('(') && key.ends_with(')'))
    }
}

type RequestLine<'a> = (Method, &'a str, Vec<(String, String)>);

/// Splits text such as `GET /pets?kind=cat` into its method, path and query.
pub fn parse_request_line(text: &str) -> Option<RequestLine<'_>> {
    let (method, target) = text.trim().split_once(' ')?;
    let target = target.trim_start();
    if !target.starts_with('/') {
        return None;
    }
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let method = Method::named(&method.to_ascii_uppercase())?;
    let query = form_urlencoded::parse(query.as_bytes()).into_owned();
    Some((method, path, query.collect()))
}

fn percent_decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into()
}

/// Builds the value that a step's `sent` is compared with.
fn request_to_json(request: &PreparedRequest, path: String, query: &[(String, String)]) -> Value {
    let query = by_name(query.iter().map(|(name, value)| (&**name, json!(value))));
    let headers = request
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
    let body = match request.parts() {
        Some(parts) => by_name(parts.iter().map(|part| (&*part.name, part_to_json(part)))),
        None => json_or_text(&request.body),
    };
    json!({
        "method": request.method.name(),
        "path": path,
        "query": query,
        "headers": headers.collect::<Value>(),
        "body": body,
    })
}

/// Returns an object of the values. The values of a repeated name make a list.
fn by_name<'a>(values: impl Iterator<Item = (&'a str, Value)>) -> Value {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in values {
        lists.entry(name).or_default().push(value);
    }
    let member = |(name, mut list): (_, Vec<_>)| match list.len() {
        1 => (name, list.remove(0)),
        _ => (name, Value::Array(list)),
    };
    lists.into_iter().map(member).collect()
}

fn part_to_json(part: &Part) -> Value {
    match (&part.filename, &part.content_type) {
        (Some(filename), content_type) => json!({
            "filename": filename,
            "content_type": content_type,
            "size": part.content.len(),
            "base64": BASE64_STANDARD.encode(&part.content),
        }),
        (None, Some(content_type)) if is_json(content_type) => json_or_text(&part.content),
        (None, _) => json!(String::from_utf8_lossy(&part.content)),
    }
}

fn json_or_text(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| json!(String::from_utf8_lossy(bytes)))
}

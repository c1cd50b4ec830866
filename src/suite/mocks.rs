//! Mocks every HTTP service in a test, and records the request that was sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::call::is_json;
use crate::diagnostic::Report;
use crate::map::suite::{MockResponse, Setup};
use crate::plan::Method;
use crate::sources::http::multipart::Part;
use crate::sources::http::{MockService, PreparedRequest};

/// The mock responses of one test.
pub struct MockUpstreams {
    /// A test's own responses come before those of its file, so they take precedence.
    responses: Vec<(RequestPattern, MockResponse)>,
    /// The latest request, and whether a mock response matched it.
    sent: Mutex<Option<(Value, bool)>>,
}

/// A request matches if it has this method and path, and at least these query parameters.
struct RequestPattern {
    method: Method,
    path: String,
    query: Vec<(String, String)>,
}

impl MockUpstreams {
    pub fn new(setups: [&Setup; 2], report: &mut Report) -> Option<Self> {
        let mut responses = Vec::new();
        for mock in setups.iter().rev().flat_map(|setup| &setup.upstream) {
            let Some((method, path, query)) = parse_request_line(&mock.name) else {
                report
                    .error(
                        "route-key",
                        mock.name.span,
                        "this is not a method and a path",
                    )
                    .hint("write it as `GET /pets/7`, below the source's URL");
                return None;
            };
            responses.push((
                RequestPattern {
                    method,
                    path: percent_decode(path),
                    query,
                },
                mock.body.clone()?,
            ));
        }
        Some(Self {
            responses,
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
            let matches = |(pattern, mock): &&(RequestPattern, MockResponse)| {
                pattern.method == request.method
                    && pattern.path == path
                    && pattern.query.iter().all(|pair| query.contains(pair))
                    && mock.source.as_ref().is_none_or(|other| *other == source)
            };
            let mock = upstreams
                .responses
                .iter()
                .find(matches)
                .map(|(_, mock)| mock);
            *upstreams.sent.lock() = Some((
                request_to_json(request, path.clone(), &query),
                mock.is_some(),
            ));
            let mock = mock?;
            let mut response = http::Response::new(mock.body.clone().into());
            *response.status_mut() = mock.status.try_into().ok()?;
            response.headers_mut().clone_from(&mock.headers);
            Some(response)
        })
    }

    /// Returns the latest request and whether a mock response matched it, and then forgets it.
    pub fn take_sent(&self) -> Option<(Value, bool)> {
        self.sent.lock().take()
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

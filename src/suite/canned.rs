//! Stands in for every HTTP service, and remembers what it was sent.

use std::sync::Arc;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::diagnostic::Report;
use crate::map::suite::{Canned, Stage};
use crate::plan::Method;
use crate::sources::http::{MockService, Prepared};

pub struct MockUpstreams {
    /// A test's own come before its file's.
    responses: Vec<(RequestPattern, Canned)>,
    /// The latest request, and whether it had an answer.
    sent: Mutex<Option<(Value, bool)>>,
}

/// A request matches if it has this method and path, and at least this query.
struct RequestPattern {
    method: Method,
    path: String,
    query: Vec<(String, String)>,
}

impl MockUpstreams {
    pub fn new(setups: [&Stage; 2], report: &mut Report) -> Option<Self> {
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

    pub fn mock_service(self: &Arc<Self>, source: &str) -> Box<MockService> {
        let (upstreams, source) = (self.clone(), source.to_owned());
        Box::new(move |request| {
            let (path, query) = (
                percent_decode(request.url.path()),
                request.url.query_pairs().into_owned().collect::<Vec<_>>(),
            );
            let matches = |(pattern, mock): &&(RequestPattern, Canned)| {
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
            let response = http::Response::builder()
                .status(mock?.status)
                .header("content-type", &mock?.content_type);
            response.body(mock?.body.clone().into()).ok()
        })
    }

    pub fn take_sent(&self) -> Option<(Value, bool)> {
        self.sent.lock().take()
    }
}

type RequestLine<'a> = (Method, &'a str, Vec<(String, String)>);

/// `GET /pets?kind=cat` as its method, path and query.
pub fn parse_request_line(text: &str) -> Option<RequestLine<'_>> {
    let (method, target) = text
        .trim()
        .split_once(' ')
        .filter(|(_, target)| target.trim_start().starts_with('/'))?;
    let (path, query) = target
        .trim_start()
        .split_once('?')
        .unwrap_or((target.trim_start(), ""));
    Some((
        Method::named(&method.to_ascii_uppercase())?,
        path,
        form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
    ))
}

fn percent_decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into()
}

fn request_to_json(request: &Prepared, path: String, query: &[(String, String)]) -> Value {
    let values = |name: &String| {
        query
            .iter()
            .filter(|(other, _)| other == name)
            .map(|(_, value)| value.as_str())
            .collect::<Vec<_>>()
    };
    let query = query.iter().map(|(name, value)| {
        (
            name,
            if values(name).len() > 1 {
                json!(values(name))
            } else {
                json!(value)
            },
        )
    });
    let headers = request
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
    let body = &request.body;
    json!({
        "method": request.method.name(),
        "path": path,
        "query": query.collect::<Value>(),
        "headers": headers.collect::<Value>(),
        "body": serde_json::from_slice(body).unwrap_or_else(|_| json!(String::from_utf8_lossy(body))),
    })
}

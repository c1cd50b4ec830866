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

pub struct Upstreams {
    /// A test's own come before its file's.
    answers: Vec<(Pattern, Canned)>,
    /// The latest request, and whether it had an answer.
    sent: Mutex<Option<(Value, bool)>>,
}

/// A request matches if it has this method and path, and at least this query.
struct Pattern {
    method: Method,
    path: String,
    query: Vec<(String, String)>,
}

impl Upstreams {
    pub fn new(stages: [&Stage; 2], report: &mut Report) -> Option<Self> {
        let mut answers = Vec::new();
        for canned in stages.iter().rev().flat_map(|stage| &stage.upstream) {
            let Some((method, path, query)) = request_line(&canned.name) else {
                report
                    .error(
                        "route-key",
                        canned.name.span,
                        "this is not a method and a path",
                    )
                    .hint("write it as `GET /pets/7`, below the source's URL");
                return None;
            };
            answers.push((
                Pattern {
                    method,
                    path: decoded(path),
                    query,
                },
                canned.body.clone()?,
            ));
        }
        Some(Self {
            answers,
            sent: Mutex::default(),
        })
    }

    pub fn stand_in(self: &Arc<Self>, source: &str) -> Box<MockService> {
        let (upstreams, source) = (self.clone(), source.to_owned());
        Box::new(move |request| {
            let (path, query) = (
                decoded(request.url.path()),
                request.url.query_pairs().into_owned().collect::<Vec<_>>(),
            );
            let fits = |(pattern, canned): &&(Pattern, Canned)| {
                pattern.method == request.method
                    && pattern.path == path
                    && pattern.query.iter().all(|pair| query.contains(pair))
                    && canned.source.as_ref().is_none_or(|own| *own == source)
            };
            let canned = upstreams
                .answers
                .iter()
                .find(fits)
                .map(|(_, canned)| canned);
            *upstreams.sent.lock() =
                Some((describe(request, path.clone(), &query), canned.is_some()));
            let response = http::Response::builder()
                .status(canned?.status)
                .header("content-type", &canned?.content_type);
            response.body(canned?.body.clone().into()).ok()
        })
    }

    pub fn take_sent(&self) -> Option<(Value, bool)> {
        self.sent.lock().take()
    }
}

type RequestLine<'a> = (Method, &'a str, Vec<(String, String)>);

/// `GET /pets?kind=cat` as its method, path and query.
pub fn request_line(text: &str) -> Option<RequestLine<'_>> {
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

fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into()
}

fn describe(request: &Prepared, path: String, query: &[(String, String)]) -> Value {
    let values = |name: &String| {
        query
            .iter()
            .filter(|(own, _)| own == name)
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

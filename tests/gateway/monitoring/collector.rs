//! A collector that decodes what it gets with the official protobuf definitions.

use std::collections::BTreeMap;
use std::io::Read;

use flate2::read::GzDecoder;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;

use crate::support::{Client, Mock, Project, ReceivedRequest, Server, respond, signal};

pub const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
pub const TRACE: &str = "11111111111111111111111111111111";
pub const PARENT: &str = "2222222222222222";

pub struct Collector(pub Mock);

/// All that a collector has received.
pub struct Exported {
    pub requests: Vec<ReceivedRequest>,
    pub resource: BTreeMap<String, String>,
    /// In the order of their starts.
    pub spans: Vec<Span>,
}

#[derive(Debug)]
pub struct Span {
    pub name: String,
    pub kind: SpanKind,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub state: String,
    pub links: Vec<String>,
    pub has_failed: bool,
    pub attributes: BTreeMap<String, String>,
}

pub fn traceparent(trace: &str, parent: &str) -> String {
    format!("00-{trace}-{parent}-01")
}

/// Returns the agent, whose requests belong to [`TRACE`].
pub fn traced_agent(server: &Server) -> Client {
    let agent = server.bearer("agent");
    agent.header("traceparent", &traceparent(TRACE, PARENT))
}

/// A server exports its last spans as it stops.
pub fn stop(server: &mut Server) {
    signal(&server.process, "-TERM");
    assert!(server.process.wait().unwrap().success());
}

impl Collector {
    pub fn start() -> Self {
        Self(Mock::new(|_, socket| respond(socket, 200, "", "")))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.address)
    }

    pub fn serve(&self, project: Project) -> Server {
        project.env(ENDPOINT, &self.url()).serve()
    }

    pub fn after_stop_of(&self, server: &mut Server) -> Exported {
        stop(server);
        self.take()
    }

    pub fn take(&self) -> Exported {
        let requests = self.0.take();
        let mut resource = BTreeMap::new();
        let mut spans = Vec::new();
        for batch in requests.iter().flat_map(|it| decode(it).resource_spans) {
            resource = texts(batch.resource.unwrap().attributes);
            spans.extend(batch.scope_spans.into_iter().flat_map(|it| it.spans));
        }
        spans.sort_by_key(|span| span.start_time_unix_nano);
        let spans = spans.into_iter().map(|span| Span {
            kind: span.kind(),
            name: span.name,
            trace: hex::encode(span.trace_id),
            id: hex::encode(span.span_id),
            parent: hex::encode(span.parent_span_id),
            state: span.trace_state,
            links: Vec::from_iter(span.links.iter().map(|it| hex::encode(&it.span_id))),
            has_failed: span.status.is_some_and(|it| it.code() == StatusCode::Error),
            attributes: texts(span.attributes),
        });
        Exported {
            spans: spans.collect(),
            requests,
            resource,
        }
    }
}

impl Exported {
    /// Returns the names of the spans below `parent`, each indented by its depth.
    pub fn tree(&self, parent: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for span in self.spans.iter().filter(|span| span.parent == parent) {
            lines.push(span.name.clone());
            lines.extend(self.tree(&span.id).iter().map(|line| format!("  {line}")));
        }
        lines
    }

    pub fn all(&self, name: &str) -> Vec<&Span> {
        self.spans.iter().filter(|span| span.name == name).collect()
    }

    pub fn only(&self, name: &str) -> &Span {
        match self.all(name)[..] {
            [only] => only,
            _ => panic!("there is not exactly one `{name}` in {:#?}", self.spans),
        }
    }

    /// Whether the bytes that were sent hold this text anywhere.
    pub fn holds(&self, text: &str) -> bool {
        let mut bodies = self.requests.iter().map(|request| &request.body);
        bodies.any(|body| memchr::memmem::find(body, text.as_bytes()).is_some())
    }
}

impl Span {
    /// Returns the values of these attributes. One that is absent is empty.
    pub fn values<const N: usize>(&self, keys: [&str; N]) -> [&str; N] {
        keys.map(|key| self.attributes.get(key).map_or("", String::as_str))
    }
}

fn decode(request: &ReceivedRequest) -> ExportTraceServiceRequest {
    let mut body = request.body.clone();
    if request.header("content-encoding") == Some("gzip") {
        body.clear();
        let mut packed = GzDecoder::new(&request.body[..]);
        packed.read_to_end(&mut body).unwrap();
    }
    ExportTraceServiceRequest::decode(&body[..]).unwrap()
}

fn texts(attributes: Vec<KeyValue>) -> BTreeMap<String, String> {
    let mut texts = BTreeMap::new();
    for KeyValue { key, value, .. } in attributes {
        let text = match value.unwrap().value.unwrap() {
            Value::StringValue(text) => text,
            Value::IntValue(number) => number.to_string(),
            other => panic!("{key} is {other:?}"),
        };
        assert_eq!(texts.insert(key.clone(), text), None, "{key} is set twice");
    }
    texts
}

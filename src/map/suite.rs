//! Reads a file of tests for a map, which `routegate test` runs.

use std::path::Path;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::files::Inputs;
use super::scalar::{FromNode, parse_choice, parse_scalar};
use super::section::{Definition, Section, SectionKeys, expect_mapping};
use super::service::valid_headers;
use super::yaml::{self, Node};
use crate::call::CODES;
use crate::diagnostic::{Report, Span, Spanned};

const SUITE: SectionKeys = SectionKeys {
    label: "a file of tests",
    known: &["map", "data", "upstream", "read_only", "tests"],
};
const STEP_KEYS: [&str; 10] = [
    "as", "call", "args", "confirm", "undo", "expect", "result", "contains", "sent", "tools",
];
const STEP: SectionKeys = SectionKeys {
    label: "a step",
    known: &STEP_KEYS,
};
const TEST: SectionKeys = SectionKeys {
    label: "a test",
    known: &[
        "as",
        "call",
        "args",
        "confirm",
        "expect",
        "result",
        "contains",
        "sent",
        "tools",
        "steps",
        "data",
        "upstream",
        "read_only",
    ],
};
const TEST_DATA: SectionKeys = SectionKeys {
    label: "a source's test data",
    known: &["copy", "init", "sql"],
};
const MOCK: SectionKeys = SectionKeys {
    label: "a canned answer",
    known: &[
        "source",
        "status",
        "headers",
        "json",
        "text",
        "xml",
        "content_type",
        "is_error",
        "result",
        "then",
    ],
};

/// One file of tests.
pub struct Suite {
    pub map: Option<Spanned<String>>,
    pub setup: Setup,
    pub tests: Vec<Definition<Test>>,
}

/// What a file sets up for all its tests, or what one test adds for itself.
pub struct Setup {
    /// Test data, keyed by the source's name.
    pub data: Vec<Definition<TestData>>,
    /// Mock responses, keyed by method and path, or by what an MCP server is asked for.
    pub upstream: Vec<Definition<MockResponse>>,
    pub read_only: Option<bool>,
    /// An `undo` step finds its call in the journal, even if the map switches that off.
    pub needs_journal: bool,
}

/// The contents of one database source in a test.
pub struct TestData {
    pub copy: Option<Spanned<String>>,
    pub init: Option<Spanned<String>>,
    pub sql: Option<Spanned<String>>,
}

/// The response that a mock upstream returns.
pub struct MockResponse {
    pub source: Option<String>,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
    /// The body, if it is written under `json`.
    pub json: Option<Value>,
    pub is_error: bool,
    /// The whole result of an MCP server.
    pub result: Option<Value>,
    /// A key that only an HTTP service's response can have.
    pub http_key: Option<Span>,
    /// A key that only an MCP server's answer can have.
    pub server_key: Option<Span>,
    /// The responses that take precedence once this one has been given.
    pub then: Vec<Definition<Self>>,
}

pub struct Test {
    pub setup: Setup,
    pub steps: Vec<Step>,
}

/// One call, or one check of the tool list, with what it must produce.
pub struct Step {
    pub span: Span,
    /// If this is `None`, the caller sends no credentials.
    pub user: Option<Spanned<String>>,
    /// A tool's code, or a method and a path.
    pub call: Option<Spanned<String>>,
    pub args: Option<Node>,
    /// Whether the person confirms the call, if the route asks for confirmation.
    pub confirms: bool,
    /// This is set if the step undoes the test's latest write, and makes no call of its own.
    pub undo: Option<Span>,
    /// The expected outcome: `ok`, `pending`, an error code or an HTTP status.
    pub expect: Option<Spanned<String>>,
    pub result: Option<Node>,
    pub contains: Vec<Spanned<String>>,
    pub sent: Option<Node>,
    pub tools: Option<Spanned<Vec<String>>>,
}

/// Returns `None` if the file has any error.
pub fn load(path: &Path, inputs: &mut Inputs, report: &mut Report) -> Option<Suite> {
    let document = yaml::parse(inputs.text(path, None, report)?, report)?;
    let mut section = Section::open(&document, &SUITE, report)?;
    let suite = Suite {
        map: section.get("map"),
        setup: read_setup(&mut section),
        tests: section.definitions("tests"),
    };
    if suite.tests.is_empty() {
        let span = section.key("tests").unwrap_or(document.span);
        report
            .error("missing-key", span, "this file has no tests")
            .hint("put each under its name, below `tests`");
    }
    (!report.has_errors()).then_some(suite)
}

fn read_setup(section: &mut Section) -> Setup {
    Setup {
        data: section.definitions("data"),
        upstream: section.definitions("upstream"),
        read_only: section.get("read_only"),
        needs_journal: false,
    }
}

impl FromNode for Test {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &TEST, report)?;
        let mut setup = read_setup(&mut section);
        let Some(listed) = section.node("steps") else {
            return Some(Self {
                setup,
                steps: vec![read_step(&mut section)],
            });
        };
        // Every key of a step except `as` conflicts with `steps`.
        for key in &STEP_KEYS[1..] {
            section.one_of(&["steps", key]);
        }
        if listed.items().is_empty() {
            section
                .report
                .error("missing-key", listed.span, "this test has no step")
                .hint("add one");
        }
        let user: Option<Spanned<String>> = section.get("as");
        let mut steps = Vec::new();
        for node in listed.items() {
            if let Some(mut step_section) = Section::open(node, &STEP, section.report) {
                let mut step = read_step(&mut step_section);
                step.user = step.user.or_else(|| user.clone());
                steps.push(step);
            }
        }
        setup.needs_journal = steps.iter().any(|step| step.undo.is_some());
        Some(Self { setup, steps })
    }
}

fn read_step(section: &mut Section) -> Step {
    let undoes: bool = section.get_or("undo", false);
    let undo = undoes.then_some(section.span);
    if section.has("tools") {
        // Every other key of a step except `as` conflicts with `tools`.
        for key in &STEP_KEYS[1..STEP_KEYS.len() - 1] {
            section.one_of(&["tools", key]);
        }
    } else if undo.is_some() {
        for key in ["as", "call", "args", "confirm"] {
            section.one_of(&["undo", key]);
        }
    } else {
        section.require::<Node>("call", "name a tool, or a route such as `GET /orders/7`");
    }
    Step {
        span: section.span,
        user: section.get("as"),
        call: section.get("call"),
        args: section
            .node("args")
            .filter(|args| expect_mapping(args, section.report).is_some())
            .cloned(),
        undo,
        confirms: section.get_or("confirm", false),
        expect: section
            .node("expect")
            .and_then(|node| Some(node.span.with_value(read_outcome(node, section.report)?))),
        result: section.get("result"),
        contains: section.get_or_default("contains"),
        sent: section.get("sent"),
        tools: section.get("tools"),
    }
}

fn read_outcome(node: &Node, report: &mut Report) -> Option<String> {
    match node.text().filter(|text| text.parse::<u16>().is_ok()) {
        Some(status) => Some(status.into()),
        None => {
            let outcomes: Vec<_> = ["ok", "pending"]
                .into_iter()
                .chain(CODES)
                .map(|code| (code, code))
                .collect();
            parse_choice(node, "outcome", &outcomes, report).map(str::to_owned)
        }
    }
}

impl FromNode for TestData {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &TEST_DATA, report)?;
        section.one_of(&["copy", "init"]);
        Some(Self {
            copy: section.get("copy"),
            init: section.get("init"),
            sql: section.get("sql"),
        })
    }
}

impl FromNode for MockResponse {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &MOCK, report)?;
        let (body, content_type) = match section.one_of(&["json", "text", "xml", "result"]) {
            Some("json") => (
                section.node("json")?.to_json().to_string(),
                "application/json",
            ),
            Some("xml") => (section.get("xml")?, "application/xml"),
            _ => (section.get_or_default("text"), "text/plain"),
        };
        let status = match node.get("status") {
            Some(node) => {
                let hint = "write the number alone";
                parse_scalar(node, "an HTTP status", hint, section.report, |text| {
                    text.parse()
                        .ok()
                        .filter(|status| (200..600).contains(status))
                })?
            }
            None => 200,
        };
        let mut headers: HeaderMap = section.get_or_default("headers");
        let content_type = section
            .get("content_type")
            .unwrap_or(HeaderValue::from_static(content_type));
        headers.entry(CONTENT_TYPE).or_insert(content_type);
        section.one_of(&["result", "is_error"]);
        let result = section
            .node("result")
            .filter(|it| expect_mapping(it, section.report).is_some());
        Some(Self {
            json: section.node("json").map(Node::to_json),
            is_error: section.get_or("is_error", false),
            result: result.map(Node::to_json),
            http_key: section.key("status").or(section.key("headers")),
            server_key: section.key("is_error").or(section.key("result")),
            source: section.get("source"),
            status,
            headers,
            body,
            then: section.definitions("then"),
        })
    }
}

/// A list of values repeats its header.
impl FromNode for HeaderMap {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut headers = Self::new();
        for header in valid_headers(node, report) {
            let name: HeaderName = header.key.parse().ok()?;
            for value in Vec::read(&header.value, report)? {
                headers.try_append(&name, value).ok()?;
            }
        }
        Some(headers)
    }
}

impl FromNode for HeaderValue {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write it on one line";
        parse_scalar(node, "a header's value", hint, report, |text| {
            Self::from_bytes(text.as_bytes()).ok()
        })
    }
}

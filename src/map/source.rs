//! Reads the entries of the `sources` section.

use super::api::is_header_name;
use super::scalar::{FromNode, parse_scalar};
use super::section::{Section, SectionKeys, expect_mapping};
use super::yaml::{MapEntry, Node};
use crate::diagnostic::{Report, Spanned, quoted_list};
use crate::dialect::Engine;
use crate::plan::{Setting, is_framing_header};

const SERVICE_KEY: &str = "http";
const SOURCE: SectionKeys = SectionKeys {
    label: "a source",
    known: &[
        "sqlite",
        "postgres",
        "mysql",
        "http",
        "init",
        "headers",
        "connections",
    ],
};

/// One entry of `sources`, as it is written.
pub enum Source {
    Database {
        engine: Engine,
        address: Spanned<Setting>,
        init: Option<Spanned<String>>,
        connections: Option<usize>,
    },
    Service {
        url: Spanned<Setting>,
        headers: Vec<(String, Spanned<Setting>)>,
        connections: Option<usize>,
    },
}

struct Connections(usize);

impl FromNode for Connections {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        const MAX: usize = 1000;
        let expected = format!("a whole number from 1 to {MAX}");
        parse_scalar(node, &expected, "write digits only", report, |text| {
            let count = text.parse().ok()?;
            (1..=MAX).contains(&count).then_some(Self(count))
        })
    }
}

impl FromNode for Source {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SOURCE, report)?;
        let mut address_keys = Vec::from(Engine::ALL.map(|engine| engine.dialect().key()));
        address_keys.push(SERVICE_KEY);
        for key in &address_keys {
            // A file's path is not a secret, but any other address can contain a password.
            if !engine_named(key).is_some_and(is_in_file)
                && let Some(address) = section.node(key)
            {
                mark_secret(address, section.report);
            }
        }
        let headers = section
            .node("headers")
            .map(|headers| service_headers(headers, section.report));
        let Some(address_key) = section.one_of(&address_keys) else {
            let message = format!("a source needs one of {}", quoted_list(address_keys));
            section
                .report
                .error("missing-key", node.span, message)
                .hint("name its file or URL: `sqlite: shop.db`");
            return None;
        };
        let engine = engine_named(address_key);
        let optional_keys = [
            ("init", "sqlite", engine.is_some_and(is_in_file)),
            ("headers", SERVICE_KEY, engine.is_none()),
        ];
        for (key, owner, is_allowed) in optional_keys {
            if let Some(span) = section.key(key)
                && !is_allowed
            {
                let message = format!("`{key}` works only beside `{owner}`");
                section
                    .report
                    .error("conflicting-keys", span, message)
                    .hint("remove it");
            }
        }
        let connections = section.get("connections").map(|Connections(count)| count);
        let address = section.get(address_key)?;
        Some(match engine {
            Some(engine) => Self::Database {
                engine,
                address,
                init: section.get("init").filter(|_| is_in_file(engine)),
                connections,
            },
            None => Self::Service {
                url: address,
                headers: headers.unwrap_or_default(),
                connections,
            },
        })
    }
}

fn engine_named(key: &str) -> Option<Engine> {
    Engine::ALL
        .into_iter()
        .find(|engine| engine.dialect().key() == key)
}

fn is_in_file(engine: Engine) -> bool {
    engine.dialect().location().is_file()
}

fn service_headers(node: &Node, report: &mut Report) -> Vec<(String, Spanned<Setting>)> {
    for header in node.entries() {
        mark_secret(&header.value, report);
    }
    let mut headers = Vec::new();
    for header in valid_headers(node, report) {
        if let Some(value) = Spanned::read(&header.value, report) {
            headers.push((header.key.to_string(), value));
        }
    }
    headers
}

/// Returns the entries of a `headers` section that can be sent, and reports the others. Here, a key
/// that starts with `x-` is an ordinary header name.
pub fn valid_headers<'n>(node: &'n Node, report: &mut Report) -> Vec<&'n MapEntry> {
    let entries = expect_mapping(node, report).unwrap_or_default();
    let can_be_sent = |header: &&MapEntry| {
        let (message, hint) = match &*header.key {
            name if !is_header_name(name) => (
                "this cannot be a header's name",
                "use Latin letters, digits and `-`",
            ),
            name if is_framing_header(name) => ("the gateway sets this header itself", "remove it"),
            _ => return true,
        };
        report
            .error("invalid-value", header.span, message)
            .hint(hint);
        false
    };
    entries.iter().filter(can_be_sent).collect()
}

/// Keeps a value out of every excerpt, unless it is only a variable.
pub fn mark_secret(value: &Node, report: &mut Report) {
    let Some(text) = value.text() else {
        return;
    };
    if !Setting::parse(text).is_ok_and(|setting| setting.is_only_a_variable()) {
        report.redact(value.span);
    }
}

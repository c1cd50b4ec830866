//! Reads the entries of the `sources` section.

use super::api::is_header_name;
use super::scalar::FromNode;
use super::section::{Section, SectionKeys, expect_mapping};
use super::yaml::{MapEntry, Node};
use crate::diagnostic::{Report, Spanned};
use crate::dialect::{Engine, Location};
use crate::plan::{Setting, is_framing_header};

const ADDRESS_KEYS: [&str; 4] = ["sqlite", "postgres", "mysql", "http"];
const SOURCE: SectionKeys = SectionKeys {
    label: "a source",
    known: &["sqlite", "postgres", "mysql", "http", "init", "headers"],
};

/// One entry of `sources`, as it is written.
pub enum Source {
    Database {
        engine: Engine,
        address: Spanned<Setting>,
        init: Option<Spanned<String>>,
    },
    Service {
        url: Spanned<Setting>,
        headers: Vec<(String, Spanned<Setting>)>,
    },
}

impl FromNode for Source {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SOURCE, report)?;
        // A SQLite path is not a secret, but the other addresses can contain a password.
        for key in &ADDRESS_KEYS[1..] {
            if let Some(address) = section.node(key) {
                mark_secret(address, section.report);
            }
        }
        let headers = section
            .node("headers")
            .map(|headers| service_headers(headers, section.report));
        let Some(address_key) = section.one_of(&ADDRESS_KEYS) else {
            let message = "a source needs one of `sqlite`, `postgres`, `mysql`, `http`";
            section
                .report
                .error("missing-key", node.span, message)
                .hint("name its file or URL: `sqlite: shop.db`");
            return None;
        };
        for (key, owner) in [("init", "sqlite"), ("headers", "http")] {
            if let Some(span) = section.key(key)
                && address_key != owner
            {
                let message = format!("`{key}` works only beside `{owner}`");
                section
                    .report
                    .error("conflicting-keys", span, message)
                    .hint("remove it");
            }
        }
        let address = section.get(address_key)?;
        let engine = Engine::ALL
            .into_iter()
            .find(|engine| engine.dialect().key() == address_key);
        Some(match engine {
            Some(engine) => Self::Database {
                engine,
                address,
                init: section
                    .get("init")
                    .filter(|_| matches!(engine.dialect().location(), Location::File)),
            },
            None => Self::Service {
                url: address,
                headers: headers.unwrap_or_default(),
            },
        })
    }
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

//! Reads a route's `approve` section.

use std::time::Duration;

use super::platform::LongDuration;
use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};

const APPROVE: SectionKeys = SectionKeys {
    label: "`approve`",
    known: &["by", "when", "summary", "expires"],
};
const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);

/// A route's `approve`, as it is written.
pub struct Approval {
    pub span: Span,
    pub by: Vec<Spanned<String>>,
    pub when: Option<Spanned<String>>,
    pub summary: Option<Spanned<String>>,
    pub expires: Duration,
}

impl FromNode for Approval {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &APPROVE, report)?;
        let hint = "name the groups whose members may approve";
        if let Some(empty) = section.node("by").filter(|by| by.items().is_empty()) {
            let message = "`by` names no group";
            let error = section.report.error("invalid-value", empty.span, message);
            error.hint(hint);
        }
        let expires = section.get("expires");
        Some(Self {
            span: section.span,
            by: section.require("by", hint).unwrap_or_default(),
            when: section.get("when"),
            summary: section.get("summary"),
            expires: expires.map_or(DEFAULT_EXPIRY, |LongDuration(time)| time),
        })
    }
}

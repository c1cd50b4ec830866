//! Reads one rule of `errors`, on a source or in a route's `http` section.

use super::scalar::{FromNode, parse_choice};
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::call::RuleCode;
use crate::diagnostic::{Report, Spanned};

const RULE: SectionKeys = SectionKeys {
    label: "a rule of `errors`",
    known: &["when", "code", "message"],
};

/// A rule of `errors`, as it is written.
pub struct ErrorRule {
    pub when: Spanned<String>,
    pub code: RuleCode,
    pub message: Option<Spanned<String>>,
}

impl FromNode for ErrorRule {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &RULE, report)?;
        let when = section.require("when", "give a condition, such as `response.status == 403`");
        let code = section.require("code", "give the caller's error code, such as `NOT_FOUND`");
        let message = section.get("message");
        Some(Self {
            when: when?,
            code: code?,
            message,
        })
    }
}

impl FromNode for RuleCode {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let codes = Self::ALL.map(|code| (code.name, code));
        parse_choice(node, "code for a rule", &codes, report)
    }
}

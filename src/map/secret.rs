//! Reads the values that may be secret, and keeps them out of excerpts.

use super::scalar::{FromNode, read_setting};
use super::section::{Section, entries_without_extensions};
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Spanned};
use crate::plan::{SECRET_NAME_RULE, Setting, is_secret_name};

/// Keeps a value out of every excerpt, unless it is only a variable.
pub fn mark_secret(value: &Node, report: &mut Report) {
    let Some(text) = value.text() else {
        return;
    };
    if !Setting::parse(text).is_ok_and(|setting| setting.is_only_a_variable()) {
        report.redact(value.span);
    }
}

/// Reads a setting in one of the few places where `${secret:NAME}` works.
pub fn per_caller_setting(node: &Node, report: &mut Report) -> Option<Spanned<Setting>> {
    mark_secret(node, report);
    Some(node.span.with_value(read_setting(node, report)?))
}

/// Reads a user's `secrets`.
pub fn user_secrets(user: &mut Section) -> Vec<(String, Spanned<Setting>)> {
    let Some(node) = user.node("secrets") else {
        return Vec::new();
    };
    let report = &mut *user.report;
    mark_secret(node, report);
    let mut secrets = Vec::new();
    for entry in entries_without_extensions(node, report)
        .into_iter()
        .flatten()
    {
        mark_secret(&entry.value, report);
        if !is_secret_name(&entry.key) {
            report
                .error("invalid-value", entry.span, SECRET_NAME_RULE)
                .hint("rename it");
        } else if !matches!(entry.value.kind, NodeKind::Null)
            && let Some(setting) = Spanned::read(&entry.value, report)
        {
            secrets.push((entry.key.to_string(), setting));
        }
    }
    secrets
}

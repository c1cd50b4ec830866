//! Compiles a route's `approve`, and refuses it where a call could not wait.

use super::Compiler;
use super::condition::MissingValues;
use crate::map;
use crate::plan::{Approval, PublicationKind, RouteType};

impl Compiler<'_> {
    pub(super) fn approval(&mut self, route: &map::Route) -> Option<Box<Approval>> {
        let written = route.approval.as_ref()?;
        if let Some((reason, hint)) = obstacle(route) {
            let message = format!("`{}` cannot have `approve`: {reason}", route.key);
            self.report
                .error("conflicting-keys", written.span, message)
                .hint(hint);
        }
        let when = written.when.as_ref();
        let summary = written.summary.as_ref();
        Some(Box::new(Approval {
            span: written.span,
            by: self.groups(&written.by),
            when: when
                .and_then(|text| self.condition(text, "approve.when", MissingValues::NeverUsed)),
            summary: summary
                .and_then(|text| self.inline_template(text, "approve.summary"))
                .map(|summary| summary.lenient()),
            expires: written.expires,
        }))
    }
}

/// Returns why a call of the route could not wait for approval, with a hint.
fn obstacle(route: &map::Route) -> Option<(&'static str, &'static str)> {
    let kind = route.publication.as_ref().map(|section| section.kind);
    if matches!(route.access, Some(map::Access::Public)) {
        Some((
            "a request must belong to a caller who has signed in",
            "give it `groups` in place of `public`",
        ))
    } else if route.is_builtin() && (route.kind != RouteType::Mcp || kind.is_none()) {
        Some((
            "it is a part of the gateway, and its callers cannot wait",
            "put `approve` on the routes that do the work",
        ))
    } else if kind.is_some_and(|kind| kind != PublicationKind::Tool) {
        Some((
            "a resource or a prompt cannot answer that it is pending",
            "publish it as a tool",
        ))
    } else {
        None
    }
}

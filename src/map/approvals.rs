//! Reads the map's `approvals` section.

use std::time::Duration;

use super::route::{Access, Route};
use super::route_key::RouteKey;
use super::section::{Section, SectionKeys};
use super::yaml::{MapEntry, Node, NodeKind};
use crate::diagnostic::Report;
use crate::plan::NOTIFICATION_ROUTE;

const APPROVALS: SectionKeys = SectionKeys {
    label: "`approvals`",
    known: &["notify"],
};
const NOTIFICATION_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns `notify` as a route with one step, which no caller can call. As a route, it has the pins
/// of its source, and `lint` and `diff` see it.
pub fn notification(node: &Node, report: &mut Report) -> Option<Route> {
    let section = Section::open(node, &APPROVALS, report)?;
    let (span, step) = (section.key("notify")?, section.node("notify")?);
    if step.get("http").is_none() {
        report
            .error(
                "invalid-step",
                step.span,
                "`notify` must be one `http` step",
            )
            .hint("write `notify: { http: { method: POST, body: ... } }`");
        return None;
    }
    let entries = [
        MapEntry::new("steps", step.span, step.kind.clone()),
        MapEntry::new("public", span, NodeKind::Bool(true, "true".into())),
    ];
    let kind = NodeKind::Map(entries.into());
    let key = RouteKey::read(&span.with_value(NOTIFICATION_ROUTE.into()), report)?;
    let mut route = Route::read(key, &Node { span, kind }, None, report)?;
    route.has_path = false;
    route.access = Some(Access::Restricted {
        groups: Some(Vec::new()),
        profile: None,
    });
    route.limits.timeout = Some(NOTIFICATION_TIMEOUT);
    Some(route)
}

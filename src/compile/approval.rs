//! Compiles a route's `approve`, and refuses it where a call could not wait.

use super::Compiler;
use super::condition::MissingValues;
use crate::call::phrase;
use crate::map;
use crate::plan::{Approval, Builtin, PublicationKind, RequestTask, RouteId, RouteType};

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

    /// Whether a call of the route may get a pending answer, by its own `approve` or by that of a
    /// function that it calls.
    pub(super) fn may_wait(&self, route: &map::Route) -> bool {
        let mut exports = self.map.data.iter().flat_map(|data| &data.exports);
        route.approval.is_some()
            || exports.any(|export| {
                route.builtin() == Some(Builtin::Data(export.tool))
                    && self.map.routes[export.route].approval.is_some()
            })
    }

    /// Returns the tool that tells the status of a request, with its code.
    pub(super) fn status_tool(&self) -> Option<(RouteId, &str)> {
        let is_tool =
            |route: &map::Route| route.builtin() == Some(Builtin::Request(RequestTask::StatusTool));
        let id = self.map.routes.iter().rposition(is_tool)?;
        Some((id, &self.map.routes[id].publication.as_ref()?.code))
    }

    /// Adds to a tool's description that its call may have to wait.
    pub(super) fn description_with_approval(&self, description: &str) -> String {
        let language = self.map.project.language;
        let mut note = phrase!(
            language,
            "A call may need approval by another person. Nothing runs then, and the result has the status `pending` and the id of a request.",
            "Вызову может потребоваться согласование другим человеком. Тогда ничего не выполняется, а результат содержит статус `pending` и номер заявки."
        );
        if let Some((_, tool)) = self.status_tool() {
            note += &phrase!(
                language,
                " Get the outcome later with `{tool}`.",
                " Узнайте итог позже через `{tool}`."
            );
        }
        format!("{description}\n\n{note}").trim_start().into()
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

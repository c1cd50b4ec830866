//! Warns of an argument that nothing uses. Such an argument filters nothing, and if it has `from`,
//! it does not restrict the caller.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let errors = report.spans_of(&[
        "unknown-parameter",
        "unknown-step",
        "invalid-page",
        "invalid-param",
        "unsent-argument",
    ]);
    for (index, (written, route)) in map.routes.iter().zip(&plan.routes).enumerate() {
        let is_fully_compiled = written.respond.is_some() == route.respond.is_some()
            && (!route.handler.is_respond_only()
                || (!written.has_handler() && route.respond.is_some()));
        // A misspelt use of an argument has its own diagnostic, so a route with one is skipped.
        let end = map
            .routes
            .get(index + 1)
            .map(|next| next.key.span)
            .filter(|next| next.file == route.span.file && *next > route.span);
        let first_error = errors.get(errors.partition_point(|error| *error < route.span));
        let has_error = first_error.is_some_and(|error| {
            error.file == route.span.file && end.is_none_or(|end| *error < end)
        });
        if !is_fully_compiled || has_error {
            continue;
        }
        for (index, param) in route.params.iter().enumerate() {
            let span = written.span_of(&param.name);
            if !route.uses(index) && report.is_in_user_file(span) {
                let hint = match param.attribute() {
                    Some(_) => "so it limits no rows: use it in the handler's condition",
                    None => "use it in the handler or in `respond`, or remove it",
                };
                report
                    .warning(
                        "unused-argument",
                        span,
                        format!("nothing uses the argument `{}`", param.name),
                    )
                    .hint(hint);
            }
        }
    }
}

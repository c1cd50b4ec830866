//! Asks every MCP server for `lint --connect`, and reports the findings.

use futures_util::future::join_all;

use super::wording::Wording;
use super::{Finding, NO_SECRETS, Offer, compare};
use crate::diagnostic::Report;
use crate::plan::Plan;
use crate::sources::BACKGROUND;
use crate::sources::mcp::Server;

/// Each item of `bound` is an index into the plan's servers, and one server for each set of users'
/// secrets that has values here. The first of those is asked.
pub fn lint(plan: &Plan, bound: &[(usize, &[Server])], report: &mut Report) {
    let ask = async |(index, servers): &(usize, &[Server])| {
        Some(Offer::fetch(plan, *index, servers.first()?).await)
    };
    let offers = BACKGROUND.block_on(join_all(bound.iter().map(ask)));
    for (&(index, servers), offer) in bound.iter().zip(offers) {
        let (cause, hint) = match offer {
            Some(Ok(offer)) => {
                for finding in compare(plan, index, &offer, servers) {
                    let Finding {
                        severity,
                        span,
                        message,
                        hint,
                        ..
                    } = finding;
                    report
                        .add(severity, "server-drift", span, message)
                        .hint(hint);
                }
                continue;
            }
            Some(Err(failure)) => (
                Wording(servers).text(&failure.for_operator()),
                "check its command or URL, and its variables",
            ),
            None => (
                NO_SECRETS.into(),
                "set the variables of one user's `secrets`",
            ),
        };
        let source = &plan.servers[index];
        let message = format!("the source `{}` cannot be asked: {cause}", source.name);
        report
            .error("source-unavailable", source.span, message)
            .hint(hint);
    }
}

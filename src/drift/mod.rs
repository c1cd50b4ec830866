//! The rule `server-drift`: compares what a map forwards with what its MCP servers offer now.
//!
//! `lint --connect` and the serving gateway both call [`compare`], so they report the same findings.
//! No finding changes what is served.

mod arguments;
mod forward;
mod kept;
mod latest;
mod lint;
mod offer;
mod wording;

pub use latest::{Comparisons, Latest};
pub use lint::lint;
pub use offer::Offer;

use std::collections::HashSet;

use self::wording::Wording;
use crate::diagnostic::{Severity, Span};
use crate::import::mcp::Definition;
use crate::plan::{Plan, PublicationKind};
use crate::sources::mcp::Server;

const MAX_NAMED_TOOLS: usize = 20;
/// Why a source with `${secret:NAME}` may have no server to ask.
const NO_SECRETS: &str = "no user has the secrets that it needs";

/// One difference between a map and a server.
pub struct Finding {
    pub severity: Severity,
    /// The key of the route, unless the finding is about the whole source.
    pub route: Option<String>,
    pub span: Span,
    pub message: String,
    pub hint: String,
}

/// Compares the plan's server at `index` with its offer. The credentials of `servers` are masked.
pub fn compare(plan: &Plan, index: usize, offer: &Offer, servers: &[Server]) -> Vec<Finding> {
    let wording = Wording(servers);
    let allowed = &plan.servers[index].allowed_reviews;
    let mut findings = Vec::new();
    for route in &plan.routes {
        for forward in route.forwards().filter(|it| it.server == index) {
            findings.extend(forward::compare(route, forward, offer, wording));
        }
    }
    // The console and the log have no report that would leave out an allowed warning.
    findings.retain(|it| it.severity == Severity::Error || !allowed.contains(&it.span));
    findings.extend(unforwarded_tools(plan, index, offer, wording));
    findings
}

fn unforwarded_tools(
    plan: &Plan,
    index: usize,
    offer: &Offer,
    wording: Wording,
) -> Option<Finding> {
    const TOOL: PublicationKind = PublicationKind::Tool;
    let source = Some(&plan.servers[index]).filter(|it| !it.allows_other_tools)?;
    let forwarded = plan
        .forwards_to(index)
        .filter(|it| it.target.kind() == TOOL);
    let mut known: HashSet<_> = forwarded.map(|it| it.target.name()).collect();
    known.extend(source.dropped_tools.iter().map(String::as_str));
    // No route can stand for a tool that cannot be read.
    let unknown: Vec<_> = offer
        .all(TOOL)
        .filter(|(name, _)| known.insert(name))
        .filter(|(_, listed)| Definition::read(TOOL, listed).is_ok())
        .map(|(name, _)| name)
        .collect();
    let named = unknown.iter().take(MAX_NAMED_TOOLS);
    let mut names = Vec::from_iter(named.map(|name| wording.name(name))).join(", ");
    if unknown.len() > MAX_NAMED_TOOLS {
        names += &format!(" and {} more", unknown.len() - MAX_NAMED_TOOLS);
    }
    (!unknown.is_empty()).then(|| Finding {
        severity: Severity::Warning,
        route: None,
        span: source.span,
        message: format!(
            "`{}` has tools that no route forwards: {names}",
            source.name
        ),
        hint: "give each a route, which may have `enabled: false`, or write \
               `# routegate-allow server-drift: REASON` above the source"
            .into(),
    })
}

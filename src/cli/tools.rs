use std::path::Path;

use super::{Outcome, caller_named, plan_of, print, remark};
use crate::plan::{Caller, GateState, Plan, Route, Tool};
use crate::runtime::gate_now;

/// List the map's tools, or those that one user is shown
#[derive(clap::Args)]
pub struct Tools {
    /// List what this user gets from `tools/list` [default: every tool, blocked ones too]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,

    /// Print the `tools/list` result, with the schemas
    #[arg(long)]
    json: bool,
}

impl Tools {
    pub fn run(self, map: &Path) -> Outcome {
        let plan = plan_of(map)?;
        let caller = self.user.as_deref().map(|name| caller_named(&plan, name)).transpose()?;
        let obstacle = obstacle(&plan, caller.as_deref());
        if let Some(obstacle) = obstacle {
            remark(&format!("note: no tool can be called: {obstacle}\n"));
        }
        let is_shown = |route: &Route| {
            caller.as_ref().is_none_or(|caller| obstacle.is_none() && plan.allows(route, &caller.rights))
        };
        print(&match self.json {
            true => format!("{{\"tools\":{}}}\n", plan.catalogue(is_shown)),
            false => table(&plan, is_shown),
        })
    }
}

/// What would keep a client, or this caller, from the endpoint of a running server.
pub(super) fn obstacle(plan: &Plan, caller: Option<&Caller>) -> Option<&'static str> {
    match (gate_now(plan), plan.endpoint.map(|id| plan.route(id))) {
        (GateState::NotInstalled, _) => Some("the map has no `mcp` section"),
        (GateState::Disabled, _) => Some("`mcp.enabled` is not true"),
        (GateState::Unlicensed, _) => Some("MODULE_UNAVAILABLE: `mcp.license` is inactive, expired or without its file"),
        (GateState::Active, Some(endpoint)) if plan.api_enabled => caller
            .filter(|caller| !plan.allows(endpoint, &caller.rights))
            .map(|_| "FORBIDDEN: this user may not use the MCP endpoint, which by default needs the group NATIVE_MCP_CLIENT"),
        (GateState::Active, _) => Some("the MCP endpoint is switched off"),
    }
}

fn table(plan: &Plan, is_shown: impl Fn(&Route) -> bool) -> String {
    let shown = plan.routes.iter().filter(|route| is_shown(route));
    let tools: Vec<_> = shown.filter_map(|route| Some((route, route.tool.as_ref()?))).collect();
    let width = tools.iter().map(|(_, tool)| tool.code.len()).max().unwrap_or(0);
    let line = |(route, tool): &(&Route, &Tool)| {
        let effect = match (route.writes, plan.mcp.read_only) {
            (false, _) => "reads",
            (true, false) => "writes",
            (true, true) => "blocked",
        };
        format!("{:width$}  {effect:7}  {}\n", tool.code, tool.description.lines().next().unwrap_or_default())
    };
    tools.iter().map(line).collect()
}

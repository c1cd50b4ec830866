//! `routegate tools`: lists the map's tools, resources and prompts.

use std::path::Path;

use super::{
    CommandResult, Exit, caller_named, compile_plan, print, print_to_stderr, unknown_name,
};
use crate::mcp::ViewChoice;
use crate::plan::{
    Caller, GateState, List, Plan, Publication, PublicationKind, Requirement, Route,
};
use crate::runtime::gate_now;

/// List the map's tools, resources and prompts, or those that one user is shown
#[derive(clap::Args)]
pub struct Tools {
    /// List what this user gets from `tools/list` [default: every tool, blocked ones too]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,

    /// Print the `tools/list` result, with the schemas
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: ToolSelection,
}

/// The options that a client over HTTP gives in the endpoint's URL.
#[derive(clap::Args)]
pub(super) struct ToolSelection {
    /// Only what this toolset of the map holds
    #[arg(long, value_name = "NAME")]
    toolset: Option<String>,

    /// Whether a few search tools stand in for the map's [default: `mcp.search`]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    search: Option<bool>,
}

impl ToolSelection {
    pub fn choice(self, plan: &Plan) -> Result<ViewChoice, Exit> {
        let names = || plan.toolsets.iter().map(|toolset| toolset.name.as_str());
        match self.toolset {
            Some(name) if !names().any(|known| known == name) => {
                Err(unknown_name("toolset", &name, names()))
            }
            toolset => Ok(ViewChoice {
                toolset,
                search: self.search,
            }),
        }
    }
}

impl Tools {
    pub fn run(self, map: &Path) -> CommandResult {
        let plan = compile_plan(map)?;
        let caller = self
            .user
            .as_deref()
            .map(|name| caller_named(&plan, name))
            .transpose()?;
        let problem = endpoint_problem(&plan, caller.as_deref());
        if let Some(problem) = problem {
            print_to_stderr(&format!("note: no tool can be called: {problem}\n"));
        }
        let view = self
            .selection
            .choice(&plan)?
            .view(&plan)
            .map_err(|failure| Exit::Failure(failure.for_operator()))?;
        let is_shown = |route: &Route| {
            plan.is_in_toolset(route, view.toolset)
                && caller
                    .as_ref()
                    .is_none_or(|caller| problem.is_none() && route.allows(&caller.rights))
        };
        if self.json {
            let tools = view.list(&plan.listings(is_shown), List::Tools);
            return print(&format!(
                "{{\"tools\":{}}}\n",
                String::from_utf8_lossy(&tools)
            ));
        }
        if view.is_search_mode {
            print_to_stderr(
                "note: in search mode a client is shown a few tools that find and call these\n",
            );
        }
        print(&table(&plan, is_shown))
    }
}

/// Returns why this caller, or any client, could not use the MCP endpoint of a running server.
pub(super) fn endpoint_problem(plan: &Plan, caller: Option<&Caller>) -> Option<&'static str> {
    let gate = gate_now(plan);
    let Some(endpoint) = plan
        .endpoint
        .map(|id| plan.route(id))
        .filter(|endpoint| endpoint.check_gate(gate).is_ok())
    else {
        return Some(match gate {
            GateState::NotInstalled => "the map has no `mcp` section",
            GateState::Disabled => "`mcp.enabled` is not true",
            GateState::Unlicensed => {
                "MODULE_UNAVAILABLE: `mcp.license` is inactive, expired or without its file"
            }
            GateState::Active => "the MCP endpoint is switched off",
        });
    };
    if endpoint.allows(&caller?.rights) {
        return None;
    }
    Some(
        "FORBIDDEN: this user may not use the MCP endpoint, \
         which by default needs the group NATIVE_MCP_CLIENT",
    )
}

fn table(plan: &Plan, is_shown: impl Fn(&Route) -> bool) -> String {
    let tools: Vec<_> = plan
        .publications()
        .filter(|(route, _)| is_shown(route))
        .collect();
    let width = tools
        .iter()
        .map(|(_, tool)| tool.code.len())
        .max()
        .unwrap_or(0);
    let line = |(route, tool): &(&Route, &Publication)| {
        let is_blocked = route
            .requirements
            .iter()
            .any(|requirement| *requirement == Requirement::ReadOnlyMode);
        let effect = match (route.writes, is_blocked) {
            (false, _) if tool.kind != PublicationKind::Tool => tool.kind.name(),
            (false, _) => "reads",
            (true, false) => "writes",
            (true, true) => "blocked",
        };
        format!(
            "{:width$}  {effect:8}  {}\n",
            tool.code,
            tool.description.lines().next().unwrap_or_default()
        )
    };
    tools.iter().map(line).collect()
}

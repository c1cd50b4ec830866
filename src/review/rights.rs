//! The report of `routegate rights`: who may do what under one map, and why.

use std::collections::HashSet;

use serde::Serialize;

use super::approval;
use super::markdown::{code, one_line, prose};
use super::policy::{Claims, Policy, reason_refused};
use crate::plan::{Caller, DataTool, Permission, Plan, Publication, RequestTask, Route, Safeguard};

/// The permissions of a map, each with the callers who have it.
#[derive(Serialize)]
pub struct RightsReport {
    pub rights: Vec<Entry>,
}

/// One permission in the report.
#[derive(Serialize)]
pub struct Entry {
    /// A route's key, or a phrase such as `reading Catalog.Customers`.
    name: String,
    /// The code that the route is published under.
    tool: Option<String>,
    /// What the route is published as: a tool, a resource or a prompt.
    #[serde(skip)]
    kind: &'static str,
    writes: bool,
    /// What restricts the permission, for example to some rows or columns.
    limits: Vec<String>,
    /// For a route that changes a source, which of confirmation, approval and undo it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    safeguards: Option<Vec<&'static str>>,
    allowed: Vec<CallerEntry>,
    /// The callers who have the required groups, but are refused for another reason.
    blocked: Vec<CallerEntry>,
}

/// A caller, with the reason why they are allowed or blocked.
#[derive(Serialize)]
struct CallerEntry {
    caller: String,
    why: String,
}

impl RightsReport {
    /// Builds the report. With `only`, it has just the entries that concern that caller.
    pub fn of(policy: &Policy, only: Option<&Caller>) -> Self {
        let rights = listed_permissions(policy)
            .map(|permission| Entry::of(permission, policy, only))
            .filter(|entry| only.is_none() || entry.has_callers())
            .collect();
        Self { rights }
    }

    /// Returns the first entries whose name or code contains `search`, ignoring case, and the total
    /// number of such entries.
    pub fn matching(policy: &Policy, search: &str, max_entries: usize) -> (Self, usize) {
        let search = search.to_lowercase();
        let is_match = |permission: &Permission| {
            let code = publication_of(*permission).map_or("", |publication| &publication.code);
            let text = format!("{} {code}", permission.name());
            text.to_lowercase().contains(&search)
        };
        let matches: Vec<_> = listed_permissions(policy).filter(is_match).collect();
        let rights = matches
            .iter()
            .take(max_entries)
            .map(|permission| Entry::of(*permission, policy, None))
            .collect();
        (Self { rights }, matches.len())
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for entry in &self.rights {
            let mut notes = Vec::new();
            if let Some(tool) = &entry.tool {
                notes.push(format!("{} {tool}", entry.kind));
            }
            notes.push(entry.effect().into());
            notes.extend_from_slice(&entry.limits);
            let heading = format!("{} ({})", entry.name, notes.join(", "));
            text += &format!("{}\n", one_line(&heading));
            for (mark, callers) in [('+', &entry.allowed), ('-', &entry.blocked)] {
                for CallerEntry { caller, why } in callers {
                    text += &format!("  {mark} {}: {}\n", one_line(caller), one_line(why));
                }
            }
            if !entry.has_callers() {
                text += "  nobody\n";
            }
            if let Some(safeguards) = entry.listed_safeguards() {
                text += &format!("  safeguards: {safeguards}\n");
            }
        }
        text
    }

    pub fn to_markdown(&self) -> String {
        let cell = |callers: &[CallerEntry]| {
            callers
                .iter()
                .map(|CallerEntry { caller, why }| format!("{} ({})", code(caller), prose(why)))
                .collect::<Vec<_>>()
                .join("<br>")
        };
        let mut text =
            String::from("| What | Tool | Effect | Allowed | Blocked | Limits | Safeguards |\n");
        text += "|---|---|---|---|---|---|---|\n";
        for entry in &self.rights {
            let tool = entry.tool.as_deref().map(code).unwrap_or_default();
            let limits = prose(&entry.limits.join(", "));
            let safeguards = entry.listed_safeguards().unwrap_or_default();
            text += &format!(
                "| {} | {tool} | {} | {} | {} | {limits} | {safeguards} |\n",
                code(&entry.name),
                entry.effect(),
                cell(&entry.allowed),
                cell(&entry.blocked)
            );
        }
        text
    }
}

impl Entry {
    fn of<'a>(permission: Permission<'a>, policy: &Policy<'a>, only: Option<&Caller>) -> Self {
        let plan = policy.plan;
        let publication = publication_of(permission);
        let mut entry = Self {
            name: permission.name(),
            tool: publication.map(|publication| publication.code.clone()),
            kind: publication.map_or("", |publication| publication.kind.name()),
            writes: permission.writes(),
            limits: describe_limits(permission, plan, only),
            safeguards: permission
                .route()
                .and_then(|route| plan.safeguards(route))
                .map(|all| all.into_iter().map(Safeguard::name).collect()),
            allowed: Vec::new(),
            blocked: Vec::new(),
        };
        let holders = token_holders(permission, policy);
        let everyone = [&*plan.anonymous]
            .into_iter()
            .chain(plan.users.iter().map(|user| &*user.caller))
            .chain(&holders);
        let callers = match only {
            Some(caller) => vec![caller],
            None => everyone.collect(),
        };
        let access_paths = plan.access_paths(permission);
        for caller in callers {
            let name = caller.name.clone().unwrap_or_else(|| "anyone".into());
            let rights = &caller.rights;
            let has_groups = access_paths.iter().any(|path| path.has_groups(rights));
            match policy.decide(permission, rights) {
                Ok(()) => entry.allowed.push(CallerEntry {
                    caller: name,
                    why: policy.reason_allowed(permission, rights),
                }),
                Err(refusal) if has_groups => entry.blocked.push(CallerEntry {
                    caller: name,
                    why: reason_refused(&refusal),
                }),
                Err(_) => {}
            }
        }
        entry
    }

    fn has_callers(&self) -> bool {
        !self.allowed.is_empty() || !self.blocked.is_empty()
    }

    fn listed_safeguards(&self) -> Option<String> {
        Some(match self.safeguards.as_deref()? {
            [] => "none".into(),
            all => all.join(", "),
        })
    }

    fn effect(&self) -> &'static str {
        if self.writes { "writes" } else { "reads" }
    }
}

fn describe_limits(permission: Permission, plan: &Plan, only: Option<&Caller>) -> Vec<String> {
    let mut limits = Vec::new();
    for (name, value) in permission.restrictions() {
        limits.push(format!("only where `{name}` is `{value}`"));
    }
    for column in permission.hidden_columns() {
        let name = &column.name.value;
        let groups: Vec<_> = column.except.iter().map(|group| group.as_str()).collect();
        match only {
            Some(caller) if column.is_shown_to(caller) => {}
            _ if groups.is_empty() => limits.push(format!("without `{name}`")),
            _ => limits.push(format!(
                "without `{name}` unless in {}",
                groups.join(" or ")
            )),
        }
    }
    if permission.route().and_then(Route::data_tool) == Some(DataTool::Query) {
        for name in plan.data.iter().flat_map(|data| &data.sql_functions) {
            limits.push(format!("readers of any object may call `{}`", name.value));
        }
    }
    if publication_of(permission).is_some_and(|publication| !publication.questions.is_empty()) {
        limits.push("a person confirms".into());
    }
    if let Some(route) = permission.route() {
        limits.extend(approval::describe(plan, route));
    }
    limits
}

/// Returns a caller for each minimal set of groups with which an outsider gets the permission.
fn token_holders<'a>(permission: Permission<'a>, policy: &Policy<'a>) -> Vec<Caller> {
    let holder = |claims: Claims| {
        Some(Caller {
            name: Some(claims.holder_name()),
            ..policy.token_holder(&claims)?
        })
    };
    let mut holders: Vec<_> = policy
        .minimal_claims(permission)
        .into_iter()
        .filter_map(holder)
        .collect();
    // Two access paths may require the same groups and different attributes.
    let mut seen_names = HashSet::new();
    holders.retain(|holder| seen_names.insert(holder.name.clone()));
    holders
}

fn publication_of(permission: Permission<'_>) -> Option<&Publication> {
    permission.route()?.publication.as_ref()
}

/// Returns the permissions that get an entry. A tool shares the entry of its route.
fn listed_permissions<'a>(policy: &Policy<'a>) -> impl Iterator<Item = Permission<'a>> {
    // This tool gives no access to data, so `diff` does not count it as a permission.
    let status_tool = policy.plan.request_route(RequestTask::StatusTool);
    policy
        .permissions()
        .into_iter()
        .chain(status_tool.map(Permission::Route))
        .filter(|permission| !matches!(permission, Permission::Published(..)))
}

//! Who may do what under one map, and why.

use std::collections::HashSet;

use serde::Serialize;

use super::markdown::{code, one_line, prose};
use super::policy::{Claims, Policy, reason_refused};
use crate::plan::{Caller, Permission};

#[derive(Serialize)]
pub struct RightsReport {
    pub rights: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    /// A route's key, or such as `reading Catalog.Customers`.
    name: String,
    /// The code that it is published under, and as what.
    tool: Option<String>,
    #[serde(skip)]
    kind: &'static str,
    writes: bool,
    /// What holds it to some rows and columns.
    limits: Vec<String>,
    allowed: Vec<CallerEntry>,
    /// Those who have the groups, and whom something else stops.
    blocked: Vec<CallerEntry>,
}

#[derive(Serialize)]
struct CallerEntry {
    caller: String,
    why: String,
}

impl RightsReport {
    /// With `only`, the lines that concern that caller.
    pub fn of(policy: &Policy, only: Option<&Caller>) -> Self {
        let lines = listed(policy).map(|permission| Entry::of(permission, policy, only));
        Self {
            rights: lines
                .filter(|line| only.is_none() || line.allowed.len() + line.blocked.len() > 0)
                .collect(),
        }
    }

    /// The first lines whose name or code holds `part`, in any case, and how many such there are.
    pub fn matching(policy: &Policy, part: &str, most: usize) -> (Self, usize) {
        let part = part.to_lowercase();
        let code =
            |permission: &Permission| Some(permission.route()?.publication.as_ref()?.code.clone());
        let names = |permission: &Permission| {
            format!(
                "{} {}",
                permission.name(),
                code(permission).unwrap_or_default()
            )
        };
        let found: Vec<_> = listed(policy)
            .filter(|permission| names(permission).to_lowercase().contains(&part))
            .collect();
        (
            Self {
                rights: found
                    .iter()
                    .take(most)
                    .map(|permission| Entry::of(*permission, policy, None))
                    .collect(),
            },
            found.len(),
        )
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for line in &self.rights {
            let tool = line.tool.iter().map(|tool| format!("{} {tool}", line.kind));
            let notes: Vec<_> = tool
                .chain([line.effect().into()])
                .chain(line.limits.clone())
                .collect();
            text += &format!(
                "{}\n",
                one_line(&format!("{} ({})", line.name, notes.join(", ")))
            );
            for (mark, standings) in [('+', &line.allowed), ('-', &line.blocked)] {
                text.extend(standings.iter().map(|CallerEntry { caller, why }| {
                    format!("  {mark} {}: {}\n", one_line(caller), one_line(why))
                }));
            }
            text += if line.allowed.len() + line.blocked.len() == 0 {
                "  nobody\n"
            } else {
                ""
            };
        }
        text
    }

    pub fn to_markdown(&self) -> String {
        let who = |standings: &[CallerEntry]| {
            standings
                .iter()
                .map(|CallerEntry { caller, why }| format!("{} ({})", code(caller), prose(why)))
                .collect::<Vec<_>>()
                .join("<br>")
        };
        let row = |line: &Entry| {
            let (tool, limits) = (
                line.tool.as_deref().map(code).unwrap_or_default(),
                prose(&line.limits.join(", ")),
            );
            format!(
                "| {} | {tool} | {} | {} | {} | {limits} |\n",
                code(&line.name),
                line.effect(),
                who(&line.allowed),
                who(&line.blocked)
            )
        };
        "| What | Tool | Effect | Allowed | Blocked | Limits |\n|---|---|---|---|---|---|\n"
            .to_owned()
            + &self.rights.iter().map(row).collect::<String>()
    }
}

impl Entry {
    fn of<'a>(permission: Permission<'a>, policy: &Policy<'a>, only: Option<&Caller>) -> Self {
        let plan = policy.plan;
        let pins = permission
            .pins()
            .into_iter()
            .map(|(place, value)| format!("only where `{place}` is `{value}`"));
        let publication = permission
            .route()
            .and_then(|route| route.publication.as_ref());
        let confirmed = publication
            .filter(|own| !own.questions.is_empty())
            .map(|_| "a person confirms".into());
        let mut line = Self {
            name: permission.name(),
            tool: publication.map(|publication| publication.code.clone()),
            kind: publication.map_or("", |publication| publication.kind.name()),
            writes: permission.writes(),
            limits: pins
                .chain(
                    permission
                        .hidden()
                        .into_iter()
                        .map(|column| format!("without `{column}`")),
                )
                .chain(confirmed)
                .collect(),
            allowed: Vec::new(),
            blocked: Vec::new(),
        };
        let holder = |claims| {
            Some(Caller {
                name: Some(Claims::holder(&claims)),
                ..policy.token_holder(&claims)?
            })
        };
        let mut holders: Vec<_> = policy
            .minimal_claims(permission)
            .into_iter()
            .filter_map(holder)
            .collect();
        // Two ways may ask for the same groups and for other attributes.
        let mut named = HashSet::new();
        holders.retain(|holder| named.insert(holder.name.clone()));
        let everyone = [&*plan.anonymous]
            .into_iter()
            .chain(plan.users.iter().map(|user| &*user.caller))
            .chain(&holders);
        let access_paths = plan.access_paths(permission);
        for caller in only.map_or_else(|| everyone.collect(), |only| vec![only]) {
            let (name, rights) = (
                caller.name.clone().unwrap_or_else(|| "anyone".into()),
                &caller.rights,
            );
            let has_groups = access_paths.iter().any(|way| way.has_groups(rights));
            match policy.decide(permission, rights) {
                Ok(()) => line.allowed.push(CallerEntry {
                    caller: name,
                    why: policy.reason_allowed(permission, rights),
                }),
                Err(refusal) if has_groups => line.blocked.push(CallerEntry {
                    caller: name,
                    why: reason_refused(&refusal),
                }),
                Err(_) => {}
            }
        }
        line
    }

    fn effect(&self) -> &'static str {
        if self.writes { "writes" } else { "reads" }
    }
}

/// A tool shares its route's line.
fn listed<'a>(policy: &Policy<'a>) -> impl Iterator<Item = Permission<'a>> {
    policy
        .permissions()
        .into_iter()
        .filter(|permission| !matches!(permission, Permission::Published(..)))
}

//! Warns of a user's secret that no source uses. Its name is probably misspelt.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    if !map.complete || map.sources.iter().any(|source| source.body.is_none()) {
        return;
    }
    let used = || plan.source_secrets().map(String::as_str);
    let mut seen: HashSet<_> = used().collect();
    for (name, setting) in plan.users.iter().flat_map(|user| &user.secrets) {
        if seen.insert(name) {
            let message = format!("no source uses the secret `{name}`");
            let hint = format!("write ${{secret:{name}}} in a source, or remove it");
            report
                .warning("unused-secret", setting.span, message)
                .suggest(name, used(), hint);
        }
    }
}

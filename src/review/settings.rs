//! Compares the settings that apply to the whole gateway.

use std::collections::BTreeSet;

use super::change::{Diff, Impact, are_same_set};
use super::policy::Policy;
use super::{auth, sources, users};
use crate::plan::{Cors, FilePath, License, McpSettings, Plan, Project, StateSettings, Toolset};

pub fn compare(before: &Policy, after: &Policy, diff: &mut Diff) {
    let Plan {
        // Every edit changes the revision.
        revision: _,
        // `access` checks the effects of these for each caller.
        api_enabled: _,
        groups: _,
        attribute_rules: _,
        anonymous: _,
        // The operator is in every group under any map.
        operator: _,
        // `interface` and `objects` compare these.
        routes: _,
        data: _,
        // These are derived from the routes.
        router: _,
        codes: _,
        resources: _,
        published_kinds: _,
        console: _,
        undo: _,
        largest_tool_body: _,
        // `sources` compares these.
        databases: _,
        services: _,
        servers: _,
        pins: _,
        // `auth` compares these.
        jwt: _,
        sign_in: _,
        project,
        base_path,
        cors,
        gate,
        mcp,
        limits,
        quota,
        memory,
        trusted_proxies,
        journal,
        state,
        users,
        toolsets,
        endpoint,
    } = after.plan;
    let old = before.plan;
    users::compare(&old.users, users, diff);
    sources::compare(before, after, diff);
    auth::compare(before, after, diff);
    compare_toolsets(toolsets, old, after.plan, diff);
    compare_cors(&old.cors, cors, diff);
    compare_paths("api.base_path", &old.base_path, base_path, diff);
    if let (Some(earlier), Some(now)) = (old.endpoint, *endpoint) {
        compare_paths(
            "mcp.path",
            &old.route(earlier).path,
            &after.plan.route(now).path,
            diff,
        );
    }
    compare_mcp(&old.mcp, mcp, diff);

    // Templates read the project's name and language.
    let Project { name, language } = project;
    // The folder depends only on where the map is stored.
    let StateSettings {
        folder: _,
        database,
        redis,
        key,
    } = state;
    let license_differs = match (old.gate.license(), gate.license()) {
        (Some(earlier), Some(now)) => license_terms(earlier, before) != license_terms(now, after),
        _ => false,
    };
    let others = [
        ("project.name", old.project.name != *name),
        (
            "project.language",
            old.project.language.code() != language.code(),
        ),
        ("limits", old.limits != *limits || old.quota != *quota),
        ("limits.memory", old.memory != *memory),
        ("journal", old.journal != *journal),
        (
            "state",
            old.state.database != *database || old.state.redis != *redis || old.state.key != *key,
        ),
        ("mcp.license", license_differs),
        (
            "api.trusted_proxies",
            !are_same_set(&old.trusted_proxies, trusted_proxies),
        ),
    ];
    add_changed(others, diff);
}

fn compare_mcp(old: &McpSettings, new: &McpSettings, diff: &mut Diff) {
    // `access` checks `read_only` for each caller.
    let McpSettings {
        read_only: _,
        server_name,
        instructions,
        ignore_arguments,
        ignore_empty,
        search,
        confirm_timeout,
        sessions,
        max_result,
    } = new;
    let words = |text: &Option<String>| {
        text.iter()
            .flat_map(|text| text.split_whitespace())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let settings = [
        ("mcp.server_name", old.server_name != *server_name),
        (
            "mcp.instructions",
            words(&old.instructions) != words(instructions),
        ),
        (
            "mcp.ignore_arguments",
            !are_same_set(&old.ignore_arguments, ignore_arguments),
        ),
        ("mcp.ignore_empty", old.ignore_empty != *ignore_empty),
        ("mcp.max_result", old.max_result != *max_result),
        ("mcp.sessions", old.sessions != *sessions),
        ("mcp.search", old.search != *search),
        (
            "mcp.confirm_timeout",
            old.confirm_timeout != *confirm_timeout,
        ),
    ];
    add_changed(settings, diff);
}

fn compare_cors(old: &Cors, Cors { origins, headers }: &Cors, diff: &mut Diff) {
    for origin in origins {
        if !old.origins.contains(origin) {
            let message = format!("pages of `{origin}` may call through a browser");
            diff.add(Impact::Widened, "api.cors", message);
        }
    }
    for origin in &old.origins {
        if !origins.contains(origin) {
            let message = format!("`{origin}` is no longer listed");
            diff.add(Impact::Narrowed, "api.cors", message);
        }
    }
    add_changed(
        [("api.cors.headers", !are_same_set(&old.headers, headers))],
        diff,
    );
}

fn compare_paths(key: &str, before: &str, after: &str, diff: &mut Diff) {
    if before != after {
        diff.add(
            Impact::Breaking,
            key,
            format!("`{before}/` no longer answers"),
        );
        diff.add(Impact::Widened, key, format!("`{after}/` now answers"));
    }
}

fn compare_toolsets(toolsets: &[Toolset], old: &Plan, new: &Plan, diff: &mut Diff) {
    let codes = |members: &BTreeSet<_>, plan: &Plan| -> BTreeSet<_> {
        members
            .iter()
            .filter_map(|id| Some(plan.route(*id).publication.as_ref()?.code.clone()))
            .collect()
    };
    for Toolset { name, members } in &old.toolsets {
        let subject = format!("toolset {name}");
        let Some(kept) = toolsets.iter().find(|kept| kept.name == *name) else {
            diff.add(Impact::Breaking, &subject, "removed");
            continue;
        };
        let before = codes(members, old);
        let after = codes(&kept.members, new);
        for code in before.difference(&after) {
            diff.add(
                Impact::Breaking,
                &subject,
                format!("no longer has `{code}`"),
            );
        }
        for code in after.difference(&before) {
            diff.add(Impact::Review, &subject, format!("now has `{code}`"));
        }
    }
}

/// Returns the licence's last day and its file.
fn license_terms(
    license: &License,
    policy: &Policy,
) -> (Option<jiff::civil::Date>, Option<FilePath>) {
    // `access` checks `active` for each caller.
    let License {
        active: _,
        expires,
        file,
    } = license;
    (
        expires.as_deref().copied(),
        file.as_ref().map(|file| sources::file_path(file, policy)),
    )
}

/// Adds a change to review for each setting that differs. Each item is a key and whether it
/// differs.
fn add_changed(settings: impl IntoIterator<Item = (&'static str, bool)>, diff: &mut Diff) {
    for (key, _) in settings.into_iter().filter(|(_, differs)| *differs) {
        diff.add(Impact::Review, key, "changed");
    }
}

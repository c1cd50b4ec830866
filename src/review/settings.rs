//! Differences outside the routes: who can sign in, and what stands behind every route.

use std::collections::{BTreeSet, HashMap};

use super::change::{Diff, Impact};
use super::policy::Policy;
use crate::plan::{Database, Engine, Jwt, Plan, Toolset, User};

pub fn compare(old: &Policy, new: &Policy, diff: &mut Diff) {
    compare_users(old.plan, new.plan, diff);
    compare_sources(old, new, diff);
    if new.surroundings.signing_keys.iter().any(|key| !old.surroundings.signing_keys.contains(key)) {
        diff.add(Impact::Widened, "auth.jwt", "`jwks_file` has a new key");
    }
    let (old, new) = (old.plan, new.plan);
    compare_toolsets(old, new, diff);

    let signer = |jwt: &Jwt| (jwt.issuer.clone(), jwt.audience.clone(), jwt.keys_at.clone(), jwt.groups_claim.clone());
    if new.jwt.is_some() && new.jwt.as_ref().map(signer) != old.jwt.as_ref().map(signer) {
        diff.add(Impact::Widened, "auth.jwt", "tokens are accepted from another issuer, keys, audience or claim");
    }
    for origin in new.cors.origins.iter().filter(|origin| !old.cors.origins.contains(origin)) {
        diff.add(Impact::Widened, "api.cors", format!("pages of `{origin}` may call through a browser"));
    }
    for origin in old.cors.origins.iter().filter(|origin| !new.cors.origins.contains(origin)) {
        diff.add(Impact::Narrowed, "api.cors", format!("`{origin}` is no longer listed"));
    }
    let endpoint = |plan: &Plan| plan.endpoint.map(|id| plan.route(id).path.clone());
    let moves = [
        ("api.base_path", Some(old.base_path.clone()), Some(new.base_path.clone())),
        ("mcp.path", endpoint(old), endpoint(new)),
    ];
    for (key, before, after) in moves.into_iter().filter_map(|(key, before, after)| Some((key, before?, after?))) {
        if before != after {
            diff.add(Impact::Breaking, key, format!("`{before}/` no longer answers"));
            diff.add(Impact::Widened, key, format!("`{after}/` now answers"));
        }
    }
    let state = |plan: &Plan| (plan.state.postgres.clone(), plan.state.redis.clone());
    let license = |plan: &Plan| {
        plan.gate.license().map(|license| {
            (license.expires.clone(), license.file.as_ref().map(|file| file.file_name().map(ToOwned::to_owned)))
        })
    };
    let others = [
        ("limits", (old.limits, old.quota) != (new.limits, new.quota)),
        ("journal", old.journal != new.journal),
        ("mcp.search", old.mcp.search != new.mcp.search),
        ("mcp.confirm_timeout", old.mcp.confirm_timeout != new.mcp.confirm_timeout),
        ("state", state(old) != state(new)),
        ("mcp.license", license(old).zip(license(new)).is_some_and(|(before, after)| before != after)),
        ("api.trusted_proxies", !are_same_set(&old.trusted_proxies, &new.trusted_proxies)),
        ("api.cors.headers", !are_same_set(&old.cors.headers, &new.cors.headers)),
        ("mcp.ignore_arguments", !are_same_set(&old.mcp.ignore_arguments, &new.mcp.ignore_arguments)),
    ];
    others.into_iter().filter(|(_, differs)| *differs).for_each(|(key, _)| diff.add(Impact::Review, key, "changed"));
}

fn compare_users(old: &Plan, new: &Plan, diff: &mut Diff) {
    let mut earlier: HashMap<_, &User> = old.users.iter().map(|user| (user.name.as_str(), user)).collect();
    for user in &new.users {
        let subject = format!("user {}", user.name.value);
        let Some(before) = earlier.remove(user.name.as_str()) else {
            diff.add(Impact::Widened, &subject, "added");
            continue;
        };
        for (kind, before, after) in
            [("token", &before.token, &user.token), ("password", &before.password, &user.password)]
        {
            match (before, after) {
                (_, Some(_)) if before != after => {
                    diff.add(Impact::Widened, &subject, format!("a new {kind} signs in"))
                }
                (Some(_), None) => diff.add(Impact::Narrowed, &subject, format!("the {kind} no longer signs in")),
                _ => {}
            }
        }
        if before.caller.limits != user.caller.limits {
            diff.add(Impact::Review, &subject, "its `limits` have changed");
        }
        if before.caller.attributes != user.caller.attributes {
            diff.add(Impact::Review, &subject, "its `attrs` have changed");
        }
    }
    for gone in old.users.iter().filter(|user| earlier.contains_key(user.name.as_str())) {
        diff.add(Impact::Narrowed, &format!("user {}", gone.name.value), "removed");
    }
}

fn compare_toolsets(old: &Plan, new: &Plan, diff: &mut Diff) {
    let codes = |toolset: &Toolset, plan: &Plan| -> BTreeSet<_> {
        toolset.members.iter().filter_map(|id| Some(plan.route(*id).publication.as_ref()?.code.clone())).collect()
    };
    for before in &old.toolsets {
        let subject = format!("toolset {}", before.name);
        let Some(after) = new.toolsets.iter().find(|after| after.name == before.name) else {
            diff.add(Impact::Breaking, &subject, "removed");
            continue;
        };
        let (before, after) = (codes(before, old), codes(after, new));
        before
            .difference(&after)
            .for_each(|code| diff.add(Impact::Breaking, &subject, format!("no longer has `{code}`")));
        after.difference(&before).for_each(|code| diff.add(Impact::Review, &subject, format!("now has `{code}`")));
    }
}

/// An address is never printed: it may hold a password.
fn compare_sources(old_policy: &Policy, new_policy: &Policy, diff: &mut Diff) {
    let (old, new) = (old_policy.plan, new_policy.plan);
    // A SQLite file's path starts from the file that names it.
    let place = |source: &Database, policy: &Policy| {
        let folder = source.folder.strip_prefix(&policy.surroundings.folder).unwrap_or(&source.folder);
        (source.engine, source.address.value.clone(), (source.engine == Engine::Sqlite).then(|| folder.to_owned()))
    };
    let databases = new.databases.iter().filter(|after| {
        old.databases
            .iter()
            .any(|before| before.name == after.name && place(before, old_policy) != place(after, new_policy))
    });
    let services = new.services.iter().filter(|after| {
        old.services.iter().any(|before| {
            before.name == after.name && (before.url != after.url || !are_same_set(&before.headers, &after.headers))
        })
    });
    for name in databases.map(|source| &source.name).chain(services.map(|source| &source.name)) {
        diff.add(Impact::Review, &format!("source {name}"), "its address or credentials have changed");
    }
    let source = |plan: &Plan| plan.data.as_ref().map(|data| plan.databases[data.database].name.clone());
    if source(old).zip(source(new)).is_some_and(|(before, after)| before != after) {
        diff.add(Impact::Widened, "data", "its objects are now those of another database");
    }
}

fn are_same_set<T: PartialEq>(one: &[T], other: &[T]) -> bool {
    one.iter().all(|item| other.contains(item)) && other.iter().all(|item| one.contains(item))
}

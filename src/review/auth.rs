//! Compares the `auth` sections of two maps: whose word the gateway takes about a caller, and what
//! that word gives.

use std::cmp::Ordering;
use std::mem::discriminant;
use std::time::Duration;

use super::change::{Diff, Impact, are_same_set};
use super::policy::Policy;
use crate::plan::{
    AUTHENTICATED, ClaimMapping, IssuerKind, Jwt, Outsiders, Plan, Provider, SignIn,
    is_address_claim,
};

const SIGN_IN: &str = "auth.sign_in";

pub fn compare(old: &Policy, new: &Policy, diff: &mut Diff) {
    compare_jwt(old, new, diff);
    compare_sign_in(old.plan, new.plan, diff);
    for after in new.plan.outsiders() {
        if let Some(before) = old.plan.outsiders_of(after.issuer) {
            compare_claims(before, after, diff);
            if before.mapping.user_claim.is_some() {
                compare_unmatched_users(old.plan, new.plan, after, diff);
            }
        }
    }
}

fn compare_jwt(old: &Policy, new: &Policy, diff: &mut Diff) {
    const OTHER_SIGNER: &str = "tokens are accepted from another issuer, keys, audience or claim";
    let mut add = |impact, message: &str| diff.add(impact, IssuerKind::Jwt.key(), message);
    let is_new_key = |key| !old.disk.signing_keys.contains(key);
    if new.disk.signing_keys.iter().any(is_new_key) {
        add(Impact::Widened, "`jwks_file` has a new key");
    }
    let (before, after) = match (&old.plan.jwt, &new.plan.jwt) {
        (Some(before), Some(after)) => (before, after),
        (None, Some(_)) => return add(Impact::Widened, OTHER_SIGNER),
        (Some(_), None) => return add(Impact::Narrowed, "its tokens are no longer accepted"),
        (None, None) => return,
    };
    let Jwt {
        issuer,
        audience,
        resource,
        scopes,
        keys,
        keys_location,
        claims,
        read_only,
    } = after;
    if before.issuer != *issuer
        || before.audience != *audience
        || discriminant(&before.keys) != discriminant(keys)
        || before.keys_location != *keys_location
        || before.claims.groups_claim != claims.groups_claim
    {
        add(Impact::Widened, OTHER_SIGNER);
    } else if before.resource.as_ref().unwrap_or(audience) != resource.as_ref().unwrap_or(audience)
    {
        add(Impact::Widened, "clients get tokens for another `resource`");
    }
    for scope in before.scopes.iter().filter(|it| !scopes.contains(it)) {
        let message = format!("a token no longer needs the scope `{scope}`");
        add(Impact::Widened, &message);
    }
    for scope in scopes.iter().filter(|it| !before.scopes.contains(it)) {
        let message = format!("a token now needs the scope `{scope}`");
        add(Impact::Narrowed, &message);
    }
    match (before.read_only, *read_only) {
        // `access` reports what outsiders gain, but it does not know how a user signs in.
        (true, false) if claims.user_claim.is_some() => {
            add(Impact::Widened, "its tokens are no longer read-only")
        }
        (true, false) => add(Impact::Review, "its tokens are no longer read-only"),
        (false, true) => add(Impact::Narrowed, "its tokens are now read-only"),
        _ => {}
    }
}

fn compare_sign_in(old: &Plan, new: &Plan, diff: &mut Diff) {
    let (before, after) = match (&old.sign_in, &new.sign_in) {
        (Some(before), Some(after)) => (before, after),
        (None, Some(_)) => {
            return diff.add(Impact::Widened, SIGN_IN, "people may sign clients in");
        }
        (Some(_), None) => {
            let message = "people may no longer sign clients in";
            return diff.add(Impact::Narrowed, SIGN_IN, message);
        }
        (None, None) => return,
    };
    let SignIn {
        url,
        token_lifetime,
        grant_lifetime,
        refresh_grace,
        client_documents,
        provider,
    } = after;
    if before.url != *url {
        diff.add(Impact::Widened, SIGN_IN, "people sign in at another `url`");
    }
    let mut compare_lifetime = |key, before: Duration, after: &Duration| match after.cmp(&before) {
        Ordering::Greater => diff.add(Impact::Review, SIGN_IN, format!("its `{key}` is longer")),
        Ordering::Less => diff.add(Impact::Narrowed, SIGN_IN, format!("its `{key}` is shorter")),
        Ordering::Equal => {}
    };
    compare_lifetime("token_lifetime", before.token_lifetime, token_lifetime);
    compare_lifetime("grant_lifetime", before.grant_lifetime, grant_lifetime);
    compare_lifetime("refresh_grace", before.refresh_grace, refresh_grace);

    match (before.client_documents, client_documents) {
        (false, true) => diff.add(Impact::Review, SIGN_IN, "it fetches clients' documents"),
        (true, false) => diff.add(Impact::Narrowed, SIGN_IN, "clients must register"),
        _ => {}
    }

    let subject = IssuerKind::Provider.key();
    match (&before.provider, provider) {
        (Some(before), Some(after)) => compare_provider(before, after, diff),
        (None, Some(_)) => diff.add(Impact::Widened, subject, "added"),
        (Some(_), None) => {
            diff.add(Impact::Narrowed, subject, "removed");
            if new.users.iter().any(|user| user.password.is_some()) {
                diff.add(Impact::Review, SIGN_IN, "a password now signs a client in");
            }
        }
        (None, None) => {}
    }
}

fn compare_provider(before: &Provider, after: &Provider, diff: &mut Diff) {
    let Provider {
        issuer,
        client_id,
        client_secret,
        scopes,
        params,
        claims,
    } = after;
    let subject = IssuerKind::Provider.key();
    // The scopes decide which claims the provider sends.
    let has_same_scopes = match (&before.scopes, scopes) {
        (Some(before), Some(after)) => are_same_set(before, after),
        (before, after) => before == after,
    };
    let has_same_groups_claim = before.claims.groups_claim == claims.groups_claim;
    let keys = [
        ("issuer", before.issuer == *issuer),
        ("client_id", before.client_id == *client_id),
        ("scopes", has_same_scopes),
        // A parameter may choose the tenant, or ask for a second factor.
        ("params", before.params == *params),
        ("groups_claim", has_same_groups_claim),
    ];
    for (key, _) in keys.into_iter().filter(|(_, is_same)| !is_same) {
        diff.add(Impact::Widened, subject, format!("its `{key}` has changed"));
    }
    let has_other_secret = before.client_secret != *client_secret;
    diff.add_changed(subject, [("`client_secret`", has_other_secret)]);
}

fn compare_claims(before: Outsiders, after: Outsiders, diff: &mut Diff) {
    let ClaimMapping {
        user_claim,
        // This is compared together with its issuer.
        groups_claim: _,
        groups,
    } = after.mapping;
    let mut add = |impact, message: &str| diff.add(impact, after.issuer.key(), message);
    match (&before.mapping.user_claim, user_claim) {
        (None, Some(_)) => add(Impact::Widened, "a claim can now make a caller a user"),
        (Some(claim), None) if claim.literal().is_none_or(|path| is_address_claim(&path)) => add(
            Impact::Widened,
            "without `user_claim`, routes get addresses that are not verified",
        ),
        (Some(_), None) => add(Impact::Narrowed, "a claim no longer makes a caller a user"),
        (before, after) if before != after => {
            add(Impact::Widened, "another claim makes a caller a user")
        }
        _ => {}
    }
    // Without a mapping, a name gives only the group of that name, which `access` covers.
    if before.mapping.groups.is_none() && groups.is_none() {
        return;
    }
    for (impact, from, to, gives, every_name) in [
        (Impact::Widened, before, after, "now gives", "now counts"),
        (
            Impact::Narrowed,
            after,
            before,
            "no longer gives",
            "no longer counts",
        ),
    ] {
        let pairs = given_only_under(to, from);
        if to.mapping.groups.is_some() {
            for (claimed, group) in pairs {
                add(
                    impact,
                    &format!("the claimed `{claimed}` {gives} `{group}`"),
                );
            }
        } else if !pairs.is_empty() {
            let message = format!("a claimed name of a group of the map {every_name} by itself");
            add(impact, &message);
        }
    }
}

/// A person who is no longer matched to a user can still sign in, as an outsider, and that may give
/// more than the user had.
fn compare_unmatched_users(old: &Plan, new: &Plan, outsiders: Outsiders, diff: &mut Diff) {
    let most = outsiders.with_every_group();
    let is_matched = |name| outsiders.mapping.user_claim.is_some() && new.user(name).is_some();
    for user in old.users.iter().filter(|user| !is_matched(&user.name)) {
        let may_gain = most
            .group_names
            .iter()
            .any(|group| !user.caller.is_in(group))
            || (user.caller.rights.read_only && !most.rights.read_only);
        let impact = if may_gain {
            Impact::Widened
        } else {
            Impact::Review
        };
        let message = format!(
            "a person of this name now has the groups that `{}` gives",
            outsiders.issuer.key()
        );
        diff.add(impact, &format!("user {}", user.name.value), message);
    }
}

/// Returns each claimed name with each group that it gives under `one` and not under `other`.
fn given_only_under<'a>(one: Outsiders<'a>, other: Outsiders) -> Vec<(&'a str, &'a str)> {
    let mut pairs = Vec::new();
    for claimed in one.names() {
        let given = other.groups_of(claimed);
        let mut groups = one.groups_of(claimed);
        groups.retain(|group| *group != AUTHENTICATED && !given.contains(group));
        pairs.extend(groups.into_iter().map(|group| (claimed, group)));
    }
    pairs
}

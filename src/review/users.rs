//! Compares who can sign in under two maps: the users and the issuer of JWTs.

use std::collections::HashMap;
use std::mem::discriminant;

use super::change::{Diff, Impact};
use super::policy::Policy;
use crate::plan::{Caller, Jwt, Setting, User, token_digest};

const JWT: &str = "auth.jwt";

pub fn compare(old: &[User], new: &[User], diff: &mut Diff) {
    let mut unmatched: HashMap<_, &User> =
        old.iter().map(|user| (user.name.as_str(), user)).collect();
    for User {
        name,
        caller,
        token,
        password,
        secrets,
    } in new
    {
        let subject = format!("user {}", name.value);
        let Some(before) = unmatched.remove(name.as_str()) else {
            diff.add(Impact::Widened, &subject, "added");
            continue;
        };
        for (kind, before, after) in [
            ("token", &before.token, token),
            ("password", &before.password, password),
        ] {
            match (before, after) {
                (Some(before), Some(after)) if kind == "token" && is_same_token(before, after) => {}
                (_, Some(_)) if before != after => {
                    diff.add(Impact::Widened, &subject, format!("a new {kind} signs in"))
                }
                (Some(_), None) => diff.add(
                    Impact::Narrowed,
                    &subject,
                    format!("the {kind} no longer signs in"),
                ),
                _ => {}
            }
        }
        // A secret that is added or removed changes the user's rights, which `access` reports.
        for (name, setting) in secrets {
            let differs = |(known, value): &(String, _)| known == name && value != setting;
            if before.secrets.iter().any(differs) {
                diff.add(
                    Impact::Review,
                    &subject,
                    format!("its secret `{name}` has changed"),
                );
            }
        }
        let Caller {
            // These follow from `rights`.
            group_names: _,
            name: _,
            credential: _,
            // No user is the operator.
            is_operator: _,
            // `access` checks these for each permission.
            rights: _,
            view: _,
            attributes,
            limits,
        } = &**caller;
        if before.caller.limits != *limits {
            diff.add(Impact::Review, &subject, "its `limits` have changed");
        }
        if before.caller.attributes != *attributes {
            diff.add(Impact::Review, &subject, "its `attrs` have changed");
        }
    }
    for removed in old
        .iter()
        .filter(|user| unmatched.contains_key(user.name.as_str()))
    {
        diff.add(
            Impact::Narrowed,
            &format!("user {}", removed.name.value),
            "removed",
        );
    }
}

/// Compares the JWT settings. `jwt` belongs to the new map.
pub fn compare_issuer(jwt: &Jwt, old: &Policy, new: &Policy, diff: &mut Diff) {
    let Jwt {
        issuer,
        audience,
        keys,
        keys_location,
        claims,
        read_only,
        resource: _,
        scopes: _,
    } = jwt;
    let is_new_key = |key| !old.disk.signing_keys.contains(key);
    if new.disk.signing_keys.iter().any(is_new_key) {
        diff.add(Impact::Widened, JWT, "`jwks_file` has a new key");
    }
    let is_same_signer = |before: &Jwt| {
        before.issuer == *issuer
            && before.audience == *audience
            && discriminant(&before.keys) == discriminant(keys)
            && before.keys_location == *keys_location
            && before.claims.groups_claim == claims.groups_claim
    };
    if !old.plan.jwt.as_ref().is_some_and(is_same_signer) {
        diff.add(
            Impact::Widened,
            JWT,
            "tokens are accepted from another issuer, keys, audience or claim",
        );
    }
    let was_read_only = old.plan.jwt.as_ref().map(|before| before.read_only);
    match (was_read_only, *read_only) {
        (Some(true), false) => diff.add(Impact::Review, JWT, "its tokens are no longer read-only"),
        (Some(false), true) => diff.add(Impact::Narrowed, JWT, "its tokens are now read-only"),
        _ => {}
    }
}

/// Whether both are the same written token, as its text or as its digest.
fn is_same_token(one: &Setting, other: &Setting) -> bool {
    let digest = |token: &Setting| {
        let text = token
            .literal()
            .filter(|text| *token == Setting::text(text))?;
        token_digest(&text).ok()
    };
    digest(one).is_some_and(|one| Some(one) == digest(other))
}

//! Compares the users of two maps, and their credentials.

use std::collections::HashMap;

use super::change::{Diff, Impact};
use crate::plan::{Caller, Setting, User, token_digest};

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
        let subject = format!("user {}", removed.name.value);
        diff.add(Impact::Narrowed, &subject, "removed");
    }
}

/// Whether both are the same written token, as its text or as its digest.
fn is_same_token(one: &Setting, other: &Setting) -> bool {
    let digest = |token: &Setting| token_digest(&token.fixed_text()?).ok();
    digest(one).is_some_and(|one| Some(one) == digest(other))
}

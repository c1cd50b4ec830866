//! Turns what an issuer says about a person into a caller.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::claim_path;
use crate::plan::{Caller, ClaimMapping, IssuerKind, Plan, is_address_claim};
use crate::sources::Binding;

/// These are lists of words by definition, and no word has a space.
const SCOPE_CLAIMS: [&str; 2] = ["scope", "scp"];
/// Keeps a subject apart from the values of `user_claim`, which could be the same text.
const SUBJECT_PREFIX: &str = "sub:";

/// A [`ClaimMapping`] with its variables expanded.
pub struct ClaimRules {
    user_claim: Option<String>,
    groups_claim: String,
    groups: Option<HashMap<String, Vec<String>>>,
    /// Whether a string in `groups_claim` is several names, separated by spaces.
    splits_groups: bool,
}

/// Why `user_claim` gives no name.
enum NoName {
    Missing,
    NotText,
    Reserved,
    /// The text says what is wrong with the claim that should verify the address.
    Unverified(&'static str),
}

impl ClaimRules {
    pub fn bind(mapping: &ClaimMapping, issuer: IssuerKind, binding: &mut Binding) -> Option<Self> {
        let user_claim = match &mapping.user_claim {
            Some(claim) => Some(binding.expand_non_empty(claim)?),
            None => None,
        };
        let groups_claim = match &mapping.groups_claim {
            Some(claim) => binding.expand_non_empty(claim)?,
            None => "groups".into(),
        };
        let groups = mapping.groups.as_ref().map(|entries| {
            let entries = entries.iter().map(|(claimed, groups)| {
                let names = groups.iter().map(|name| name.value.clone());
                (claimed.clone(), names.collect())
            });
            entries.collect()
        });
        // Splitting would give a member of "Former Admins" the rights of "Admins". Maps that have
        // `auth.jwt` without `groups` rely on it, though.
        let splits_groups = SCOPE_CLAIMS.contains(&groups_claim.as_str())
            || (matches!(issuer, IssuerKind::Jwt) && mapping.groups.is_none());
        Some(Self {
            splits_groups,
            user_claim,
            groups_claim,
            groups,
        })
    }

    /// Returns `None` if the claims have no subject.
    pub fn caller(&self, mut claims: Map<String, Value>, plan: &Plan) -> Option<Caller> {
        claims.retain(|_, value| !value.is_null());
        let subject = text(claims.get("sub")?)?.to_owned();
        let name = match &self.user_claim {
            None => subject,
            Some(path) => match claimed_name(&claims, path) {
                Ok(name) => match plan.user(name) {
                    Some(user) => return Some(Caller::clone(&user.caller)),
                    None => name.to_owned(),
                },
                Err(cause) => {
                    // No route may take this address for the caller's.
                    if let NoName::Unverified(_) = cause {
                        claim_path::remove(&mut claims, path);
                    }
                    format!("{SUBJECT_PREFIX}{subject}")
                }
            },
        };
        // No user's name has a colon, so this caller is never taken for a user.
        let name = format!("jwt:{name}");
        Some(plan.outsider(&name, self.groups(&claims).into_iter(), claims.clone()))
    }

    /// Says why the claims match no user, and why they give no group. It quotes no claim's value.
    pub fn mismatches(&self, claims: &Map<String, Value>, plan: &Plan) -> Vec<String> {
        let mut found = Vec::new();
        if let Some(path) = &self.user_claim {
            let cause = match claimed_name(claims, path) {
                Ok(name) if plan.user(name).is_some() => return found,
                Ok(_) => "is not exactly a user's name".into(),
                Err(NoName::Missing) => "is missing".into(),
                Err(NoName::NotText) => "is empty or not a string".into(),
                Err(NoName::Reserved) => format!("begins with `{SUBJECT_PREFIX}`"),
                Err(NoName::Unverified(flag)) => {
                    format!("does not count, because `{path}_verified` is {flag}")
                }
            };
            found.push(format!("no user matches: the claim `{path}` {cause}"));
        }
        let is_known = |name: &&str| plan.groups.id(name).is_some();
        if !self.groups(claims).iter().any(is_known) {
            let path = &self.groups_claim;
            let cause = match claim_path::find(claims, path) {
                Some(_) => "has no name that gives one",
                None => "is missing",
            };
            found.push(format!("no group matches: the claim `{path}` {cause}"));
        }
        found
    }

    fn groups<'a>(&'a self, claims: &'a Map<String, Value>) -> Vec<&'a str> {
        let claim = claim_path::find(claims, &self.groups_claim);
        let claimed: Vec<_> = match claim.map(|claim| claim.value) {
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            Some(Value::String(names)) if self.splits_groups => names.split(' ').collect(),
            Some(Value::String(name)) => vec![name],
            _ => Vec::new(),
        };
        let Some(mapping) = &self.groups else {
            return claimed;
        };
        let mapped = claimed.into_iter().filter_map(|name| mapping.get(name));
        mapped.flatten().map(String::as_str).collect()
    }
}

/// Returns `None` for a value that is not a string, or is empty.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// If the claim `name` is an address, returns the name of the claim that says whether it is
/// verified. A name may have a namespace, as in `https://app.example/email`.
pub(super) fn proof_of_address(name: &str) -> Option<String> {
    is_address_claim(name).then(|| format!("{name}_verified"))
}

/// Returns the value of the claim at `path`, if it can be trusted as a name.
fn claimed_name<'c>(claims: &'c Map<String, Value>, path: &str) -> Result<&'c str, NoName> {
    let found = claim_path::find(claims, path).ok_or(NoName::Missing)?;
    if let Some(proof) = proof_of_address(found.name) {
        match found.parent.get(&proof) {
            Some(Value::Bool(true)) => {}
            Some(Value::Bool(false)) => return Err(NoName::Unverified("false")),
            None | Some(Value::Null) => return Err(NoName::Unverified("missing")),
            Some(_) => return Err(NoName::Unverified("not a boolean")),
        }
    }
    let name = text(found.value).ok_or(NoName::NotText)?;
    // With `user_claim: sub`, every caller has the claim, so no two kinds of name can meet.
    if name.starts_with(SUBJECT_PREFIX) && path != "sub" {
        return Err(NoName::Reserved);
    }
    Ok(name)
}

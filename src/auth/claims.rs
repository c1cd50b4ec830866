//! Turns what an issuer says about a person into a caller.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::claim_path::{self, FoundClaim};
use crate::plan::{Caller, ClaimMapping, Plan};
use crate::sources::Binding;

/// Anyone can type these at a provider. Each counts only if `NAME_verified` beside it is true.
const ADDRESSES: [&str; 2] = ["email", "phone_number"];

/// A [`ClaimMapping`] with its variables expanded.
pub struct ClaimRules {
    user_claim: Option<String>,
    groups_claim: String,
    groups: Option<HashMap<String, Vec<String>>>,
}

impl ClaimRules {
    pub fn bind(mapping: &ClaimMapping, binding: &mut Binding) -> Option<Self> {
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
        Some(Self {
            user_claim,
            groups_claim,
            groups,
        })
    }

    /// Returns `None` if the claims have no subject.
    pub fn caller(&self, mut claims: Map<String, Value>, plan: &Plan) -> Option<Caller> {
        claims.retain(|_, value| !value.is_null());
        let subject = text(claims.get("sub")?)?.to_owned();
        let name = self.trusted_name(&mut claims);
        if let Some(user) = name.as_deref().and_then(|name| plan.user(name)) {
            return Some(Caller::clone(&user.caller));
        }
        // No user's name has a colon, so this caller is never taken for a user.
        let name = format!("jwt:{}", name.unwrap_or(subject));
        Some(plan.outsider(&name, self.groups(&claims).into_iter(), claims.clone()))
    }

    /// Returns the value of `user_claim`. An address that is not verified is removed instead, so
    /// that no route takes it for the caller's.
    fn trusted_name(&self, claims: &mut Map<String, Value>) -> Option<String> {
        let path = self.user_claim.as_deref()?;
        let found = claim_path::find(claims, path)?;
        if is_unverified_address(&found) {
            claim_path::remove(claims, path);
            return None;
        }
        text(found.value).map(Into::into)
    }

    fn groups<'a>(&'a self, claims: &'a Map<String, Value>) -> Vec<&'a str> {
        let is_listed = |name| {
            self.groups
                .as_ref()
                .is_some_and(|all| all.contains_key(name))
        };
        let claim = claim_path::find(claims, &self.groups_claim);
        let claimed: Vec<_> = match claim.map(|claim| claim.value) {
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            // Some providers send a person's only group as a string, with the spaces in its name.
            Some(Value::String(name)) if is_listed(name) => vec![name],
            Some(Value::String(names)) => names.split(' ').collect(),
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
    let own_name = name.rsplit(['/', ':', '.']).next()?;
    ADDRESSES
        .contains(&own_name)
        .then(|| format!("{name}_verified"))
}

fn is_unverified_address(FoundClaim { name, parent, .. }: &FoundClaim) -> bool {
    proof_of_address(name).is_some_and(|proof| parent.get(&proof) != Some(&Value::Bool(true)))
}

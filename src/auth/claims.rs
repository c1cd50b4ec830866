//! Turns what an issuer says about a person into a caller.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::plan::{Caller, ClaimMapping, Plan};
use crate::sources::Binding;

/// Anyone can type these at a provider. Each counts only if the claim beside it is true.
pub(super) const ADDRESSES: [(&str, &str); 2] = [
    ("email", "email_verified"),
    ("phone_number", "phone_number_verified"),
];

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
        for (address, proof) in ADDRESSES {
            if self.user_claim.as_deref() == Some(address)
                && claims.get(proof) != Some(&Value::Bool(true))
            {
                claims.shift_remove(address);
            }
        }
        let text = |name| {
            claim(&claims, name)?
                .as_str()
                .filter(|text| !text.is_empty())
        };
        let subject = text("sub")?;
        let name = self.user_claim.as_deref().and_then(text);
        if let Some(user) = name.and_then(|name| plan.user(name)) {
            return Some(Caller::clone(&user.caller));
        }
        let name = format!("jwt:{}", name.unwrap_or(subject));
        Some(plan.outsider(&name, self.groups(&claims).into_iter(), claims.clone()))
    }

    fn groups<'a>(&'a self, claims: &'a Map<String, Value>) -> Vec<&'a str> {
        let claimed: Vec<_> = match claim(claims, &self.groups_claim) {
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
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

fn claim<'a>(claims: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| {
        let (first, rest) = name.split_once('.')?;
        rest.split('.')
            .try_fold(claims.get(first)?, |value, key| value.get(key))
    })
}

//! A plan's requirements as a reviewer asks about them: who meets them, and by which groups.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::call::{DataError, Failure};
use crate::plan::{
    AUTHENTICATED, AccessPath, Caller, GateState, GroupId, Permission, Plan, Profile, Requirement,
    Rights,
};

pub struct Policy<'a> {
    pub plan: &'a Plan,
    gate: GateState,
    pub disk: DiskContext,
    /// The indices of the objects that their database cannot write. A map alone does not tell.
    pub unwritable: Vec<usize>,
}

/// What stands on the disk around a map.
#[derive(Default)]
pub struct DiskContext {
    pub folder: PathBuf,
    /// Those of `jwks_file`.
    pub signing_keys: Vec<Value>,
}

#[derive(PartialEq)]
pub struct Claims {
    pub groups: Vec<String>,
    attributes: Map<String, Value>,
}

impl<'a> Policy<'a> {
    pub fn new(plan: &'a Plan, gate: GateState) -> Self {
        Self {
            plan,
            gate,
            disk: DiskContext::default(),
            unwritable: Vec::new(),
        }
    }

    pub fn permissions(&self) -> Vec<Permission<'a>> {
        self.plan.permissions()
    }

    pub fn decide(&self, permission: Permission, rights: &Rights) -> Result<(), Failure> {
        self.plan.authorize(permission, self.gate, rights)?;
        let (object, movements) = match permission {
            _ if self.unwritable.is_empty() => return Ok(()),
            Permission::Write(object) => (object, &[][..]),
            Permission::Move(document, _) => (document, &document.movements[..]),
            _ => return Ok(()),
        };
        let index = self
            .plan
            .data
            .as_ref()
            .and_then(|data| data.position(&object.name));
        let mut written = index
            .into_iter()
            .chain(movements.iter().map(|movement| movement.register));
        if written.any(|index| self.unwritable.contains(&index)) {
            return Err(DataError::ReadOnlyView(object.name.value.clone()).into());
        }
        Ok(())
    }

    /// The least that a JWT must claim to get the permission: each such set of groups, with its attributes.
    ///
    /// More claims never take a right away. So if some token gains a permission, one of these does.
    pub fn minimal_claims(&self, permission: Permission<'a>) -> Vec<Claims> {
        let mut all = Vec::new();
        for way in self
            .plan
            .access_paths(permission)
            .into_iter()
            .filter(|_| self.plan.jwt.is_some())
        {
            let attributes = way.requirements().filter_map(Requirement::attribute);
            let attributes: Map<_, _> = attributes.map(|name| (name.into(), Value::Null)).collect();
            for set in self.minimal_group_sets(way) {
                let groups = set
                    .into_iter()
                    .map(|id| self.plan.groups.name(id).to_owned())
                    .collect();
                let claims = Claims {
                    groups,
                    attributes: attributes.clone(),
                };
                if !all.contains(&claims) {
                    all.push(claims);
                }
            }
        }
        all
    }

    /// The caller that a JWT with these claims is, if the map takes JWTs.
    pub fn token_holder(&self, claims: &Claims) -> Option<Caller> {
        let groups = claims.groups.iter().map(String::as_str);
        let mut holder = self
            .plan
            .token_holder("", groups, claims.attributes.clone())?;
        // The issuer chooses the values, so they are taken to fit.
        holder.rights.broken_rules.clear();
        Some(holder)
    }

    /// How a caller who has the permission comes by it.
    pub fn reason_allowed(&self, permission: Permission<'a>, rights: &Rights) -> String {
        let way = self
            .plan
            .access_paths(permission)
            .into_iter()
            .find(|way| way.check(self.gate, rights).is_ok());
        let mut names = Vec::new();
        for choice in way.into_iter().flat_map(|way| self.group_choices(way)) {
            let held = choice
                .into_iter()
                .find(|group| rights.groups.contains(group));
            names.extend(
                held.map(|id| self.plan.groups.name(id))
                    .filter(|name| !names.contains(name)),
            );
        }
        match (names.is_empty(), profile(permission)) {
            (true, _) => "it is public".into(),
            (false, None) => format!("in {}", names.join(" and ")),
            (false, Some(profile)) => format!(
                "in {}, with the profile {}",
                names.join(" and "),
                profile.name()
            ),
        }
    }

    /// A caller needs one group out of each list.
    pub fn group_choices(&self, way: AccessPath<'a>) -> impl Iterator<Item = Vec<GroupId>> {
        way.requirements()
            .filter_map(|requirement| requirement.groups(&self.plan.groups))
    }

    fn minimal_group_sets(&self, way: AccessPath<'a>) -> Vec<Vec<GroupId>> {
        let mut sets = vec![Vec::new()];
        for choice in self.group_choices(way) {
            let extend = |set: Vec<GroupId>| match choice.iter().any(|group| set.contains(group)) {
                true => vec![set],
                false => choice
                    .iter()
                    .map(|group| [&set[..], &[*group]].concat())
                    .collect(),
            };
            sets = sets.into_iter().flat_map(extend).collect();
        }
        sets
    }
}

impl Claims {
    pub fn holder(&self) -> String {
        let groups: Vec<_> = self
            .groups
            .iter()
            .map(String::as_str)
            .filter(|name| *name != AUTHENTICATED)
            .collect();
        if groups.is_empty() {
            "any JWT".into()
        } else {
            format!("a JWT with {}", groups.join(" and "))
        }
    }
}

fn profile(permission: Permission) -> Option<Profile> {
    permission
        .route()?
        .requirements
        .iter()
        .find_map(|requirement| match requirement {
            Requirement::Profile(profile) => Some(*profile),
            _ => None,
        })
}

/// Why a caller lacks a permission, as a few words.
pub fn reason_refused(refusal: &Failure) -> String {
    match refusal {
        Failure::NoRoute => "switched off".into(),
        Failure::Unlicensed => "unlicensed".into(),
        Failure::ReadOnly => "read-only".into(),
        Failure::MissingAttribute(name) => format!("without the attribute {name}"),
        Failure::UnusableAttribute(name) => {
            format!("without a usable value of the attribute {name}")
        }
        Failure::Data(DataError::ReadOnlyView(_)) => "the database cannot write it".into(),
        _ => String::new(),
    }
}

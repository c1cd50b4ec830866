//! Finds which callers meet a plan's requirements, and through which groups.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::call::{DataError, Failure};
use crate::plan::{
    AUTHENTICATED, AccessPath, Caller, GateState, GroupId, IssuerKind, Outsiders, Permission, Plan,
    Profile, Requirement, Rights,
};

/// A plan, together with the facts outside the map that affect access.
pub struct Policy<'a> {
    pub plan: &'a Plan,
    gate: GateState,
    pub disk: DiskContext,
    /// The indices of the objects that their database cannot write. The map alone does not show
    /// this.
    pub unwritable_objects: Vec<usize>,
}

/// What the comparison needs from the file system, besides the map's own text.
#[derive(Default)]
pub struct DiskContext {
    /// The folder of the root map.
    pub folder: PathBuf,
    /// The keys in `jwks_file`.
    pub signing_keys: Vec<Value>,
}

/// The groups and attributes that an issuer claims for an outsider.
#[derive(Clone, PartialEq)]
pub struct Claims {
    pub issuer: IssuerKind,
    /// These are the issuer's names, which `groups` may map to other ones.
    pub groups: Vec<String>,
    attributes: Map<String, Value>,
}

impl<'a> Policy<'a> {
    pub fn new(plan: &'a Plan, gate: GateState) -> Self {
        Self {
            plan,
            gate,
            disk: DiskContext::default(),
            unwritable_objects: Vec::new(),
        }
    }

    pub fn permissions(&self) -> Vec<Permission<'a>> {
        self.plan.permissions()
    }

    /// Checks whether a caller with these rights has the permission.
    pub fn decide(&self, permission: Permission, rights: &Rights) -> Result<(), Failure> {
        self.plan.authorize(permission, self.gate, rights)?;
        let (object, movements) = match permission {
            _ if self.unwritable_objects.is_empty() => return Ok(()),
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
        if written.any(|index| self.unwritable_objects.contains(&index)) {
            return Err(DataError::ReadOnlyView(object.name.value.clone()).into());
        }
        Ok(())
    }

    /// Returns each minimal set of groups and attributes with which an outsider gets the
    /// permission.
    ///
    /// More claims never remove a right. So if any outsider gains a permission, then one with one
    /// of these sets does too.
    pub fn minimal_claims(&self, permission: Permission<'a>) -> Vec<Claims> {
        let mut all = Vec::new();
        for outsiders in self.plan.outsiders() {
            for path in self.plan.access_paths(permission) {
                let names = path.requirements().filter_map(Requirement::attribute);
                let attributes: Map<_, _> = names.map(|name| (name.into(), Value::Null)).collect();
                for set in self.minimal_name_sets(outsiders, path) {
                    let claims = Claims {
                        issuer: outsiders.issuer,
                        groups: set.into_iter().map(str::to_owned).collect(),
                        attributes: attributes.clone(),
                    };
                    if !all.contains(&claims) {
                        all.push(claims);
                    }
                }
            }
        }
        all
    }

    /// Returns the outsider who has these claims, or `None` if the map has no such issuer.
    pub fn token_holder(&self, claims: &Claims) -> Option<Caller> {
        let outsiders = self.plan.outsiders_of(claims.issuer)?;
        Some(outsiders.caller("", &claims.groups, claims.attributes.clone()))
    }

    /// Describes why a caller has the permission, such as `in SALES`.
    pub fn reason_allowed(&self, permission: Permission<'a>, rights: &Rights) -> String {
        let path = self
            .plan
            .access_paths(permission)
            .into_iter()
            .find(|path| path.check(self.gate, rights).is_ok());
        let mut names = Vec::new();
        for choice in path.into_iter().flat_map(|path| self.group_choices(path)) {
            let Some(group) = choice.into_iter().find(|id| rights.groups.contains(id)) else {
                continue;
            };
            let name = self.plan.groups.name(group);
            if !names.contains(&name) {
                names.push(name);
            }
        }
        match (names.is_empty(), required_profile(permission)) {
            (true, _) => "it is public".into(),
            (false, None) => format!("in {}", names.join(" and ")),
            (false, Some(profile)) => format!(
                "in {}, with the profile {}",
                names.join(" and "),
                profile.name()
            ),
        }
    }

    /// Returns the lists of groups that the path requires. A caller needs one group from each list.
    pub fn group_choices(&self, path: AccessPath<'a>) -> impl Iterator<Item = Vec<GroupId>> {
        path.requirements()
            .filter_map(|requirement| requirement.groups(&self.plan.groups))
    }

    /// Returns each minimal set of claimed names that meets all the group requirements of the path.
    fn minimal_name_sets(
        &self,
        outsiders: Outsiders<'a>,
        path: AccessPath<'a>,
    ) -> Vec<Vec<&'a str>> {
        let mut sets = vec![Vec::new()];
        let choices = self.group_choices(path);
        for choice in choices.filter_map(|groups| outsiders.names_for(&groups)) {
            let extend = |set: Vec<&'a str>| {
                if choice.iter().any(|name| set.contains(name)) {
                    return vec![set];
                }
                let with_name = |name: &&'a str| [&set[..], &[*name]].concat();
                choice.iter().map(with_name).collect()
            };
            sets = sets.into_iter().flat_map(extend).collect();
        }
        sets
    }
}

impl Claims {
    /// Returns the name that reports give to an outsider with these claims.
    pub fn holder_name(&self) -> String {
        let groups: Vec<_> = self
            .groups
            .iter()
            .map(String::as_str)
            .filter(|name| *name != AUTHENTICATED)
            .collect();
        if groups.is_empty() {
            self.issuer.any_holder().into()
        } else {
            self.issuer.holder_with(&groups.join(" and "))
        }
    }
}

fn required_profile(permission: Permission) -> Option<Profile> {
    permission
        .route()?
        .requirements
        .iter()
        .find_map(|requirement| match requirement {
            Requirement::Profile(profile) => Some(*profile),
            _ => None,
        })
}

/// Describes in a few words why a caller lacks a permission. The text is empty for other refusals,
/// such as a missing group.
pub fn reason_refused(refusal: &Failure) -> String {
    match refusal {
        Failure::NoRoute => "switched off".into(),
        Failure::Unlicensed => "unlicensed".into(),
        Failure::ReadOnly => "read-only".into(),
        Failure::MissingAttribute(name) => format!("without the attribute {name}"),
        Failure::MissingSecret(name) => format!("without the secret {name}"),
        Failure::UnusableAttribute(name) => {
            format!("without a usable value of the attribute {name}")
        }
        Failure::Data(DataError::ReadOnlyView(_)) => "the database cannot write it".into(),
        _ => String::new(),
    }
}

//! The callers whom an issuer vouches for and who are no users of the map, and the groups that they
//! can hold.

use serde_json::{Map, Value};

use super::{AUTHENTICATED, Caller, ClaimMapping, GroupId, Plan};

/// Who vouches for an outsider.
#[derive(Clone, Copy, PartialEq)]
pub enum IssuerKind {
    /// The issuer of `auth.jwt`.
    Jwt,
    /// `auth.sign_in.provider`.
    Provider,
}

/// All the outsiders that one issuer can send. The issuer may claim any names of groups for them.
#[derive(Clone, Copy)]
pub struct Outsiders<'a> {
    pub issuer: IssuerKind,
    pub mapping: &'a ClaimMapping,
    read_only: bool,
    plan: &'a Plan,
}

impl Plan {
    /// Returns an item for each issuer that can send callers who are not under `users`.
    pub fn outsiders(&self) -> impl Iterator<Item = Outsiders<'_>> {
        let of_jwt = self.jwt.iter().map(|jwt| Outsiders {
            issuer: IssuerKind::Jwt,
            mapping: &jwt.claims,
            read_only: jwt.read_only,
            plan: self,
        });
        let providers = self.sign_in.iter().flat_map(|sign_in| &sign_in.provider);
        of_jwt.chain(providers.map(|provider| Outsiders {
            issuer: IssuerKind::Provider,
            mapping: &provider.claims,
            read_only: false,
            plan: self,
        }))
    }

    pub fn outsiders_of(&self, issuer: IssuerKind) -> Option<Outsiders<'_>> {
        self.outsiders().find(|it| it.issuer == issuer)
    }

    pub fn has_outsiders(&self) -> bool {
        self.outsiders().next().is_some()
    }
}

impl<'a> Outsiders<'a> {
    /// Returns the claimed names that count.
    pub fn names(self) -> Vec<&'a str> {
        let groups = &self.plan.groups;
        match &self.mapping.groups {
            Some(entries) => entries.iter().map(|(name, _)| name.as_str()).collect(),
            None => groups.ids().map(|id| groups.name(id)).collect(),
        }
    }

    /// Returns the names of the map's groups that a claimed name gives.
    pub fn groups_of(self, claimed: &str) -> Vec<&'a str> {
        let groups = &self.plan.groups;
        let Some(entries) = &self.mapping.groups else {
            return Vec::from_iter(groups.id(claimed).map(|id| groups.name(id)));
        };
        let entry = entries.iter().filter(|(name, _)| name == claimed);
        let given = entry.flat_map(|(_, given)| given);
        given.map(|group| group.as_str()).collect()
    }

    /// Returns the claimed names that each give one of these groups. Returns `None` if every
    /// outsider has one of them, and no name stands for it.
    pub fn names_for(self, wanted: &[GroupId]) -> Option<Vec<&'a str>> {
        let wanted: Vec<_> = wanted.iter().map(|id| self.plan.groups.name(*id)).collect();
        let Some(entries) = &self.mapping.groups else {
            return Some(wanted);
        };
        let giving = entries
            .iter()
            .filter(|(_, given)| given.iter().any(|group| wanted.contains(&group.as_str())));
        let names = giving.map(|(name, _)| name.as_str());
        (!wanted.contains(&AUTHENTICATED)).then(|| names.collect())
    }

    /// Builds the outsider for whom the issuer claims these names and attributes.
    pub fn caller(
        self,
        name: &str,
        claimed: &[impl AsRef<str>],
        attributes: Map<String, Value>,
    ) -> Caller {
        let groups = claimed.iter().flat_map(|it| self.groups_of(it.as_ref()));
        let mut caller = self.plan.outsider(name, groups, attributes);
        caller.rights.read_only = self.read_only;
        // The issuer chooses the attributes' values, so assume that they are usable.
        caller.rights.broken_rules.clear();
        caller
    }

    /// Builds the outsider who has every group that an outsider can have.
    pub fn with_every_group(self) -> Caller {
        let name = self.issuer.holder_with("every group");
        self.caller(&name, &self.names(), Map::new())
    }
}

impl IssuerKind {
    /// Returns the key of the map that configures it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Jwt => "auth.jwt",
            Self::Provider => "auth.sign_in.provider",
        }
    }

    /// Returns what reports call an outsider with no particular group.
    pub fn any_holder(self) -> &'static str {
        match self {
            Self::Jwt => "any JWT",
            Self::Provider => "any person from the provider",
        }
    }

    /// Returns what reports call an outsider with these claimed groups.
    pub fn holder_with(self, groups: &str) -> String {
        match self {
            Self::Jwt => format!("a JWT with {groups}"),
            Self::Provider => format!("a person from the provider with {groups}"),
        }
    }
}

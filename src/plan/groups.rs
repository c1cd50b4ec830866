//! The map's groups, and the caller that membership of some of them makes.

use std::collections::HashMap;

use minijinja::value::Serde;
use serde_json::{Map, Value, json};

use super::{AttributeRule, Caller, GroupId, Plan, Profile, Rights};

/// Every signed-in caller is in it.
pub const AUTHENTICATED: &str = "AUTHENTICATED";

pub struct Groups {
    all: Vec<(String, Vec<Profile>)>,
    ids: HashMap<String, GroupId>,
}

impl Groups {
    /// Each group's name and profiles.
    pub fn new(all: Vec<(String, Vec<Profile>)>) -> Self {
        Self {
            ids: all
                .iter()
                .enumerate()
                .map(|(id, (name, _))| (name.clone(), id))
                .collect(),
            all,
        }
    }

    pub fn id(&self, name: &str) -> Option<GroupId> {
        self.ids.get(name).copied()
    }

    pub fn name(&self, id: GroupId) -> &str {
        &self.all[id].0
    }

    pub fn ids(&self) -> std::ops::Range<GroupId> {
        0..self.all.len()
    }

    /// The groups that give this profile.
    pub fn giving(&self, profile: Profile) -> Vec<GroupId> {
        let gives =
            |own: &Profile| *own == profile || (*own, profile) == (Profile::Admin, Profile::User);
        self.ids()
            .filter(|id| self.all[*id].1.iter().any(gives))
            .collect()
    }

    pub fn caller(
        &self,
        name: &str,
        mut groups: Vec<GroupId>,
        attrs: Map<String, Value>,
    ) -> Caller {
        groups.extend(self.id(AUTHENTICATED));
        groups.sort_unstable();
        groups.dedup();
        let mut profiles: Vec<_> = groups
            .iter()
            .flat_map(|id| self.all[*id].1.iter().copied())
            .collect();
        if profiles.contains(&Profile::Admin) {
            profiles.push(Profile::User);
        }
        profiles.sort_unstable();
        profiles.dedup();

        let view = template_view(
            Some(name),
            groups.iter().map(|id| self.all[*id].0.as_str()).collect(),
            &attrs,
        );
        let mut attributes = attrs;
        attributes.insert("name".into(), name.into());
        let mut held: Vec<_> = attributes.keys().cloned().collect();
        held.sort_unstable();
        let rights = Rights {
            signed_in: true,
            groups,
            profiles,
            attributes: held,
            ..Rights::default()
        };
        Caller {
            name: Some(name.into()),
            rights,
            attributes,
            view,
            ..Caller::default()
        }
    }
}

impl Plan {
    /// The bearer of a JWT, who has those claimed groups that the map knows. Nothing if the map takes no JWTs.
    pub fn token_holder<'n>(
        &self,
        name: &str,
        groups: impl Iterator<Item = &'n str>,
        claims: Map<String, Value>,
    ) -> Option<Caller> {
        let mut caller = self.groups.caller(
            name,
            groups.filter_map(|name| self.groups.id(name)).collect(),
            claims,
        );
        caller.rights.read_only = self.jwt.as_ref()?.read_only;
        caller.rights.broken_rules =
            AttributeRule::broken(&self.attribute_rules, &caller.attributes);
        Some(caller)
    }
}

impl Caller {
    pub fn anonymous() -> Self {
        Self {
            view: template_view(None, Vec::new(), &Map::new()),
            ..Self::default()
        }
    }
}

/// Attributes read as they do in `from`, `caller.region`, and also as `caller.attrs.region`.
fn template_view(
    name: Option<&str>,
    groups: Vec<&str>,
    attrs: &Map<String, Value>,
) -> minijinja::Value {
    let mut view = json!({ "name": name, "groups": groups, "attrs": attrs });
    for (key, value) in attrs
        .iter()
        .filter(|(key, _)| !matches!(key.as_str(), "name" | "groups" | "attrs"))
    {
        view[key] = value.clone();
    }
    Serde(view).into()
}

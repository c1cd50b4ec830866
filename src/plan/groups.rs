//! The map's groups, and how a caller's rights are built from group membership.

use std::collections::HashMap;

use minijinja::value::Serde;
use serde_json::{Map, Value, json};

use super::{AttributeRule, Caller, GroupId, Plan, Profile, Rights};

/// The built-in group that contains every signed-in caller.
pub const AUTHENTICATED: &str = "AUTHENTICATED";

/// All groups of a map, with the profiles that each gives.
pub struct Groups {
    all: Vec<(String, Vec<Profile>)>,
    ids: HashMap<String, GroupId>,
}

impl Groups {
    /// Takes the name and the profiles of each group. A group's position becomes its id.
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

    /// Returns the groups that give this profile. `admin` includes `user`.
    pub fn with_profile(&self, profile: Profile) -> Vec<GroupId> {
        let gives = |listed: &Profile| {
            *listed == profile || (*listed == Profile::Admin && profile == Profile::User)
        };
        self.ids()
            .filter(|id| self.all[*id].1.iter().any(gives))
            .collect()
    }

    /// Builds a signed-in caller who is in `groups` and in `AUTHENTICATED`. The code that calls
    /// this must still set `read_only` and `broken_rules` in the rights.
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

        let group_names: Vec<_> = groups.iter().map(|id| self.all[*id].0.clone()).collect();
        let view = template_view(
            Some(name),
            group_names.iter().map(String::as_str).collect(),
            &attrs,
        );
        let mut attributes = attrs;
        attributes.insert("name".into(), name.into());
        let mut attribute_names: Vec<_> = attributes.keys().cloned().collect();
        attribute_names.sort_unstable();
        let rights = Rights {
            signed_in: true,
            groups,
            profiles,
            attributes: attribute_names,
            ..Rights::default()
        };
        Caller {
            name: Some(name.into()),
            rights,
            group_names,
            attributes,
            view,
            ..Caller::default()
        }
    }
}

impl Plan {
    /// Builds a caller whom an issuer vouches for, and who is no user of the map. Groups that the
    /// map does not define are ignored.
    pub fn outsider<'n>(
        &self,
        name: &str,
        groups: impl Iterator<Item = &'n str>,
        claims: Map<String, Value>,
    ) -> Caller {
        let mut caller = self.groups.caller(
            name,
            groups.filter_map(|name| self.groups.id(name)).collect(),
            claims,
        );
        caller.rights.broken_rules =
            AttributeRule::find_broken(&self.attribute_rules, &caller.attributes);
        caller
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

/// Builds the value that templates see as `caller`. An attribute is available both as
/// `caller.region`, which is how `from` spells it, and as `caller.attrs.region`.
fn template_view(
    name: Option<&str>,
    groups: Vec<&str>,
    attrs: &Map<String, Value>,
) -> minijinja::Value {
    let mut view = json!({ "name": name, "groups": groups, "attrs": attrs });
    for (key, value) in attrs {
        if !matches!(key.as_str(), "name" | "groups" | "attrs") {
            view[key] = value.clone();
        }
    }
    Serde(view).into()
}

//! Who may call what. This is the only copy of the rule: listing and calling both ask it.

use serde_json::{Map, Value};

use super::{LimitOverrides, Plan, Route, RouteType};
use crate::call::{Failure, SignInProblem};

pub type GroupId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Profile {
    User,
    Admin,
    ExportFunctions,
}

/// Who a route is open to.
#[derive(Clone)]
pub enum Access {
    Public,
    /// Any one of `groups`, and `profile`, each where it is given. At least one is.
    Restricted {
        groups: Option<Vec<GroupId>>,
        profile: Option<Profile>,
    },
}

/// All that the rule may know of a caller, so callers with equal rights get equal answers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rights {
    pub signed_in: bool,
    /// Sorted.
    pub groups: Vec<GroupId>,
    pub profiles: Vec<Profile>,
    pub read_only: bool,
    /// The names that `from: caller.NAME` can be filled from.
    pub attributes: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Caller {
    /// Absent for the anonymous caller.
    pub name: Option<String>,
    pub rights: Rights,
    /// The user's `attrs`, and `name`.
    pub attributes: Map<String, Value>,
    pub limits: LimitOverrides,
    /// What templates see as `caller`.
    pub view: minijinja::Value,
}

impl Profile {
    pub const NAMED: [(&'static str, Self); 3] =
        [("user", Self::User), ("admin", Self::Admin), ("export_functions", Self::ExportFunctions)];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

impl Rights {
    pub fn sees_everyones_events(&self) -> bool {
        self.profiles.contains(&Profile::Admin)
    }

    pub fn is_in_any(&self, groups: &[GroupId]) -> bool {
        groups.iter().any(|group| self.groups.binary_search(group).is_ok())
    }

    pub fn require_attributes<'a>(&self, mut needed: impl Iterator<Item = &'a str>) -> Result<(), Failure> {
        let missing = needed.find(|name| !self.attributes.iter().any(|held| held == name));
        missing.map_or(Ok(()), |name| Err(Failure::MissingAttribute(name.into())))
    }
}

impl Access {
    pub fn admits(&self, rights: &Rights) -> bool {
        let Self::Restricted { groups, profile } = self else { return true };
        groups.as_ref().is_none_or(|groups| rights.is_in_any(groups))
            && profile.is_none_or(|profile| rights.profiles.contains(&profile))
    }
}

impl Plan {
    pub fn authorize(&self, route: &Route, rights: &Rights) -> Result<(), Failure> {
        if !route.access.admits(rights) {
            return Err(match rights.signed_in {
                true => Failure::Forbidden,
                false => Failure::Unauthorized(SignInProblem::Missing),
            });
        }
        rights.require_attributes(route.params.iter().filter_map(|param| param.attribute()))?;
        let read_only = rights.read_only || (self.mcp.read_only && route.kind == RouteType::Mcp);
        if route.writes && read_only {
            return Err(Failure::ReadOnly);
        }
        Ok(())
    }

    pub fn allows(&self, route: &Route, rights: &Rights) -> bool {
        self.authorize(route, rights).is_ok()
    }
}

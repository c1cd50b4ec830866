//! The requirements that a caller must meet to get a permission.
//!
//! This is the only copy of the access rule. The compiler builds the requirements of each route and
//! object. The server checks them for one caller, and `review` checks them for every caller.

use super::{GroupId, Groups, Profile, Rights};
use crate::call::{DataError, Failure, SignInProblem};

/// One condition on a caller's rights.
#[derive(Clone, PartialEq)]
pub enum Requirement {
    /// The caller is in at least one of these groups. An empty list admits nobody.
    Group(Vec<GroupId>),
    /// The caller has this profile.
    Profile(Profile),
    /// The caller is in at least one of the groups that may read this object.
    Reader {
        object: String,
        groups: Vec<GroupId>,
    },
    /// The caller is in at least one of the groups that may write this object.
    Writer {
        object: String,
        groups: Vec<GroupId>,
    },
    /// The caller has an attribute with this name, whatever its value.
    Attribute(String),
    /// The attribute satisfies the plan's attribute rule at this index. A caller who lacks the
    /// attribute also meets this requirement.
    Value { attribute: String, rule: usize },
    /// The caller is not read-only.
    WritingCaller,
    /// No caller meets this requirement. Writing MCP routes have it while `mcp.read_only` is on.
    ReadOnlyMode,
}

/// A list of requirements that a caller must all meet. The first unmet requirement decides which
/// refusal the caller gets.
#[derive(Clone, PartialEq)]
pub struct Requirements(Vec<Requirement>);

impl Requirement {
    pub fn is_met(&self, rights: &Rights) -> bool {
        match self {
            Self::Group(groups) | Self::Reader { groups, .. } | Self::Writer { groups, .. } => {
                rights.is_in_any(groups)
            }
            Self::Profile(profile) => rights.profiles.contains(profile),
            Self::Attribute(name) => rights.attributes.contains(name),
            Self::Value { rule, .. } => !rights.broken_rules.contains(rule),
            Self::WritingCaller => !rights.read_only,
            Self::ReadOnlyMode => false,
        }
    }

    /// Returns the groups whose members meet this requirement, or `None` if it is not about group
    /// membership.
    pub fn groups(&self, all: &Groups) -> Option<Vec<GroupId>> {
        match self {
            Self::Group(groups) | Self::Reader { groups, .. } | Self::Writer { groups, .. } => {
                Some(groups.clone())
            }
            Self::Profile(profile) => Some(all.giving(*profile)),
            Self::Attribute(_) | Self::Value { .. } | Self::WritingCaller | Self::ReadOnlyMode => {
                None
            }
        }
    }

    /// Whether a caller meets this requirement by being in a group.
    pub fn is_membership(&self) -> bool {
        match self {
            Self::Group(_) | Self::Profile(_) | Self::Reader { .. } | Self::Writer { .. } => true,
            Self::Attribute(_) | Self::Value { .. } | Self::WritingCaller | Self::ReadOnlyMode => {
                false
            }
        }
    }

    /// Returns the attribute that this requirement is about, if there is one.
    pub fn attribute(&self) -> Option<&str> {
        if let Self::Attribute(name)
        | Self::Value {
            attribute: name, ..
        } = self
        {
            Some(name)
        } else {
            None
        }
    }

    fn refusal(&self, rights: &Rights) -> Failure {
        match self {
            Self::Group(_) | Self::Profile(_) if rights.signed_in => Failure::Forbidden,
            Self::Group(_) | Self::Profile(_) => Failure::Unauthorized(SignInProblem::Missing),
            Self::Reader { object, .. } => DataError::NotReadable(object.clone()).into(),
            Self::Writer { object, .. } => DataError::NotWritable(object.clone()).into(),
            Self::Attribute(name) => Failure::MissingAttribute(name.clone()),
            Self::Value { attribute, .. } => Failure::UnusableAttribute(attribute.clone()),
            Self::WritingCaller | Self::ReadOnlyMode => Failure::ReadOnly,
        }
    }
}

impl Requirements {
    /// Returns the refusal for the first requirement that the caller does not meet, if any.
    pub fn check(&self, rights: &Rights) -> Result<(), Failure> {
        match self.unmet(rights).next() {
            Some(requirement) => Err(requirement.refusal(rights)),
            None => Ok(()),
        }
    }

    pub fn are_met(&self, rights: &Rights) -> bool {
        self.unmet(rights).next().is_none()
    }

    pub fn unmet(&self, rights: &Rights) -> impl Iterator<Item = &Requirement> {
        self.iter()
            .filter(|requirement| !requirement.is_met(rights))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter()
    }
}

impl FromIterator<Requirement> for Requirements {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        Self(requirements.into_iter().collect())
    }
}

//! What a caller must have to do one thing.
//!
//! This is the only copy of the access rule. The compiler writes the requirements of each route and object. The
//! server checks them for one caller, and `review` for every caller.

use super::{GroupId, Groups, Profile, Rights};
use crate::call::{DataError, Failure, SignInProblem};

#[derive(Clone, PartialEq)]
pub enum Requirement {
    /// Any one of these groups.
    Group(Vec<GroupId>),
    Profile(Profile),
    /// One of the groups that may read the object with this name.
    Reader {
        object: String,
        groups: Vec<GroupId>,
    },
    /// One of the groups that may write the object with this name.
    Writer {
        object: String,
        groups: Vec<GroupId>,
    },
    /// An attribute with this name, whatever its value.
    Attribute(String),
    /// The attribute, if the caller has it, keeps the plan's attribute rule at this index.
    Value {
        attribute: String,
        rule: usize,
    },
    /// Credentials that are not read-only.
    WritingCaller,
    /// `mcp.read_only` is on, so nobody meets it.
    ReadOnlyMode,
}

/// A caller must meet all of them. The first that is not met gives the refusal.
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

    /// The groups of which any one meets it. Nothing if membership cannot meet it.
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

    /// Whether a caller meets it by being in a group.
    pub fn is_membership(&self) -> bool {
        match self {
            Self::Group(_) | Self::Profile(_) | Self::Reader { .. } | Self::Writer { .. } => true,
            Self::Attribute(_) | Self::Value { .. } | Self::WritingCaller | Self::ReadOnlyMode => {
                false
            }
        }
    }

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
    pub fn check(&self, rights: &Rights) -> Result<(), Failure> {
        self.unmet(rights)
            .next()
            .map_or(Ok(()), |requirement| Err(requirement.refusal(rights)))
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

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
    /// The caller has a secret with this name.
    Secret(String),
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
            Self::Secret(name) => rights.secrets.contains(name),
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
            Self::Profile(profile) => Some(all.with_profile(*profile)),
            Self::Attribute(_)
            | Self::Value { .. }
            | Self::Secret(_)
            | Self::WritingCaller
            | Self::ReadOnlyMode => None,
        }
    }

    /// Whether a caller meets this requirement by being in a group.
    pub fn is_membership(&self) -> bool {
        match self {
            Self::Group(_) | Self::Profile(_) | Self::Reader { .. } | Self::Writer { .. } => true,
            Self::Attribute(_)
            | Self::Value { .. }
            | Self::Secret(_)
            | Self::WritingCaller
            | Self::ReadOnlyMode => false,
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

    /// Returns the secret that this requirement is about, if there is one.
    pub fn secret(&self) -> Option<&str> {
        if let Self::Secret(name) = self {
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
            Self::Secret(name) => Failure::MissingSecret(name.clone()),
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

#[cfg(test)]
mod tests {
    use super::*;

    const SALES: GroupId = 0;
    const STOCK: GroupId = 1;
    const FINANCE: GroupId = 2;

    fn member_of(groups: &[GroupId]) -> Rights {
        Rights {
            signed_in: true,
            groups: groups.to_vec(),
            ..Rights::default()
        }
    }

    fn with_region(broken_rules: &[usize]) -> Rights {
        Rights {
            attributes: vec!["region".into()],
            broken_rules: broken_rules.to_vec(),
            ..member_of(&[])
        }
    }

    fn with_profiles(profiles: &[Profile]) -> Rights {
        Rights {
            profiles: profiles.to_vec(),
            ..member_of(&[])
        }
    }

    fn with_all_rights() -> Rights {
        Rights {
            groups: vec![SALES, STOCK, FINANCE],
            profiles: vec![Profile::User, Profile::Admin, Profile::ExportFunctions],
            ..with_region(&[])
        }
    }

    fn reader(groups: &[GroupId]) -> Requirement {
        Requirement::Reader {
            object: "Order".into(),
            groups: groups.to_vec(),
        }
    }

    fn writer(groups: &[GroupId]) -> Requirement {
        Requirement::Writer {
            object: "Order".into(),
            groups: groups.to_vec(),
        }
    }

    fn region_rule(rule: usize) -> Requirement {
        Requirement::Value {
            attribute: "region".into(),
            rule,
        }
    }

    /// Returns "allowed", or the refusal in its `Debug` form, because `Failure` has no `PartialEq`.
    fn check(list: &[Requirement], rights: &Rights) -> String {
        let requirements: Requirements = list.iter().cloned().collect();
        let outcome = requirements.check(rights);
        assert_eq!(requirements.are_met(rights), outcome.is_ok());
        match outcome {
            Ok(()) => "allowed".into(),
            Err(failure) => format!("{failure:?}"),
        }
    }

    #[test]
    fn no_requirements_admit_an_anonymous_caller() {
        let rights = Rights::default();
        assert_eq!(check(&[], &rights), "allowed");
    }

    #[test]
    fn one_of_the_listed_groups_is_enough() {
        let rights = member_of(&[STOCK, FINANCE]);
        let list = [Requirement::Group(vec![SALES, STOCK])];
        assert_eq!(check(&list, &rights), "allowed");
    }

    #[test]
    fn a_caller_in_other_groups_is_forbidden() {
        let rights = member_of(&[FINANCE]);
        let list = [Requirement::Group(vec![SALES, STOCK])];
        assert_eq!(check(&list, &rights), "Forbidden");
    }

    #[test]
    fn a_group_asks_an_anonymous_caller_to_sign_in() {
        let rights = Rights::default();
        let list = [Requirement::Group(vec![SALES, STOCK])];
        assert_eq!(check(&list, &rights), "Unauthorized(Missing)");
    }

    #[test]
    fn an_empty_list_of_groups_admits_nobody() {
        let rights = with_all_rights();
        let list = [Requirement::Group(Vec::new())];
        assert_eq!(check(&list, &rights), "Forbidden");
        assert_eq!(
            check(&[reader(&[])], &rights),
            r#"Data(NotReadable("Order"))"#
        );
        assert_eq!(
            check(&[writer(&[])], &rights),
            r#"Data(NotWritable("Order"))"#
        );
    }

    #[test]
    fn a_caller_with_the_profile_is_admitted() {
        let rights = with_profiles(&[Profile::User, Profile::Admin]);
        let list = [Requirement::Profile(Profile::Admin)];
        assert_eq!(check(&list, &rights), "allowed");
    }

    #[test]
    fn a_caller_with_other_profiles_is_forbidden() {
        let rights = with_profiles(&[Profile::User, Profile::ExportFunctions]);
        let list = [Requirement::Profile(Profile::Admin)];
        assert_eq!(check(&list, &rights), "Forbidden");
    }

    #[test]
    fn a_profile_asks_an_anonymous_caller_to_sign_in() {
        let rights = Rights::default();
        let list = [Requirement::Profile(Profile::Admin)];
        assert_eq!(check(&list, &rights), "Unauthorized(Missing)");
    }

    #[test]
    fn one_reading_group_is_enough_to_read() {
        let rights = member_of(&[STOCK]);
        assert_eq!(check(&[reader(&[SALES, STOCK])], &rights), "allowed");
    }

    #[test]
    fn a_caller_outside_the_reading_groups_cannot_read() {
        let rights = member_of(&[STOCK]);
        assert_eq!(
            check(&[reader(&[SALES])], &rights),
            r#"Data(NotReadable("Order"))"#
        );
    }

    #[test]
    fn one_writing_group_is_enough_to_write() {
        let rights = member_of(&[STOCK]);
        assert_eq!(check(&[writer(&[SALES, STOCK])], &rights), "allowed");
    }

    #[test]
    fn a_caller_outside_the_writing_groups_cannot_write() {
        let rights = member_of(&[STOCK]);
        assert_eq!(
            check(&[writer(&[SALES])], &rights),
            r#"Data(NotWritable("Order"))"#
        );
    }

    #[test]
    fn an_attribute_is_present_whatever_its_value() {
        let rights = with_region(&[0]);
        let list = [Requirement::Attribute("region".into())];
        assert_eq!(check(&list, &rights), "allowed");
    }

    #[test]
    fn another_attribute_does_not_replace_a_missing_one() {
        let rights = with_region(&[]);
        let list = [Requirement::Attribute("branch".into())];
        assert_eq!(check(&list, &rights), r#"MissingAttribute("branch")"#);
    }

    #[test]
    fn a_value_that_breaks_only_other_rules_is_usable() {
        let rights = with_region(&[0, 2]);
        assert_eq!(check(&[region_rule(1)], &rights), "allowed");
    }

    #[test]
    fn a_value_that_breaks_the_rule_is_unusable() {
        let rights = with_region(&[1]);
        assert_eq!(
            check(&[region_rule(1)], &rights),
            r#"UnusableAttribute("region")"#
        );
    }

    #[test]
    fn a_value_rule_does_not_require_the_attribute() {
        let rights = member_of(&[]);
        assert_eq!(check(&[region_rule(0)], &rights), "allowed");
    }

    #[test]
    fn a_caller_who_is_not_read_only_may_write() {
        let rights = member_of(&[]);
        let list = [Requirement::WritingCaller];
        assert_eq!(check(&list, &rights), "allowed");
    }

    #[test]
    fn a_read_only_caller_may_not_write() {
        let rights = Rights {
            read_only: true,
            ..member_of(&[SALES])
        };
        let list = [Requirement::WritingCaller];
        assert_eq!(check(&list, &rights), "ReadOnly");
    }

    #[test]
    fn read_only_mode_admits_nobody() {
        let rights = with_all_rights();
        assert_eq!(check(&[Requirement::ReadOnlyMode], &rights), "ReadOnly");
    }

    #[test]
    fn a_caller_who_meets_every_requirement_is_admitted() {
        let rights = with_all_rights();
        let list = [
            Requirement::Group(vec![SALES, STOCK]),
            Requirement::Profile(Profile::Admin),
            Requirement::Attribute("region".into()),
            Requirement::WritingCaller,
        ];
        assert_eq!(check(&list, &rights), "allowed");
    }

    #[test]
    fn one_unmet_requirement_is_enough_to_refuse() {
        let rights = member_of(&[SALES]);
        let list = [
            Requirement::Group(vec![SALES, STOCK]),
            Requirement::Profile(Profile::Admin),
            Requirement::WritingCaller,
        ];
        assert_eq!(check(&list, &rights), "Forbidden");
    }

    #[test]
    fn the_first_unmet_requirement_gives_the_refusal() {
        let rights = Rights {
            read_only: true,
            ..member_of(&[SALES])
        };
        let list = [
            Requirement::Group(vec![SALES, STOCK]),
            Requirement::Attribute("region".into()),
            Requirement::WritingCaller,
        ];
        assert_eq!(check(&list, &rights), r#"MissingAttribute("region")"#);
        let list = [
            Requirement::Group(vec![SALES, STOCK]),
            Requirement::WritingCaller,
            Requirement::Attribute("region".into()),
        ];
        assert_eq!(check(&list, &rights), "ReadOnly");
    }
}

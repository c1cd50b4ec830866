//! Finds what a group without members gains. No caller has such a right yet, but a future member of
//! the group will.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::caller_pair::CallerPair;
use super::change::{Change, Diff, Impact};
use super::extent::ExtentComparison;
use super::policy::Policy;
use crate::plan::{AccessPath, GroupId, Outsiders, Permission, Requirement};

/// Imaginary future users, who show what the groups without members would get.
pub struct EmptyGroups<'a> {
    old: &'a Policy<'a>,
    new: &'a Policy<'a>,
    /// For each group of the new map, a user who is only in that group. It is `None` if the group
    /// has real members.
    future_members: Vec<Option<CallerPair>>,
    /// A user who is in every group, and so has each right that any user can get.
    member_of_all: CallerPair,
    /// Every attribute that either map requires, because a future member may have any of them.
    attributes: Map<String, Value>,
}

impl<'a> EmptyGroups<'a> {
    pub fn new(old: &'a Policy<'a>, new: &'a Policy<'a>) -> Self {
        let access_paths = [old, new].into_iter().flat_map(|policy| {
            policy
                .permissions()
                .into_iter()
                .flat_map(|permission| policy.plan.access_paths(permission))
        });
        let attributes = access_paths
            .flat_map(AccessPath::requirements)
            .filter_map(Requirement::attribute);
        let attributes = attributes.map(|name| (name.into(), Value::Null)).collect();
        let member = |groups: &[GroupId]| future_member(old, new, groups, &attributes);
        let outsiders: Vec<_> = new
            .plan
            .outsiders()
            .map(Outsiders::with_every_group)
            .collect();
        let users = new.plan.users.iter().map(|user| &*user.caller);
        let groups_with_members: BTreeSet<_> = users
            .chain(&outsiders)
            .flat_map(|caller| &caller.rights.groups)
            .collect();
        let is_empty = |id: &GroupId| !groups_with_members.contains(id);
        let future_members = new
            .plan
            .groups
            .ids()
            .map(|id| is_empty(&id).then(|| member(&[id])))
            .collect();
        let member_of_all = member(&new.plan.groups.ids().collect::<Vec<_>>());
        Self {
            old,
            new,
            future_members,
            member_of_all,
            attributes,
        }
    }

    /// Returns the names of the groups without members that gain the permission.
    pub fn groups_that_gain(
        &self,
        before: Option<Permission<'a>>,
        after: Permission<'a>,
    ) -> BTreeSet<&'a str> {
        let gains = |member: &CallerPair| {
            self.new.decide(after, &member.to.rights).is_ok()
                && before.is_none_or(|before| !member.was_allowed(self.old, before))
        };
        let groups = &self.new.plan.groups;
        let new_choices = count_group_choices(self.new, after);
        let candidates: BTreeSet<_> = new_choices
            .keys()
            .flatten()
            .filter(|id| self.future_members[**id].is_some())
            .collect();
        let old_choices = match before {
            Some(before) if !candidates.is_empty() => count_group_choices(self.old, before),
            _ => BTreeMap::new(),
        };
        let group_gains = |id: &&GroupId| {
            let old_id = self.old.plan.groups.id(groups.name(**id));
            let is_newly_named = || {
                count_mentions(&new_choices, **id)
                    > old_id.map_or(0, |id| count_mentions(&old_choices, id))
            };
            // The group may need a second group, such as one that gives the required profile.
            let gains_with_others = |choice: &Vec<GroupId>| {
                let others: Vec<_> = groups
                    .ids()
                    .filter(|other| other == *id || !choice.contains(other))
                    .collect();
                gains(&future_member(
                    self.old,
                    self.new,
                    &others,
                    &self.attributes,
                ))
            };
            let gains_alone = self.future_members[**id].as_ref().is_some_and(gains);
            let mut choices_with_group = new_choices.keys().filter(|choice| choice.contains(id));
            gains_alone || (is_newly_named() && choices_with_group.any(gains_with_others))
        };
        candidates
            .into_iter()
            .filter(group_gains)
            .map(|id| groups.name(*id))
            .collect()
    }

    /// For a permission that no caller has, reports what more it will give to a future caller.
    pub fn compare_extent(
        &self,
        before: Permission<'a>,
        after: Permission<'a>,
        subject: &str,
        diff: &mut Diff,
    ) {
        let member = &self.member_of_all;
        if self.new.decide(after, &member.to.rights).is_err()
            || !member.was_allowed(self.old, before)
        {
            return;
        }
        let mut found = Diff::default();
        let mut extent = ExtentComparison {
            from: self.old,
            to: self.new,
            impact: Impact::Widened,
            subject,
            callers: &[member],
            diff: &mut found,
        };
        extent.compare(before, after);
        diff.changes
            .extend(found.changes.into_iter().map(Change::for_unused_permission));
    }
}

/// Returns an imaginary user who is in these groups of the new map.
fn future_member(
    old: &Policy,
    new: &Policy,
    groups: &[GroupId],
    attributes: &Map<String, Value>,
) -> CallerPair {
    const NAME: &str = "a future user";
    let caller = |policy: &Policy| {
        let ids = groups
            .iter()
            .filter_map(|id| policy.plan.groups.id(new.plan.groups.name(*id)));
        let mut caller = policy
            .plan
            .groups
            .caller(NAME, ids.collect(), attributes.clone());
        // A future member may have any secret.
        caller.rights.secrets = policy.plan.source_secrets().cloned().collect();
        Arc::new(caller)
    };
    CallerPair::new(NAME.into(), Some(caller(old)), caller(new))
}

/// Returns each list of groups from which the permission needs one group, with the number of
/// requirements that have this list.
fn count_group_choices<'a>(
    policy: &Policy<'a>,
    permission: Permission<'a>,
) -> BTreeMap<Vec<GroupId>, usize> {
    let mut counts = BTreeMap::new();
    for path in policy.plan.access_paths(permission) {
        for choice in policy.group_choices(path) {
            *counts.entry(choice).or_default() += 1;
        }
    }
    counts
}

/// Counts the requirements that this group meets.
fn count_mentions(choices: &BTreeMap<Vec<GroupId>, usize>, group: GroupId) -> usize {
    choices
        .iter()
        .filter(|(choice, _)| choice.contains(&group))
        .map(|(_, count)| count)
        .sum()
}

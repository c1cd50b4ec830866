//! What a group with no members gains. Nobody has it yet, but whoever joins the group will.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::caller_pair::CallerPair;
use super::change::{Change, Diff, Impact};
use super::extent::ExtentComparison;
use super::policy::Policy;
use crate::plan::{AccessPath, GroupId, Permission, Requirement};

pub struct EmptyGroups<'a> {
    old: &'a Policy<'a>,
    new: &'a Policy<'a>,
    /// Each group of the new map, with a member who is in no other, if it has no real one.
    lone_members: Vec<Option<CallerPair>>,
    /// Someone who has each right that anyone may get.
    member_of_all: CallerPair,
    /// Every attribute that either map requires, since a future member may have any.
    attributes: Map<String, Value>,
}

impl<'a> EmptyGroups<'a> {
    pub fn new(old: &'a Policy<'a>, new: &'a Policy<'a>) -> Self {
        let access_paths = [old, new].into_iter().flat_map(|policy| {
            policy
                .permissions()
                .into_iter()
                .flat_map(|own| policy.plan.access_paths(own))
        });
        let attributes = access_paths
            .flat_map(AccessPath::requirements)
            .filter_map(Requirement::attribute);
        let attributes = attributes.map(|name| (name.into(), Value::Null)).collect();
        let member = |groups: &[GroupId]| member(old, new, groups, &attributes);
        let filled: BTreeSet<_> = new
            .plan
            .users
            .iter()
            .flat_map(|user| &user.caller.rights.groups)
            .collect();
        // A JWT may claim any group, so then none is empty.
        let is_empty = |id: &GroupId| new.plan.jwt.is_none() && !filled.contains(id);
        let lone_members = new
            .plan
            .groups
            .ids()
            .map(|id| is_empty(&id).then(|| member(&[id])))
            .collect();
        let member_of_all = member(&new.plan.groups.ids().collect::<Vec<_>>());
        Self {
            old,
            new,
            lone_members,
            member_of_all,
            attributes,
        }
    }

    /// The names of those that gain the permission.
    pub fn gainers(
        &self,
        before: Option<Permission<'a>>,
        after: Permission<'a>,
    ) -> BTreeSet<&'a str> {
        let gains = |member: &CallerPair| {
            self.new.decide(after, &member.to.rights).is_ok()
                && before.is_none_or(|before| !self.had(member, before))
        };
        let groups = &self.new.plan.groups;
        let now = choices(self.new, after);
        let named: BTreeSet<_> = now
            .keys()
            .flatten()
            .filter(|id| self.lone_members[**id].is_some())
            .collect();
        let earlier = before
            .filter(|_| !named.is_empty())
            .map(|before| choices(self.old, before))
            .unwrap_or_default();
        let is_gainer = |id: &&GroupId| {
            let old_id = self.old.plan.groups.id(groups.name(**id));
            let is_newly_named =
                || mentions(&now, **id) > old_id.map_or(0, |id| mentions(&earlier, id));
            // The group may need another beside it, such as one that gives the profile.
            let gains_with_others = |choice: &Vec<GroupId>| {
                let others: Vec<_> = groups
                    .ids()
                    .filter(|other| other == *id || !choice.contains(other))
                    .collect();
                gains(&member(self.old, self.new, &others, &self.attributes))
            };
            self.lone_members[**id].as_ref().is_some_and(gains)
                || is_newly_named()
                    && now
                        .keys()
                        .filter(|choice| choice.contains(id))
                        .any(gains_with_others)
        };
        named
            .into_iter()
            .filter(is_gainer)
            .map(|id| groups.name(*id))
            .collect()
    }

    /// For a permission that nobody has: what more it will give to whoever gets it.
    pub fn compare_extent(
        &self,
        before: Permission<'a>,
        after: Permission<'a>,
        subject: &str,
        diff: &mut Diff,
    ) {
        let member = &self.member_of_all;
        if self.new.decide(after, &member.to.rights).is_err() || !self.had(member, before) {
            return;
        }
        let mut found = Diff::default();
        ExtentComparison {
            from: self.old,
            to: self.new,
            impact: Impact::Widened,
            subject,
            keepers: &[member],
            diff: &mut found,
        }
        .compare(before, after);
        diff.changes
            .extend(found.changes.into_iter().map(Change::for_unused_permission));
    }

    fn had(&self, member: &CallerPair, permission: Permission<'a>) -> bool {
        member
            .from
            .as_ref()
            .is_some_and(|caller| self.old.decide(permission, &caller.rights).is_ok())
    }
}

/// A user who may yet join these groups of the new map.
fn member(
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
        Arc::new(
            policy
                .plan
                .groups
                .caller(NAME, ids.collect(), attributes.clone()),
        )
    };
    CallerPair::new(NAME.into(), Some(caller(old)), caller(new))
}

/// Each list of groups of which the permission needs one, and how many of its requirements have that list.
fn choices<'a>(policy: &Policy<'a>, permission: Permission<'a>) -> BTreeMap<Vec<GroupId>, usize> {
    let mut choices = BTreeMap::new();
    for choice in policy
        .plan
        .access_paths(permission)
        .into_iter()
        .flat_map(|way| policy.group_choices(way))
    {
        *choices.entry(choice).or_default() += 1;
    }
    choices
}

/// How many requirements this group meets.
fn mentions(choices: &BTreeMap<Vec<GroupId>, usize>, group: GroupId) -> usize {
    choices
        .iter()
        .filter(|(choice, _)| choice.contains(&group))
        .map(|(_, count)| count)
        .sum()
}

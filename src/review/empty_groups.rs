//! What a group with no members gains. Nobody has it yet, but whoever joins the group will.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::permission::Permission;
use super::policy::Policy;
use crate::plan::{GroupId, Requirement, Rights, Way};

pub struct EmptyGroups<'a> {
    old: &'a Policy<'a>,
    new: &'a Policy<'a>,
    /// Each group of the new map, with a member who is in no other, if it has no real one.
    lone_members: Vec<Option<Member>>,
    /// Every attribute that either map requires, since a future member may have any.
    attributes: Map<String, Value>,
}

/// The rights of someone who may yet join, under each map.
struct Member {
    old: Rights,
    new: Rights,
}

impl<'a> EmptyGroups<'a> {
    pub fn new(old: &'a Policy<'a>, new: &'a Policy<'a>) -> Self {
        let ways = [old, new]
            .into_iter()
            .flat_map(|policy| policy.permissions().into_iter().flat_map(|own| policy.plan.ways(own)));
        let attributes = ways.flat_map(Way::requirements).filter_map(Requirement::attribute);
        let attributes = attributes.map(|name| (name.into(), Value::Null)).collect();
        let mut groups = Self { old, new, lone_members: Vec::new(), attributes };
        let filled: BTreeSet<_> = new.plan.users.iter().flat_map(|user| &user.caller.rights.groups).collect();
        // A JWT may claim any group, so then none is empty.
        let is_empty = |id: &GroupId| new.plan.jwt.is_none() && !filled.contains(id);
        groups.lone_members = new.plan.groups.ids().map(|id| is_empty(&id).then(|| groups.member(&[id]))).collect();
        groups
    }

    /// The names of those that gain the permission.
    pub fn gainers(&self, before: Option<Permission<'a>>, after: Permission<'a>) -> BTreeSet<&'a str> {
        let gains = |member: &Member| {
            self.new.decide(after, &member.new).is_ok()
                && before.is_none_or(|before| self.old.decide(before, &member.old).is_err())
        };
        let groups = &self.new.plan.groups;
        let mut gainers = BTreeSet::new();
        for choice in self.new.plan.ways(after).into_iter().flat_map(|way| self.new.group_choices(way)) {
            for (id, alone) in choice.iter().filter_map(|id| Some((*id, self.lone_members[*id].as_ref()?))) {
                let name = groups.name(id);
                // The group may need another beside it, such as one that gives the profile.
                let gains_with_others = || {
                    let others = groups.ids().filter(|other| *other == id || !choice.contains(other));
                    gains(&self.member(&others.collect::<Vec<_>>()))
                };
                let is_newly_named =
                    || mentions(self.new, after, name) > before.map_or(0, |before| mentions(self.old, before, name));
                if !gainers.contains(name) && (gains(alone) || is_newly_named() && gains_with_others()) {
                    gainers.insert(name);
                }
            }
        }
        gainers
    }

    /// `groups` are those of the new map.
    fn member(&self, groups: &[GroupId]) -> Member {
        let rights = |policy: &Policy| {
            let ids = groups.iter().filter_map(|id| policy.plan.groups.id(self.new.plan.groups.name(*id)));
            policy.plan.groups.caller("", ids.collect(), self.attributes.clone()).rights
        };
        Member { old: rights(self.old), new: rights(self.new) }
    }
}

/// How many requirements of the permission this group meets.
fn mentions<'a>(policy: &Policy<'a>, permission: Permission<'a>, group: &str) -> usize {
    let Some(id) = policy.plan.groups.id(group) else { return 0 };
    let choices = policy.plan.ways(permission).into_iter().flat_map(|way| policy.group_choices(way));
    choices.filter(|choice| choice.contains(&id)).count()
}

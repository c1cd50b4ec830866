//! For those who have a permission under both maps: whether it reaches more.

use std::collections::BTreeMap;

use super::caller_pair::{CallerPair, Dependency, Effect, caller_names};
use super::change::{Diff, Impact};
use super::ground::StoredObject;
use super::pins::{FlowMatching, LostRestriction};
use super::policy::Policy;
use crate::plan::{
    CallerValue, Flow, Name, Object, Permission, Requirement, Rights, Route, ValueUse, is_same_name,
};

/// One direction of the comparison, for one permission.
pub struct ExtentComparison<'a> {
    pub from: &'a Policy<'a>,
    pub to: &'a Policy<'a>,
    /// Widened, or narrowed on the way back.
    pub impact: Impact,
    pub subject: &'a str,
    pub keepers: &'a [&'a CallerPair],
    pub diff: &'a mut Diff,
}

impl ExtentComparison<'_> {
    pub fn compare(&mut self, before: Permission, after: Permission) {
        if after.writes() && !before.writes() {
            self.add("it now writes", "it no longer writes", |_| true);
        }
        self.compare_read_only_tokens(before, after);
        if let Some((before, after)) = before.route().zip(after.route()) {
            self.compare_routes(before, after);
        }
        if let Some((earlier, now)) = before.object().zip(after.object()) {
            self.compare_scopes(earlier, now);
            let is_shown =
                |column: &&str| !after.hidden().iter().any(|own| is_same_name(own, column));
            for column in before.hidden().into_iter().filter(is_shown) {
                self.add(
                    &format!("`{column}` is no longer hidden"),
                    &format!("`{column}` is now hidden"),
                    |_| true,
                );
            }
            self.compare_storage(earlier, now, matches!(after, Permission::Write(_)));
        }
    }

    /// Any user may have a stored token that is read-only, and no map shows it.
    fn compare_read_only_tokens(&mut self, before: Permission, after: Permission) {
        let (from, to) = (self.from, self.to);
        if !has_way(from, before, true) || !has_way(to, after, false) {
            return;
        }
        let allows = |policy: &Policy, permission, rights: &Rights| {
            policy
                .decide(
                    permission,
                    &Rights {
                        read_only: true,
                        ..rights.clone()
                    },
                )
                .is_ok()
        };
        let gains = |person: &CallerPair| {
            person.is_user()
                && allows(to, after, &person.to.rights)
                && person
                    .from
                    .as_ref()
                    .is_some_and(|caller| !allows(from, before, &caller.rights))
        };
        self.add(
            "a read-only token may now call it",
            "a read-only token can no longer call it",
            gains,
        );
    }

    fn compare_routes(&mut self, before: &Route, after: &Route) {
        if !before.questions().is_empty() && after.questions().is_empty() {
            self.add(
                "no person confirms it any more",
                "a person now confirms it",
                |_| true,
            );
        }
        let pairing = FlowMatching::new((before, self.from.plan), (after, self.to.plan));
        for name in pairing.arguments_taken_from_person() {
            self.add(
                &format!("the agent now gives `{name}`"),
                &format!("a person now gives `{name}`"),
                |_| true,
            );
        }
        let lost_restrictions = pairing.lost_restrictions();
        lost_restrictions
            .iter()
            .for_each(|pin| self.add_lost_restriction(pin));
        for value in pairing.attributes_no_longer_required() {
            let gain = format!("it no longer fails without `{value}`");
            self.add(
                &gain,
                &format!("it now fails without `{value}`"),
                |person| person.lacked(value),
            );
        }
        let earlier: Vec<_> = pairing.old_flows().flat_map(dependencies).collect();
        let was_used = |now: &Dependency| {
            earlier
                .iter()
                .any(|own| own.value.includes(&now.value) || now.value.includes(&own.value))
        };
        let mut kept: Vec<_> = pairing
            .new_flows()
            .flat_map(dependencies)
            .filter(was_used)
            .collect();
        // A condition that has replaced another is already judged, with each map's own values.
        for (_, judged) in lost_restrictions
            .iter()
            .filter_map(|pin| pin.changed_condition.as_ref())
        {
            if let Some(position) = kept.iter().position(|own| own == judged) {
                kept.remove(position);
            }
        }
        self.compare_values(kept.into_iter());
    }

    fn compare_scopes(&mut self, before: &Object, after: &Object) {
        let mut kept = Vec::new();
        for (column, attribute) in &before.layout.scope {
            let value = CallerValue::named(attribute);
            let same_column = |(own, _): &&(Name, String)| is_same_name(own, column);
            let now: Vec<_> = after
                .layout
                .scope
                .iter()
                .filter(same_column)
                .map(|(_, own)| CallerValue::named(own))
                .collect();
            if now.contains(&value) {
                kept.push(Dependency {
                    value,
                    usage: ValueUse::Listed,
                    reaches_handler: true,
                });
            } else {
                let name = Some(column.value.clone());
                self.add_lost_restriction(&LostRestriction {
                    value,
                    name,
                    statement: None,
                    replacement: now.into_iter().next(),
                    changed_condition: None,
                });
            }
        }
        self.compare_values(kept.into_iter());
    }

    fn compare_storage(&mut self, before: &Object, after: &Object, is_written: bool) {
        let Some((before, after)) =
            StoredObject::of(before, self.from.plan).zip(StoredObject::of(after, self.to.plan))
        else {
            return;
        };
        let mut parts = after.added_data(before);
        if is_written && self.impact == Impact::Widened {
            parts.extend(after.added_write_settings(before));
        }
        for part in parts {
            self.add(
                &format!("it now has {part}"),
                &format!("it no longer has {part}"),
                |_| true,
            );
        }
    }

    /// What the callers' own values do, where they have changed. Each value is told once, by its worst use.
    fn compare_values(&mut self, dependencies: impl Iterator<Item = Dependency>) {
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        dependencies.for_each(|dependency| {
            uses.entry(dependency.value.clone())
                .or_default()
                .push(dependency)
        });
        let may_gain = |person: &CallerPair| {
            uses.values()
                .flatten()
                .any(|own| match person.reverse_effect(own) {
                    Effect::OtherBehaviour => true,
                    // A shorter list may be one of things to leave out.
                    Effect::Uncertain => own.reaches_handler && own.usage != ValueUse::Listed,
                    Effect::None | Effect::MoreRows => false,
                })
        };
        for (value, uses) in &uses {
            let effect = |person: &CallerPair| {
                uses.iter()
                    .map(|own| person.effect(own))
                    .max()
                    .unwrap_or(Effect::None)
            };
            let name = value
                .name()
                .map_or_else(|| value.to_string(), str::to_owned);
            if self.impact == Impact::Narrowed {
                let loses =
                    |person: &CallerPair| effect(person) == Effect::MoreRows && !may_gain(person);
                self.add_as(
                    Impact::Narrowed,
                    &format!("rows lost, as `{name}` has changed"),
                    loses,
                );
                continue;
            }
            let rows = format!("rows gained, as `{name}` has changed");
            self.add_as(Impact::Widened, &rows, |person| {
                effect(person) == Effect::MoreRows
            });
            let course = format!("it may give more, as `{value}` has changed");
            self.add_as(Impact::Widened, &course, |person| {
                effect(person) == Effect::OtherBehaviour
            });
            // A change of attributes is put to review for the user, and one of groups is not.
            if value.includes(&CallerValue::Groups) {
                let doubt = "it reads `caller.groups`, which has changed";
                self.add_as(Impact::Review, doubt, |person| {
                    person.has_other_groups() && effect(person) == Effect::Uncertain
                });
            }
        }
    }

    fn add_lost_restriction(
        &mut self,
        LostRestriction {
            value,
            name,
            statement,
            replacement,
            changed_condition,
        }: &LostRestriction,
    ) {
        // A new condition in an answer may guard new text, so it is no certain loss.
        if name.is_none() && self.impact == Impact::Narrowed {
            return;
        }
        let place = statement
            .map(|number| format!(" in statement {number}"))
            .unwrap_or_default();
        let [gain, loss] = ["no longer", "now"].map(|when| match name {
            Some(name) => format!("{when} only where `{name}` is `{value}`{place}"),
            None => format!("a condition on `{value}` {when} shapes what it says"),
        });
        if let Some((before, now)) = changed_condition {
            // The edit of the template is to review in any case, and no loss is certain.
            if self.impact == Impact::Widened {
                let gain = format!("it may give more, as a condition on `{value}` has changed");
                self.add_as(Impact::Widened, &gain, |person| {
                    person.may_gain_by(before, now)
                });
            }
            return;
        }
        self.add(&gain, &loss, |person| {
            !replacement
                .as_ref()
                .is_some_and(|now| person.has_same(value, now))
        });
    }

    fn add(&mut self, gain: &str, loss: &str, concerns: impl Fn(&CallerPair) -> bool) {
        self.add_as(
            self.impact,
            if self.impact == Impact::Widened {
                gain
            } else {
                loss
            },
            concerns,
        );
    }

    fn add_as(&mut self, impact: Impact, message: &str, concerns: impl Fn(&CallerPair) -> bool) {
        let people = self
            .keepers
            .iter()
            .copied()
            .filter(|person| concerns(person));
        self.diff
            .add_for_callers(impact, self.subject, message, caller_names(people));
    }
}

fn dependencies(flow: &Flow) -> Vec<Dependency> {
    flow.inputs
        .iter()
        .filter_map(|input| Dependency::of(input, flow))
        .collect()
}

/// Whether some way to the permission refuses a read-only caller, or whether some way does not.
fn has_way(policy: &Policy, permission: Permission, refuses: bool) -> bool {
    let mut access_paths = policy.plan.access_paths(permission).into_iter();
    access_paths.any(|way| {
        way.requirements()
            .any(|own| *own == Requirement::WritingCaller)
            == refuses
    })
}

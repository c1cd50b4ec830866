//! For those who have a permission under both maps: whether it reaches more.

use std::collections::BTreeMap;

use super::caller_pair::{Dependency, Effect, Person, names};
use super::change::{Diff, Impact};
use super::ground::Ground;
use super::permission::Permission;
use super::pins::{LostPin, Pairing};
use super::policy::Policy;
use crate::plan::{
    CallerValue, Flow, Name, Object, Requirement, Rights, Route, ValueUse, is_same_name,
};

/// One direction of the comparison, for one permission.
pub struct Reach<'a> {
    pub from: &'a Policy<'a>,
    pub to: &'a Policy<'a>,
    /// Widened, or narrowed on the way back.
    pub impact: Impact,
    pub subject: &'a str,
    pub keepers: &'a [&'a Person],
    pub diff: &'a mut Diff,
}

impl Reach<'_> {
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
            self.compare_grounds(earlier, now, matches!(after, Permission::Write(_)));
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
        let gains = |person: &Person| {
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
        let pairing = Pairing::new((before, self.from.plan), (after, self.to.plan));
        for name in pairing.taken_from_person() {
            self.add(
                &format!("the agent now gives `{name}`"),
                &format!("a person now gives `{name}`"),
                |_| true,
            );
        }
        let lost_pins = pairing.lost_pins();
        lost_pins.iter().for_each(|pin| self.add_lost_pin(pin));
        for value in pairing.freed_attributes() {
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
        for (_, judged) in lost_pins.iter().filter_map(|pin| pin.retested.as_ref()) {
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
                self.add_lost_pin(&LostPin {
                    value,
                    name,
                    statement: None,
                    successor: now.into_iter().next(),
                    retested: None,
                });
            }
        }
        self.compare_values(kept.into_iter());
    }

    fn compare_grounds(&mut self, before: &Object, after: &Object, is_written: bool) {
        let Some((before, after)) =
            Ground::of(before, self.from.plan).zip(Ground::of(after, self.to.plan))
        else {
            return;
        };
        let mut parts = after.new_data(before);
        if is_written && self.impact == Impact::Widened {
            parts.extend(after.new_controls(before));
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
        let may_gain = |person: &Person| {
            uses.values()
                .flatten()
                .any(|own| match person.reverse_effect(own) {
                    Effect::OtherCourse => true,
                    // A shorter list may be one of things to leave out.
                    Effect::Doubtful => own.reaches_handler && own.usage != ValueUse::Listed,
                    Effect::None | Effect::MoreRows => false,
                })
        };
        for (value, uses) in &uses {
            let effect = |person: &Person| {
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
                    |person: &Person| effect(person) == Effect::MoreRows && !may_gain(person);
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
                effect(person) == Effect::OtherCourse
            });
            // A change of attributes is put to review for the user, and one of groups is not.
            if value.includes(&CallerValue::Groups) {
                let doubt = "it reads `caller.groups`, which has changed";
                self.add_as(Impact::Review, doubt, |person| {
                    person.has_other_groups() && effect(person) == Effect::Doubtful
                });
            }
        }
    }

    fn add_lost_pin(
        &mut self,
        LostPin {
            value,
            name,
            statement,
            successor,
            retested,
        }: &LostPin,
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
        if let Some((before, now)) = retested {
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
            !successor
                .as_ref()
                .is_some_and(|now| person.has_same(value, now))
        });
    }

    fn add(&mut self, gain: &str, loss: &str, concerns: impl Fn(&Person) -> bool) {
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

    fn add_as(&mut self, impact: Impact, message: &str, concerns: impl Fn(&Person) -> bool) {
        let people = self
            .keepers
            .iter()
            .copied()
            .filter(|person| concerns(person));
        self.diff
            .add_for(impact, self.subject, message, names(people));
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

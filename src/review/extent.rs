//! Finds whether a permission gives more, such as more rows or columns, to the callers who have it
//! under both maps.

use std::collections::BTreeMap;

use super::caller_pair::{CallerPair, Dependency, Effect, caller_names};
use super::change::{Diff, Impact};
use super::flow_matching::{FlowMatching, LostRestriction};
use super::objects::DataSection;
use super::policy::Policy;
use crate::plan::{
    CallerValue, Flow, HiddenColumn, Name, Object, Permission, Requirement, Rights, Route,
    ValueUse, is_same_name,
};

/// One direction of the comparison, for one permission.
pub struct ExtentComparison<'a> {
    pub from: &'a Policy<'a>,
    pub to: &'a Policy<'a>,
    /// `Widened` from the old map to the new one, and `Narrowed` in the other direction.
    pub impact: Impact,
    pub subject: &'a str,
    /// The callers who have the permission under both maps.
    pub callers: &'a [&'a CallerPair],
    pub diff: &'a mut Diff,
}

impl ExtentComparison<'_> {
    pub fn compare(&mut self, before: Permission, after: Permission) {
        if after.writes() && !before.writes() {
            self.add("it now writes", "it no longer writes", |_| true);
        }
        self.compare_read_only_tokens(before, after);
        if let (Some(before), Some(after)) = (before.route(), after.route()) {
            self.compare_routes(before, after);
        }
        if let (Some(earlier), Some(now)) = (before.object(), after.object()) {
            self.compare_scopes(earlier, now);
            for column in before.hidden_columns() {
                self.compare_hiding(column, now.layout.hiding(&column.name));
            }
            self.compare_storage(earlier, now, matches!(after, Permission::Write(_)));
        }
    }

    /// Reports a permission that read-only tokens gain. Any user may have a stored token that is
    /// read-only, and the map does not show it.
    fn compare_read_only_tokens(&mut self, before: Permission, after: Permission) {
        let Self { from, to, .. } = *self;
        let needed_writer = paths_need_writer(from, before).any(|needs_writer| needs_writer);
        let always_needs_writer = paths_need_writer(to, after).all(|needs_writer| needs_writer);
        if !needed_writer || always_needs_writer {
            return;
        }
        let allows_read_only = |policy: &Policy, permission, rights: &Rights| {
            let read_only_rights = Rights {
                read_only: true,
                ..rights.clone()
            };
            policy.decide(permission, &read_only_rights).is_ok()
        };
        let gains = |caller: &CallerPair| {
            caller.may_have_read_only_token()
                && allows_read_only(to, after, &caller.to.rights)
                && caller
                    .from
                    .as_ref()
                    .is_some_and(|earlier| !allows_read_only(from, before, &earlier.rights))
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
        let matching = FlowMatching::new((before, self.from.plan), (after, self.to.plan));
        for name in matching.arguments_taken_from_person() {
            self.add(
                &format!("the agent now gives `{name}`"),
                &format!("a person now gives `{name}`"),
                |_| true,
            );
        }
        for name in matching.arguments_taken_from_pins() {
            self.add(
                &format!("the caller now chooses `{name}`, which was pinned"),
                &format!("`{name}` is now pinned"),
                |_| true,
            );
        }
        let lost_restrictions = matching.lost_restrictions();
        for restriction in &lost_restrictions {
            self.add_lost_restriction(restriction);
        }
        for value in matching.attributes_no_longer_required() {
            let gain = format!("it no longer fails without `{value}`");
            self.add(
                &gain,
                &format!("it now fails without `{value}`"),
                |caller| caller.lacked_value(value),
            );
        }
        let earlier: Vec<_> = matching.old_flows().flat_map(dependencies).collect();
        let was_used = |now: &Dependency| {
            earlier
                .iter()
                .any(|old| old.value.includes(&now.value) || now.value.includes(&old.value))
        };
        let mut kept: Vec<_> = matching
            .new_flows()
            .flat_map(dependencies)
            .filter(was_used)
            .collect();
        // A condition that replaced another one was judged above, with each map's own values.
        for restriction in &lost_restrictions {
            if let Some((_, judged)) = &restriction.changed_condition
                && let Some(position) = kept.iter().position(|other| other == judged)
            {
                kept.remove(position);
            }
        }
        self.compare_values(kept.into_iter());
    }

    /// `after` is `None` if the map `to` hides the column from nobody.
    fn compare_hiding(&mut self, before: &HiddenColumn, after: Option<&HiddenColumn>) {
        let column = &before.name.value;
        let gains = |caller: &CallerPair| {
            let earlier = caller.from.as_deref();
            !earlier.is_some_and(|earlier| before.is_shown_to(earlier))
                && after.is_none_or(|after| after.is_shown_to(&caller.to))
        };
        let gain = format!("`{column}` is no longer hidden");
        self.add(&gain, &format!("`{column}` is now hidden"), gains);
        if self.impact != Impact::Widened || self.callers.iter().any(|caller| gains(caller)) {
            return;
        }
        // No caller gains today, but one who is added later will.
        let Some(after) = after else {
            let message = format!("{gain}, though every caller with this right already sees it");
            return self.diff.add(Impact::Review, self.subject, message);
        };
        for group in after.except.iter().map(|group| &group.value) {
            if before.except.iter().all(|earlier| earlier.value != *group) {
                let message =
                    format!("{gain} from `{group}`, though none of its members gains it yet");
                self.diff.add(Impact::Review, self.subject, message);
            }
        }
    }

    fn compare_scopes(&mut self, before: &Object, after: &Object) {
        let mut kept = Vec::new();
        for (column, attribute) in &before.layout.scope {
            let value = CallerValue::named(attribute);
            let same_column = |(name, _): &&(Name, String)| is_same_name(name, column);
            let now: Vec<_> = after
                .layout
                .scope
                .iter()
                .filter(same_column)
                .map(|(_, attribute)| CallerValue::named(attribute))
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
                    place: None,
                    replacement: now.into_iter().next(),
                    changed_condition: None,
                });
            }
        }
        self.compare_values(kept.into_iter());
    }

    /// Reports the tables and columns that the object newly exposes and, for a writer, the changed
    /// settings that control writes.
    fn compare_storage(&mut self, before: &Object, after: &Object, is_written: bool) {
        let (Some(from), Some(to)) = (DataSection::of(self.from), DataSection::of(self.to)) else {
            return;
        };
        let before = from.stored(before);
        let after = to.stored(after);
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

    /// Reports the effects of changes to the callers' own values. Each value is reported once, by
    /// its most dangerous use.
    fn compare_values(&mut self, dependencies: impl Iterator<Item = Dependency>) {
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        for dependency in dependencies {
            uses.entry(dependency.value.clone())
                .or_default()
                .push(dependency);
        }
        let may_gain = |caller: &CallerPair| {
            uses.values()
                .flatten()
                .any(|dependency| match caller.reverse_effect(dependency) {
                    Effect::OtherBehaviour => true,
                    // The list may name things to exclude, and then a shorter list gives more.
                    Effect::Uncertain => {
                        dependency.reaches_handler && dependency.usage != ValueUse::Listed
                    }
                    Effect::None | Effect::MoreRows => false,
                })
        };
        for (value, uses) in &uses {
            let effect = |caller: &CallerPair| {
                uses.iter()
                    .map(|dependency| caller.effect(dependency))
                    .max()
                    .unwrap_or(Effect::None)
            };
            let name = value
                .name()
                .map_or_else(|| value.to_string(), str::to_owned);
            if self.impact == Impact::Narrowed {
                let loses =
                    |caller: &CallerPair| effect(caller) == Effect::MoreRows && !may_gain(caller);
                self.add_with_impact(
                    Impact::Narrowed,
                    &format!("rows lost, as `{name}` has changed"),
                    loses,
                );
                continue;
            }
            let more_rows = format!("rows gained, as `{name}` has changed");
            self.add_with_impact(Impact::Widened, &more_rows, |caller| {
                effect(caller) == Effect::MoreRows
            });
            let other_behaviour = format!("it may give more, as `{value}` has changed");
            self.add_with_impact(Impact::Widened, &other_behaviour, |caller| {
                effect(caller) == Effect::OtherBehaviour
            });
            // `users` already reports changed attributes for review, but not changed groups.
            if value.includes(&CallerValue::Groups) {
                let message = "it reads `caller.groups`, which has changed";
                self.add_with_impact(Impact::Review, message, |caller| {
                    caller.groups_differ() && effect(caller) == Effect::Uncertain
                });
            }
        }
    }

    fn add_lost_restriction(&mut self, restriction: &LostRestriction) {
        let LostRestriction {
            value,
            name,
            place,
            replacement,
            changed_condition,
        } = restriction;
        // A new condition in a response may guard new text, so it is not a certain loss.
        if name.is_none() && self.impact == Impact::Narrowed {
            return;
        }
        let location = place
            .as_ref()
            .map(|place| format!(" in {place}"))
            .unwrap_or_default();
        let [gain, loss] = ["no longer", "now"].map(|when| match name {
            Some(name) => format!("{when} only where `{name}` is `{value}`{location}"),
            None => format!("a condition on `{value}` {when} shapes what it says"),
        });
        if let Some((before, now)) = changed_condition {
            // An edit of a template is always reported for review, and no loss is certain.
            if self.impact == Impact::Widened {
                let gain = format!("it may give more, as a condition on `{value}` has changed");
                self.add_with_impact(Impact::Widened, &gain, |caller| {
                    caller.may_gain_by(before, now)
                });
            }
            return;
        }
        self.add(&gain, &loss, |caller| {
            !replacement
                .as_ref()
                .is_some_and(|now| caller.has_same_value(value, now))
        });
    }

    /// Adds the message `gain` or `loss`, depending on the direction of the comparison.
    fn add(&mut self, gain: &str, loss: &str, is_affected: impl Fn(&CallerPair) -> bool) {
        let is_gain = self.impact == Impact::Widened;
        let message = if is_gain { gain } else { loss };
        self.add_with_impact(self.impact, message, is_affected);
    }

    fn add_with_impact(
        &mut self,
        impact: Impact,
        message: &str,
        is_affected: impl Fn(&CallerPair) -> bool,
    ) {
        let callers = self.callers.iter().copied();
        let names = caller_names(callers.filter(|caller| is_affected(caller)));
        self.diff
            .add_for_callers(impact, self.subject, message, names);
    }
}

fn dependencies(flow: &Flow) -> Vec<Dependency> {
    flow.inputs
        .iter()
        .filter_map(|input| Dependency::of(input, flow))
        .collect()
}

/// Returns, for each access path to the permission, whether it refuses a read-only caller.
fn paths_need_writer<'a>(
    policy: &Policy<'a>,
    permission: Permission<'a>,
) -> impl Iterator<Item = bool> {
    let access_paths = policy.plan.access_paths(permission).into_iter();
    access_paths.map(|path| {
        path.requirements()
            .any(|requirement| *requirement == Requirement::WritingCaller)
    })
}

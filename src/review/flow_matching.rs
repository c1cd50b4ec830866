//! Finds the restrictions that a route has lost.
//!
//! A restriction is an input that the caller cannot choose: one of the caller's own values, or an
//! answer that a person gives. This file matches each flow of a route (a statement, a request field
//! or a template) to its counterpart in the other map, and then compares their inputs.

use super::arguments;
use super::caller_pair::Dependency;
use crate::call::ArgumentLocation;
use crate::dialect::lex::words_of;
use crate::plan::{
    CallerValue, ConditionTest, Destination, Flow, Input, InputSource, PathPiece, Plan, Route,
    ValueUse,
};

/// A use of a caller's value that the route no longer has in the same position.
#[derive(PartialEq)]
pub struct LostRestriction {
    pub value: CallerValue,
    /// The argument, field or column that the value filled. It is `None` for a template of the
    /// response or of a question.
    pub name: Option<String>,
    /// The part of the request, or the statement if the route has several.
    pub place: Option<String>,
    /// Another value of the caller that is now used in that position.
    pub replacement: Option<CallerValue>,
    /// The old condition, and a different condition on the same value that has replaced it.
    pub changed_condition: Option<(ConditionTest, Dependency)>,
}

/// One route under two maps, with each old flow matched to its new counterpart.
pub struct FlowMatching<'a> {
    before: &'a Route,
    after: &'a Route,
    old: Vec<FlowWithText<'a>>,
    new: Vec<FlowWithText<'a>>,
    /// For each flow in `old`, the index of its counterpart in `new`.
    counterparts: Vec<Option<usize>>,
}

/// A flow, with the text that helps to recognize it in the other map.
struct FlowWithText<'a> {
    flow: Flow<'a>,
    /// The text around the inputs of a statement or a path. If this text is unchanged, each input
    /// has kept its position.
    fixed_text: Option<String>,
}

impl<'a> FlowMatching<'a> {
    pub fn new(
        (before, old_plan): (&'a Route, &Plan),
        (after, new_plan): (&'a Route, &Plan),
    ) -> Self {
        // Most routes keep exactly the same SQL, and then its layout need not be normalized.
        let has_same_sql = statement_texts(before).eq(statement_texts(after));
        let old = flows_with_text(before, old_plan, has_same_sql);
        let new = flows_with_text(after, new_plan, has_same_sql);
        // Statements have no names, so the most similar ones are matched first.
        let similarity_tests: [fn(&FlowWithText, &FlowWithText) -> bool; 4] = [
            |one, other| one.fixed_text == other.fixed_text && one.sources().eq(other.sources()),
            |one, other| one.fixed_text == other.fixed_text,
            |one, other| one.target() == other.target(),
            |_, _| true,
        ];
        let mut counterparts = vec![None; old.len()];
        let mut is_taken = vec![false; new.len()];
        for is_similar in similarity_tests {
            for (flow, counterpart) in old.iter().zip(&mut counterparts) {
                if counterpart.is_some() {
                    continue;
                }
                let fits = |index: &usize| {
                    let candidate = &new[*index];
                    !is_taken[*index]
                        && flow.has_same_destination(candidate)
                        && is_similar(flow, candidate)
                };
                if let Some(index) = (0..new.len()).find(fits) {
                    *counterpart = Some(index);
                    is_taken[index] = true;
                }
            }
        }
        Self {
            before,
            after,
            old,
            new,
            counterparts,
        }
    }

    pub fn old_flows(&self) -> impl Iterator<Item = &Flow<'a>> {
        self.old.iter().map(|item| &item.flow)
    }

    pub fn new_flows(&self) -> impl Iterator<Item = &Flow<'a>> {
        self.new.iter().map(|item| &item.flow)
    }

    /// Returns the uses of the caller's values that the new route lacks, without duplicates.
    pub fn lost_restrictions(&self) -> Vec<LostRestriction> {
        let has_several_statements = self.old_flows().filter(|flow| is_statement(flow)).count() > 1;
        let mut lost = Vec::new();
        for (index, (old, new)) in self.pairs().enumerate() {
            for (input, replacement) in old.lost_inputs(new) {
                let Some(value) = input.caller_value() else {
                    continue;
                };
                if new.is_none() && self.has_only_dropped_a_statement(&old.flow, value) {
                    continue;
                }
                let changed_condition = match (&input.usage, replacement) {
                    (ValueUse::Tested(test), Some(now)) if is_other_condition(now, input) => {
                        Dependency::of(now, &old.flow).map(|now| (test.clone(), now))
                    }
                    _ => None,
                };
                let place = match old.flow.destination {
                    Destination::Statement(..) if has_several_statements => {
                        Some(format!("statement {}", index + 1))
                    }
                    Destination::Field(ArgumentLocation::Query, _) => Some("the query".into()),
                    Destination::Field(ArgumentLocation::Header, _) => Some("the headers".into()),
                    Destination::Field(ArgumentLocation::Body, _) => Some("the body".into()),
                    Destination::Uri(_) => Some("the URI".into()),
                    Destination::Condition => Some("a step's condition".into()),
                    _ => None,
                };
                let restriction = LostRestriction {
                    value: value.clone(),
                    name: old.flow.name_of(input).map(str::to_owned),
                    place,
                    replacement: replacement
                        .and_then(Input::caller_value)
                        .filter(|now| *now != value)
                        .cloned(),
                    changed_condition,
                };
                if !lost.contains(&restriction) {
                    lost.push(restriction);
                }
            }
        }
        lost
    }

    /// Returns the attributes without which a call used to fail, and now may succeed.
    pub fn attributes_no_longer_required(&self) -> Vec<&CallerValue> {
        let is_required = |flows: &[FlowWithText], value: &CallerValue| {
            let inputs = flows.iter().flat_map(|item| &item.flow.inputs);
            let mut uses = inputs
                .filter(|input| input.caller_value() == Some(value))
                .peekable();
            uses.peek().is_some() && uses.all(|input| input.usage == ValueUse::Written)
        };
        let mut values: Vec<_> = self
            .old_flows()
            .flat_map(|flow| &flow.inputs)
            .filter_map(Input::caller_value)
            .collect();
        values.sort();
        values.dedup();
        values.retain(|value| is_required(&self.old, value) && !is_required(&self.new, value));
        values
    }

    /// Returns the arguments that a person used to give, and whose values the agent may now choose,
    /// even under another name.
    pub fn arguments_taken_from_person(&self) -> Vec<&'a str> {
        let agent_has_more = arguments::added(self.before, self.after).next().is_some()
            || count_uses(&self.new, &InputSource::Request)
                > count_uses(&self.old, &InputSource::Request);
        let person_has_less = asked_arguments(self.after).count()
            < asked_arguments(self.before).count()
            || count_uses(&self.new, &InputSource::Person)
                < count_uses(&self.old, &InputSource::Person);
        let uses_of = |flows: &[FlowWithText], name| {
            let inputs = flows
                .iter()
                .filter(|item| item.is_outside_questions())
                .flat_map(|item| &item.flow.inputs);
            inputs.filter(|input| input.argument == Some(name)).count()
        };
        let is_taken = |name: &&'a str| {
            let is_sent = self.after.sent_params().any(|param| param.name == *name);
            let is_replaced = self
                .pairs()
                .flat_map(|(old, new)| old.lost_inputs(new))
                .any(|(input, replacement)| {
                    input.argument == Some(name)
                        && replacement.is_some_and(|new| new.source == InputSource::Request)
                });
            let is_asked_or_used_less = !asked_arguments(self.after).any(|asked| asked == *name)
                || uses_of(&self.new, *name) < uses_of(&self.old, *name);
            is_sent || is_replaced || (is_asked_or_used_less && person_has_less && agent_has_more)
        };
        asked_arguments(self.before).filter(is_taken).collect()
    }

    /// Returns the arguments that a pin used to fill, and whose values the caller may now choose,
    /// even under another name.
    pub fn arguments_taken_from_pins(&self) -> Vec<&'a str> {
        let is_taken = |name: &&'a str| {
            let mut lost = self.pairs().flat_map(|(old, new)| old.lost_inputs(new));
            self.after.sent_params().any(|param| param.name == *name)
                || lost.any(|(input, replacement)| {
                    input.argument == Some(name)
                        && replacement.is_some_and(|new| new.source == InputSource::Request)
                })
        };
        let pinned = self
            .before
            .params
            .iter()
            .filter(|param| param.pin().is_some());
        pinned
            .map(|param| param.name.as_str())
            .filter(is_taken)
            .collect()
    }

    /// Returns each old flow with its new counterpart, if it has one.
    fn pairs(&self) -> impl Iterator<Item = (&FlowWithText<'a>, Option<&FlowWithText<'a>>)> {
        let counterparts = self.counterparts.iter();
        let new_flows = counterparts.map(|index| index.map(|index| &self.new[index]));
        self.old.iter().zip(new_flows)
    }

    /// Whether the flow is a removed statement whose removal loses no restriction. A removed
    /// statement accesses no rows. It still matters if it guarded the others with `must_affect`, if it
    /// was a step, or if no remaining statement uses the value.
    fn has_only_dropped_a_statement(&self, removed: &Flow, value: &CallerValue) -> bool {
        let mut inputs = self
            .new_flows()
            .filter(|flow| is_statement(flow))
            .flat_map(|flow| &flow.inputs);
        let Destination::Statement(_, statement) = removed.destination else {
            return false;
        };
        !statement.must_affect
            && !statement.is_step
            && inputs.any(|input| input.caller_value() == Some(value))
    }
}

impl<'a> FlowWithText<'a> {
    /// Returns each input that the caller could not choose and that `new` lacks, together with the
    /// input that has replaced it.
    fn lost_inputs<'s>(
        &'s self,
        new: Option<&'s Self>,
    ) -> Vec<(&'s Input<'a>, Option<&'s Input<'a>>)> {
        let mut restrictions: Vec<_> = self
            .flow
            .inputs
            .iter()
            .filter(|input| self.is_restriction(input))
            .collect();
        let Some(new) = new else {
            return restrictions
                .into_iter()
                .map(|input| (input, None))
                .collect();
        };
        if self.fixed_text.is_some()
            && self.fixed_text == new.fixed_text
            && self.flow.inputs.len() == new.flow.inputs.len()
        {
            let positions = self.flow.inputs.iter().zip(&new.flow.inputs);
            let is_kept =
                |old: &Input, new: &Input| old.source == new.source && restricts_as_much(new, old);
            let changed =
                positions.filter(|(old, new)| self.is_restriction(old) && !is_kept(old, new));
            return changed.map(|(old, new)| (old, Some(new))).collect();
        }
        // Any new use can match an unknown or defaulted use, so those are matched last.
        restrictions.sort_by_key(|input| {
            (
                matches!(input.usage, ValueUse::Unknown | ValueUse::Defaulted),
                input.branches,
            )
        });
        let mut unmatched: Vec<_> = new
            .flow
            .inputs
            .iter()
            .filter(|input| new.is_restriction(input))
            .collect();
        // Leave only the restrictions that match no new input.
        restrictions.retain(|old| {
            let has_other_source =
                |input: &Input| input.argument == old.argument && input.source != old.source;
            let is_reassigned =
                old.argument.is_some() && new.flow.inputs.iter().any(has_other_source);
            let kept = unmatched
                .iter()
                .position(|input| input.source == old.source && restricts_as_much(input, old));
            match kept {
                Some(position) if !is_reassigned => {
                    unmatched.remove(position);
                    false
                }
                _ => true,
            }
        });
        // If a field has one input under both maps, the new input has replaced the old one.
        let replacement = match (&self.flow.inputs[..], &new.flow.inputs[..]) {
            ([old], [only]) if self.fixed_text.is_none() && old.usage == only.usage => Some(only),
            _ => None,
        };
        let with_replacement = |old| {
            // The only sign that a new condition guards the same text is its position among the
            // conditions on that value.
            let has_same_position = |candidate: &Input| {
                new.position_among_conditions(candidate) == self.position_among_conditions(old)
            };
            let other_condition = unmatched.iter().position(|candidate| {
                is_other_condition(candidate, old) && has_same_position(candidate)
            });
            let other_condition = other_condition.map(|position| unmatched.remove(position));
            (old, other_condition.or(replacement))
        };
        restrictions.into_iter().map(with_replacement).collect()
    }

    /// Returns the position of this input among the conditions on the same value, and the
    /// number of those conditions.
    fn position_among_conditions(&self, input: &Input) -> (Option<usize>, usize) {
        let is_condition = |candidate: &&Input| {
            candidate.source == input.source && matches!(candidate.usage, ValueUse::Tested(_))
        };
        let conditions = || self.flow.inputs.iter().filter(is_condition);
        (
            conditions().position(|candidate| std::ptr::eq(candidate, input)),
            conditions().count(),
        )
    }

    /// Whether the input restricts the call. The caller must be unable to choose it, and a value
    /// that is only shown back to its owner restricts nothing.
    fn is_restriction(&self, input: &Input) -> bool {
        let is_only_written = input.usage.is_direct() || input.usage == ValueUse::Defaulted;
        input.source != InputSource::Request && (self.flow.reaches_handler() || !is_only_written)
    }

    /// Whether the flow goes to the handler or the response, and not to a confirmation question.
    fn is_outside_questions(&self) -> bool {
        !matches!(self.flow.destination, Destination::Questions)
    }

    fn has_same_destination(&self, other: &Self) -> bool {
        match (&self.flow.destination, &other.flow.destination) {
            (
                Destination::Field(location, name),
                Destination::Field(other_location, other_name),
            ) => {
                let is_header = *location == ArgumentLocation::Header;
                location == other_location
                    && (name == other_name || (is_header && name.eq_ignore_ascii_case(other_name)))
            }
            (Destination::Uri(place), Destination::Uri(other_place)) => place == other_place,
            (Destination::Builtin(name), Destination::Builtin(other_name)) => name == other_name,
            (one, other) => std::mem::discriminant(one) == std::mem::discriminant(other),
        }
    }

    fn sources(&self) -> impl Iterator<Item = &InputSource> {
        self.flow.inputs.iter().map(|input| &input.source)
    }

    /// Returns the table that the statement writes to.
    fn target(&self) -> Option<&str> {
        if let Destination::Statement(_, statement) = self.flow.destination {
            statement.target.as_deref()
        } else {
            None
        }
    }
}

fn statement_texts(route: &Route) -> impl Iterator<Item = &str> {
    let sql = route.operation().sql().into_iter();
    sql.flat_map(|sql| &sql.statements)
        .map(|statement| statement.text.as_str())
}

fn flows_with_text<'a>(
    route: &'a Route,
    plan: &Plan,
    keeps_sql_layout: bool,
) -> Vec<FlowWithText<'a>> {
    let piece = |piece: &'a PathPiece| match piece {
        PathPiece::Text(text) => text.as_str(),
        PathPiece::Placeholder(_) => "{}",
    };
    let with_text = |flow: Flow<'a>| {
        let fixed_text = match &flow.destination {
            Destination::Statement(_, statement) if keeps_sql_layout => {
                Some(statement.text.clone())
            }
            Destination::Statement(sql, statement) => Some(words_of(
                &statement.text,
                plan.databases[sql.database].engine.dialect(),
            )),
            Destination::Path(pieces) => Some(pieces.iter().map(piece).collect()),
            Destination::Field(..)
            | Destination::Uri(_)
            | Destination::Builtin(_)
            | Destination::Condition
            | Destination::Errors
            | Destination::Response
            | Destination::Questions => None,
        };
        FlowWithText { flow, fixed_text }
    };
    route.flows().into_iter().map(with_text).collect()
}

/// Whether the new use restricts as much as the old one. A default, an `or` or a branch around a
/// value may let a different value through.
fn restricts_as_much(new: &Input, old: &Input) -> bool {
    match &old.usage {
        ValueUse::Listed | ValueUse::Written | ValueUse::Formatted => {
            new.usage.is_direct() && new.branches <= old.branches
        }
        // Adding or removing an `else` does not change the condition.
        ValueUse::Tested(old) => {
            let ValueUse::Tested(new) = &new.usage else {
                return false;
            };
            new.condition == old.condition && new.is_negated == old.is_negated
        }
        ValueUse::Defaulted | ValueUse::Unknown => true,
    }
}

/// Whether both inputs are conditions on the same value, and add text in the same way.
fn is_other_condition(new: &Input, old: &Input) -> bool {
    new.source == old.source
        && matches!((&new.usage, &old.usage), (ValueUse::Tested(new), ValueUse::Tested(old))
            if new.adds_text_when == old.adds_text_when && new.is_negated == old.is_negated)
}

fn count_uses(flows: &[FlowWithText], source: &InputSource) -> usize {
    flows
        .iter()
        .filter(|item| item.is_outside_questions())
        .flat_map(FlowWithText::sources)
        .filter(|other| *other == source)
        .count()
}

/// Returns the names of the arguments that a person is asked for.
fn asked_arguments(route: &Route) -> impl Iterator<Item = &str> {
    route
        .params
        .iter()
        .filter(|param| param.is_asked())
        .map(|param| param.name.as_str())
}

fn is_statement(flow: &Flow) -> bool {
    matches!(flow.destination, Destination::Statement(..))
}

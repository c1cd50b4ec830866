//! What held a route to its caller or to a person, and no longer does.

use super::arguments;
use super::caller_pair::Dependency;
use crate::call::ArgumentLocation;
use crate::compile::words_of;
use crate::plan::{
    CallerValue, ConditionTest, Destination, Flow, Input, InputSource, PathPiece, Plan, Route,
    ValueUse,
};

/// A use of a caller's value that is gone from its place.
#[derive(PartialEq)]
pub struct LostRestriction {
    pub value: CallerValue,
    /// The argument, field or column that it filled. Nothing for a template that shapes the answer or a question.
    pub name: Option<String>,
    /// Its statement, counted from 1, if the route has several.
    pub statement: Option<usize>,
    /// Another value of the caller that has taken its place.
    pub replacement: Option<CallerValue>,
    /// The condition that it was, and another condition on the same value that has taken its place.
    pub changed_condition: Option<(ConditionTest, Dependency)>,
}

/// One route as two maps have it, with each flow of the first matched to its counterpart.
pub struct FlowMatching<'a> {
    before: &'a Route,
    after: &'a Route,
    old: Vec<FlowWithText<'a>>,
    new: Vec<FlowWithText<'a>>,
    /// For each of `old`, an index into `new`.
    counterparts: Vec<Option<usize>>,
}

struct FlowWithText<'a> {
    flow: Flow<'a>,
    /// The text around the inputs of a statement or a path. While it stays, each input keeps its position.
    shape: Option<String>,
}

impl<'a> FlowMatching<'a> {
    pub fn new(
        (before, old_plan): (&'a Route, &Plan),
        (after, new_plan): (&'a Route, &Plan),
    ) -> Self {
        // Most routes keep their SQL to the letter, and then its layout need not be taken out.
        let has_same_sql = statement_texts(before).eq(statement_texts(after));
        let old = shaped_flows(before, old_plan, has_same_sql);
        let new = shaped_flows(after, new_plan, has_same_sql);
        // Statements have no names, so the most alike are matched first.
        let likenesses: [fn(&FlowWithText, &FlowWithText) -> bool; 4] = [
            |one, other| one.shape == other.shape && one.providers().eq(other.providers()),
            |one, other| one.shape == other.shape,
            |one, other| one.target() == other.target(),
            |_, _| true,
        ];
        let mut counterparts = vec![None; old.len()];
        let mut is_taken = vec![false; new.len()];
        for is_alike in likenesses {
            for (own, counterpart) in old
                .iter()
                .zip(&mut counterparts)
                .filter(|(_, found)| found.is_none())
            {
                let fits = |index: &usize| {
                    !is_taken[*index]
                        && own.has_place_of(&new[*index])
                        && is_alike(own, &new[*index])
                };
                *counterpart = (0..new.len()).find(fits);
                counterpart.iter().for_each(|index| is_taken[*index] = true);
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
        self.old.iter().map(|own| &own.flow)
    }

    pub fn new_flows(&self) -> impl Iterator<Item = &Flow<'a>> {
        self.new.iter().map(|own| &own.flow)
    }

    pub fn lost_restrictions(&self) -> Vec<LostRestriction> {
        let has_several = self.old_flows().filter(|flow| is_statement(flow)).count() > 1;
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
                    (ValueUse::Tested(test), Some(now)) if is_retest(now, input) => {
                        Some(test.clone()).zip(Dependency::of(now, &old.flow))
                    }
                    _ => None,
                };
                let pin = LostRestriction {
                    value: value.clone(),
                    name: old.flow.name_of(input).map(str::to_owned),
                    statement: (has_several && is_statement(&old.flow)).then_some(index + 1),
                    replacement: replacement
                        .and_then(Input::caller_value)
                        .filter(|now| *now != value)
                        .cloned(),
                    changed_condition,
                };
                lost.extend((!lost.contains(&pin)).then_some(pin));
            }
        }
        lost
    }

    /// The attributes without which a call used to fail, and now may not.
    pub fn attributes_no_longer_required(&self) -> Vec<&CallerValue> {
        let is_needed = |flows: &[FlowWithText], value: &CallerValue| {
            let inputs = flows.iter().flat_map(|own| &own.flow.inputs);
            let mut uses = inputs
                .filter(|input| input.caller_value() == Some(value))
                .peekable();
            uses.peek().is_some() && uses.all(|input| input.usage == ValueUse::Written)
        };
        let mut freed: Vec<_> = self
            .old_flows()
            .flat_map(|flow| &flow.inputs)
            .filter_map(Input::caller_value)
            .collect();
        freed.sort();
        freed.dedup();
        freed.retain(|value| is_needed(&self.old, value) && !is_needed(&self.new, value));
        freed
    }

    /// The arguments that a person gave, and whose values the agent may now choose under any name.
    pub fn arguments_taken_from_person(&self) -> Vec<&'a str> {
        let agent_has_more = arguments::added(self.before, self.after).next().is_some()
            || count_uses(&self.new, &InputSource::Request)
                > count_uses(&self.old, &InputSource::Request);
        let person_has_less = asked(self.after).count() < asked(self.before).count()
            || count_uses(&self.new, &InputSource::Person)
                < count_uses(&self.old, &InputSource::Person);
        let uses_of = |flows: &[FlowWithText], name| {
            let inputs = flows
                .iter()
                .filter(|own| own.is_acted_on())
                .flat_map(|own| &own.flow.inputs);
            inputs.filter(|input| input.argument == Some(name)).count()
        };
        let is_taken = |name: &&'a str| {
            let is_sent = self.after.sent_params().any(|param| param.name == *name);
            let is_replaced = self
                .pairs()
                .flat_map(|(old, new)| old.lost_inputs(new))
                .any(|(input, replacement)| {
                    input.argument == Some(name)
                        && replacement.is_some_and(|own| own.source == InputSource::Request)
                });
            let has_faded = !asked(self.after).any(|own| own == *name)
                || uses_of(&self.new, *name) < uses_of(&self.old, *name);
            is_sent || is_replaced || has_faded && person_has_less && agent_has_more
        };
        asked(self.before).filter(is_taken).collect()
    }

    fn pairs(&self) -> impl Iterator<Item = (&FlowWithText<'a>, Option<&FlowWithText<'a>>)> {
        self.old.iter().zip(
            self.counterparts
                .iter()
                .map(|index| index.map(|index| &self.new[index])),
        )
    }

    /// A statement that is gone reaches no row. It may have guarded the others, or have been the last to use the value.
    fn has_only_dropped_a_statement(&self, gone: &Flow, value: &CallerValue) -> bool {
        let mut inputs = self
            .new_flows()
            .filter(|flow| is_statement(flow))
            .flat_map(|flow| &flow.inputs);
        matches!(gone.destination, Destination::Statement(_, statement) if !statement.must_affect)
            && inputs.any(|input| input.caller_value() == Some(value))
    }
}

impl<'a> FlowWithText<'a> {
    /// Each input that the caller could not choose and that `new` lacks, with the input that has taken its place.
    fn lost_inputs<'s>(
        &'s self,
        new: Option<&'s Self>,
    ) -> Vec<(&'s Input<'a>, Option<&'s Input<'a>>)> {
        let mut guards: Vec<_> = self
            .flow
            .inputs
            .iter()
            .filter(|input| self.is_guard(input))
            .collect();
        let Some(new) = new else {
            return guards.into_iter().map(|input| (input, None)).collect();
        };
        if self.shape.is_some()
            && self.shape == new.shape
            && self.flow.inputs.len() == new.flow.inputs.len()
        {
            let positions = self.flow.inputs.iter().zip(&new.flow.inputs);
            let is_kept =
                |old: &Input, new: &Input| old.source == new.source && stands_for(new, old);
            let changed = positions.filter(|(old, new)| self.is_guard(old) && !is_kept(old, new));
            return changed.map(|(old, new)| (old, Some(new))).collect();
        }
        // Any use can stand for an unknown one, so those choose last.
        guards.sort_by_key(|input| {
            (
                matches!(input.usage, ValueUse::Unknown | ValueUse::Defaulted),
                input.branches,
            )
        });
        let mut free: Vec<_> = new
            .flow
            .inputs
            .iter()
            .filter(|input| new.is_guard(input))
            .collect();
        guards.retain(|old| {
            let has_other_provider =
                |own: &Input| own.argument == old.argument && own.source != old.source;
            let is_reassigned =
                old.argument.is_some() && new.flow.inputs.iter().any(has_other_provider);
            let kept = free
                .iter()
                .position(|own| own.source == old.source && stands_for(own, old));
            kept.filter(|_| !is_reassigned)
                .map(|position| free.remove(position))
                .is_none()
        });
        // A field with one input has only one place for it.
        let replacement = match (&self.flow.inputs[..], &new.flow.inputs[..]) {
            ([old], [only]) if self.shape.is_none() && old.usage == only.usage => Some(only),
            _ => None,
        };
        let with_successor = |old| {
            // Only its place among the tests of that value says that a new test guards the same text.
            let has_its_place =
                |own: &Input| new.place_among_tests(own) == self.place_among_tests(old);
            let retest = free
                .iter()
                .position(|own| is_retest(own, old) && has_its_place(own));
            let retest = retest.map(|position| free.remove(position));
            (old, retest.or(replacement))
        };
        guards.into_iter().map(with_successor).collect()
    }

    /// Which of its provider's tests this input is, and how many there are.
    fn place_among_tests(&self, input: &Input) -> (Option<usize>, usize) {
        let is_test =
            |own: &&Input| own.source == input.source && matches!(own.usage, ValueUse::Tested(_));
        let tests = || self.flow.inputs.iter().filter(is_test);
        (
            tests().position(|own| std::ptr::eq(own, input)),
            tests().count(),
        )
    }

    /// A value that is only shown back to its owner holds nothing.
    fn is_guard(&self, input: &Input) -> bool {
        let is_only_written = input.usage.is_direct() || input.usage == ValueUse::Defaulted;
        input.source != InputSource::Request && (self.flow.reaches_handler() || !is_only_written)
    }

    fn is_acted_on(&self) -> bool {
        !matches!(self.flow.destination, Destination::Questions)
    }

    fn has_place_of(&self, other: &Self) -> bool {
        match (&self.flow.destination, &other.flow.destination) {
            (Destination::Field(place, name), Destination::Field(other_place, other_name)) => {
                let is_header = *place == ArgumentLocation::Header;
                place == other_place
                    && (name == other_name || is_header && name.eq_ignore_ascii_case(other_name))
            }
            (Destination::Builtin(name), Destination::Builtin(other_name)) => name == other_name,
            (own, other) => std::mem::discriminant(own) == std::mem::discriminant(other),
        }
    }

    fn providers(&self) -> impl Iterator<Item = &InputSource> {
        self.flow.inputs.iter().map(|input| &input.source)
    }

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

fn shaped_flows<'a>(route: &'a Route, plan: &Plan, keeps_layout: bool) -> Vec<FlowWithText<'a>> {
    let piece = |piece: &'a PathPiece| match piece {
        PathPiece::Text(text) => text.as_str(),
        PathPiece::Placeholder(_) => "{}",
    };
    let shaped = |flow: Flow<'a>| {
        let shape = match &flow.destination {
            Destination::Statement(_, statement) if keeps_layout => Some(statement.text.clone()),
            Destination::Statement(sql, statement) => Some(words_of(
                &statement.text,
                plan.databases[sql.database].engine,
            )),
            Destination::Path(pieces) => Some(pieces.iter().map(piece).collect()),
            Destination::Field(..)
            | Destination::Builtin(_)
            | Destination::Response
            | Destination::Questions => None,
        };
        FlowWithText { flow, shape }
    };
    route.flows().into_iter().map(shaped).collect()
}

/// Whether the new use holds as much as the old. A default, an `or` or a branch around a value may let another in.
fn stands_for(new: &Input, old: &Input) -> bool {
    match &old.usage {
        ValueUse::Listed | ValueUse::Written | ValueUse::Formatted => {
            new.usage.is_direct() && new.branches <= old.branches
        }
        // An `else` that is added or removed leaves the test as it was.
        ValueUse::Tested(old) => {
            matches!(&new.usage, ValueUse::Tested(new) if new.condition == old.condition && new.is_negated == old.is_negated)
        }
        ValueUse::Defaulted | ValueUse::Unknown => true,
    }
}

/// Whether both are conditions on one value, which add text in the same way.
fn is_retest(new: &Input, old: &Input) -> bool {
    new.source == old.source
        && matches!((&new.usage, &old.usage), (ValueUse::Tested(new), ValueUse::Tested(old))
            if new.adds_text_when == old.adds_text_when && new.is_negated == old.is_negated)
}

fn count_uses(flows: &[FlowWithText], provider: &InputSource) -> usize {
    flows
        .iter()
        .filter(|own| own.is_acted_on())
        .flat_map(FlowWithText::providers)
        .filter(|own| *own == provider)
        .count()
}

fn asked(route: &Route) -> impl Iterator<Item = &str> {
    route
        .params
        .iter()
        .filter(|param| param.is_asked())
        .map(|param| param.name.as_str())
}

fn is_statement(flow: &Flow) -> bool {
    matches!(flow.destination, Destination::Statement(..))
}

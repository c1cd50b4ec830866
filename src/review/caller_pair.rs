//! One caller as two maps know them, and what a change of their values does where a route uses one.

use std::cell::OnceCell;
use std::sync::Arc;

use serde_json::Value;

use crate::call::items;
use crate::plan::{
    Caller, CallerValue, Condition, ConditionTest, Flow, Input, ValueUse, is_empty_value,
};

pub const ANYONE: &str = "anyone";

/// `to` is the map whose permissions are being gone through.
pub struct CallerPair {
    pub name: String,
    pub from: Option<Arc<Caller>>,
    pub to: Arc<Caller>,
    views: OnceCell<Views>,
}

/// What templates see as `caller` under each map, with the groups sorted.
struct Views {
    from: Value,
    to: Value,
    /// Another order counts, since templates see the groups in the order in which the map declares them.
    has_other_groups: bool,
}

/// One use that a permission makes of a caller's value.
#[derive(PartialEq)]
pub struct Dependency {
    pub value: CallerValue,
    pub usage: ValueUse,
    /// False if it is only shown to the caller or their person.
    pub reaches_handler: bool,
}

/// In rising order of danger.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    None,
    /// Nothing shows a gain, and nothing proves that there is none.
    Uncertain,
    /// The value selects rows, and has an item that it lacked.
    MoreRows,
    /// The route takes another course.
    OtherBehaviour,
}

impl CallerPair {
    pub fn new(name: String, from: Option<Arc<Caller>>, to: Arc<Caller>) -> Self {
        Self {
            name,
            from,
            to,
            views: OnceCell::new(),
        }
    }

    pub fn named(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    pub fn effect(&self, dependency: &Dependency) -> Effect {
        let Views {
            from,
            to,
            has_other_groups,
        } = self.views();
        match dependency.effect(from, to) {
            Effect::None if *has_other_groups && dependency.sees_order_of_groups() => {
                Effect::Uncertain
            }
            effect => effect,
        }
    }

    /// The effect of going from the second map back to the first.
    pub fn reverse_effect(&self, dependency: &Dependency) -> Effect {
        dependency.effect(&self.views().to, &self.views().from)
    }

    /// Whether they have a name in the map, and so may have stored tokens.
    pub fn is_user(&self) -> bool {
        self.to.name.as_ref().is_some_and(|name| !name.is_empty())
    }

    pub fn has_other_groups(&self) -> bool {
        self.views().has_other_groups
    }

    /// Whether a condition that has taken the place of another may give them more.
    pub fn may_gain_by(&self, before: &ConditionTest, now: &Dependency) -> bool {
        let Views {
            from,
            to,
            has_other_groups: _,
        } = self.views();
        // The holder of a JWT stands for many, whose other claims are not known.
        let is_known = self.is_user() || !self.to.rights.signed_in;
        let ValueUse::Tested(test) = &now.usage else {
            return true;
        };
        let outcomes = [(before, from), (test, to)]
            .map(|(test, view)| test.condition.evaluate(now.value.within(view)?));
        !is_known || now.effect_of_outcomes(test, outcomes) == Effect::OtherBehaviour
    }

    pub fn lacked(&self, value: &CallerValue) -> bool {
        value.within(&self.views().from).is_none()
    }

    /// Whether `now` holds just what `before` held, as it does when an attribute is renamed.
    pub fn has_same(&self, before: &CallerValue, now: &CallerValue) -> bool {
        // Null stands for any value that a JWT may claim.
        let earlier = before
            .within(&self.views().from)
            .filter(|value| !value.is_null());
        earlier.is_some() && earlier == now.within(&self.views().to)
    }

    fn views(&self) -> &Views {
        self.views.get_or_init(|| {
            let view = |caller: &Caller| serde_json::to_value(&caller.view).unwrap_or_default();
            let mut from = self.from.as_deref().map(view).unwrap_or_default();
            let mut to = view(&self.to);
            let has_other_groups = from["groups"] != to["groups"];
            for groups in [&mut from, &mut to]
                .into_iter()
                .filter_map(|view| view.get_mut("groups")?.as_array_mut())
            {
                groups.sort_by_cached_key(Value::to_string);
            }
            Views {
                from,
                to,
                has_other_groups,
            }
        })
    }
}

impl Dependency {
    /// Nothing unless the input is a value of the caller.
    pub fn of(input: &Input, flow: &Flow) -> Option<Self> {
        Some(Self {
            value: input.caller_value()?.clone(),
            usage: input.usage.clone(),
            reaches_handler: flow.reaches_handler(),
        })
    }

    fn sees_order_of_groups(&self) -> bool {
        self.value.includes(&CallerValue::Groups)
            && match &self.usage {
                ValueUse::Unknown => true,
                ValueUse::Tested(test) => !matches!(test.condition, Condition::Contains(_)),
                ValueUse::Listed
                | ValueUse::Written
                | ValueUse::Formatted
                | ValueUse::Defaulted => self.reaches_handler,
            }
    }

    fn effect_of_outcomes(&self, test: &ConditionTest, outcomes: [Option<bool>; 2]) -> Effect {
        match outcomes {
            [Some(before), Some(after)] if before == after => Effect::None,
            // In a request, the text that is left out may have been a filter.
            [Some(before), Some(_)]
                if test.adds_text_when == Some(before) && !self.reaches_handler =>
            {
                Effect::Uncertain
            }
            _ => Effect::OtherBehaviour,
        }
    }

    fn effect(&self, from: &Value, to: &Value) -> Effect {
        let old = self.value.within(from);
        let new = self.value.within(to);
        if old == new {
            return Effect::None;
        }
        match (&self.usage, old, new) {
            (ValueUse::Unknown, ..) => Effect::OtherBehaviour,
            (ValueUse::Tested(test), ..) => self.effect_of_outcomes(
                test,
                [old, new].map(|value| test.condition.evaluate(value?)),
            ),
            (ValueUse::Defaulted, ..) if self.reaches_handler => Effect::OtherBehaviour,
            (ValueUse::Defaulted, ..) => Effect::Uncertain,
            // The call now fails.
            (ValueUse::Listed | ValueUse::Written, _, None) => Effect::None,
            (_, Some(_), _) if !self.reaches_handler => Effect::Uncertain,
            // The call used to fail.
            (_, None, _) if !self.reaches_handler => Effect::OtherBehaviour,
            // Several values go together, and any of them may be a filter.
            _ if self.value.name().is_none() => Effect::OtherBehaviour,
            (_, None, _) => Effect::MoreRows,
            // A handler may take an empty value for no filter at all.
            (_, _, None) => Effect::OtherBehaviour,
            (ValueUse::Written | ValueUse::Formatted, _, Some(new)) if is_empty_value(new) => {
                Effect::OtherBehaviour
            }
            (_, Some(old), Some(new))
                if items(new).iter().any(|item| !items(old).contains(item)) =>
            {
                Effect::MoreRows
            }
            (_, Some(_), Some(_)) => Effect::Uncertain,
        }
    }
}

pub fn caller_names<'p>(people: impl IntoIterator<Item = &'p CallerPair>) -> Vec<String> {
    let people: Vec<_> = people.into_iter().collect();
    if people.iter().any(|person| !person.to.rights.signed_in) {
        vec![ANYONE.into()]
    } else {
        people
            .into_iter()
            .map(|person| person.name.clone())
            .collect()
    }
}

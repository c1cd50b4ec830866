//! One caller under both maps, and the effect that a change of the caller's values (name, groups
//! and attributes) has on a route that uses them.

use std::cell::OnceCell;
use std::sync::Arc;

use serde_json::Value;

use super::policy::Policy;
use crate::call::items;
use crate::plan::{
    Caller, CallerValue, Condition, ConditionTest, Flow, Input, IssuerKind, Permission, ValueUse,
    is_empty_value,
};

/// The name that reports give to an anonymous caller.
pub const ANYONE: &str = "anyone";

/// One caller as each of the two maps defines them.
pub struct CallerPair {
    pub name: String,
    /// The caller under the map that the comparison starts from, or `None` if that map has no such
    /// caller.
    pub from: Option<Arc<Caller>>,
    /// The caller under the map whose permissions are being examined.
    pub to: Arc<Caller>,
    /// Set for an outsider.
    pub issuer: Option<IssuerKind>,
    views: OnceCell<TemplateViews>,
}

/// The value that templates see as `caller` under each map, with the groups sorted.
struct TemplateViews {
    from: Value,
    to: Value,
    /// Whether the groups differed before they were sorted. A different order counts, because
    /// templates see the groups in the order in which the map declares them.
    groups_differ: bool,
}

/// One use that a permission makes of a caller's value.
#[derive(PartialEq)]
pub struct Dependency {
    pub value: CallerValue,
    pub usage: ValueUse,
    /// False if the value is only shown in the response or in a confirmation question.
    pub reaches_handler: bool,
}

/// The effect of a change of a caller's value, from the least dangerous to the most dangerous.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    None,
    /// There is no sign of a gain, but also no proof that there is none.
    Uncertain,
    /// The value selects rows, and it has a new item.
    MoreRows,
    /// The route behaves differently, for example because a template takes another branch.
    OtherBehaviour,
}

impl CallerPair {
    pub fn new(name: String, from: Option<Arc<Caller>>, to: Arc<Caller>) -> Self {
        Self {
            name,
            from,
            to,
            issuer: None,
            views: OnceCell::new(),
        }
    }

    pub fn with_name(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Returns the effect that the change of this caller's values has on one use of a value.
    pub fn effect(&self, dependency: &Dependency) -> Effect {
        let TemplateViews {
            from,
            to,
            groups_differ,
        } = self.views();
        match dependency.effect(from, to) {
            Effect::None if *groups_differ && dependency.depends_on_group_order() => {
                Effect::Uncertain
            }
            effect => effect,
        }
    }

    /// Returns the effect of the opposite change, from the map `to` back to the map `from`.
    pub fn reverse_effect(&self, dependency: &Dependency) -> Effect {
        dependency.effect(&self.views().to, &self.views().from)
    }

    /// Whether the caller may hold a read-only stored token, or allow a client only to read.
    pub fn may_have_read_only_token(&self) -> bool {
        self.is_user() || self.issuer == Some(IssuerKind::Provider)
    }

    fn is_user(&self) -> bool {
        self.to.name.as_ref().is_some_and(|name| !name.is_empty())
    }

    /// Whether the caller had the permission under the map `from`, whose policy is given.
    pub fn was_allowed(&self, policy: &Policy, permission: Permission) -> bool {
        self.from
            .as_ref()
            .is_some_and(|caller| policy.decide(permission, &caller.rights).is_ok())
    }

    pub fn groups_differ(&self) -> bool {
        self.views().groups_differ
    }

    /// Whether the caller may get more because the condition `now` has replaced `before`.
    pub fn may_gain_by(&self, before: &ConditionTest, now: &Dependency) -> bool {
        let TemplateViews {
            from,
            to,
            groups_differ: _,
        } = self.views();
        // The holder of a JWT represents many callers, whose other claims are unknown.
        let has_known_values = self.is_user() || !self.to.rights.signed_in;
        let ValueUse::Tested(test) = &now.usage else {
            return true;
        };
        let outcomes = [(before, from), (test, to)]
            .map(|(test, view)| test.condition.evaluate(now.value.within(view)?));
        !has_known_values || now.effect_of_outcomes(test, outcomes) == Effect::OtherBehaviour
    }

    /// Whether the caller had no such value under the map `from`.
    pub fn lacked_value(&self, value: &CallerValue) -> bool {
        value.within(&self.views().from).is_none()
    }

    /// Whether `now` has exactly the value that `before` had, as when an attribute is renamed.
    pub fn has_same_value(&self, before: &CallerValue, now: &CallerValue) -> bool {
        // Null represents any value that a JWT may claim.
        let earlier = before
            .within(&self.views().from)
            .filter(|value| !value.is_null());
        earlier.is_some() && earlier == now.within(&self.views().to)
    }

    fn views(&self) -> &TemplateViews {
        self.views.get_or_init(|| {
            let view = |caller: &Caller| serde_json::to_value(&caller.view).unwrap_or_default();
            let mut from = self.from.as_deref().map(view).unwrap_or_default();
            let mut to = view(&self.to);
            let groups_differ = from["groups"] != to["groups"];
            for view in [&mut from, &mut to] {
                if let Some(Value::Array(groups)) = view.get_mut("groups") {
                    groups.sort_by_cached_key(Value::to_string);
                }
            }
            TemplateViews {
                from,
                to,
                groups_differ,
            }
        })
    }
}

impl Dependency {
    /// Returns `None` unless the input is a value of the caller.
    pub fn of(input: &Input, flow: &Flow) -> Option<Self> {
        Some(Self {
            value: input.caller_value()?.clone(),
            usage: input.usage.clone(),
            reaches_handler: flow.reaches_handler(),
        })
    }

    fn depends_on_group_order(&self) -> bool {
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

    /// Returns the effect of a condition, given its outcome under each map. An outcome is `None` if
    /// it cannot be computed.
    fn effect_of_outcomes(&self, test: &ConditionTest, outcomes: [Option<bool>; 2]) -> Effect {
        match outcomes {
            [Some(before), Some(after)] if before == after => Effect::None,
            // The condition now only leaves out some text. That is mild in a response, but in a
            // request the text may have been a filter.
            [Some(before), Some(_)]
                if test.adds_text_when == Some(before) && !self.reaches_handler =>
            {
                Effect::Uncertain
            }
            _ => Effect::OtherBehaviour,
        }
    }

    /// Returns the effect on this use when a template's `caller` changes from `from` to `to`.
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
            // Several values are used together, and any of them may be a filter.
            _ if self.value.name().is_none() => Effect::OtherBehaviour,
            (_, None, _) => Effect::MoreRows,
            // A handler may treat an empty value as no filter at all.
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

/// Returns the names of the callers for a report. If one of them is anonymous, the only name is
/// `anyone`, which includes the others.
pub fn caller_names<'p>(callers: impl IntoIterator<Item = &'p CallerPair>) -> Vec<String> {
    let callers: Vec<_> = callers.into_iter().collect();
    if callers.iter().any(|caller| !caller.to.rights.signed_in) {
        vec![ANYONE.into()]
    } else {
        callers
            .into_iter()
            .map(|caller| caller.name.clone())
            .collect()
    }
}

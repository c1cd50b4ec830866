//! Expands the variables of a plan's pins.

use serde_json::Value;

use super::{Binding, Environment};
use crate::diagnostic::Report;
use crate::plan::{Param, Pin, Plan, is_empty_value};

/// Returns the text of each pin, in the plan's order. A pin that cannot be used is reported.
pub fn bind(plan: &Plan, environment: &mut Environment, report: &mut Report) -> Vec<Value> {
    let bind = |pin: &Pin| {
        let mut binding = Binding {
            name: &pin.source,
            environment,
            report,
        };
        let text = binding.expand(&pin.value)?.text();
        binding.usable(pin.value.span, checked(text.into(), pin, plan))
    };
    let values = plan.pins.iter().map(|pin| &**pin).map(bind);
    values.map(Option::unwrap_or_default).collect()
}

fn checked(value: Value, pin: &Pin, plan: &Plan) -> Result<Value, String> {
    // Many services treat an empty filter as no filter.
    if is_empty_value(&value) {
        return Err(format!("the pin `{}` is empty", pin.name));
    }
    let is_filled = |param: &&Param| param.pin().is_some_and(|its| its.index == pin.index);
    let params = plan.routes.iter().flat_map(|route| &route.params);
    match params
        .filter(is_filled)
        .find_map(|param| param.misfit(&value))
    {
        Some(problem) => Err(problem),
        None => Ok(value),
    }
}

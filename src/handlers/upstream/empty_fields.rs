//! Refuses a request in which a template makes an empty field out of an empty attribute.
//!
//! A route's requirements cover a field that is one attribute and nothing else. What any other template makes of
//! an attribute may depend on the arguments, and so shows only during the call.

use serde_json::{Value, json};

use crate::call::Failure;
use crate::handlers::Call;
use crate::handlers::render::Renderer;
use crate::plan::{Caller, CallerValue, Input, Param, Pattern, Template, Upstream, is_empty};

/// It stands in for each empty value. It is all digits, so that no change of case or type loses it.
const MARKER: &str = "7391846205";

pub async fn refuse(upstream: &Upstream, call: &Call<'_>) -> Result<(), Failure> {
    for leaf in upstream.text_fields().flat_map(|field| field.value.leaves()) {
        let Some(template) = leaf.templates().next() else { continue };
        let inputs = call.route.template_inputs(template);
        let is_read = |name: &str| {
            inputs.iter().filter_map(Input::caller_value).any(|own| own.includes(&CallerValue::named(name)))
        };
        for name in call.caller.attributes.keys().filter(|name| is_read(name) && has_gap_in(name, call)) {
            let value = render(leaf, call).await?;
            let is_left_out_on_purpose = value.is_null() && has_word(template, "none");
            if !is_empty(&value) || is_left_out_on_purpose {
                break;
            }
            if !has_word(template, "if") || writes_gap(leaf, name, call).await {
                return Err(Failure::UnusableAttribute(name.clone()));
            }
        }
    }
    Ok(())
}

/// A `from` argument may be emptier than its attribute: the text `[]` becomes a list.
fn has_gap_in(attribute: &str, call: &Call) -> bool {
    let filled = call.route.given(&call.args).filter(|(param, _)| param.attribute() == Some(attribute));
    filled.map(|(_, value)| value).chain(call.caller.attributes.get(attribute)).any(has_gap)
}

/// Renders it again with a marker in each empty place of the attribute. If the marker comes out, the field is empty
/// because of the attribute, and not because of a branch that was not taken. A failure leaves that in doubt.
async fn writes_gap(leaf: &Pattern, attribute: &str, call: &Call<'_>) -> bool {
    let mut attributes = call.caller.attributes.clone();
    attributes.shift_remove("name");
    attributes.entry(attribute).and_modify(|value| *value = marked(value));
    let Caller { name, rights, .. } = call.caller;
    let caller =
        call.snapshot.plan.groups.caller(name.as_deref().unwrap_or_default(), rights.groups.clone(), attributes);
    let argument = |(index, param): (usize, &Param)| {
        let value = call.args.given(index)?;
        Some(if param.attribute() == Some(attribute) { marked(value) } else { value.clone() })
    };
    let args = call.route.params.iter().enumerate().map(argument).collect();
    let again = render(leaf, &Call { caller: &caller, args, ..*call }).await;
    again.map_or(true, |value| value.to_string().contains(MARKER))
}

async fn render(leaf: &Pattern, call: &Call<'_>) -> Result<Value, Failure> {
    Ok(Renderer::for_request(call).fill(|values| values.value(leaf)).await?.unwrap_or_default())
}

fn has_word(template: &Template, wanted: &str) -> bool {
    let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
    template.sources().values().any(|text| text.split(is_separator).any(|word| word.eq_ignore_ascii_case(wanted)))
}

fn has_gap(value: &Value) -> bool {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().any(has_gap),
        Value::Object(members) if !members.is_empty() => members.values().any(has_gap),
        other => is_empty(other),
    }
}

fn marked(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => json!([MARKER]),
        Value::Array(items) => items.iter().map(marked).collect(),
        Value::Object(members) if members.is_empty() => json!({ MARKER: MARKER }),
        Value::Object(members) => members.iter().map(|(name, member)| (name, marked(member))).collect(),
        other if is_empty(other) => MARKER.into(),
        other => other.clone(),
    }
}

//! Refuses a request in which a template makes an empty field out of an empty attribute.
//!
//! A route's requirements cover a field that is one attribute and nothing else. What any other template makes of
//! an attribute may depend on the arguments, and so shows only during the call.

use serde_json::{Value, json};

use crate::call::Failure;
use crate::handlers::Call;
use crate::handlers::render::Renderer;
use crate::plan::{
    Caller, CallerValue, Input, Pattern, Template, Upstream, ValueUse, is_empty_value,
};

pub async fn refuse(upstream: &Upstream, call: &Call<'_>) -> Result<(), Failure> {
    for leaf in upstream
        .text_fields()
        .flat_map(|field| field.value.leaves())
    {
        let Some(template) = leaf.templates().next() else {
            continue;
        };
        let inputs = call.route.template_inputs(template);
        for (name, held) in call
            .caller
            .attributes
            .iter()
            .filter(|(name, _)| has_gap_in(name, call))
        {
            let attribute = CallerValue::named(name);
            let is_written = |input: &&Input| {
                !matches!(input.usage, ValueUse::Tested(_))
                    && input
                        .caller_value()
                        .is_some_and(|own| own.includes(&attribute))
            };
            if !inputs.iter().any(|input| is_written(&input)) {
                continue;
            }
            let value = render(leaf, call).await?;
            if !is_empty_value(&value) || value.is_null() && falls_back_to_none(template, held) {
                break;
            }
            let is_an_argument = inputs
                .iter()
                .filter(is_written)
                .any(|input| input.argument.is_some());
            if is_an_argument || depends_on_gaps(leaf, &value, (name, held), call).await {
                return Err(Failure::UnusableAttribute(name.clone()));
            }
        }
    }
    Ok(())
}

/// A `from` argument may be emptier than its attribute: the text `[]` becomes a list.
fn has_gap_in(attribute: &str, call: &Call) -> bool {
    let filled = call
        .route
        .argument_values(&call.args)
        .filter(|(param, _)| param.attribute() == Some(attribute));
    filled
        .map(|(_, value)| value)
        .chain(call.caller.attributes.get(attribute))
        .any(has_gap)
}

/// Renders it again without the attribute's empty parts, and then with a value in each. If both give the same
/// `value`, the field is empty for another reason, such as a branch that was not taken.
async fn depends_on_gaps(
    leaf: &Pattern,
    value: &Value,
    (attribute, held): (&str, &Value),
    call: &Call<'_>,
) -> bool {
    let Caller {
        name,
        rights,
        attributes,
        ..
    } = call.caller;
    for replacement in [without_gaps(held), Some(filled(held))] {
        let mut attrs = attributes.clone();
        attrs.retain(|key, _| key != "name" && key != attribute);
        attrs.extend(replacement.map(|own| (attribute.to_owned(), own)));
        let caller = call.snapshot.plan.groups.caller(
            name.as_deref().unwrap_or_default(),
            rights.groups.clone(),
            attrs,
        );
        let again = render(
            leaf,
            &Call {
                caller: &caller,
                args: call.args.clone(),
                ..*call
            },
        )
        .await;
        if again.ok().as_ref() != Some(value) {
            return true;
        }
    }
    false
}

async fn render(leaf: &Pattern, call: &Call<'_>) -> Result<Value, Failure> {
    Ok(Renderer::for_request(call)
        .fill(|values| values.value(leaf))
        .await?
        .unwrap_or_default())
}

/// Such a template leaves its field out on purpose. Beside an `else`, a null may also be a part of the attribute.
fn falls_back_to_none(template: &Template, held: &Value) -> bool {
    let has_fallback = |text: &String| {
        let text = text.replace(char::is_whitespace, "").to_ascii_lowercase();
        text.ends_with("ornone}}")
            || text.ends_with("elsenone}}") && !has_part(held, Value::is_null)
    };
    template.sources().values().any(has_fallback)
}

fn has_gap(value: &Value) -> bool {
    has_part(value, is_empty_value)
}

fn has_part(value: &Value, is_wanted: fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) if !items.is_empty() => {
            items.iter().any(|item| has_part(item, is_wanted))
        }
        Value::Object(members) if !members.is_empty() => {
            members.values().any(|member| has_part(member, is_wanted))
        }
        other => is_wanted(other),
    }
}

fn filled(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => json!(["1"]),
        Value::Array(items) => items.iter().map(filled).collect(),
        Value::Object(members) if members.is_empty() => json!({ "1": "1" }),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name, filled(member)))
            .collect(),
        other if is_empty_value(other) => json!("1"),
        other => other.clone(),
    }
}

/// An object loses its empty members. Any other value that has a gap is lost whole.
fn without_gaps(value: &Value) -> Option<Value> {
    let Value::Object(members) = value else {
        return (!has_gap(value)).then(|| value.clone());
    };
    let kept = members
        .iter()
        .filter_map(|(name, member)| Some((name.clone(), without_gaps(member)?)));
    Some(Value::Object(kept.collect())).filter(|kept| !has_gap(kept))
}

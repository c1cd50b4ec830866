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

pub async fn check(upstream: &Upstream, call: &Call<'_>) -> Result<(), Failure> {
    for leaf in upstream
        .text_fields()
        .flat_map(|field| field.value.leaves())
    {
        let Some(template) = leaf.templates().next() else {
            continue;
        };
        let inputs = call.route.template_inputs(template);
        for (name, attribute_value) in call
            .caller
            .attributes
            .iter()
            .filter(|(name, _)| attribute_has_empty_part(name, call))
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
            if !is_empty_value(&value)
                || value.is_null() && falls_back_to_none(template, attribute_value)
            {
                break;
            }
            let is_an_argument = inputs
                .iter()
                .filter(is_written)
                .any(|input| input.argument.is_some());
            if is_an_argument
                || is_caused_by_empty_parts(leaf, &value, (name, attribute_value), call).await
            {
                return Err(Failure::UnusableAttribute(name.clone()));
            }
        }
    }
    Ok(())
}

/// A `from` argument may be emptier than its attribute: the text `[]` becomes a list.
fn attribute_has_empty_part(attribute: &str, call: &Call) -> bool {
    let from_arguments = call
        .route
        .argument_values(&call.args)
        .filter(|(param, _)| param.attribute() == Some(attribute));
    from_arguments
        .map(|(_, value)| value)
        .chain(call.caller.attributes.get(attribute))
        .any(has_empty_part)
}

/// Renders it again without the attribute's empty parts, and then with a value in each. If both give the same
/// `value`, the field is empty for another reason, such as a branch that was not taken.
async fn is_caused_by_empty_parts(
    leaf: &Pattern,
    value: &Value,
    (attribute, attribute_value): (&str, &Value),
    call: &Call<'_>,
) -> bool {
    let Caller {
        name,
        rights,
        attributes,
        ..
    } = call.caller;
    for replacement in [
        remove_empty_parts(attribute_value),
        Some(fill_empty_parts(attribute_value)),
    ] {
        let mut attrs = attributes.clone();
        attrs.retain(|key, _| key != "name" && key != attribute);
        attrs.extend(replacement.map(|own| (attribute.to_owned(), own)));
        let caller = call.snapshot.plan.groups.caller(
            name.as_deref().unwrap_or_default(),
            rights.groups.clone(),
            attrs,
        );
        let rendered_again = render(
            leaf,
            &Call {
                caller: &caller,
                args: call.args.clone(),
                ..*call
            },
        )
        .await;
        if rendered_again.ok().as_ref() != Some(value) {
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
fn falls_back_to_none(template: &Template, attribute_value: &Value) -> bool {
    let has_fallback = |text: &String| {
        let text = text.replace(char::is_whitespace, "").to_ascii_lowercase();
        text.ends_with("ornone}}")
            || text.ends_with("elsenone}}") && !has_part(attribute_value, Value::is_null)
    };
    template.sources().values().any(has_fallback)
}

fn has_empty_part(value: &Value) -> bool {
    has_part(value, is_empty_value)
}

fn has_part(value: &Value, test: fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().any(|item| has_part(item, test)),
        Value::Object(members) if !members.is_empty() => {
            members.values().any(|member| has_part(member, test))
        }
        other => test(other),
    }
}

fn fill_empty_parts(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => json!(["1"]),
        Value::Array(items) => items.iter().map(fill_empty_parts).collect(),
        Value::Object(members) if members.is_empty() => json!({ "1": "1" }),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name, fill_empty_parts(member)))
            .collect(),
        other if is_empty_value(other) => json!("1"),
        other => other.clone(),
    }
}

/// An object loses its empty members. Any other value that has a gap is lost whole.
fn remove_empty_parts(value: &Value) -> Option<Value> {
    let Value::Object(members) = value else {
        return (!has_empty_part(value)).then(|| value.clone());
    };
    let kept = members
        .iter()
        .filter_map(|(name, member)| Some((name.clone(), remove_empty_parts(member)?)));
    Some(Value::Object(kept.collect())).filter(|kept| !has_empty_part(kept))
}

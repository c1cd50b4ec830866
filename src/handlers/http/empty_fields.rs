//! Refuses a request in which a template turns an empty attribute or an empty result into an empty
//! field. Many services treat an empty filter as no filter.
//!
//! A route's requirements already cover a field that consists of one attribute and nothing else.
//! The output of any other template may depend on the arguments, so it can only be checked during
//! the call.

use serde_json::{Value, json};

use crate::call::Failure;
use crate::handlers::Call;
use crate::handlers::render::Renderer;
use crate::plan::{
    Caller, CallerValue, Field, Input, Pattern, Template, Upstream, ValueUse, is_empty_value,
};

/// Fails if a field of the request is empty because one of the caller's attributes is empty.
pub async fn check(upstream: &Upstream, call: &Call<'_>) -> Result<(), Failure> {
    for leaf in upstream
        .text_fields()
        .filter(|field| !matches!(field.value, Pattern::Argument(_) | Pattern::Literal(_)))
        .flat_map(|field| field.value.leaves())
    {
        let Some(template) = leaf.templates().next() else {
            continue;
        };
        let inputs = call.route.template_inputs(template);
        for (name, attribute_value) in &call.caller.attributes {
            if !attribute_has_empty_part(name, call) {
                continue;
            }
            let attribute = CallerValue::named(name);
            let is_written = |input: &&Input| {
                !matches!(input.usage, ValueUse::Tested(_))
                    && input
                        .caller_value()
                        .is_some_and(|value| value.includes(&attribute))
            };
            if !inputs.iter().any(|input| is_written(&input)) {
                continue;
            }
            let value = render(leaf, call).await?;
            if !is_empty_value(&value)
                || (value.is_null() && falls_back_to_none(template, attribute_value))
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

/// Returns a parameter of a step's query string that an earlier result leaves empty.
pub async fn empty_filter_from_step<'u>(
    upstream: &'u Upstream,
    call: &Call<'_>,
) -> Result<Option<&'u Field>, Failure> {
    let needs_result = |template: &Template| {
        template.may_read_steps() && !falls_back_to_none(template, &Value::Bool(true))
    };
    for field in &upstream.query {
        for leaf in field.value.leaves() {
            if leaf.templates().any(needs_result) && is_empty_value(&render(leaf, call).await?) {
                return Ok(Some(field));
            }
        }
    }
    Ok(None)
}

/// Whether the attribute, or a `from` argument that it fills, has an empty part. The argument can
/// be empty when the attribute is not: the text `[]` becomes an empty list.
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

/// Whether the attribute's empty parts are the reason why the field is empty.
///
/// It renders the field again without those parts, and then with a value in each of them. If both
/// results equal `value`, the field is empty for another reason, such as a branch that was not
/// taken.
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
        if let Some(replacement) = replacement {
            attrs.insert(attribute.to_owned(), replacement);
        }
        let caller = call.snapshot.plan.groups.caller(
            name.as_deref().unwrap_or_default(),
            rights.groups.clone(),
            attrs,
        );
        let changed_call = Call {
            caller: &caller,
            args: call.args.clone(),
            ..*call
        };
        let rendered_again = render(leaf, &changed_call).await;
        if rendered_again.ok().as_ref() != Some(value) {
            return true;
        }
    }
    false
}

async fn render(leaf: &Pattern, call: &Call<'_>) -> Result<Value, Failure> {
    let renderer = Renderer::for_request(call);
    let value = renderer.fill(|renderer| renderer.value(leaf)).await?;
    Ok(value.unwrap_or_default())
}

/// Whether the template leaves its field out on purpose, by ending with `or none` or `else none`.
/// With `else none`, a null may also come from the attribute, so an attribute that contains a null
/// does not count.
fn falls_back_to_none(template: &Template, attribute_value: &Value) -> bool {
    let has_fallback = |text: &String| {
        let text = text.replace(char::is_whitespace, "").to_ascii_lowercase();
        text.ends_with("ornone}}")
            || (text.ends_with("elsenone}}") && !has_part(attribute_value, Value::is_null))
    };
    template.sources().values().any(has_fallback)
}

fn has_empty_part(value: &Value) -> bool {
    has_part(value, is_empty_value)
}

/// Whether any innermost part of the value passes the test. An empty list or object is such a part.
fn has_part(value: &Value, test: fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().any(|item| has_part(item, test)),
        Value::Object(members) if !members.is_empty() => {
            members.values().any(|member| has_part(member, test))
        }
        other => test(other),
    }
}

/// Returns the value with a sample value in each empty part.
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

/// Returns an object without its empty members. Returns `None` if no member remains, and for any
/// other value that has an empty part.
fn remove_empty_parts(value: &Value) -> Option<Value> {
    let Value::Object(members) = value else {
        return (!has_empty_part(value)).then(|| value.clone());
    };
    let kept = members
        .iter()
        .filter_map(|(name, member)| Some((name.clone(), remove_empty_parts(member)?)));
    let object = Value::Object(kept.collect());
    (!has_empty_part(&object)).then_some(object)
}

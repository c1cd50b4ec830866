//! `completion/complete` suggests values for an argument of a prompt or of a resource's template.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::RpcError;
use super::{Exchange, envelope};
use crate::call::{Argument, ArgumentValue, CallResult, write_json};
use crate::pipeline::{self, Context};
use crate::plan::{Completion, MAX_ROWS, Plan, Publication, PublicationKind, Route};

const MAX_VALUES: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Reference {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Resource { uri: String },
}

#[derive(Deserialize)]
struct PartialArgument {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct CompletionContext {
    #[serde(default)]
    arguments: BTreeMap<String, String>,
}

#[derive(Default)]
struct Suggestions {
    values: Vec<String>,
    is_truncated: bool,
}

pub async fn complete(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut Vec<u8>,
) -> Result<(), RpcError> {
    let plan = &cx.snapshot.plan;
    let params = &exchange.request.params;
    let (route, publication) =
        find_publication(plan, exchange, envelope::field(params.reference, "ref")?)?;
    let partial: PartialArgument = envelope::field(params.argument, "argument")?;
    let mut context: CompletionContext = envelope::field(params.context, "context")?;
    if let Err(refusal) = route.requirements.check(&exchange.caller.rights) {
        cx.record.tool = Some(publication.code.as_str().into());
        cx.record.fail(&refusal);
        return Err(RpcError::from_failure(&refusal, plan.project.language));
    }
    // Secret arguments are not passed on, because the route that makes the suggestions would
    // journal them.
    let is_secret = |name: &String| {
        route
            .params
            .iter()
            .any(|param| param.secret && param.name == *name)
    };
    context.arguments.retain(|name, _| !is_secret(name));
    // A client with a grant may not call that route itself, so it must not choose its arguments.
    if exchange.caller.has_grant() {
        let is_declared = |name: &String| route.sent_params().any(|param| param.name == *name);
        context.arguments.retain(|name, _| is_declared(name));
    }
    let completion = publication
        .completions
        .iter()
        .find(|completion| completion.argument == partial.name);
    let Suggestions {
        mut values,
        is_truncated,
    } = match completion {
        _ if is_secret(&partial.name) => Suggestions::default(),
        Some(completion) => from_route(cx, exchange, completion, &partial, context).await?,
        None => from_schema(route, &partial),
    };
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    let has_more = is_truncated || values.len() > MAX_VALUES;
    let shown = &values[..values.len().min(MAX_VALUES)];
    let mut completion = json!({ "values": shown, "hasMore": has_more });
    if !is_truncated {
        completion["total"] = values.len().into();
    }
    out.extend_from_slice(b"\"completion\":");
    write_json(out, &completion);
    Ok(())
}

fn find_publication<'p>(
    plan: &'p Plan,
    exchange: &Exchange,
    reference: Reference,
) -> Result<(&'p Route, &'p Publication), RpcError> {
    match reference {
        Reference::Prompt { name } => exchange
            .view
            .find(plan, PublicationKind::Prompt, &name)
            .ok_or(RpcError::UnknownPrompt(name)),
        Reference::Resource { uri } => plan
            .publications()
            .filter(|(route, _)| plan.is_in_toolset(route, exchange.view.toolset))
            .find(|(_, resource)| {
                resource
                    .uri
                    .as_ref()
                    .is_some_and(|template| template.text == uri)
            })
            .ok_or(RpcError::BadParam("ref")),
    }
}

fn from_schema(route: &Route, partial: &PartialArgument) -> Suggestions {
    let param = route.sent_params().find(|param| param.name == partial.name);
    let choices = param
        .and_then(|param| param.schema.json["enum"].as_array())
        .into_iter()
        .flatten();
    Suggestions {
        values: starting_with(&partial.value, choices.filter_map(as_text)),
        is_truncated: false,
    }
}

/// The route is called with the caller's rights. If the caller may not call it, there are no
/// suggestions.
async fn from_route(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    completion: &Completion,
    partial: &PartialArgument,
    context: CompletionContext,
) -> Result<Suggestions, RpcError> {
    let plan = &cx.snapshot.plan;
    let route = plan.route(completion.route);
    let mut texts = context.arguments;
    texts.remove(&partial.name);
    if let Some(name) = &completion.typed_text_argument {
        texts.insert(name.clone(), partial.value.clone());
    } else if route.has_row_limit() {
        texts.insert("limit".into(), MAX_ROWS.to_string());
    }
    texts.retain(|name, _| route.sent_params().any(|param| param.name == *name));
    if route
        .authorize(cx.snapshot.gate(), &exchange.caller.rights)
        .is_err()
    {
        return Ok(Suggestions::default());
    }
    let arguments = texts.into_iter().map(|(name, text)| Argument {
        name,
        location: None,
        value: ArgumentValue::Text(text),
    });
    let result = pipeline::run(cx, route, async |_| Ok(arguments.collect())).await;
    cx.record.end(&result);
    let reply = match result {
        Ok(CallResult::Done(reply)) if !reply.is_error() => reply,
        Err(failure) if failure.status() >= 429 => {
            return Err(RpcError::from_failure(&failure, plan.project.language));
        }
        // Half-typed text often fits no schema and finds no row.
        Ok(CallResult::Done(_)) | Err(_) => return Ok(Suggestions::default()),
        // Nobody is asked to confirm a call that only makes suggestions.
        Ok(CallResult::NeedsInput(_) | CallResult::Pending(_)) => return Ok(Suggestions::default()),
    };
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let rows = body
        .get("rows")
        .unwrap_or(&body)
        .as_array()
        .into_iter()
        .flatten();
    let values = rows.filter_map(|row| match (&completion.field, row) {
        (Some(field), row) => as_text(row.get(field)?),
        (None, Value::Object(members)) => as_text(members.values().next()?),
        (None, value) => as_text(value),
    });
    let prefix = if completion.typed_text_argument.is_some() {
        ""
    } else {
        &partial.value
    };
    Ok(Suggestions {
        values: starting_with(prefix, values),
        is_truncated: reply.truncation.is_some(),
    })
}

fn starting_with(prefix: &str, values: impl Iterator<Item = String>) -> Vec<String> {
    let prefix = prefix.to_lowercase();
    values
        .filter(|value| value.to_lowercase().starts_with(&prefix))
        .collect()
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

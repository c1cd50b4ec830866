//! `completion/complete`: values for an argument of a prompt or of a resource's template.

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
struct Typed {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Earlier {
    #[serde(default)]
    arguments: BTreeMap<String, String>,
}

#[derive(Default)]
struct Suggestions {
    values: Vec<String>,
    is_cut: bool,
}

pub async fn complete(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut Vec<u8>,
) -> Result<(), RpcError> {
    let (plan, params) = (&cx.snapshot.plan, &exchange.request.params);
    let (route, publication) = referred(plan, exchange, envelope::field(params.reference, "ref")?)?;
    let typed: Typed = envelope::field(params.argument, "argument")?;
    let mut earlier: Earlier = envelope::field(params.context, "context")?;
    if let Err(refusal) = route.requirements.check(&exchange.caller.rights) {
        cx.entry.tool = Some(publication.code.as_str().into());
        cx.entry.fail(&refusal);
        return Err(RpcError::from_failure(&refusal, plan.project.language));
    }
    // The other route would not know to keep them out of the journal.
    let is_secret = |name: &String| {
        route
            .params
            .iter()
            .any(|param| param.secret && param.name == *name)
    };
    earlier.arguments.retain(|name, _| !is_secret(name));
    let Suggestions { mut values, is_cut } = match publication
        .completions
        .iter()
        .find(|own| own.argument == typed.name)
    {
        _ if is_secret(&typed.name) => Suggestions::default(),
        Some(completion) => from_route(cx, exchange, completion, &typed, earlier).await?,
        None => from_schema(route, &typed),
    };
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    let mut completion = json!({ "values": values[..values.len().min(MAX_VALUES)], "hasMore": is_cut || values.len() > MAX_VALUES });
    if !is_cut {
        completion["total"] = values.len().into();
    }
    out.extend_from_slice(b"\"completion\":");
    write_json(out, &completion);
    Ok(())
}

fn referred<'p>(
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
            .find(|(_, own)| own.uri.as_ref().is_some_and(|own| own.text == uri))
            .ok_or(RpcError::BadParam("ref")),
    }
}

fn from_schema(route: &Route, typed: &Typed) -> Suggestions {
    let param = route.sent_params().find(|param| param.name == typed.name);
    let choices = param
        .and_then(|param| param.schema.json["enum"].as_array())
        .into_iter()
        .flatten();
    Suggestions {
        values: starting_with(&typed.value, choices.filter_map(as_text)),
        is_cut: false,
    }
}

/// The route is called as this caller, so one that they may not call suggests nothing.
async fn from_route(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    completion: &Completion,
    typed: &Typed,
    Earlier {
        arguments: mut texts,
    }: Earlier,
) -> Result<Suggestions, RpcError> {
    let plan = &cx.snapshot.plan;
    let route = plan.route(completion.route);
    texts.remove(&typed.name);
    match &completion.typed_as {
        Some(name) => texts.insert(name.clone(), typed.value.clone()),
        None => route
            .has_row_limit()
            .then(|| texts.insert("limit".into(), MAX_ROWS.to_string()))
            .flatten(),
    };
    texts.retain(|name, _| route.sent_params().any(|param| param.name == *name));
    if route
        .authorize(cx.snapshot.gate(), &exchange.caller.rights)
        .is_err()
    {
        return Ok(Suggestions::default());
    }
    let arguments = texts.into_iter().map(|(name, text)| Argument {
        name,
        place: None,
        value: ArgumentValue::Text(text),
    });
    let result = pipeline::run(cx, route, async |_| Ok(arguments.collect())).await;
    cx.entry.end(&result);
    let reply = match result {
        Ok(CallResult::Done(reply)) if !reply.is_error() => reply,
        Err(failure) if failure.status() >= 429 => {
            return Err(RpcError::from_failure(&failure, plan.project.language));
        }
        // Half-typed text often fits no schema and finds no row.
        Ok(CallResult::Done(_)) | Err(_) => return Ok(Suggestions::default()),
        // Nobody is asked to confirm a call that only makes suggestions.
        Ok(CallResult::NeedsInput(_)) => return Ok(Suggestions::default()),
    };
    let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let rows = answer
        .get("rows")
        .unwrap_or(&answer)
        .as_array()
        .into_iter()
        .flatten();
    let values = rows.filter_map(|row| match (&completion.field, row) {
        (Some(field), row) => as_text(row.get(field)?),
        (None, Value::Object(members)) => as_text(members.values().next()?),
        (None, value) => as_text(value),
    });
    let prefix = if completion.typed_as.is_some() {
        ""
    } else {
        &typed.value
    };
    Ok(Suggestions {
        values: starting_with(prefix, values),
        is_cut: reply.truncation.is_some(),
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

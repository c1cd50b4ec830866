//! Runs a published route for a request, with the confirmation that the client sent.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::era::Era;
use super::error::RpcError;
use super::{Exchange, cancellation, envelope, negotiation};
use crate::call::{
    Argument, ArgumentValue, CallResult, ConfirmationError, Failure, Problem, Reply, are_all_exact,
};
use crate::pipeline::{self, Consent, Context};
use crate::plan::{Limits, McpSettings, Publication, Route};

pub enum RawArguments<'a> {
    /// The text of a JSON object.
    Json(&'a str),
    /// The names and values of the variables in a URI.
    Texts(Vec<(String, String)>),
}

/// Runs the route and records its outcome. `routegate call` uses this too.
pub async fn run<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    publication: &'a Publication,
    sent: RawArguments<'_>,
) -> Result<CallResult, Failure> {
    let settings = &cx.snapshot.plan.mcp;
    cx.record.tool = Some(publication.code.as_str().into());
    cx.max_result = settings.max_result_of(publication);
    let result = pipeline::run(cx, route, async |limits| sent.read(route, settings, limits)).await;
    let result = result.and_then(|result| {
        // The protocol's response has a copy of the reply. That of a write must be sent anyway.
        if let (CallResult::Done(reply), false) = (&result, route.writes) {
            let has_two = publication.output.is_some() || reply.forwarded.is_some();
            cx.memory
                .take(reply.body.len() * if has_two { 2 } else { 1 })?;
        }
        Ok(result)
    });
    cx.record.end(&result);
    result
}

/// The outer error is one of the protocol. The inner result is that of the route.
pub async fn for_request<'a>(
    cx: &mut Context<'a>,
    exchange: &Exchange<'_>,
    (route, publication): (&'a Route, &'a Publication),
    sent: RawArguments<'_>,
) -> Result<Result<CallResult, Failure>, RpcError> {
    if exchange.era == Era::Modern {
        let params = &exchange.request.params;
        if !publication.questions.is_empty() {
            cx.consent = consent(exchange)?;
        } else if params.request_state.is_some() && params.input_responses.is_some() {
            // This answers a question that the route no longer has.
            cx.consent = Consent::Failed(ConfirmationError::InvalidState);
        }
    }
    let result =
        if exchange.is_sessionless_http && cancellation::is_watched_without_session(cx, route) {
            let id = exchange.request.id.get();
            let call = async |cx: &mut Context<'a>| run(cx, route, publication, sent).await;
            Box::pin(cancellation::run_without_session(cx, route, id, call))
                .await
                .ok_or(RpcError::Cancelled)?
        } else {
            run(cx, route, publication, sent).await
        };
    match result {
        // A client of 2025 sends no state, so a state that is not valid is no fault of its request.
        _ if exchange.era == Era::Legacy => Ok(result),
        Err(Failure::Confirmation(ConfirmationError::NoForms)) => Err(RpcError::NoForms),
        Err(invalid @ Failure::Confirmation(ConfirmationError::InvalidState)) => Err(
            RpcError::from_failure(&invalid, cx.snapshot.plan.project.language),
        ),
        result => Ok(result),
    }
}

/// Turns a failure into a protocol error, for a method whose result cannot report one.
pub fn require_success(result: Result<Reply, Failure>, cx: &Context) -> Result<Reply, RpcError> {
    let reply = result
        .map_err(|failure| RpcError::from_failure(&failure, cx.snapshot.plan.project.language))?;
    if reply.is_error() {
        let text = String::from_utf8_lossy(&reply.body).into();
        return Err(RpcError::Failed {
            text,
            is_internal: reply.status >= 500,
        });
    }
    Ok(reply)
}

fn consent(Exchange { request, .. }: &Exchange) -> Result<Consent, RpcError> {
    let capabilities: Value = envelope::field(request.meta.capabilities, "_meta")?;
    if !negotiation::shows_forms(&capabilities) {
        return Ok(Consent::Failed(ConfirmationError::NoForms));
    }
    let responses: BTreeMap<String, Map<String, Value>> =
        envelope::field(request.params.input_responses, "inputResponses")?;
    if request
        .params
        .input_responses
        .is_some_and(|json| !are_all_exact(json.get().as_bytes()))
    {
        return Err(RpcError::BadParam("inputResponses"));
    }
    let state = request
        .params
        .request_state
        .map(|state| envelope::text(state).ok_or(RpcError::BadParam("requestState")));
    Ok(Consent::Dialogue {
        state: state.transpose()?.map(Into::into),
        responses: responses
            .into_iter()
            .map(|(key, response)| (key, response.into()))
            .collect(),
    })
}

impl<'a> RawArguments<'a> {
    /// Takes the `arguments` of a request, which may be absent.
    pub fn json(arguments: Option<&'a RawValue>) -> Result<Self, RpcError> {
        match arguments {
            Some(arguments) if !envelope::is_object(arguments) => {
                Err(RpcError::BadParam("arguments"))
            }
            _ => Ok(Self::Json(
                arguments.map_or("{}", |arguments| arguments.get()),
            )),
        }
    }

    pub fn read(
        self,
        route: &Route,
        settings: &McpSettings,
        limits: Limits,
    ) -> Result<Vec<Argument>, Failure> {
        let size = match &self {
            Self::Json(json) => json.len(),
            Self::Texts(texts) => texts.iter().map(|(_, text)| text.len()).sum(),
        };
        let argument = |name, value| Argument {
            name,
            location: None,
            value,
        };
        match self {
            _ if size > limits.max_body => Err(Failure::BodyTooLarge {
                limit: limits.max_body,
            }),
            Self::Texts(texts) => Ok(texts
                .into_iter()
                .map(|(name, text)| argument(name, ArgumentValue::Text(text)))
                .collect()),
            Self::Json(json) if !are_all_exact(json.as_bytes()) => {
                Err(Failure::invalid("arguments", Problem::Inexact))
            }
            Self::Json(json) => {
                let members: Map<String, Value> = serde_json::from_str(json).map_err(|error| {
                    Failure::invalid("arguments", Problem::NotJson(error.to_string()))
                })?;
                Ok(members
                    .into_iter()
                    .map(|(name, value)| argument(name, ArgumentValue::Json(value)))
                    .filter(|argument| !settings.ignores(route, argument))
                    .collect())
            }
        }
    }
}

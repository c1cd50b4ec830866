//! Gets a person's confirmation before a route with `mcp.confirm` runs, on every transport.

mod form;
mod ticket;

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Map, Value, json};

use self::form::Answer;
use self::ticket::Ticket;
use super::invocation::PendingConfirmation;
use super::{Context, Invocation, arguments, data_tools};
use crate::call::{Args, Argument, ArgumentValue, ConfirmationError, Failure, Form};
use crate::handlers::{Call, Renderer};
use crate::plan::{Param, Route, digest};

const MASK: &str = "***";

/// How the transport can get a confirmation from the person behind a call.
#[derive(Clone, Default)]
pub enum Consent {
    #[default]
    NobodyToAsk,
    /// The caller is the person, and has confirmed the call. The values that a form would ask for
    /// are among the arguments.
    Given,
    /// The transport could not ask the person, or got no answer.
    Failed(ConfirmationError),
    /// The client shows forms. It sends back the state of the last form, and the person's answer.
    Dialogue {
        state: Option<String>,
        responses: Map<String, Value>,
    },
}

impl Consent {
    /// Takes the answers out of the arguments, if the caller is the person.
    pub(super) fn take_answers(
        &self,
        route: &Route,
        sent: &mut Vec<Argument>,
    ) -> Map<String, Value> {
        let is_answer = |argument: &mut Argument| {
            matches!(self, Self::Given)
                && route
                    .params
                    .iter()
                    .any(|param| param.is_asked() && param.name == argument.name)
        };
        let value = |given| match given {
            ArgumentValue::Json(value) => value,
            ArgumentValue::Text(text) => text.into(),
        };
        sent.extract_if(.., is_answer)
            .map(|answer| (answer.name, value(answer.value)))
            .collect()
    }
}

enum Progress {
    /// The person has accepted every question. The arguments include their answers.
    Confirmed(Args),
    Ask(Box<Form>),
}

/// Returns the question that a person must answer before the call can run. Returns `None` if there
/// is none left, and the invocation then has the person's answers among its arguments.
pub async fn next_question(
    cx: &mut Context<'_>,
    invocation: &mut Invocation,
) -> Result<Option<Box<Form>>, Failure> {
    let invalid_state = if cx.is_resumed {
        ConfirmationError::Outdated
    } else {
        ConfirmationError::InvalidState
    };
    let Some(pending) = invocation.confirmation.take() else {
        // A reload has removed the questions, and the answer to the one that was shown may be no.
        if cx.is_resumed || matches!(cx.consent, Consent::Failed(ConfirmationError::InvalidState)) {
            return Err(Failure::Confirmation(invalid_state));
        }
        return Ok(None);
    };
    // This is boxed, so that the future of a call with no questions stays small.
    let progress = Box::pin(advance(&cx.consent, invocation, &pending)).await;
    match progress.map_err(|failure| match failure {
        Failure::Confirmation(ConfirmationError::InvalidState) => {
            Failure::Confirmation(invalid_state)
        }
        other => other,
    })? {
        Progress::Ask(form) => {
            cx.record.end_with_question();
            Ok(Some(form))
        }
        Progress::Confirmed(args) => {
            let route = invocation.snapshot.plan.route(pending.route_id);
            if route.params.iter().any(Param::is_asked) {
                cx.record.args = Some(args.clone());
                invocation.args = args;
            }
            // An answer may name another object, so the rights are checked again.
            data_tools::authorize(invocation)?;
            Ok(None)
        }
    }
}

async fn advance(
    consent: &Consent,
    invocation: &Invocation,
    pending: &PendingConfirmation,
) -> Result<Progress, Failure> {
    let plan = &invocation.snapshot.plan;
    let call = Call {
        route: plan.route(pending.route_id),
        args: pending.args.clone(),
        ..invocation.as_call()
    };
    match consent {
        Consent::NobodyToAsk => Err(Failure::Confirmation(ConfirmationError::NobodyToAsk)),
        Consent::Failed(error) => Err(Failure::Confirmation(*error)),
        Consent::Given => arguments::with_answers(&call, call.route.questions(), &pending.answers)
            .map(Progress::Confirmed),
        Consent::Dialogue { state, responses } => {
            let dialogue = Dialogue {
                binding: vec![call.sender.into(), call.identity()].into(),
                call,
                running_route: invocation.route(),
            };
            match state {
                Some(state) => dialogue.resume(state, responses).await,
                None => {
                    dialogue
                        .ask(Ticket::new(plan.mcp.confirm_timeout), None)
                        .await
                }
            }
        }
    }
}

struct Dialogue<'a> {
    call: Call<'a>,
    /// Identifies the caller and the call. A ticket is valid only with the same binding.
    binding: Value,
    /// The route that will run. For `callExportProcedure`, this is the procedure's own route.
    running_route: &'a Route,
}

impl Dialogue<'_> {
    async fn resume(
        &self,
        state: &str,
        responses: &Map<String, Value>,
    ) -> Result<Progress, Failure> {
        let Call {
            snapshot, route, ..
        } = self.call;
        let key = snapshot.state.store().confirmation_key().await?;
        let ticket = Ticket::verify(state, key, &self.binding)
            .filter(|ticket| ticket.step < route.questions().len());
        let mut ticket = ticket.ok_or(Failure::Confirmation(ConfirmationError::InvalidState))?;
        let question = &route.questions()[ticket.step];
        if ticket.shown != self.fingerprint(&ticket).await?
            || snapshot
                .state
                .store()
                .is_confirmation_spent(&ticket.nonce)
                .await?
        {
            return Err(Failure::Confirmation(ConfirmationError::InvalidState));
        }
        let mut answers = ticket.answers.clone();
        match form::read(question, route, responses.get(&question.key)) {
            Answer::Accepted(more) => answers.extend(more),
            Answer::Unclear => return self.ask(ticket, None).await,
            Answer::Declined => {
                self.spend(&ticket).await?;
                return Err(Failure::Confirmation(ConfirmationError::Declined));
            }
        }
        match arguments::with_answers(&self.call, &route.questions()[..=ticket.step], &answers) {
            Err(answer_error) => self.ask(ticket, Some(answer_error)).await,
            Ok(args) if ticket.step + 1 == route.questions().len() => {
                self.spend(&ticket).await?;
                Ok(Progress::Confirmed(args))
            }
            Ok(_) => {
                ticket.step += 1;
                ticket.answers = answers;
                self.ask(ticket, None).await
            }
        }
    }

    /// Makes the form for the ticket's question. It includes what was wrong with the last answer.
    async fn ask(
        &self,
        mut ticket: Ticket,
        answer_error: Option<Failure>,
    ) -> Result<Progress, Failure> {
        let snapshot = self.call.snapshot;
        let question = &self.call.route.questions()[ticket.step];
        let (mut message, schema) = self.render(ticket.step, &ticket.answers).await?;
        ticket.shown = self.fingerprint(&ticket).await?;
        if let Some(answer_error) = answer_error {
            message = format!(
                "{message}\n\n{}",
                answer_error.message(snapshot.plan.project.language)
            );
        }
        let state = ticket.sign(
            snapshot.state.store().confirmation_key().await?,
            &self.binding,
        );
        snapshot.state.metrics.questions.fetch_add(1, Relaxed);
        Ok(Progress::Ask(Box::new(Form {
            key: question.key.clone(),
            is_yes_or_no: question.asks.is_empty(),
            message,
            schema,
            state,
        })))
    }

    /// Returns a question's message and the schema of its form. The message can use earlier
    /// answers.
    async fn render(
        &self,
        step: usize,
        answers: &Map<String, Value>,
    ) -> Result<(String, Value), Failure> {
        let Call {
            snapshot, route, ..
        } = self.call;
        let question = &route.questions()[step];
        let args = self.mask_secrets(&arguments::with_answers(
            &self.call,
            &route.questions()[..step],
            answers,
        )?);
        let call = Call { args, ..self.call };
        let message = Renderer::for_request(&call)
            .fill(|renderer| renderer.text(&question.message))
            .await?;
        Ok((
            message,
            form::schema(question, route, snapshot.plan.project.language),
        ))
    }

    /// The arguments are masked before the message is rendered. If the message's text were masked,
    /// an agent could hide any part of it by sending that part as a secret.
    fn mask_secrets(&self, args: &Args) -> Args {
        let route = self.call.route;
        let is_not_secret = |name: &String| {
            self.running_route
                .params
                .iter()
                .any(|param| param.name == *name && !param.secret)
        };
        let mask_member = |(name, value): (&String, &Value)| {
            let shown = if is_not_secret(name) {
                value.clone()
            } else {
                MASK.into()
            };
            (name.clone(), shown)
        };
        let mask = |(index, param): (usize, &Param)| match args.given(index)? {
            _ if param.secret => Some(MASK.into()),
            Value::Object(passed_on) if route.data_tool().is_some() && param.name == "args" => {
                Some(passed_on.iter().map(mask_member).collect())
            }
            value => Some(value.clone()),
        };
        route.params.iter().enumerate().map(mask).collect()
    }

    /// Returns a digest of every question so far, as the person sees it.
    async fn fingerprint(&self, ticket: &Ticket) -> Result<String, Failure> {
        let mut shown = Vec::new();
        for step in 0..=ticket.step {
            shown.push(self.render(step, &ticket.answers).await?);
        }
        Ok(hex::encode(digest(json!(shown).to_string())))
    }

    async fn spend(&self, ticket: &Ticket) -> Result<(), Failure> {
        let is_first = self
            .call
            .snapshot
            .state
            .store()
            .spend_confirmation(&ticket.nonce, ticket.expires)
            .await?;
        if is_first {
            Ok(())
        } else {
            Err(Failure::Confirmation(ConfirmationError::InvalidState))
        }
    }
}

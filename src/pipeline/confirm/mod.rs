//! Gets a person's word before a route with `mcp.confirm` runs. Every door passes here.

mod form;
mod ticket;

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Map, Value, json};

use self::form::Response;
use self::ticket::Ticket;
use super::{Context, arguments};
use crate::call::{Args, Argument, ArgumentValue, Failure, Form, Unconfirmed};
use crate::handlers::{Call, Renderer};
use crate::plan::{Param, Route, digest};

const MASK: &str = "***";

/// What the door knows of the person behind a call.
#[derive(Default)]
pub enum Consent {
    #[default]
    NobodyToAsk,
    /// The caller is the person, and has said yes. What a form would ask for is among the arguments.
    Given,
    NoForms,
    /// The client shows forms. It sends back the state and the response of the last one.
    Dialogue {
        state: Option<String>,
        responses: Map<String, Value>,
    },
}

impl Consent {
    /// Takes the answers out of the arguments, where the caller is the person.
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

/// The call's arguments with the person's answers, once every question has been accepted.
pub async fn obtain(
    cx: &Context<'_>,
    call: Call<'_>,
    answers: Map<String, Value>,
) -> Result<Args, Failure> {
    match &cx.consent {
        Consent::NobodyToAsk => Err(Failure::Unconfirmed(Unconfirmed::NobodyToAsk)),
        Consent::NoForms => Err(Failure::Unconfirmed(Unconfirmed::NoForms)),
        Consent::Given => arguments::with_answers(&call, call.route.questions(), &answers),
        Consent::Dialogue { state, responses } => {
            let dialogue = Dialogue {
                binding: json!([call.sender, call.identity()]),
                call,
                runs: cx.entry.route,
            };
            match state {
                Some(state) => dialogue.resume(state, responses).await,
                None => Err(dialogue
                    .ask(Ticket::new(cx.snapshot.plan.mcp.confirm_timeout), None)
                    .await?),
            }
        }
    }
}

struct Dialogue<'a> {
    call: Call<'a>,
    binding: Value,
    /// Behind `callExportProcedure`, the procedure's own route.
    runs: Option<&'a Route>,
}

impl Dialogue<'_> {
    async fn resume(&self, state: &str, responses: &Map<String, Value>) -> Result<Args, Failure> {
        let Call {
            snapshot, route, ..
        } = self.call;
        let key = snapshot.state.store().confirmation_key().await?;
        let ticket = Ticket::verified(state, key, &self.binding)
            .filter(|ticket| ticket.step < route.questions().len());
        let mut ticket = ticket.ok_or(Failure::Unconfirmed(Unconfirmed::InvalidState))?;
        let question = &route.questions()[ticket.step];
        if ticket.shown != self.fingerprint(&ticket).await?
            || snapshot
                .state
                .store()
                .is_confirmation_spent(&ticket.nonce)
                .await?
        {
            return Err(Failure::Unconfirmed(Unconfirmed::InvalidState));
        }
        let mut answers = ticket.answers.clone();
        match form::read(question, route, responses.get(&question.key)) {
            Response::Accepted(more) => answers.extend(more),
            Response::Unclear => return Err(self.ask(ticket, None).await?),
            Response::Declined => {
                return self
                    .spend(&ticket)
                    .await
                    .and(Err(Failure::Unconfirmed(Unconfirmed::Declined)));
            }
        }
        match arguments::with_answers(&self.call, &route.questions()[..=ticket.step], &answers) {
            Err(misfit) => Err(self.ask(ticket, Some(misfit)).await?),
            Ok(args) if ticket.step + 1 == route.questions().len() => {
                self.spend(&ticket).await.map(|()| args)
            }
            Ok(_) => {
                (ticket.step, ticket.answers) = (ticket.step + 1, answers);
                Err(self.ask(ticket, None).await?)
            }
        }
    }

    /// The failure that carries the ticket's question to the client, with what was wrong in the last answer.
    async fn ask(&self, mut ticket: Ticket, misfit: Option<Failure>) -> Result<Failure, Failure> {
        let snapshot = self.call.snapshot;
        let question = &self.call.route.questions()[ticket.step];
        let (mut message, schema) = self.shown(ticket.step, &ticket.answers).await?;
        ticket.shown = self.fingerprint(&ticket).await?;
        if let Some(misfit) = misfit {
            message = format!(
                "{message}\n\n{}",
                misfit.message(snapshot.plan.project.language)
            );
        }
        let state = ticket.signed(
            snapshot.state.store().confirmation_key().await?,
            &self.binding,
        );
        snapshot.state.metrics.questions.fetch_add(1, Relaxed);
        Ok(Failure::Unconfirmed(Unconfirmed::Asking(Box::new(Form {
            key: question.key.clone(),
            is_yes_or_no: question.asks.is_empty(),
            message,
            schema,
            state,
        }))))
    }

    /// A question's message, which sees the earlier answers, and its form.
    async fn shown(
        &self,
        step: usize,
        answers: &Map<String, Value>,
    ) -> Result<(String, Value), Failure> {
        let Call {
            snapshot, route, ..
        } = self.call;
        let question = &route.questions()[step];
        let args = self.masked(&arguments::with_answers(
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

    /// Before the message is made. Masking its text would let an agent blank out any part, by sending that as a secret.
    fn masked(&self, args: &Args) -> Args {
        let route = self.call.route;
        let is_open = |name: &String| {
            self.runs
                .iter()
                .flat_map(|own| &own.params)
                .any(|own| own.name == *name && !own.secret)
        };
        let mask = |(index, param): (usize, &Param)| match args.given(index)? {
            _ if param.secret => Some(MASK.into()),
            Value::Object(passed_on) if route.data_tool().is_some() && param.name == "args" => {
                Some(
                    passed_on
                        .iter()
                        .map(|(name, value)| {
                            (
                                name,
                                if is_open(name) {
                                    value.clone()
                                } else {
                                    MASK.into()
                                },
                            )
                        })
                        .collect(),
                )
            }
            value => Some(value.clone()),
        };
        route.params.iter().enumerate().map(mask).collect()
    }

    /// Of every question so far.
    async fn fingerprint(&self, ticket: &Ticket) -> Result<String, Failure> {
        let mut shown = Vec::new();
        for step in 0..=ticket.step {
            shown.push(self.shown(step, &ticket.answers).await?);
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
            Err(Failure::Unconfirmed(Unconfirmed::InvalidState))
        }
    }
}

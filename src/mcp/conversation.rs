//! A call during which the gateway may send messages: its progress, and questions for a person.
//!
//! A call that asks runs in rounds, as it does in the modern era. Each round is admitted under the
//! map of that moment. Between rounds the call holds no permit and no snapshot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::elicitation::Interview;
use super::envelope::{self, Body, Message, Request};
use super::era::Era;
use super::error::RpcError;
use super::session::Session;
use super::{
    Client, Exchange, Outbox, ResponseBody, Transport, ViewChoice, cancellation, failure_response,
    progress, respond, write_error,
};
use crate::call::{ConfirmationError, Failure, Form, ProgressSender};
use crate::memory::Account;
use crate::pipeline::{self, Consent, Context, WaitRecord};
use crate::plan::Caller;
use crate::runtime::Snapshot;

/// A permit may be freed on another replica, so a call that waits for one has to ask again.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// A request that has been admitted and has not run yet. It borrows nothing, so it can run while its
/// response is being streamed.
pub struct Conversation {
    call: Call,
    start: Start,
}

struct Call {
    message: Box<[u8]>,
    era: Era,
    revision: Option<&'static str>,
    choice: ViewChoice,
    session: Option<Session>,
    /// If not, the client gets only the response. Its session can still cancel the call.
    can_stream: bool,
    is_sessionless_http: bool,
    idempotency_key: Option<String>,
    /// The request's account, which goes on counting the message while a person is asked.
    memory: Account,
}

/// What the first round takes over from the request.
struct Start {
    snapshot: Arc<Snapshot>,
    caller: Arc<Caller>,
    request_id: String,
}

/// The response that ends a conversation.
pub struct Ending {
    pub status: u16,
    pub body: ResponseBody,
    pub retry_after: Option<String>,
}

enum Round {
    Ended(Ending),
    Asks(Box<Form>, Box<WaitRecord>),
}

impl Conversation {
    /// Whether the request calls a route, and may have more to send than its response.
    pub(super) fn is_needed(exchange: &Exchange, session: Option<&Session>) -> bool {
        let Exchange { request, .. } = exchange;
        (session.is_some() || request.progress_token().is_some())
            && matches!(
                &*request.method,
                "tools/call" | "prompts/get" | "resources/read"
            )
    }

    /// The conversation takes over the request's record.
    pub(super) fn new(
        cx: &mut Context,
        client: &Client,
        exchange: &Exchange,
        session: Option<&Session>,
        message: &[u8],
        can_stream: bool,
    ) -> Self {
        cx.record.is_silent = true;
        Self {
            call: Call {
                message: message.into(),
                era: exchange.era,
                revision: exchange.revision,
                choice: client.choice.clone(),
                session: session.cloned(),
                can_stream,
                is_sessionless_http: exchange.is_sessionless_http,
                idempotency_key: cx.idempotency_key.clone(),
                memory: cx.memory.clone(),
            },
            start: Start {
                snapshot: cx.snapshot.clone(),
                caller: client.caller.clone(),
                request_id: cx.record.id.clone(),
            },
        }
    }

    /// Runs the call. Every message that comes before the response is in `outbox` when this returns.
    /// `release` frees the request's permits. It is called before the first wait for a person.
    pub async fn run(
        self,
        transport: &impl Transport,
        outbox: &Outbox,
        release: impl FnOnce(),
    ) -> Ending {
        let Self { call, start } = self;
        let state = start.snapshot.state.clone();
        let language = start.snapshot.plan.project.language;
        let Ok(Body::Single(Message::Request(request))) = envelope::read(&call.message) else {
            unreachable!("a conversation is made from a request");
        };
        let rounds = Rounds {
            call: &call,
            request: &request,
            transport,
            outbox,
        };
        let running = async {
            let Some(token) = request.progress_token().filter(|_| call.can_stream) else {
                return rounds.run(start, release, None).await;
            };
            let (sender, updates) = ProgressSender::channel();
            let running = Box::pin(rounds.run(start, release, Some(sender)));
            progress::report(token.get(), updates, outbox, running).await
        };
        let mailbox = &state.store().mailbox;
        tokio::select! {
            // The cancellation comes first, so that an answer cannot overtake it.
            biased;
            () = cancellation::requested(mailbox, call.session.as_ref(), request.id.get()) => {
                let mut body = Vec::new();
                write_error(Some(request.id), &RpcError::Cancelled, language, &mut body);
                Ending { status: 200, body: body.into(), retry_after: None }
            }
            ending = running => ending,
        }
    }
}

struct Rounds<'a, T> {
    call: &'a Call,
    request: &'a Request<'a>,
    transport: &'a T,
    outbox: &'a Outbox,
}

impl<T: Transport> Rounds<'_, T> {
    async fn run(
        &self,
        start: Start,
        release: impl FnOnce(),
        progress: Option<ProgressSender>,
    ) -> Ending {
        let mut interview = None;
        let mut round = self.first(start, &progress, &mut interview).await;
        if let Round::Asks(..) = round {
            release();
        }
        loop {
            let (form, wait) = match round {
                Round::Ended(ending) => return ending,
                Round::Asks(form, wait) => (*form, wait),
            };
            let consent = match (&mut interview, &self.call.session) {
                (Some(interview), Some(session)) => {
                    let live = self.transport.live();
                    interview.ask(form, session, live, self.outbox).await
                }
                _ => Consent::NobodyToAsk,
            };
            round = Box::pin(self.next(consent, wait, &progress)).await;
        }
    }

    async fn first(
        &self,
        start: Start,
        progress: &Option<ProgressSender>,
        interview: &mut Option<Interview>,
    ) -> Round {
        let mut cx = self.context(&start.snapshot, progress);
        cx.record.id = start.request_id;
        cx.record.route = start.snapshot.plan.served_endpoint();
        cx.record.caller = Some(start.caller.clone());
        if self.call.session.is_some() && self.call.can_stream {
            cx.consent = Consent::Dialogue {
                state: None,
                responses: Default::default(),
            };
        }
        let result = self.respond(&mut cx, &start.caller).await;
        if let Ok(Round::Asks(..)) = result {
            *interview = Some(Interview::begin(&cx));
        }
        self.conclude(&mut cx, result)
    }

    /// A refusal would throw the person's answer away, so the call waits for its turn. Each try is
    /// checked afresh, because a reload or a cancellation may come meanwhile.
    async fn next(
        &self,
        consent: Consent,
        mut wait: Box<WaitRecord>,
        progress: &Option<ProgressSender>,
    ) -> Round {
        let answered = Instant::now();
        loop {
            let consent = self.unless_cancelled(consent.clone()).await;
            let has_answer = matches!(consent, Consent::Dialogue { .. });
            wait.resume();
            let snapshot = self.transport.live().snapshot();
            let mut cx = self.context(&snapshot, progress);
            cx.consent = consent;
            cx.is_resumed = true;
            let responding = async {
                let endpoint = self.transport.endpoint(&mut cx)?;
                let admission = pipeline::admit(&mut cx, endpoint).await?;
                self.respond(&mut cx, &admission.caller).await
            };
            let result = responding.await;
            let may_wait = |timeout| has_answer && answered.elapsed() < timeout;
            if !cx.refused_turn.is_some_and(may_wait) {
                return self.conclude(&mut cx, result);
            }
            wait = WaitRecord::after(&cx).into();
            cx.record.is_silent = true;
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }

    /// Lets a cancellation that another replica has accepted end the call before its answer counts.
    async fn unless_cancelled(&self, consent: Consent) -> Consent {
        if let (Consent::Dialogue { .. }, Some(session)) = (&consent, &self.call.session) {
            let state = self.transport.live().snapshot().state.clone();
            let check = cancellation::catch_up(state.store(), session, self.request.id.get());
            if check.await.is_err() {
                return Consent::Failed(ConfirmationError::Unanswered);
            }
        }
        consent
    }

    fn context<'s>(
        &'s self,
        snapshot: &'s Arc<Snapshot>,
        progress: &Option<ProgressSender>,
    ) -> Context<'s> {
        let mut cx = self.transport.context(snapshot);
        cx.idempotency_key.clone_from(&self.call.idempotency_key);
        cx.progress.clone_from(progress);
        cx.memory = self.call.memory.clone();
        cx.record.rpc = Some(self.request.method.to_string().into());
        cx
    }

    async fn respond(&self, cx: &mut Context<'_>, caller: &Caller) -> Result<Round, Failure> {
        let exchange = Exchange {
            request: self.request,
            caller,
            view: self.call.choice.view(&cx.snapshot.plan)?,
            era: self.call.era,
            revision: self.call.revision,
            announces_changes: false,
            is_sessionless_http: self.call.is_sessionless_http,
        };
        let mut body = ResponseBody::default();
        let responded = respond(cx, &exchange, &mut body).await;
        Ok(match responded.form {
            Some(form) => Round::Asks(form, WaitRecord::after(cx).into()),
            None => Round::Ended(Ending {
                status: responded.status,
                body,
                retry_after: cx.record.retry_after.take(),
            }),
        })
    }

    /// The response may already be a stream, so a failure of the endpoint is a JSON-RPC error.
    fn conclude(&self, cx: &mut Context, result: Result<Round, Failure>) -> Round {
        cx.record.end(&result);
        result.unwrap_or_else(|failure| {
            let language = cx.snapshot.plan.project.language;
            Round::Ended(Ending {
                status: failure.status(),
                body: failure_response(&self.call.message, &failure, language).into(),
                retry_after: failure.retry_after(),
            })
        })
    }
}

//! The handlers, which do a route's work after a call has passed every check.

mod builtin;
mod console;
mod data;
mod detached;
mod event_log;
mod forward;
mod health;
mod http;
mod metrics;
pub mod outcome;
mod page;
mod render;
mod respond;
pub mod result_size;
mod result_view;
pub mod secrets;
mod sql;
pub mod steps;
pub mod undo;

pub use data::{ObjectPreview, can_replay_reply, canonical_arguments, preview_object};
pub use detached::run_to_its_end;
pub use page::Cursors;
pub use render::Renderer;
pub use respond::respond;
#[cfg(any(fuzzing, test))]
pub use sql::fuzz;

use std::sync::Arc;

use serde_json::Value;

use crate::call::{Args, Failure, ProgressSender, Reply, Variables};
use crate::limits::{Permit, Traffic};
use crate::memory::Account;
use crate::plan::{
    Caller, DEFAULT_ROWS, Deadline, Handler, Limits, Object, Outgoing, Route, SourceId,
};
use crate::runtime::Snapshot;
use crate::sources::sql::{Job, QueryResult, Transaction};
use crate::store::WriteOutcome;
use crate::writes::rows::Recording;

/// A call that is allowed, and whose arguments have been checked.
pub struct Call<'a> {
    pub snapshot: &'a Arc<Snapshot>,
    pub route: &'a Route,
    pub caller: &'a Caller,
    /// The caller's name, or the address of an anonymous caller.
    pub sender: &'a str,
    /// The call's `X-Request-Id`, which is also its id in the journal. It is empty until the call
    /// runs.
    pub request_id: &'a str,
    pub args: Args,
    pub limits: Limits,
    pub deadline: Deadline,
    pub memory: &'a Account,
    /// The most text in the result, if this is a call of a tool.
    pub max_result: Option<usize>,
    /// The call's place at its source, once it has one.
    pub source_permit: Option<&'a Permit<'a>>,
    /// Whether a handler that cannot roll its writes back must not send them.
    pub is_dry_run: bool,
    /// This is set if the caller has asked for progress.
    pub progress: Option<&'a ProgressSender>,
    /// This is set while one of the route's steps runs.
    pub step: Option<StepContext<'a>>,
}

/// What differs between the steps of one call.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    variables: &'a Variables,
    writes: bool,
    position: steps::Position,
}

/// A handler's successful response, and what the handler has changed.
pub struct HandlerOutput {
    pub reply: Reply,
    pub effect: Effect,
    /// If the reply is a page, these let it end at an earlier row.
    pub cursors: Option<Box<Cursors>>,
}

/// What a handler has changed.
pub enum Effect {
    None,
    /// A database write whose transaction is still open. Dropping it rolls the write back.
    Uncommitted(Transaction),
    /// A write that has taken effect and cannot be rolled back, such as one at an upstream.
    Permanent,
    /// A write that cannot be rolled back, and that is not known to have taken effect.
    Uncertain,
    /// Writes that cannot be rolled back, and a database write that may still be.
    Staged(Box<steps::StagedWrite>),
}

pub async fn handle(call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    match &call.route.handler {
        Handler::Sql(statements) => sql::run(statements, call).await,
        // These futures are large. Boxing them keeps the future of every other call small.
        Handler::Http(request) => Box::pin(http::run(request, call)).await,
        Handler::Forward(request) => Box::pin(forward::run(request, call)).await,
        Handler::Steps(all) => Box::pin(steps::run(all, call, Variables::default())).await,
        Handler::Builtin(which) => Box::pin(builtin::run(*which, call)).await,
        Handler::RespondOnly => Ok(Reply::empty().into()),
    }
}

/// Returns the request as text for a dry run, with the secrets redacted. Nothing is sent.
pub async fn describe_request(
    request: Outgoing<'_>,
    call: &Call<'_>,
    secrets: &[String],
) -> Result<String, Failure> {
    match request {
        Outgoing::Http(upstream) => http::describe(upstream, call, secrets).await,
        Outgoing::Forward(request) => forward::describe(request, call, secrets).await,
    }
}

impl From<WriteOutcome> for Effect {
    fn from(outcome: WriteOutcome) -> Self {
        match outcome {
            WriteOutcome::Made => Self::Permanent,
            WriteOutcome::Unknown => Self::Uncertain,
            WriteOutcome::NotMade | WriteOutcome::Replayed => Self::None,
        }
    }
}

impl From<Reply> for HandlerOutput {
    fn from(reply: Reply) -> Self {
        Self {
            reply,
            effect: Effect::None,
            cursors: None,
        }
    }
}

impl<'a> Call<'a> {
    /// Returns a value that is equal for two calls exactly when they have the same route and the
    /// same arguments.
    pub fn identity(&self) -> Value {
        let mut arguments: Value = self
            .route
            .argument_values(&self.args)
            .map(|(param, value)| (&param.name, value.clone()))
            .collect();
        arguments.sort_all_objects();
        Value::Array(vec![self.route.key.as_str().into(), arguments])
    }

    /// Returns the business object that the call's tool works on. Returns `None` if the route is
    /// not such a tool, or if no object has the given name.
    pub fn object(&self) -> Option<&'a Object> {
        if !self.route.data_tool()?.names_an_object() {
            return None;
        }
        let data = self.snapshot.plan.data.as_ref()?;
        Some(&data.objects[data.find(self.text("name")?)?])
    }

    /// Whether the request that is being sent is a write. In a writing route, a step may only read.
    fn writes(&self) -> bool {
        self.step.map_or(self.route.writes, |step| step.writes)
    }

    /// Returns what a request has changed once it has succeeded.
    fn effect_of_request(&self) -> Effect {
        if self.writes() {
            Effect::Permanent
        } else {
            Effect::None
        }
    }

    /// Returns the traffic of one of the route's sources.
    fn traffic_of(&self, source: SourceId) -> Option<&'a Traffic> {
        let mut sources = self.snapshot.traffic[self.route.id].iter();
        Some(&sources.find(|(used, _)| *used == source)?.1)
    }

    /// Runs a job of the route's own SQL. For a writer, it also returns the open transaction.
    async fn run_sql(&self, job: Job) -> Result<(QueryResult, Option<Transaction>), Failure> {
        let database = &self.snapshot.databases[job.sql.database];
        let timing = &self.snapshot.read_timings[self.route.id];
        if let Some(result) = database.read_shared(&job, timing).await? {
            return Ok((result, None));
        }
        if let Some(permit) = self.source_permit {
            permit.wait_for_turn(self.deadline).await?;
        }
        if let Some(recording) = self.recording() {
            // This future is boxed, so that the future of other calls stays small.
            let (result, transaction) = Box::pin(recording.run(database, job)).await?;
            return Ok((result, Some(transaction)));
        }
        database.run(job, timing).await
    }

    /// Returns `None` if the route records no rows.
    fn recording(&self) -> Option<Recording<'a>> {
        Recording::of(self.route, self.caller, self.request_id, self.deadline)
    }

    /// Returns the value of an argument, or null if it is absent.
    fn argument(&self, name: &str) -> &Value {
        self.route
            .argument(&self.args, name)
            .unwrap_or(&Value::Null)
    }

    /// Returns the trimmed text of an argument, or `None` if it is absent or blank.
    fn text(&self, name: &str) -> Option<&str> {
        self.argument(name)
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty())
    }

    /// Returns the size of JSON beyond which no row can reach the caller, and so need not be read.
    fn enough_bytes(&self) -> Option<usize> {
        self.max_result
            .filter(|_| !self.route.writes && self.route.returns_handler_result())
    }

    fn limit(&self) -> usize {
        self.argument("limit")
            .as_u64()
            .map_or(DEFAULT_ROWS, |limit| limit as usize)
    }
}

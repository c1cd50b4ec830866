//! What a route does once a call has passed every check.

mod builtin;
mod console;
mod data;
mod event_log;
mod metrics;
mod render;
mod respond;
mod sql;
mod upstream;

pub use data::may_be_shown_again;
pub use render::Renderer;
pub use respond::respond;
pub use upstream::describe_request;

use serde_json::{Value, json};

use crate::call::{Args, Failure, Reply};
use crate::plan::{Caller, DEFAULT_ROWS, Deadline, Handler, Limits, Object, Route};
use crate::runtime::Snapshot;
use crate::sources::sql::Transaction;

/// A call that is allowed, with its arguments checked.
pub struct Call<'a> {
    pub snapshot: &'a Snapshot,
    pub route: &'a Route,
    pub caller: &'a Caller,
    /// The caller's name, or a stranger's address.
    pub sender: &'a str,
    pub args: Args,
    pub limits: Limits,
    pub deadline: Deadline,
}

pub struct Handled {
    pub reply: Reply,
    pub effect: Effect,
}

/// What a handler has changed.
pub enum Effect {
    None,
    Uncommitted(Transaction),
    /// At an upstream, where nothing can take it back.
    Made,
}

pub async fn handle(call: &Call<'_>) -> Result<Handled, Failure> {
    match &call.route.handler {
        Handler::Sql(statements) => sql::run(statements, call).await,
        // Boxed, so that every call does not carry the room that these need.
        Handler::Http(request) => Box::pin(upstream::run(request, call)).await,
        Handler::Builtin(which) => Box::pin(builtin::run(*which, call)).await,
        Handler::RespondOnly => Ok(Reply::empty().into()),
    }
}

impl From<Reply> for Handled {
    fn from(reply: Reply) -> Self {
        Self {
            reply,
            effect: Effect::None,
        }
    }
}

impl<'a> Call<'a> {
    /// The same for two calls exactly when they are of one route with the same arguments.
    pub fn identity(&self) -> Value {
        let mut arguments: Value = self
            .route
            .argument_values(&self.args)
            .map(|(param, value)| (&param.name, value.clone()))
            .collect();
        arguments.sort_all_objects();
        json!([self.route.key, arguments])
    }

    /// The business object that its tool works on. Nothing for another route, or a name that is no object's.
    pub fn object(&self) -> Option<&'a Object> {
        self.route
            .data_tool()
            .filter(|tool| tool.names_an_object())?;
        let data = self.snapshot.plan.data.as_ref()?;
        Some(&data.objects[data.position(self.text("name")?)?])
    }

    /// Null if it is absent.
    fn argument(&self, name: &str) -> &Value {
        self.route
            .argument(&self.args, name)
            .unwrap_or(&Value::Null)
    }

    /// Nothing if it is absent or blank.
    fn text(&self, name: &str) -> Option<&str> {
        self.argument(name)
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty())
    }

    fn limit(&self) -> usize {
        self.argument("limit")
            .as_u64()
            .map_or(DEFAULT_ROWS, |limit| limit as usize)
    }
}

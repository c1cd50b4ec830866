//! What a route does once a call has passed every check.

mod builtin;
mod render;
mod respond;
mod sql;
mod upstream;

pub use respond::respond;

use serde_json::{Value, json};

use crate::backends::Transaction;
use crate::call::{Args, Failure, Reply};
use crate::plan::{Caller, Deadline, Handler, Limits, Route};
use crate::runtime::Snapshot;

/// A call that is allowed, with its arguments checked.
pub struct Call<'a> {
    pub snapshot: &'a Snapshot,
    pub route: &'a Route,
    pub caller: &'a Caller,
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
    let reply = match &call.route.handler {
        Handler::Sql(statements) => return sql::run(statements, call).await,
        Handler::Http(request) => return upstream::run(request, call).await,
        Handler::Builtin(which) => builtin::run(*which, call)?,
        Handler::Nothing => Reply::empty(),
    };
    Ok(Handled { reply, effect: Effect::None })
}

impl Call<'_> {
    /// The same for two calls exactly when they are of one route with the same arguments.
    pub fn identity(&self) -> Value {
        let mut arguments: Value =
            self.route.given(&self.args).map(|(param, value)| (&param.name, value.clone())).collect();
        arguments.sort_all_objects();
        json!([self.route.key, arguments])
    }

    fn argument(&self, name: &str) -> Option<&Value> {
        self.args.given(self.route.params.iter().position(|param| param.name == name)?)
    }
}

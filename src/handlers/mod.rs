//! What a route does once a call has passed every check.

mod builtin;
mod respond;
mod sql;

pub use respond::respond;

use std::sync::Arc;

use serde_json::Value;

use crate::backends::sqlite::Transaction;
use crate::call::{Failure, Reply};
use crate::plan::{Caller, Deadline, Handler, Limits, Route};
use crate::runtime::Snapshot;

/// A call that is allowed, with its arguments checked.
pub struct Call<'a> {
    pub snapshot: &'a Snapshot,
    pub route: &'a Route,
    pub caller: &'a Caller,
    /// In the order of the route's params; an absent one is null.
    pub args: Arc<[Value]>,
    pub limits: Limits,
    pub deadline: Deadline,
}

/// A handler's result. What it wrote lasts only once `uncommitted` is committed.
pub struct Handled {
    pub reply: Reply,
    pub uncommitted: Option<Transaction>,
}

pub async fn handle(call: &Call<'_>) -> Result<Handled, Failure> {
    let reply = match &call.route.handler {
        Handler::Sql(statements) => return sql::run(statements, call).await,
        Handler::Builtin(which) => builtin::run(*which, call)?,
        Handler::Nothing => Reply::empty(),
    };
    Ok(Handled { reply, uncommitted: None })
}

impl Call<'_> {
    fn argument(&self, name: &str) -> Option<&Value> {
        self.args.get(self.route.params.iter().position(|param| param.name == name)?)
    }
}

//! The kinds of handler, and the facts that each kind must provide about itself.
//!
//! Other code calls the methods of [`Operation`] and never names a kind. The only exceptions are
//! the compiler, which builds a [`Handler`], and `handlers::handle`, which runs it.

mod builtin;
mod forward;
mod http;
mod respond_only;
mod sql;
mod steps;

pub use builtin::{Builtin, ConsoleTask, InboxTask};

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use self::respond_only::RespondOnly;
use crate::plan::{
    Flow, Forward, Outgoing, Plan, Route, Shape, SourceId, Sql, Step, Steps, Upstream,
};

/// The part of a route that does the work.
pub enum Handler {
    /// The route has `respond` and nothing else.
    RespondOnly,
    Sql(Arc<Sql>),
    Http(Box<Upstream>),
    Forward(Box<Forward>),
    Steps(Box<Steps>),
    Builtin(Builtin),
}

/// What the pipeline, the linter and the review need to know about a handler.
///
/// No method has a default, so a new kind of handler must implement all of them.
pub trait Operation {
    /// Returns the sources that the handler uses. Calls queue at each, and a write to any of them
    /// expires the route's cached responses.
    fn sources(&self, plan: &Plan) -> Vec<SourceId>;

    /// Returns the sources that the handler may change, if its route writes.
    fn written_sources(&self, plan: &Plan) -> Vec<SourceId>;

    /// Returns when the handler's changes become permanent, if its route writes.
    fn write_effect(&self, plan: &Plan) -> WriteEffect;

    /// Returns what `--dry-run` does instead of a real call.
    fn dry_run(&self, plan: &Plan) -> DryRun<'_>;

    /// Returns how a write through `route` can be undone.
    fn undo_method(&self, route: &Route, plan: &Plan) -> UndoMethod;

    /// Returns the kind of the handler's result, before `respond` shapes it.
    fn result(&self) -> ResultKind;

    /// Returns where the handler sends the arguments and the caller's values.
    fn flows<'a>(&'a self, route: &'a Route) -> Vec<Flow<'a>>;

    /// Whether the handler uses the argument at this index directly, without a template.
    fn uses_argument(&self, index: usize) -> bool;

    /// Returns a value that changes when the handler's behaviour changes, and stays the same when
    /// only the layout of the map changes. `diff` compares it, so it must cover every field.
    fn fingerprint(&self, route: &Route, plan: &Plan) -> Value;

    /// Returns each `sql` section that the handler runs. The lint rules and `lint --connect` check
    /// them.
    fn sql(&self) -> Vec<&Arc<Sql>>;

    /// Returns each HTTP request that the handler sends. The lint rules and the access rules check
    /// them.
    fn requests(&self) -> Vec<&Upstream>;

    /// Returns each request that the handler sends to another MCP server. `server-drift` checks them.
    fn forwards(&self) -> Vec<&Forward>;

    /// Returns the handler's steps. The lint rules and `diff` check their conditions and messages.
    fn steps(&self) -> &[Step];
}

/// When the changes of a handler become permanent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteEffect {
    /// The handler changes nothing anywhere.
    ReadsOnly,
    /// The handler returns an open transaction, which the pipeline commits after every other step.
    Transactional,
    /// The handler returns an open transaction, but the database may commit a part of it earlier.
    MayCommitEarly,
    /// The change is permanent once the handler has run. If the handler fails, its failure reports
    /// whether the change may have been made.
    Irreversible,
    /// The handler sends irreversible writes between its other work, and may return an open
    /// transaction too. It must run to its end, and its failure reports which writes were sent.
    Staged { may_commit_early: bool },
}

/// What a dry run does for a handler.
pub enum DryRun<'a> {
    /// The handler runs, and its transaction is rolled back. The pipeline refuses the dry run if a
    /// rollback might leave a change behind.
    RunAndRollBack,
    /// The request is printed and is not sent.
    ShowRequest(Outgoing<'a>),
    /// The handler runs and reads, and only reports the writes that it would send.
    RunWithoutSending,
    /// The steps run and are rolled back, but each request that writes is printed and is not sent.
    ShowSteps(&'a Steps),
    /// There is no safe way to try the handler.
    Refuse,
}

/// How a write can be undone. The journal stores it, because the map may change before an undo.
/// The names are stored, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoMethod {
    /// The write is undone from the versions that it stored in its own transaction.
    Versions,
    /// The write is undone from the changed rows that it recorded in its own transaction.
    Tables,
    /// The write is undone by its route's `undo` handler.
    Handler,
    /// The write changes nothing at any source.
    NotNeeded,
    /// Only a person can undo the write, so `undo` lists it. A method of a later release counts as
    /// this one.
    #[serde(other)]
    Manual,
}

/// What a handler returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultKind {
    /// There is no result.
    Empty,
    /// A JSON object that contains the result of SQL.
    Sql(Shape),
    /// A JSON object that the gateway builds.
    Object,
    /// One page of another system's rows.
    Page,
    /// Text of this media type that the gateway builds.
    Text(&'static str),
    /// The response of another system. It may be a web page, so it is not trusted.
    Foreign,
    /// The response of another route of the map.
    OfAnotherRoute,
}

impl Handler {
    pub fn operation(&self) -> &dyn Operation {
        match self {
            Self::RespondOnly => &RespondOnly,
            Self::Sql(sql) => sql,
            Self::Http(request) => &**request,
            Self::Forward(forward) => &**forward,
            Self::Steps(steps) => &**steps,
            Self::Builtin(builtin) => builtin,
        }
    }

    pub fn builtin(&self) -> Option<Builtin> {
        match self {
            Self::Builtin(builtin) => Some(*builtin),
            Self::RespondOnly
            | Self::Sql(_)
            | Self::Http(_)
            | Self::Forward(_)
            | Self::Steps(_) => None,
        }
    }

    pub fn steps(&self) -> Option<&Steps> {
        match self {
            Self::Steps(steps) => Some(steps),
            Self::RespondOnly
            | Self::Sql(_)
            | Self::Http(_)
            | Self::Forward(_)
            | Self::Builtin(_) => None,
        }
    }

    /// True for a route with `respond` alone, and for one whose handler did not compile.
    pub fn is_respond_only(&self) -> bool {
        matches!(self, Self::RespondOnly)
    }
}

impl UndoMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Versions => "versions",
            Self::Tables => "tables",
            Self::Handler => "handler",
            Self::Manual => "manual",
            Self::NotNeeded => "not_needed",
        }
    }
}

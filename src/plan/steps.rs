//! A handler that runs several statements, requests and checks in order.

use std::sync::Arc;

use super::{Expression, Forward, Slot, SourceId, Sql, Template, Upstream};
use crate::call::StepName;

/// The name under which a step sees the latest result. No step may have it as its id.
pub const LATEST_RESULT: &str = "result";

/// The compiled `steps` of a route, or its `undo` handler.
pub struct Steps {
    pub all: Vec<Step>,
    /// The one database whose steps run in a transaction that is committed.
    pub written_database: Option<usize>,
}

pub struct Step {
    pub name: StepName,
    pub when: Option<Expression>,
    pub action: Action,
    /// The message of `else`.
    pub otherwise: Option<Template>,
    /// Whether it has a statement that changes data, or is a request that does.
    pub writes: bool,
}

/// What a step does.
pub enum Action {
    Sql(Arc<Sql>),
    Http(Box<Upstream>),
    Forward(Box<Forward>),
    Require(Expression),
}

/// A request that leaves the gateway, so that no rollback takes it back.
#[derive(Clone, Copy)]
pub enum Outgoing<'a> {
    Http(&'a Upstream),
    Forward(&'a Forward),
}

impl Outgoing<'_> {
    pub fn source(self) -> SourceId {
        match self {
            Self::Http(request) => SourceId::Service(request.service),
            Self::Forward(forward) => SourceId::Server(forward.server),
        }
    }
}

impl Steps {
    pub fn only_read(&self) -> bool {
        self.written_database.is_none() && !self.sends_write()
    }

    /// Whether some step makes a change that no rollback takes back.
    pub fn sends_write(&self) -> bool {
        self.all.iter().any(Step::sends_write)
    }
}

impl Template {
    /// Whether it may read `steps` or `result`. The names include those of its included templates.
    pub fn may_read_steps(&self) -> bool {
        let mut roots = self.names.iter().filter_map(|name| name.split('.').next());
        roots.any(|root| matches!(root, "steps" | "debug" | LATEST_RESULT))
    }
}

impl Step {
    pub fn sql(&self) -> Option<&Arc<Sql>> {
        match &self.action {
            Action::Sql(sql) => Some(sql),
            Action::Http(_) | Action::Forward(_) | Action::Require(_) => None,
        }
    }

    pub fn outgoing(&self) -> Option<Outgoing<'_>> {
        match &self.action {
            Action::Http(request) => Some(Outgoing::Http(request)),
            Action::Forward(forward) => Some(Outgoing::Forward(forward)),
            Action::Sql(_) | Action::Require(_) => None,
        }
    }

    pub fn request(&self) -> Option<&Upstream> {
        match self.outgoing()? {
            Outgoing::Http(request) => Some(request),
            Outgoing::Forward(_) => None,
        }
    }

    pub fn forward(&self) -> Option<&Forward> {
        match self.outgoing()? {
            Outgoing::Forward(forward) => Some(forward),
            Outgoing::Http(_) => None,
        }
    }

    pub fn sends_write(&self) -> bool {
        self.writes && self.outgoing().is_some()
    }

    /// Returns its `when` and its `require`.
    pub fn conditions(&self) -> impl Iterator<Item = &Template> {
        let required = match &self.action {
            Action::Require(condition) => Some(condition),
            Action::Sql(_) | Action::Http(_) | Action::Forward(_) => None,
        };
        let conditions = self.when.iter().chain(required);
        conditions.map(|condition| &condition.0)
    }

    /// Returns its templates, apart from the `errors` of a request, which see the service's answer.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let fields = self.request().into_iter().flat_map(Upstream::fields);
        self.conditions()
            .chain(fields.flat_map(|field| field.value.templates()))
            .chain(self.forward().into_iter().flat_map(Forward::templates))
            .chain(&self.otherwise)
    }

    /// Whether it may read the result of the step with this id, or `result`.
    pub fn may_read(&self, id: &str) -> bool {
        let statements = self.sql().into_iter().flat_map(|sql| &sql.statements);
        let mut references = statements
            .flat_map(|statement| &statement.slots)
            .filter_map(Slot::reference);
        let is_read = |name: &str| {
            let mut parts = name.split('.');
            match parts.next() {
                Some("steps") => id != LATEST_RESULT && parts.next().is_none_or(|step| step == id),
                root => id == LATEST_RESULT && root == Some(LATEST_RESULT),
            }
        };
        let mut names = self.templates().flat_map(|template| template.names.iter());
        references.any(|(step, _)| step == id) || names.any(|name| is_read(name))
    }
}

//! A compiled route, with its arguments, its handler and its access rules.

pub mod argument_use;
pub mod fingerprint;
pub mod flow;
pub mod operation;
pub mod safeguards;
pub mod undo;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{
    Approval, Body, Builtin, ConsoleTask, DataTool, Forward, Handler, LimitOverrides, Method,
    Operation, Page, Param, Publication, PublicationKind, Question, Requirements, Respond,
    ResultKind, RouteId, Shape, Sql, Step, Template, Undo, Upstream,
};
use crate::call::Args;
use crate::diagnostic::Span;

/// One method and path that callers can call, directly or through MCP.
pub struct Route {
    pub id: RouteId,
    /// The method and the path as the map writes them, such as `GET /orders/{id}`.
    pub key: String,
    pub span: Span,
    pub method: Method,
    /// The path at which the route is served, below the base path.
    pub path: String,
    pub kind: RouteType,
    /// False for a route that is reached only through a tool or a command.
    pub has_path: bool,
    /// False when the map switches off routes of this type.
    pub is_served: bool,
    pub requirements: Requirements,
    pub approval: Option<Box<Approval>>,
    pub writes: bool,
    pub limits: LimitOverrides,
    /// How long successful responses are cached.
    pub cache: Option<Duration>,
    pub params: Vec<Param>,
    /// The index in `params` of each placeholder, in the path's order.
    pub placeholders: Vec<usize>,
    pub handler: Handler,
    pub page: Option<Box<Page>>,
    pub undo: Option<Box<Undo>>,
    pub respond: Option<Respond>,
    pub publication: Option<Publication>,
}

/// The `type` of a route, which decides which switches control it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouteType {
    Api,
    Mcp,
    Service,
}

impl Route {
    pub fn operation(&self) -> &dyn Operation {
        self.handler.operation()
    }

    /// Returns the handler's operation, and that of the handler that undoes it.
    pub fn operations(&self) -> impl Iterator<Item = &dyn Operation> {
        let undo = self.undo_handler().map(|steps| steps as &dyn Operation);
        std::iter::once(self.operation()).chain(undo)
    }

    /// Returns each `sql` section that a call of the route or its undo may run.
    pub fn sql(&self) -> impl Iterator<Item = &Arc<Sql>> {
        self.operations().flat_map(Operation::sql)
    }

    /// Returns each request that a call of the route or its undo may send.
    pub fn requests(&self) -> impl Iterator<Item = &Upstream> {
        self.operations().flat_map(Operation::requests)
    }

    /// Returns each request that a call of the route or its undo may send to another MCP server.
    pub fn forwards(&self) -> impl Iterator<Item = &Forward> {
        self.operations().flat_map(Operation::forwards)
    }

    /// Returns the steps of the handler, and then those of its undo.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.operations().flat_map(Operation::steps)
    }

    pub fn is(&self, builtin: Builtin) -> bool {
        self.handler.builtin() == Some(builtin)
    }

    /// Returns the position of the argument among the placeholders of the path, if it is one.
    pub fn placeholder_position(&self, param: &Param) -> Option<usize> {
        self.placeholders
            .iter()
            .position(|index| self.params[*index].name == param.name)
    }

    /// Returns the arguments that the caller sends, as opposed to those that the gateway or a
    /// person fills in.
    pub fn sent_params(&self) -> impl Iterator<Item = &Param> {
        self.params
            .iter()
            .filter(|param| param.location().is_some())
    }

    /// Whether this is one of the built-in routes at the path of the MCP endpoint.
    pub fn is_at_endpoint(&self) -> bool {
        self.is(Builtin::Endpoint) || self.is(Builtin::EndpointRefusal)
    }

    /// Whether this is the MCP endpoint or a built-in service route that only reads. These routes
    /// do not touch any data themselves.
    pub fn is_infrastructure(&self) -> bool {
        self.is_at_endpoint()
            || (self.kind == RouteType::Service && self.handler.builtin().is_some() && !self.writes)
    }

    /// Returns the key without the names of its placeholders, because those names do not
    /// distinguish routes.
    pub fn pattern(&self) -> String {
        self.key
            .split(['{', '}'])
            .step_by(2)
            .collect::<Vec<_>>()
            .join("{}")
    }

    /// Whether the route has the `limit` argument that the gateway adds.
    pub fn has_row_limit(&self) -> bool {
        let result = self.operation().result();
        matches!(result, ResultKind::Sql(Shape::Rows { limit: Some(_) }))
    }

    /// Whether this is a tool that only runs the route of a function or a procedure.
    pub fn calls_another_route(&self) -> bool {
        self.operation().result() == ResultKind::OfAnotherRoute
    }

    pub fn data_tool(&self) -> Option<DataTool> {
        match self.handler.builtin()? {
            Builtin::Data(tool) => Some(tool),
            _ => None,
        }
    }

    pub fn console_task(&self) -> Option<ConsoleTask> {
        match self.handler.builtin()? {
            Builtin::ConsoleTask(task) => Some(task),
            _ => None,
        }
    }

    /// Returns the value of the argument with this name, if the call has one.
    pub fn argument<'a>(&self, args: &'a Args, name: &str) -> Option<&'a Value> {
        args.given(self.params.iter().position(|param| param.name == name)?)
    }

    /// Returns each argument that has a value in `args`, with that value.
    pub fn argument_values<'a>(
        &'a self,
        args: &'a Args,
    ) -> impl Iterator<Item = (&'a Param, &'a Value)> {
        self.params
            .iter()
            .enumerate()
            .filter_map(|(index, param)| Some((param, args.given(index)?)))
    }

    pub fn tool(&self) -> Option<&Publication> {
        self.publication
            .as_ref()
            .filter(|publication| publication.kind == PublicationKind::Tool)
    }

    pub fn questions(&self) -> &[Question] {
        self.publication
            .as_ref()
            .map_or(&[], |publication| &publication.questions)
    }

    /// Returns the templates that decide whether a person is asked, and what they read.
    pub fn templates_for_people(&self) -> impl Iterator<Item = &Template> {
        let messages = self.questions().iter().map(|question| &question.message);
        messages.chain(
            self.approval
                .iter()
                .flat_map(|approval| approval.templates()),
        )
    }

    /// Whether the body of the response is the handler's result, unchanged by `respond`.
    pub fn returns_handler_result(&self) -> bool {
        self.respond
            .as_ref()
            .is_none_or(|respond| respond.body.is_none())
    }

    /// Whether the response is already a list of content blocks or messages.
    pub fn responds_with_items(&self) -> bool {
        matches!(
            self.respond,
            Some(Respond {
                body: Some(Body::Items { .. }),
                ..
            })
        )
    }
}

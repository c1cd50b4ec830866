//! One guarded thing that can be called.

use std::time::Duration;

use serde_json::Value;

use super::{
    Builtin, ConsoleTask, DataTool, Handler, LimitOverrides, Operation, Param, Publication,
    Requirements, Respond, ResultKind, Shape,
};
use crate::call::{Args, ArgumentLocation};
use crate::diagnostic::Span;

pub type RouteId = usize;

pub struct Route {
    pub id: RouteId,
    /// As the map writes it, such as `GET /orders/{id}`.
    pub key: String,
    pub span: Span,
    pub method: Method,
    /// Where it is served, below the base path.
    pub path: String,
    pub kind: RouteType,
    /// False for one that is reached only through a tool or a command.
    pub has_path: bool,
    /// False when the map switches its type of route off.
    pub is_served: bool,
    pub requirements: Requirements,
    pub writes: bool,
    pub limits: LimitOverrides,
    /// How long its successes are kept.
    pub cache: Option<Duration>,
    pub params: Vec<Param>,
    /// The index in `params` of each placeholder, in the path's order.
    pub placeholders: Vec<usize>,
    pub handler: Handler,
    pub respond: Option<Respond>,
    pub publication: Option<Publication>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouteType {
    Api,
    Mcp,
    Service,
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Get, Self::Post, Self::Put, Self::Patch, Self::Delete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    /// Where an argument travels unless it says otherwise.
    pub fn default_location(self) -> ArgumentLocation {
        match self {
            Self::Get | Self::Delete => ArgumentLocation::Query,
            Self::Post | Self::Put | Self::Patch => ArgumentLocation::Body,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.name() == name)
    }
}

impl Route {
    pub fn operation(&self) -> &dyn Operation {
        self.handler.operation()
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

    /// The parameters whose values a caller sends.
    pub fn sent_params(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.place().is_some())
    }

    pub fn is_at_endpoint(&self) -> bool {
        self.is(Builtin::Endpoint) || self.is(Builtin::EndpointRefusal)
    }

    /// The endpoint and the built-in service routes, which do nothing to any data.
    pub fn is_routine(&self) -> bool {
        self.is_at_endpoint()
            || self.kind == RouteType::Service && self.handler.builtin().is_some() && !self.writes
    }

    /// Its key without the names of its placeholders, which do not tell routes apart.
    pub fn pattern(&self) -> String {
        self.key
            .split(['{', '}'])
            .step_by(2)
            .collect::<Vec<_>>()
            .join("{}")
    }

    /// Whether it has the gateway's own `limit` argument.
    pub fn has_row_limit(&self) -> bool {
        let result = self.operation().result();
        matches!(result, ResultKind::Sql(Shape::Rows { limit: Some(_) }))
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

    pub fn argument<'a>(&self, args: &'a Args, name: &str) -> Option<&'a Value> {
        args.given(self.params.iter().position(|param| param.name == name)?)
    }

    /// Each param that has a value in `args`, with that value.
    pub fn given<'a>(&'a self, args: &'a Args) -> impl Iterator<Item = (&'a Param, &'a Value)> {
        self.params
            .iter()
            .enumerate()
            .filter_map(|(index, param)| Some((param, args.given(index)?)))
    }
}

//! A route as agents see it: a tool, a resource or a prompt.

use std::sync::Arc;

use super::{Plan, Route, RouteId, Schema, Template};

pub struct Publication {
    pub kind: PublicationKind,
    pub code: String,
    pub title: Option<String>,
    pub description: String,
    /// Its entry in its list, as JSON.
    pub descriptor: String,
    pub output: Option<Output>,
    pub uri: Option<Uri>,
    /// What the caller's person is asked before it runs, in order.
    pub questions: Vec<Question>,
    pub completions: Vec<Completion>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PublicationKind {
    Tool,
    Resource,
    Prompt,
}

pub struct Output {
    pub schema: Arc<Schema>,
    /// Clients accept only an object, so any other answer is published under [`Output::WRAPPER`].
    pub wrapped: bool,
}

/// A resource's URI, or its template.
pub struct Uri {
    pub text: String,
    /// The names of the variables before `{?...}`, in their order.
    pub in_path: Vec<String>,
    pub in_query: Vec<String>,
}

pub struct Question {
    pub key: String,
    pub message: Template,
    /// The indices of the params that the person fills in. With none, the question is yes or no.
    pub asks: Vec<usize>,
}

/// An argument whose values another route suggests.
pub struct Completion {
    pub argument: String,
    pub route: RouteId,
    /// The member of each row that is the value.
    pub field: Option<String>,
    /// The other route's argument that takes what has been typed.
    pub typed_as: Option<String>,
}

impl PublicationKind {
    pub const NAMED: [(&'static str, Self); 3] = [
        ("tool", Self::Tool),
        ("resource", Self::Resource),
        ("prompt", Self::Prompt),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

impl Publication {
    /// Such as `tool find_orders`.
    pub fn label(&self) -> String {
        format!("{} {}", self.kind.name(), self.code)
    }
}

impl Output {
    pub const WRAPPER: &str = "result";
}

impl Uri {
    pub fn is_template(&self) -> bool {
        !self.in_path.is_empty() || !self.in_query.is_empty()
    }
}

impl Route {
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
}

impl Plan {
    /// The route that is published under `code`, as any kind.
    pub fn published(&self, code: &str) -> Option<(&Route, &Publication)> {
        let route = self.route(*self.codes.get(code)?);
        Some((route, route.publication.as_ref()?))
    }

    pub fn publications(&self) -> impl Iterator<Item = (&Route, &Publication)> {
        self.routes
            .iter()
            .filter_map(|route| Some((route, route.publication.as_ref()?)))
    }
}

/// Whether every known client accepts `name` for a tool or an argument.
pub fn is_portable_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

//! The tool, resource or prompt that a route is published as.

use std::sync::Arc;

use super::{RouteId, Schema, Template};

/// A route as MCP clients see it.
pub struct Publication {
    pub kind: PublicationKind,
    pub code: String,
    pub title: Option<String>,
    pub description: String,
    /// The publication's entry in its MCP list, as JSON.
    pub descriptor: String,
    pub output: Option<Output>,
    pub uri: Option<Uri>,
    /// The confirmation questions that a person answers before the route runs, in order.
    pub questions: Vec<Question>,
    pub completions: Vec<Completion>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PublicationKind {
    Tool,
    Resource,
    Prompt,
}

/// The declared schema of a tool's response.
pub struct Output {
    pub schema: Arc<Schema>,
    /// Whether the response is wrapped in an object, under [`Output::WRAPPER`]. Clients accept only
    /// an object, so every other type is wrapped.
    pub wrapped: bool,
}

/// A resource's URI, or its template.
pub struct Uri {
    pub text: String,
    /// The names of the variables before `{?...}`, in their order.
    pub in_path: Vec<String>,
    /// The names of the variables in `{?...}`.
    pub in_query: Vec<String>,
}

/// One question of a confirmation.
pub struct Question {
    pub key: String,
    pub message: Template,
    /// The indices of the arguments that the person fills in. If there are none, the answer is yes
    /// or no.
    pub asks: Vec<usize>,
}

/// An argument whose values another route suggests.
pub struct Completion {
    pub argument: String,
    pub route: RouteId,
    /// The member of each row that contains the suggested value.
    pub field: Option<String>,
    /// The argument of the other route that receives the text typed so far.
    pub typed_text_argument: Option<String>,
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
    /// Returns the kind and the code, such as `tool find_orders`.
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

/// Whether every known client accepts `name` for a tool or an argument.
pub fn is_portable_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

//! A route as agents see it.

use std::sync::Arc;

use super::{Plan, Route, Schema};

pub struct Tool {
    pub code: String,
    pub description: String,
    /// Its entry in `tools/list`, as JSON.
    pub descriptor: String,
    pub output: Option<Output>,
}

pub struct Output {
    pub schema: Arc<Schema>,
    /// Clients accept only an object, so any other answer is published under [`Output::WRAPPER`].
    pub wrapped: bool,
}

impl Output {
    pub const WRAPPER: &str = "result";
}

impl Plan {
    /// The JSON array of the published routes that `shown` accepts.
    pub fn catalogue(&self, shown: impl Fn(&Route) -> bool) -> String {
        let tools = self.routes.iter().filter(|route| shown(route)).filter_map(|route| route.tool.as_ref());
        format!("[{}]", tools.map(|tool| tool.descriptor.as_str()).collect::<Vec<_>>().join(","))
    }
}

/// Whether every known client accepts `name` for a tool or an argument.
pub fn is_portable_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

//! A JSON value with holes, which each call fills in.

use serde_json::Value;

use super::Template;

pub enum Pattern {
    Literal(Value),
    /// The route's argument at this index. When it is absent, its member or field is left out.
    Argument(usize),
    /// Renders as JSON, so one `{{ expression }}` keeps its type.
    Json(Template),
    /// Renders as a string.
    Text(Template),
    List(Vec<Pattern>),
    Object(Vec<(String, Pattern)>),
}

//! JSON values that contain arguments and templates, which each call fills in.

use serde_json::Value;

use super::Template;

/// A JSON value whose leaves can be arguments or templates.
pub enum Pattern {
    Literal(Value),
    /// The route's argument at this index. When it is absent, its member or field is left out.
    Argument(usize),
    /// A template that renders as JSON, so that a single `{{ expression }}` keeps its type.
    Json(Template),
    /// A template that renders as a string.
    Text(Template),
    List(Vec<Pattern>),
    Object(Vec<(String, Pattern)>),
}

impl Pattern {
    /// Returns the literals, arguments and templates that the pattern is made of.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::leaves).collect(),
            Self::Object(members) => members
                .iter()
                .flat_map(|(_, member)| member.leaves())
                .collect(),
            leaf => vec![leaf],
        }
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Json(template) | Self::Text(template) => Some(template),
            _ => None,
        })
    }
}

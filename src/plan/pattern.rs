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

impl Pattern {
    /// The literals, arguments and templates that it is made of.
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

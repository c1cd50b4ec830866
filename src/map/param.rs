//! Reads one entry of a route's `params`: a JSON Schema, plus the keys that say how the argument is
//! passed.

use std::sync::LazyLock;

use super::scalar::{FromNode, parse_choice, parse_scalar};
use super::schema::{self, WrittenSchema};
use super::section::{Section, SectionKeys};
use super::variables;
use super::yaml::Node;
use crate::call::ArgumentLocation;
use crate::diagnostic::{Report, Spanned};
use crate::plan::Style;

static PARAM_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    [
        schema::KEYWORDS,
        &["in", "from", "secret", "as", "style", "explode"],
    ]
    .concat()
});

/// One entry of `params`, as it is written.
pub struct Param {
    pub schema: WrittenSchema,
    pub required: Option<Spanned<bool>>,
    pub location: Option<Spanned<ArgumentLocation>>,
    /// The attribute that `from: caller.NAME` names.
    pub from: Option<Spanned<String>>,
    pub secret: bool,
    /// The argument's name at an upstream.
    pub alias: Option<Spanned<String>>,
    pub style: Option<Spanned<Style>>,
    pub explode: Option<Spanned<bool>>,
    /// The index among the map's pins of the one that fills it.
    pub pin: Option<usize>,
}

impl Param {
    /// Returns an argument that has none of the keys that say how it is passed.
    pub fn of_schema(schema: WrittenSchema) -> Self {
        Self {
            schema,
            required: None,
            location: None,
            from: None,
            secret: false,
            alias: None,
            style: None,
            explode: None,
            pin: None,
        }
    }
}

impl FromNode for Param {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        if schema::is_shorthand(node) {
            return WrittenSchema::read(node, report).map(Self::of_schema);
        }
        let keys = SectionKeys {
            label: "an argument",
            known: &PARAM_KEYS,
        };
        let mut section = Section::open(node, &keys, report)?;
        section.one_of(&["from", "default"]);
        if let Some(default) = section.node("default") {
            variables::warn_of_variables(default, section.report);
        }
        let is_flag = section.node("required").is_some_and(schema::is_flag);
        Some(Self {
            schema: WrittenSchema {
                json: schema::keywords(&mut section),
                node: node.clone(),
            },
            required: if is_flag {
                section.get("required")
            } else {
                None
            },
            location: section.get("in"),
            from: section
                .node("from")
                .and_then(|from| read_caller_attribute(from, section.report)),
            secret: section.get_or("secret", false),
            alias: section.get("as"),
            style: section.get("style"),
            explode: section.get("explode"),
            pin: None,
        })
    }
}

/// Reads `caller.NAME`, and returns the name.
pub fn read_caller_attribute(from: &Node, report: &mut Report) -> Option<Spanned<String>> {
    let hint = "write `caller.name`, or `caller.` and a key of the user's `attrs`";
    parse_scalar(from, "an attribute of the caller", hint, report, |text| {
        let name = text
            .strip_prefix("caller.")
            .filter(|name| !name.is_empty() && !name.starts_with("attrs."))?;
        Some(from.span.with_value(name.to_owned()))
    })
}

impl FromNode for ArgumentLocation {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let locations = [
            ("path", Self::Path),
            ("query", Self::Query),
            ("body", Self::Body),
            ("header", Self::Header),
            ("whole_body", Self::WholeBody),
        ];
        parse_choice(node, "place", &locations, report)
    }
}

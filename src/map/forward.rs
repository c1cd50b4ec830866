//! Reads a `forward` section.

use super::scalar::FromNode;
use super::section::{Section, SectionKeys, expect_mapping};
use super::variables::warn_of_variables;
use super::yaml::{MapEntry, Node};
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::{Target, UriTemplate};

const FORWARD: SectionKeys = SectionKeys {
    label: "`forward`",
    known: &[
        "source",
        "tool",
        "resource",
        "prompt",
        "arguments",
        "imported",
        "reviewed",
    ],
};

/// A `forward` section, as it is written.
pub struct Forward {
    pub span: Span,
    pub source: Option<Spanned<String>>,
    pub target: Spanned<Target>,
    /// These replace the route's own arguments.
    pub arguments: Option<Vec<MapEntry>>,
    pub imported: Option<String>,
    pub reviewed: Option<Spanned<String>>,
}

/// A tool whose route is switched off or removed, so that the map leaves it out on purpose.
pub struct DroppedTool {
    pub source: Option<String>,
    pub name: String,
}

impl DroppedTool {
    /// Such a route is not checked, so this reports nothing.
    pub(super) fn of(route: &Node) -> Option<Self> {
        let text = |key| Some(route.get("forward")?.get(key)?.text()?.to_owned());
        Some(Self {
            source: text("source"),
            name: text("tool")?,
        })
    }
}

impl Forward {
    /// Returns the values whose strings are templates.
    pub fn templates(&self) -> impl Iterator<Item = &Node> {
        self.arguments.iter().flatten().map(|entry| &entry.value)
    }
}

impl FromNode for Forward {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &FORWARD, report)?;
        let source = section.get("source");
        let imported = section.get("imported");
        let reviewed = section.get("reviewed");
        let arguments = section.node("arguments").map(|arguments| {
            warn_of_variables(arguments, section.report);
            let entries = expect_mapping(arguments, section.report);
            entries.unwrap_or_default().to_vec()
        });
        Some(Self {
            span: node.span,
            source,
            target: read_target(&mut section)?,
            arguments,
            imported,
            reviewed,
        })
    }
}

fn read_target(section: &mut Section) -> Option<Spanned<Target>> {
    let Some(key) = section.one_of(&["tool", "resource", "prompt"]) else {
        let message = "`forward` needs `tool`, `resource` or `prompt`";
        section
            .report
            .error("missing-key", section.span, message)
            .hint("name it as its server does: `tool: read_text_file`");
        return None;
    };
    let Spanned { span, value: name } = section.get::<Spanned<String>>(key)?;
    let (message, hint) = match key {
        _ if name.trim().is_empty() => ("this names nothing", "name it as its server does"),
        "resource" if let Some(uri) = UriTemplate::parse(&name) => {
            return Some(span.with_value(Target::Resource(uri)));
        }
        "resource" => (
            "this is no URI or template that can be filled",
            "write it as `docs://pages/{name}`; it may also have `{+path}` and `{?a,b}`",
        ),
        _ if name.contains("{{") => (
            "this name cannot be a template",
            "give each tool and prompt a route of its own",
        ),
        "tool" => return Some(span.with_value(Target::Tool(name))),
        _ => return Some(span.with_value(Target::Prompt(name))),
    };
    section
        .report
        .error("invalid-value", span, message)
        .hint(hint);
    None
}

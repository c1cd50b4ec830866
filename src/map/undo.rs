//! Reads the `undo` section of a route.

use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};

const UNDO: SectionKeys = SectionKeys {
    label: "`undo`",
    known: &["tables"],
};

/// The `undo` section of a route, as it is written.
pub struct Undo {
    pub span: Span,
    pub form: UndoForm,
}

/// How a call of the route is undone.
pub enum UndoForm {
    Tables(Vec<Spanned<String>>),
}

impl FromNode for Undo {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &UNDO, report)?;
        let hint = "list the tables whose changed rows the gateway records";
        Some(Self {
            span: node.span,
            form: UndoForm::Tables(section.require("tables", hint)?),
        })
    }
}

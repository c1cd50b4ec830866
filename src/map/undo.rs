//! Reads the `undo` section of a route.

use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::steps::{Action, Steps};
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};

const UNDO: SectionKeys = SectionKeys {
    label: "`undo`",
    known: &["tables", "sql", "http", "forward", "steps"],
};

/// The `undo` section of a route, as it is written.
pub struct Undo {
    pub span: Span,
    pub form: UndoForm,
}

/// How a call of the route is undone.
pub enum UndoForm {
    Tables(Vec<Spanned<String>>),
    /// A lone `sql`, `http` or `forward` is a list of one step.
    Handler(Steps),
}

impl FromNode for Undo {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &UNDO, report)?;
        let span = node.span;
        let lone = |action| UndoForm::Handler(Steps::of_one(span, action));
        let form = match section.one_of(UNDO.known) {
            Some("sql") => lone(Action::Sql(section.get("sql")?)),
            Some("http") => lone(Action::Http(section.get("http")?)),
            Some("forward") => lone(Action::Forward(section.get("forward")?)),
            Some("steps") => UndoForm::Handler(section.get("steps")?),
            _ => {
                let hint = "list the tables whose changed rows the gateway records, \
                            or give it `sql`, `http`, `forward` or `steps`";
                UndoForm::Tables(section.require("tables", hint)?)
            }
        };
        Some(Self { span, form })
    }
}

impl Undo {
    pub fn handler(&self) -> Option<&Steps> {
        match &self.form {
            UndoForm::Handler(steps) => Some(steps),
            UndoForm::Tables(_) => None,
        }
    }

    /// Gives these sources to each part of the handler that names none.
    pub(super) fn default_to(&mut self, [database, service, server]: [Option<Spanned<String>>; 3]) {
        let UndoForm::Handler(steps) = &mut self.form else {
            return;
        };
        for step in &mut steps.all {
            let (source, default) = match &mut step.action {
                Some(Action::Sql(sql)) => (&mut sql.source, &database),
                Some(Action::Http(http)) => (&mut http.source, &service),
                Some(Action::Forward(forward)) => (&mut forward.source, &server),
                Some(Action::Require(_)) | None => continue,
            };
            if source.is_none() {
                source.clone_from(default);
            }
        }
    }
}

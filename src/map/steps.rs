//! Reads a route's `steps`.

use super::http::Http;
use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::sql::Sql;
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::Method;

const STEP: SectionKeys = SectionKeys {
    label: "a step",
    known: &["id", "when", "sql", "http", "require", "else", "read_only"],
};
const ACTION_KEYS: [&str; 3] = ["sql", "http", "require"];

/// A list of steps, as it is written.
pub struct Steps {
    pub span: Span,
    pub all: Vec<Step>,
}

pub struct Step {
    pub span: Span,
    pub id: Option<Spanned<String>>,
    pub when: Option<Spanned<String>>,
    /// It is `None` if it is missing or invalid, which is already reported.
    pub action: Option<Action>,
    pub otherwise: Option<Spanned<String>>,
    pub read_only: Option<Spanned<bool>>,
}

/// What a step does.
pub enum Action {
    Sql(Sql),
    Http(Http),
    Require(Spanned<String>),
}

impl Steps {
    /// Returns the list that stands for a lone `sql` or `http`.
    pub fn of_one(span: Span, action: Action) -> Self {
        let step = Step {
            span,
            id: None,
            when: None,
            action: Some(action),
            otherwise: None,
            read_only: None,
        };
        Self {
            span,
            all: vec![step],
        }
    }

    pub fn sql(&self) -> impl Iterator<Item = &Sql> {
        self.all.iter().filter_map(|step| match &step.action {
            Some(Action::Sql(sql)) => Some(sql),
            _ => None,
        })
    }

    pub fn requests(&self) -> impl Iterator<Item = &Http> {
        self.all.iter().filter_map(|step| match &step.action {
            Some(Action::Http(http)) => Some(http),
            _ => None,
        })
    }
}

impl Step {
    /// Whether this is an `http` step that changes something at its service.
    pub fn sends_write(&self) -> bool {
        let Some(Action::Http(http)) = &self.action else {
            return false;
        };
        let only_reads = self.read_only.as_deref().copied();
        !only_reads.unwrap_or(http.method_of_step() == Method::Get)
    }
}

impl FromNode for Steps {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        if node.items().is_empty() {
            report
                .error("invalid-step", node.span, "`steps` lists no step")
                .hint("add a step with `sql`, `http` or `require`");
            return None;
        }
        Some(Self {
            span: node.span,
            all: Vec::read(node, report)?,
        })
    }
}

impl FromNode for Step {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &STEP, report)?;
        let action = match section.one_of(&ACTION_KEYS) {
            Some("sql") => section.get("sql").map(Action::Sql),
            Some("http") => section.get("http").map(Action::Http),
            Some(_) => section.get("require").map(Action::Require),
            None => {
                section
                    .report
                    .error("invalid-step", node.span, "this step does nothing")
                    .hint("give it `sql`, `http` or `require`");
                None
            }
        };
        if let Some(span) = section.key("read_only").filter(|_| !section.has("http")) {
            section
                .report
                .error("invalid-step", span, "only an `http` step has `read_only`")
                .hint("remove it");
        }
        Some(Self {
            span: node.span,
            id: section.get("id"),
            when: section.get("when"),
            action,
            otherwise: section.get("else"),
            read_only: section.get("read_only"),
        })
    }
}

//! Reads a route's `steps`.

use super::forward::Forward;
use super::http::Http;
use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::sql::Sql;
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::Method;

const STEP: SectionKeys = SectionKeys {
    label: "a step",
    known: &[
        "id",
        "when",
        "sql",
        "http",
        "forward",
        "require",
        "else",
        "read_only",
    ],
};
const ACTION_KEYS: [&str; 4] = ["sql", "http", "forward", "require"];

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
    Forward(Forward),
    Require(Spanned<String>),
}

impl Steps {
    /// Returns the list that stands for a lone `sql`, `http` or `forward`.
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

    pub fn forwards(&self) -> impl Iterator<Item = &Forward> {
        self.all.iter().filter_map(|step| match &step.action {
            Some(Action::Forward(forward)) => Some(forward),
            _ => None,
        })
    }
}

impl Step {
    /// Whether this is a request that changes something at its service or server.
    pub fn sends_write(&self) -> bool {
        let writes_by_default = match &self.action {
            Some(Action::Http(http)) => http.method_of_step() != Method::Get,
            Some(Action::Forward(forward)) => forward.target.may_write(),
            Some(Action::Sql(_) | Action::Require(_)) | None => return false,
        };
        let read_only = self.read_only.as_deref();
        read_only.map_or(writes_by_default, |only_reads| !only_reads)
    }
}

impl FromNode for Steps {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        if node.items().is_empty() {
            report
                .error("invalid-step", node.span, "`steps` lists no step")
                .hint("add a step with `sql`, `http`, `forward` or `require`");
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
            Some("forward") => section.get("forward").map(Action::Forward),
            Some(_) => section.get("require").map(Action::Require),
            None => {
                section
                    .report
                    .error("invalid-step", node.span, "this step does nothing")
                    .hint("give it `sql`, `http`, `forward` or `require`");
                None
            }
        };
        let is_request = section.has("http") || section.has("forward");
        if let Some(span) = section.key("read_only").filter(|_| !is_request) {
            section
                .report
                .error(
                    "invalid-step",
                    span,
                    "only an `http` or `forward` step has `read_only`",
                )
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

//! A route's `approve`: which calls wait for another person, and who that may be.

use std::time::Duration;

use super::{Expression, GroupId, Template};
use crate::diagnostic::Span;

pub struct Approval {
    pub span: Span,
    /// An approver is in at least one of these groups.
    pub by: Vec<GroupId>,
    /// Without a condition, every call needs approval.
    pub when: Option<Expression>,
    pub summary: Option<Template>,
    /// How long a request waits.
    pub expires: Duration,
}

impl Approval {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.when.iter().map(|when| &when.0).chain(&self.summary)
    }
}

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

/// What a built-in route under `/requests` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestTask {
    List,
    Status,
    /// `Status` as a tool. It is a route of its own, so that the gate closes only the tool.
    StatusTool,
    Approve,
    Reject,
}

impl Approval {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.when.iter().map(|when| &when.0).chain(&self.summary)
    }
}

impl RequestTask {
    pub const NAMED: [(&'static str, Self); 5] = [
        ("list_requests", Self::List),
        ("request_status", Self::Status),
        ("request_status_tool", Self::StatusTool),
        ("approve_request", Self::Approve),
        ("reject_request", Self::Reject),
    ];
}

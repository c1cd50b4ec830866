//! The gateway's own SQL, run through the same drivers as a route's.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Job, Role, SqlAuthor};
use crate::dialect::Dialect;
use crate::memory::Account;
use crate::plan::{Deadline, Shape, Slot, SlotKind, Sql, Statement};

/// A statement with a `?` for each value. With no values, a `?` is only text.
pub struct InternalQuery {
    text: String,
    values: Vec<Value>,
    must_affect: bool,
}

impl InternalQuery {
    pub fn new(text: impl Into<String>, values: impl Into<Vec<Value>>) -> Self {
        Self {
            text: text.into(),
            values: values.into(),
            must_affect: false,
        }
    }

    /// Its transaction fails with `Failure::NothingChanged` if it changes no row.
    pub fn must_affect(self) -> Self {
        Self {
            must_affect: true,
            ..self
        }
    }
}

/// Returns a job that runs the statements in one transaction.
pub(super) fn job(
    dialect: &dyn Dialect,
    statements: Vec<InternalQuery>,
    role: Role,
    timeout: Duration,
) -> Job {
    let mut args = Vec::new();
    let statement = |query: InternalQuery| {
        let InternalQuery {
            mut text,
            values,
            must_affect,
        } = query;
        if !values.is_empty() {
            text = dialect.convert_markers(text);
        }
        let slot = |param| Slot {
            param,
            at: 0,
            name: String::new(),
            kind: SlotKind::Value,
            declared: None,
        };
        let slots = (args.len()..args.len() + values.len()).map(slot).collect();
        args.extend(values.into_iter().map(Some));
        Statement {
            text,
            slots,
            must_affect,
            only_queries: role == Role::Reader,
            ..Statement::default()
        }
    };
    let statements = statements.into_iter().map(statement).collect();
    let shape = if role == Role::Reader {
        Shape::Rows { limit: None }
    } else {
        Shape::Affected
    };
    Job {
        sql: Arc::new(Sql {
            database: 0,
            statements,
            shape,
            max_affected: None,
        }),
        args: args.into_iter().collect(),
        role,
        author: SqlAuthor::Gateway,
        max_rows: 100_000_000,
        max_bytes: 1 << 28,
        memory: Account::UNCOUNTED.clone(),
        enough_bytes: None,
        deadline: Deadline::after(timeout),
    }
}

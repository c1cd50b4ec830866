//! The gateway's own SQL, run through the same drivers as a route's.

use std::sync::Arc;
use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::{Database, Job, Role, SqlAuthor};
use crate::call::Failure;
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

    /// Its transaction fails with [`Failure::NothingChanged`] if it changes no row.
    pub fn must_affect(self) -> Self {
        Self {
            must_affect: true,
            ..self
        }
    }
}

impl Database {
    pub async fn select<T: DeserializeOwned>(
        &self,
        query: InternalQuery,
        timeout: Duration,
    ) -> Result<Vec<T>, Failure> {
        let (result, _) = self
            .run(
                self.job(vec![query], Role::Reader, timeout),
                &Arc::default(),
            )
            .await?;
        result.rows()
    }

    /// Runs and commits one transaction.
    pub async fn change(
        &self,
        statements: Vec<InternalQuery>,
        timeout: Duration,
    ) -> Result<(), Failure> {
        let job = self.job(statements, Role::Writer, timeout);
        let (_, transaction) = self.run(job, &Arc::default()).await?;
        match transaction {
            Some(transaction) => transaction.commit().await,
            None => Ok(()),
        }
    }

    /// Whether a rollback undoes a write to any table of the database.
    pub async fn is_fully_transactional(&self, timeout: Duration) -> Result<bool, Failure> {
        let Some(query) = self.dialect().non_transactional_tables_query() else {
            return Ok(true);
        };
        let tables: Vec<IgnoredAny> = self.select(InternalQuery::new(query, []), timeout).await?;
        Ok(tables.is_empty())
    }

    pub(super) fn job(&self, statements: Vec<InternalQuery>, role: Role, timeout: Duration) -> Job {
        let mut args = Vec::new();
        let statement = |query: InternalQuery| {
            let InternalQuery {
                mut text,
                values,
                must_affect,
            } = query;
            if !values.is_empty() {
                text = self.dialect().convert_markers(text);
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
            deadline: Deadline::after(timeout),
        }
    }
}

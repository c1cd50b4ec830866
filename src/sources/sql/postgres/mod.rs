//! The PostgreSQL driver.
//!
//! No prepared statement outlives its transaction. So a changed table is seen at once, and a pooler
//! such as PgBouncer can be used.

mod bind;
mod columns;
mod error;
mod settings;

pub use settings::Settings;

use std::collections::HashMap;
use std::pin::pin;

use futures_util::TryStreamExt;
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

use self::bind::TextParameter;
use self::columns::Repair;
use super::error::DriverError;
use super::rows::RowWriter;
use super::{Job, Role, pool};
use crate::plan::{Shape, Statement};
use crate::sources::error_chain;

const MAX_UNTYPED_STATEMENTS: usize = 1000;

pub struct Link {
    client: Client,
    socket: AbortHandle,
    /// For each statement, the parameters whose type the server cannot infer, as in
    /// `concat(:a, :b)`.
    untyped: HashMap<String, Vec<usize>>,
}

impl pool::Link for Link {
    type Settings = Settings;

    async fn open(settings: &Settings) -> Result<Self, DriverError> {
        let connected = settings
            .config
            .connect(settings.connector().map_err(DriverError::Unreachable)?)
            .await;
        let (client, socket) =
            connected.map_err(|error| DriverError::Unreachable(error_chain(&error)))?;
        Ok(Self {
            client,
            socket: tokio::spawn(socket).abort_handle(),
            untyped: HashMap::new(),
        })
    }

    async fn begin(&mut self, job: &Job) -> Result<(), DriverError> {
        self.command(match job.role {
            // Several reads see one state of the data, as they do on the other engines.
            Role::Reader if job.sql.statements.len() != 1 => {
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL bytea_output = hex"
            }
            Role::Reader => "BEGIN READ ONLY; SET LOCAL bytea_output = hex",
            // A writer that waits for a lock must then see what the lock's holder wrote, whatever
            // the server's default level is.
            Role::Writer if job.sql.statements.is_empty() => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL bytea_output = hex"
            }
            Role::Writer => "BEGIN; SET LOCAL bytea_output = hex",
        })
        .await
    }

    async fn execute(
        &mut self,
        statement: &Statement,
        job: &Job,
        writer: Option<&mut RowWriter>,
    ) -> Result<u64, DriverError> {
        let count = self.run(statement, job, writer).await?;
        Ok(if statement.only_queries { 0 } else { count })
    }

    async fn check(&mut self, statement: &Statement, job: &Job) -> Result<(), DriverError> {
        self.prepare(statement, job)
            .await
            .map(drop)
            .map_err(|error| error::classify(&error, &statement.slots))
    }

    async fn may_have_kept_writes(&mut self, _: &Job, _: &DriverError) -> bool {
        false
    }

    async fn command(&mut self, text: &str) -> Result<(), DriverError> {
        self.client
            .batch_execute(text)
            .await
            .map_err(|error| error::classify(&error, &[]))
    }

    /// This does what DISCARD ALL does, but keeps the driver's own prepared statements.
    async fn reset(&mut self) -> Result<(), DriverError> {
        self.command(
            "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *; \
             SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES",
        )
        .await
    }

    async fn abandon(self, settings: &Settings) {
        let token = self.client.cancel_token();
        drop(self);
        if let Ok(connector) = settings.connector() {
            let _ = token.cancel_query(connector).await;
        }
    }
}

impl Link {
    /// Returns how many rows the statement changed or returned.
    async fn run(
        &mut self,
        statement: &Statement,
        job: &Job,
        writer: Option<&mut RowWriter>,
    ) -> Result<u64, DriverError> {
        let classify = |error: Error| error::classify(&error, &statement.slots);
        let prepared = self.prepare(statement, job).await.map_err(classify)?;
        let values = statement.slots.iter().map(|slot| TextParameter {
            value: &job.args[slot.param],
            kind: slot.kind,
        });
        let Some(writer) = writer.filter(|_| job.sql.shape != Shape::Affected) else {
            return self
                .client
                .execute_raw(&prepared, values)
                .await
                .map_err(classify);
        };

        let columns = prepared.columns();
        let names: Vec<_> = columns.iter().map(tokio_postgres::Column::name).collect();
        writer.set_columns(&names);
        let repairs: Vec<_> = columns.iter().map(Repair::of).collect();
        // A write is counted by the rows that it returns, so all of them are read.
        let max_rows = (job.role == Role::Reader).then(|| writer.rows_needed());
        // Each byte takes two characters in the server's JSON, and fewer in the result.
        let max_characters = (job.max_bytes.saturating_add(4) * 2).min(i32::MAX as usize);
        let text = columns::wrap_statement(statement, columns, max_rows, max_characters);
        let values: Vec<_> = values.zip(prepared.params().iter().cloned()).collect();
        let mut rows = pin!(
            self.client
                .query_typed_raw(&text, values)
                .await
                .map_err(classify)?
        );
        while let Some(row) = rows.try_next().await.map_err(classify)? {
            if writer.wants_more() {
                let cells = repairs
                    .iter()
                    .enumerate()
                    .map(|(index, repair)| Ok(repair.cell(row.try_get(index)?)));
                let cells: Result<Vec<_>, Error> = cells.collect();
                writer.push(cells.map_err(classify)?.into_iter())?;
            }
        }
        Ok(rows.rows_affected().unwrap_or(0))
    }

    /// Preparing runs nothing, so it can be tried again with each untyped parameter stated to be
    /// text.
    async fn prepare(
        &mut self,
        statement: &Statement,
        job: &Job,
    ) -> Result<tokio_postgres::Statement, Error> {
        let mut types: Vec<_> = statement
            .slots
            .iter()
            .map(|slot| bind::stated_type(slot, &job.args[slot.param]))
            .collect();
        loop {
            for index in self.untyped.get(&statement.text).into_iter().flatten() {
                if types[*index] == Type::UNKNOWN {
                    types[*index] = Type::TEXT;
                }
            }
            if !types.contains(&Type::UNKNOWN) {
                return self.client.prepare_typed(&statement.text, &types).await;
            }
            let (saved, prepared, released) = tokio::join!(
                biased;
                self.client.batch_execute("SAVEPOINT routegate"),
                self.client.prepare_typed(&statement.text, &types),
                self.client.batch_execute("RELEASE routegate"),
            );
            saved?;
            let untyped = prepared.as_ref().err().and_then(Error::as_db_error);
            let untyped = untyped.filter(|error| *error.code() == SqlState::INDETERMINATE_DATATYPE);
            match untyped.and_then(|error| error::parameter_in(error.message())) {
                Some(index) if types.get(index) == Some(&Type::UNKNOWN) => {
                    self.client
                        .batch_execute("ROLLBACK TO routegate; RELEASE routegate")
                        .await?;
                    if self.untyped.len() >= MAX_UNTYPED_STATEMENTS {
                        self.untyped.retain(|text, _| *text == statement.text);
                    }
                    self.untyped
                        .entry(statement.text.clone())
                        .or_default()
                        .push(index);
                }
                _ => return prepared.and_then(|prepared| released.map(|()| prepared)),
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.socket.abort();
    }
}

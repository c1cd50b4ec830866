//! Reads the server's answers to a batch, in the order in which its statements were queued.

use std::time::Duration;

use super::{Awaited, Batch, Step};
use crate::call::Failure;
use crate::sources::sql::affected_rows::AffectedRows;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::link::{COMMAND_TIMEOUT, with_timeout};
use crate::sources::sql::postgres::columns::Repair;
use crate::sources::sql::postgres::error::Error;
use crate::sources::sql::postgres::wire::{self, Fetched};
use crate::sources::sql::rows::RowWriter;
use crate::sources::sql::{Job, QueryResult};

/// What has been read of one job's result.
pub struct Output {
    pub writer: RowWriter,
    affected_rows: AffectedRows,
    server_time: Option<Duration>,
}

impl Output {
    pub fn new(job: &Job) -> Self {
        Self {
            writer: RowWriter::new(job),
            affected_rows: AffectedRows::default(),
            server_time: None,
        }
    }

    pub fn finish(self) -> Result<QueryResult, Failure> {
        Ok(QueryResult {
            server_time: self.server_time,
            ..self.writer.finish(self.affected_rows)?
        })
    }
}

impl Batch<'_> {
    /// One round trip.
    pub(super) async fn exchange(&mut self) -> Result<(), DriverError> {
        self.send_and_read().await?;
        Ok(self.link.wire.finish().await?)
    }

    pub(super) async fn send_and_read(&mut self) -> Result<(), DriverError> {
        self.link.wire.sync();
        for awaited in std::mem::take(&mut self.awaited) {
            match awaited {
                Awaited::Begin { is_prompt } => self.read_begin(is_prompt).await?,
                Awaited::Command => while let Fetched::Row(_) = self.link.wire.next_row().await? {},
                Awaited::EndOfRead { job } => self.read_end(job).await?,
                Awaited::Statement(step) => {
                    let read = self.read_statement(&step).await;
                    self.may_be_outdated |=
                        self.uses_names && matches!(read, Err(DriverError::Statement(_)));
                    read?;
                }
            }
        }
        Ok(())
    }

    async fn read_begin(&mut self, is_prompt: bool) -> Result<(), DriverError> {
        let begun = async { Ok(self.link.wire.next_row().await.map(drop)?) };
        let begun = if is_prompt {
            with_timeout(COMMAND_TIMEOUT, begun).await
        } else {
            begun.await
        };
        begun.map_err(DriverError::not_begun)
    }

    async fn read_end(&mut self, job: usize) -> Result<(), Error> {
        while let Fetched::Row(row) = self.link.wire.next_row().await? {
            let seconds = wire::values(&row)?
                .pop()
                .flatten()
                .and_then(|text| text.parse().ok());
            let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            self.outputs[job].server_time = duration;
        }
        self.completed_jobs = job + 1;
        Ok(())
    }

    async fn read_statement(&mut self, step: &Step<'_>) -> Result<(), DriverError> {
        let Step {
            statement,
            description,
            ..
        } = step;
        let classify = |error: Error| error.classify(&statement.slots);
        let wire = &mut self.link.wire;
        let signature = &description.signature;
        if step.is_checked && !signature.is_confirmed(wire).await.map_err(classify)? {
            self.may_be_outdated = true;
            self.link.descriptions.forget_all();
            return Err(DriverError::TableChanged);
        }

        let Output {
            writer,
            affected_rows,
            ..
        } = &mut self.outputs[step.job];
        if step.gives_rows {
            writer.set_columns(&signature.column_names());
        }
        let count = loop {
            match wire.next_row().await.map_err(classify)? {
                Fetched::Row(row) if step.gives_rows && writer.wants_more() => {
                    let values = wire::values(&row).map_err(Error::from)?;
                    let cells = description.columns.iter().map(Repair::of).zip(values);
                    writer.push(cells.map(|(repair, json)| repair.cell(json)))?;
                }
                Fetched::Row(_) => {}
                Fetched::End(count) => break count,
            }
        };
        let affected = if statement.only_queries { 0 } else { count };
        Ok(affected_rows.add(affected, statement, &self.jobs[step.job].sql)?)
    }
}

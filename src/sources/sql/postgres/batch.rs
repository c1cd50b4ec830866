//! Sends the statements of some jobs together, and reads their results.
//!
//! The statements wait in a queue. It is sent early only when an answer is needed to go on: the
//! description of a statement that is new, or the count of rows that a guard must check.

use std::sync::Arc;
use std::time::Duration;

use postgres_protocol::message::frontend;
use tokio_postgres::types::Type;

use super::columns::{self, Repair};
use super::description::{Description, Signature};
use super::error::Error;
use super::wire::{self, Fetched, UNNAMED};
use super::{EXACT_FLOATS, HEX_BYTES, Link, UNLOCK, bind};
use crate::plan::{Shape, Statement};
use crate::sources::sql::affected_rows::AffectedRows;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::link::{COMMAND_TIMEOUT, Position, with_timeout};
use crate::sources::sql::rows::RowWriter;
use crate::sources::sql::{Job, QueryResult, Role};

/// A connection that answered less than this long ago is trusted to be alive for a read.
const TRUSTED_IDLE_TIME: Duration = Duration::from_millis(100);

/// Whether a batch uses what earlier calls have learnt and prepared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Use,
    Ignore,
}

pub struct Batch<'a> {
    link: &'a mut Link,
    jobs: &'a [Job],
    position: Position,
    memory: Memory,
    uses_names: bool,
    /// What the server will answer for the queued statements, in order.
    awaited: Vec<Awaited<'a>>,
    outputs: Vec<(RowWriter, AffectedRows)>,
    /// Whether the batch has failed for a reason that may be an outdated memory.
    pub may_be_outdated: bool,
}

enum Awaited<'a> {
    Begin { is_prompt: bool },
    Command,
    Statement(Step<'a>),
}

struct Step<'a> {
    /// An index into the jobs.
    job: usize,
    statement: &'a Statement,
    description: Arc<Description>,
    is_remembered: bool,
    /// Whether the server is asked to confirm the description.
    is_checked: bool,
    gives_rows: bool,
}

impl<'a> Batch<'a> {
    /// There is at least one job.
    pub fn new(link: &'a mut Link, jobs: &'a [Job], position: Position, memory: Memory) -> Self {
        let output = |job| (RowWriter::new(job), AffectedRows::default());
        // A named statement may be outdated, so it is used only where the batch can start again. It
        // may also convert an argument to a column's former type, which a write must not store.
        let uses_names = link.is_direct
            && memory == Memory::Use
            && position.begins()
            && jobs[0].role == Role::Reader;
        Self {
            link,
            jobs,
            position,
            memory,
            uses_names,
            awaited: Vec::new(),
            outputs: jobs.iter().map(output).collect(),
            may_be_outdated: false,
        }
    }

    pub async fn run(&mut self) -> Result<Vec<QueryResult>, DriverError> {
        self.queue_begin()?;
        for (index, job) in self.jobs.iter().enumerate() {
            for (statement, is_last) in job.sql.in_order() {
                // A statement must not run after a guard has failed, because a rollback does not
                // undo everything, such as the use of a sequence.
                if self.awaits_guard() {
                    self.exchange().await?;
                }
                let gives_rows = is_last && job.sql.shape != Shape::Affected;
                self.queue_statement(index, statement, gives_rows).await?;
            }
        }
        // A rollback undoes all that a reader can set, apart from the locks of its session.
        let ends_here = self.position.ends() && self.jobs[0].role == Role::Reader;
        if ends_here {
            self.queue_command(UNLOCK)?;
            self.queue_command("ROLLBACK")?;
        }
        self.exchange().await?;
        if self.uses_names {
            self.link.prepared.is_in_doubt = false;
        }
        if ends_here {
            self.link.mark_clean();
        }

        let outputs = self.outputs.drain(..);
        let results = outputs.map(|(writer, affected_rows)| Ok(writer.finish(affected_rows)?));
        results.collect()
    }

    pub async fn check(&mut self, statement: &Statement) -> Result<(), DriverError> {
        self.queue_begin()?;
        let types = bind::stated_types(statement, &self.jobs[0].args);
        self.describe(statement, types).await.map(drop)
    }

    fn queue_begin(&mut self) -> Result<(), Error> {
        let job = &self.jobs[0];
        let begin = match (self.position, job.role) {
            (Position::Later | Position::Last, _) => return Ok(()),
            (Position::Only, Role::Reader) if job.sql.statements.len() == 1 => "BEGIN READ ONLY",
            // Several reads see one state of the data, as they do on the other engines.
            (_, Role::Reader) => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            // A writer that waits for a lock must then see what the lock's holder wrote, whatever
            // the server's default level is.
            (Position::First, Role::Writer) => "BEGIN ISOLATION LEVEL READ COMMITTED",
            (Position::Only, Role::Writer) => "BEGIN",
        };
        if self.uses_names {
            self.link.prepared.is_in_doubt = true;
            self.link.prepared.expire(&mut self.link.wire)?;
        }
        self.queue_text(begin, &[], Vec::new())?;
        // A prompt answer tells a dead connection from a slow statement. It costs one more packet.
        let is_prompt =
            job.role == Role::Writer || self.link.last_used.elapsed() > TRUSTED_IDLE_TIME;
        if is_prompt {
            frontend::flush(&mut self.link.wire.queued);
        }
        self.awaited.push(Awaited::Begin { is_prompt });
        if !self.link.is_direct {
            self.queue_command(&format!("SET LOCAL {HEX_BYTES}"))?;
            self.queue_command(&format!("SET LOCAL {EXACT_FLOATS}"))?;
        }
        Ok(())
    }

    fn queue_command(&mut self, text: &str) -> Result<(), Error> {
        self.awaited.push(Awaited::Command);
        self.queue_text(text, &[], Vec::new())
    }

    fn queue_text(
        &mut self,
        text: &str,
        types: &[Type],
        values: bind::Values,
    ) -> Result<(), Error> {
        let name = self.queue_parse(text, types)?;
        self.link
            .wire
            .execute(name.as_deref().unwrap_or(UNNAMED), values)
    }

    /// Returns the statement's name, if it has one.
    fn queue_parse(&mut self, text: &str, types: &[Type]) -> Result<Option<Arc<str>>, Error> {
        let Link { wire, prepared, .. } = self.link;
        if self.uses_names
            && let Some(name) = prepared.name(text, types, wire)?
        {
            return Ok(Some(name));
        }
        wire.parse(UNNAMED, text, types).map(|()| None)
    }

    async fn queue_statement(
        &mut self,
        index: usize,
        statement: &'a Statement,
        gives_rows: bool,
    ) -> Result<(), DriverError> {
        let job = &self.jobs[index];
        let types = bind::stated_types(statement, &job.args);
        let (description, is_remembered) = if gives_rows || types.contains(&Type::UNKNOWN) {
            self.description(statement, types).await?
        } else {
            let unasked = Description {
                stated: types,
                ..Description::default()
            };
            (Arc::new(unasked), false)
        };
        let types = &description.stated;

        // Describing locks the tables until the transaction ends, so the answer holds for the run.
        let is_checked = is_remembered && (gives_rows || bind::has_array(statement, &job.args));
        if is_checked {
            let name = self.queue_parse(&statement.text, types)?;
            self.link
                .wire
                .describe(name.as_deref().unwrap_or(UNNAMED))?;
        }
        let values = bind::values(statement, &job.args, &description.parameters);
        if gives_rows {
            // A write is counted by the rows that it returns, so all of them are read.
            let rows = (job.role == Role::Reader).then(|| self.outputs[index].0.rows_needed());
            let text =
                columns::wrap_statement(statement, &description.columns, rows, job.max_bytes);
            self.queue_text(&text, types, values)?;
        } else {
            self.queue_text(&statement.text, types, values)?;
        }
        self.awaited.push(Awaited::Statement(Step {
            job: index,
            statement,
            description,
            is_remembered,
            is_checked,
            gives_rows,
        }));
        Ok(())
    }

    /// Returns the description, and whether it comes from memory.
    async fn description(
        &mut self,
        statement: &Statement,
        types: Vec<Type>,
    ) -> Result<(Arc<Description>, bool), DriverError> {
        let descriptions = &self.link.descriptions;
        if self.memory == Memory::Use
            && let Some(description) = descriptions.get(&statement.text, &types)
        {
            return Ok((description, true));
        }
        let (signature, stated) = self.describe(statement, types.clone()).await?;
        let description = Arc::new(Description::of(signature, stated, &mut self.link.wire).await?);
        let descriptions = &self.link.descriptions;
        descriptions.insert(&statement.text, types, description.clone());
        Ok((description, false))
    }

    /// Returns the signature, and the types that the statement can be parsed with.
    ///
    /// The server cannot infer every type, as in `concat(:a, :b)`. Describing runs nothing, so it
    /// is tried again with each such parameter stated to be text.
    async fn describe(
        &mut self,
        statement: &Statement,
        mut types: Vec<Type>,
    ) -> Result<(Signature, Vec<Type>), DriverError> {
        self.queue_command("SAVEPOINT routegate")?;
        loop {
            self.link.wire.parse(UNNAMED, &statement.text, &types)?;
            self.link.wire.describe(UNNAMED)?;
            self.link.wire.command("RELEASE routegate")?;
            self.send_and_read().await?;
            let wire = &mut self.link.wire;
            let error = match Signature::receive(wire).await {
                Ok(signature) => return Ok(wire.finish().await.map(|()| (signature, types))?),
                Err(error) => error,
            };
            match error.untyped_parameter().and_then(|at| types.get_mut(at)) {
                Some(untyped) if *untyped == Type::UNKNOWN => *untyped = Type::TEXT,
                _ => return Err(error.classify(&statement.slots)),
            }
            wire.settle().await?;
            wire.command("ROLLBACK TO routegate")?;
            self.awaited.push(Awaited::Command);
        }
    }

    fn awaits_guard(&self) -> bool {
        let Some(Awaited::Statement(step)) = self.awaited.last() else {
            return false;
        };
        AffectedRows::guards(step.statement, &self.jobs[step.job].sql)
    }

    /// One round trip.
    async fn exchange(&mut self) -> Result<(), DriverError> {
        self.send_and_read().await?;
        Ok(self.link.wire.finish().await?)
    }

    async fn send_and_read(&mut self) -> Result<(), DriverError> {
        self.link.wire.sync();
        for awaited in std::mem::take(&mut self.awaited) {
            match awaited {
                Awaited::Begin { is_prompt } => self.read_begin(is_prompt).await?,
                Awaited::Command => while let Fetched::Row(_) = self.link.wire.next_row().await? {},
                Awaited::Statement(step) => {
                    let read = self.read_statement(&step).await;
                    self.may_be_outdated |= self.uses_names
                        && step.is_remembered
                        && matches!(read, Err(DriverError::Statement(_)));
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

    async fn read_statement(&mut self, step: &Step<'_>) -> Result<(), DriverError> {
        let Step {
            statement,
            description,
            ..
        } = step;
        let classify = |error: Error| error.classify(&statement.slots);
        let wire = &mut self.link.wire;
        if step.is_checked
            && Signature::receive(wire).await.map_err(classify)? != description.signature
        {
            self.may_be_outdated = true;
            self.link.descriptions.forget_all();
            return Err(DriverError::TableChanged);
        }

        let (writer, affected_rows) = &mut self.outputs[step.job];
        if step.gives_rows {
            writer.set_columns(&description.signature.column_names());
        }
        let repairs: Vec<_> = description.columns.iter().map(Repair::of).collect();
        let count = loop {
            match wire.next_row().await.map_err(classify)? {
                Fetched::Row(row) if step.gives_rows && writer.wants_more() => {
                    let values = wire::values(&row).map_err(Error::from)?;
                    let cells = repairs.iter().zip(values);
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

//! Sends the statements of some jobs together.
//!
//! The statements wait in a queue. It is sent early only when an answer is needed to go on: the
//! description of a statement that is new, or the count of rows that a guard must check.

mod answers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use postgres_protocol::message::frontend;
use tokio_postgres::types::Type;

use self::answers::Output;
use super::description::{Description, Signature};
use super::error::Error;
use super::wire::UNNAMED;
use super::{Link, SETTINGS, bind, columns};
use crate::call::Failure;
use crate::plan::{Shape, Statement};
use crate::sources::sql::affected_rows::AffectedRows;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::link::Position;
use crate::sources::sql::{Job, QueryResult, Role};

/// A connection that answered less than this long ago is trusted to be alive for a read.
const TRUSTED_IDLE_TIME: Duration = Duration::from_millis(100);

/// The server's own clock tells how long a read took, with no part of the network's time.
const UNLOCK_AND_TIME: &str = "SELECT pg_catalog.pg_advisory_unlock_all(), \
    pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - pg_catalog.now())";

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
    outputs: Vec<Output>,
    completed_jobs: usize,
    /// Whether the batch has failed for a reason that may be an outdated memory.
    pub may_be_outdated: bool,
}

enum Awaited<'a> {
    Begin { is_prompt: bool },
    Command,
    EndOfRead { job: usize },
    Statement(Step<'a>),
}

struct Step<'a> {
    /// An index into the jobs.
    job: usize,
    statement: &'a Statement,
    description: Arc<Description>,
    /// Whether the server is asked to confirm the description.
    is_checked: bool,
    gives_rows: bool,
}

impl<'a> Batch<'a> {
    /// There is at least one job.
    pub fn new(link: &'a mut Link, jobs: &'a [Job], position: Position, memory: Memory) -> Self {
        // A named statement may be outdated, so it is used only where the batch can start again.
        // Its plan may also have a setting built in, which an earlier statement of its job has made.
        let uses_names = link.is_direct
            && memory == Memory::Use
            && position.begins
            && jobs[0].role == Role::Reader
            && jobs.iter().all(|job| job.sql.statements.len() == 1);
        Self {
            link,
            jobs,
            position,
            memory,
            uses_names,
            awaited: Vec::new(),
            outputs: jobs.iter().map(Output::new).collect(),
            completed_jobs: 0,
            may_be_outdated: false,
        }
    }

    /// Runs the jobs as a part of one transaction.
    pub async fn run(&mut self) -> Result<(), DriverError> {
        let ends_here =
            self.position.ends && self.jobs[0].role == Role::Reader && self.link.may_unlock;
        if self.position.begins {
            self.queue_begin(&self.jobs[0])?;
            if !ends_here {
                self.queue_timeouts()?;
            }
        }
        for index in 0..self.jobs.len() {
            self.queue_job(index).await?;
        }
        if ends_here {
            self.queue_end_of_read(self.jobs.len() - 1)?;
        } else {
            // This comes last, because after a failure only a rollback may come first.
            self.queue_timeouts()?;
        }
        self.finish(ends_here).await
    }

    /// Runs each job, which only reads, in a transaction of its own.
    pub async fn run_separately(&mut self) -> Result<(), DriverError> {
        for (index, job) in self.jobs.iter().enumerate() {
            self.queue_begin(job)?;
            self.queue_job(index).await?;
            self.queue_end_of_read(index)?;
        }
        self.finish(true).await
    }

    /// Returns a result for each job that has run to its end.
    pub fn into_results(mut self) -> Vec<Result<QueryResult, Failure>> {
        self.outputs.truncate(self.completed_jobs);
        self.outputs.into_iter().map(Output::finish).collect()
    }

    pub async fn check(&mut self, statement: &Statement) -> Result<(), DriverError> {
        self.queue_begin(&self.jobs[0])?;
        let types = bind::stated_types(statement, &self.jobs[0].args);
        self.describe(statement, types).await.map(drop)
    }

    async fn finish(&mut self, has_ended: bool) -> Result<(), DriverError> {
        self.exchange().await?;
        self.completed_jobs = self.jobs.len();
        if self.uses_names {
            self.link.prepared.is_in_doubt = false;
        }
        if has_ended {
            self.link.mark_clean();
        }
        Ok(())
    }

    fn queue_begin(&mut self, job: &Job) -> Result<(), Error> {
        let begin = match (job.role, self.position.ends) {
            (Role::Reader, true) if job.sql.statements.len() == 1 => "BEGIN READ ONLY",
            // Several reads see one state of the data, as they do on the other engines.
            (Role::Reader, _) => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            // A writer that waits for a lock must then see what the lock's holder wrote, whatever
            // the server's default level is.
            (Role::Writer, false) => "BEGIN ISOLATION LEVEL READ COMMITTED",
            (Role::Writer, true) => "BEGIN",
        };
        if let Some(timeouts) = &mut self.link.timeouts {
            timeouts.begin_transaction();
        }
        let is_first = self.awaited.is_empty();
        if is_first && self.uses_names {
            self.link.prepared.is_in_doubt = true;
            self.link.prepared.expire(&mut self.link.wire)?;
        }
        self.queue_text(begin, &[], Vec::new())?;
        // A prompt answer tells a dead connection from a slow statement. It costs one more packet.
        let may_be_dead =
            |used: Instant| job.role == Role::Writer || used.elapsed() > TRUSTED_IDLE_TIME;
        let is_prompt = is_first && self.link.last_used.is_some_and(may_be_dead);
        if is_prompt {
            frontend::flush(&mut self.link.wire.queued);
        }
        self.awaited.push(Awaited::Begin { is_prompt });
        if !self.link.is_direct {
            for setting in SETTINGS {
                self.queue_command(&format!("SET LOCAL {setting}"))?;
            }
        }
        Ok(())
    }

    /// A transaction needs these if it stays open while the server waits for the gateway.
    fn queue_timeouts(&mut self) -> Result<(), Error> {
        let Link { timeouts, wire, .. } = self.link;
        let deadline = self.jobs[0].deadline;
        for command in timeouts.iter_mut().flat_map(|it| it.commands(deadline)) {
            wire.command(&command)?;
            self.awaited.push(Awaited::Command);
        }
        Ok(())
    }

    async fn queue_job(&mut self, index: usize) -> Result<(), DriverError> {
        let sql = &self.jobs[index].sql;
        for (statement, is_last) in sql.in_order() {
            // A statement must not run after a guard has failed, because a rollback does not undo
            // everything, such as the use of a sequence.
            if self.awaits_guard() {
                self.exchange().await?;
            }
            let gives_rows = is_last && sql.shape != Shape::Affected;
            self.queue_statement(index, statement, gives_rows).await?;
        }
        Ok(())
    }

    /// A rollback undoes all that a reader can set, apart from the locks of its session.
    fn queue_end_of_read(&mut self, job: usize) -> Result<(), Error> {
        self.queue_text(UNLOCK_AND_TIME, &[], Vec::new())?;
        self.awaited.push(Awaited::EndOfRead { job });
        self.queue_command("ROLLBACK")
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
        let stated = &description.stated;
        let is_inferred = stated.contains(&Type::UNKNOWN);
        // A named statement never infers its types again, so it is given them.
        let types = if self.uses_names && is_inferred {
            &description.parameters
        } else {
            stated
        };

        // Describing locks the tables until the transaction ends, so the answer holds for the run.
        let relies_on_description =
            gives_rows || self.uses_names || bind::has_array(statement, &job.args);
        let is_checked = is_remembered && relies_on_description;
        if is_checked && is_inferred {
            self.link.wire.parse(UNNAMED, &statement.text, stated)?;
            self.link.wire.describe(UNNAMED)?;
        } else if is_checked {
            let name = self.queue_parse(&statement.text, stated)?;
            self.link
                .wire
                .describe(name.as_deref().unwrap_or(UNNAMED))?;
        }
        let values = bind::values(statement, &job.args, &description.parameters);
        if gives_rows {
            // A write is counted by the rows that it returns, so all of them are read.
            let rows = (job.role == Role::Reader).then(|| self.outputs[index].writer.rows_needed());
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
}

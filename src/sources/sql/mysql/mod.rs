//! The driver for MySQL and MariaDB.
//!
//! A connection is reset after each call, while no caller waits. It is then set up for a read like
//! its last one, so such a read only has to prepare its statement and execute it.

mod confinement;
mod connection;
mod conversions;
mod copy;
mod error;
mod login;
mod refused;
mod settings;
mod values;
mod warnings;
mod wire;

pub use copy::TestCopy;
pub use settings::Settings;

use std::collections::HashMap;

use mysql_common::packets::Column;

use self::connection::{Connection, Prepared};
use self::conversions::Bound;
use self::warnings::MAX_WARNINGS;
use super::affected_rows::AffectedRows;
use super::error::DriverError;
use super::link::{self, COMMAND_TIMEOUT, Position, silence_limit, with_timeout};
use super::rows::RowWriter;
use super::{Job, QueryResult, Role, list_expansion};
use crate::plan::Statement;

/// `IN ()` is a syntax error here.
const EMPTY_LIST: &str = "SELECT NULL FROM DUAL WHERE FALSE";

/// The warnings about arguments come only after the last row. A read skips at most this many rows
/// to reach them.
const MAX_SKIPPED_ROWS: u64 = 10_000;

/// A MariaDB column is JSON when it has this check. On MySQL, which has a JSON type, this query
/// fails.
const IS_JSON: &str = "SELECT 1 FROM information_schema.check_constraints \
    WHERE constraint_schema = ? AND table_name = ? AND check_clause = ?";

pub struct Link {
    connection: Connection,
    /// Whether a column is JSON, by its schema, table and name.
    json_columns: HashMap<[String; 3], bool>,
    /// What the session is set up for.
    session: Option<Session>,
    is_clean: bool,
    /// Whether the server has answered since the connection was idle.
    has_answered: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Session {
    Reading { max_rows: usize },
    Writing,
}

impl link::Link for Link {
    type Settings = Settings;

    async fn open(settings: &Settings) -> Result<Self, DriverError> {
        Ok(Self {
            connection: Connection::open(settings).await?,
            json_columns: HashMap::new(),
            session: None,
            is_clean: true,
            has_answered: true,
        })
    }

    async fn run(
        &mut self,
        jobs: &[Job],
        position: Position,
    ) -> Result<Vec<QueryResult>, DriverError> {
        if position.begins {
            self.begin(&jobs[0], position).await?;
        }
        let mut results = Vec::new();
        for job in jobs {
            self.limit_rows(job).await?;
            let mut writer = RowWriter::new(job);
            let mut affected_rows = AffectedRows::default();
            for (statement, is_last) in job.sql.in_order() {
                let writer = is_last.then_some(&mut writer);
                let affected = self.execute(statement, job, writer).await?;
                affected_rows.add(affected, statement, &job.sql)?;
            }
            results.push(writer.finish(affected_rows)?);
        }
        Ok(results)
    }

    async fn check(&mut self, statement: &Statement, job: &Job) -> Result<(), DriverError> {
        self.begin(job, Position::ONLY).await?;
        self.prepare(&statement.text).await.map(drop)
    }

    /// A rollback gives a warning if a table keeps its writes. It fails if a commit has removed the
    /// savepoint.
    async fn may_have_kept_writes(&mut self, job: &Job, error: &DriverError) -> bool {
        if job.role == Role::Reader || matches!(error, DriverError::NotBegun(_)) {
            return false;
        }
        match self.connection.run("ROLLBACK TO routegate").await {
            Ok(()) => self.connection.warnings > 0,
            // A procedure with its own transaction refuses a call by rolling back, which also
            // removes the savepoint.
            Err(_)
                if job.sql.statements.len() == 1 && matches!(error, DriverError::Constraint(_)) =>
            {
                false
            }
            Err(_) => job.sql.may_commit(),
        }
    }

    async fn commit(&mut self) -> Result<(), DriverError> {
        self.connection.run("COMMIT").await
    }

    fn is_clean(&self) -> bool {
        self.is_clean
    }

    /// A writer's session is not set up ahead, because its transaction would stay open while the
    /// connection is idle.
    async fn clean_up(&mut self) -> Result<(), DriverError> {
        self.connection.reset().await?;
        self.session.take_if(|session| *session == Session::Writing);
        if let Some(session) = self.session {
            self.connection.run(&session.script()).await?;
        }
        self.is_clean = true;
        Ok(())
    }

    async fn abandon(self, settings: &Settings) {
        if let Ok(mut killer) = Connection::open(settings).await {
            let _ = killer.run(&format!("KILL {}", self.connection.id)).await;
        }
    }
}

impl Session {
    fn of(job: &Job) -> Self {
        match job.role {
            Role::Reader => Self::Reading {
                max_rows: RowWriter::new(job).rows_needed(),
            },
            Role::Writer => Self::Writing,
        }
    }

    /// A reader's whole session is read-only, because a procedure can end the transaction and
    /// continue. Its transaction begins with its first statement.
    fn script(self) -> String {
        let common = format!("foreign_key_checks = 1 /*M! , max_error_count = {MAX_WARNINGS} */");
        match self {
            Self::Reading { max_rows } => format!(
                "SET NAMES utf8mb4; SET SESSION TRANSACTION READ ONLY; \
                 SET autocommit = 0, sql_select_limit = {max_rows}, {common}"
            ),
            Self::Writing => format!(
                "SET NAMES utf8mb4; SET SESSION TRANSACTION READ WRITE; \
                 SET autocommit = DEFAULT, sql_select_limit = DEFAULT, {common}; \
                 START TRANSACTION; SAVEPOINT routegate"
            ),
        }
    }
}

impl Link {
    async fn begin(&mut self, job: &Job, position: Position) -> Result<(), DriverError> {
        let session = Session::of(job);
        self.is_clean = false;
        self.has_answered = false;
        let mut script = Vec::new();
        // The server then ends the session if the gateway goes silent, until the reset undoes this.
        // A single read locks no row, and is spared the round trip.
        if job.role == Role::Writer || !position.ends {
            let seconds = silence_limit(job.deadline).as_secs_f64().ceil();
            script.push(format!("SET SESSION wait_timeout = {seconds}"));
        }
        if self.session.replace(session) != Some(session) {
            script.push(session.script());
        }
        // Before its transaction has begun, a procedure could still declare it `READ WRITE`.
        if job.role == Role::Reader && job.sql.statements.iter().any(|each| !each.only_queries) {
            script.push("START TRANSACTION".into());
        }
        if !script.is_empty() {
            let script = script.join("; ");
            let begun = with_timeout(COMMAND_TIMEOUT, self.connection.run(&script)).await;
            begun.map_err(DriverError::not_begun)?;
            self.has_answered = true;
        }
        Ok(())
    }

    /// A later job of a reader's transaction may need another number of rows than the first did.
    async fn limit_rows(&mut self, job: &Job) -> Result<(), DriverError> {
        let session = Session::of(job);
        if let (Some(Session::Reading { .. }), Session::Reading { max_rows }) =
            (self.session, session)
            && self.session.replace(session) != Some(session)
        {
            let limit = format!("SET sql_select_limit = {max_rows}");
            self.connection.run(&limit).await?;
        }
        Ok(())
    }

    /// Preparing runs nothing, so it can be the test of a connection that was idle.
    async fn prepare(&mut self, text: &str) -> Result<Prepared, DriverError> {
        let preparing = self.connection.prepare(text);
        if std::mem::replace(&mut self.has_answered, true) {
            return preparing.await;
        }
        match with_timeout(COMMAND_TIMEOUT, preparing).await {
            Err(lost @ DriverError::Unreachable(_)) => Err(lost.not_begun()),
            prepared => prepared,
        }
    }

    /// Returns how many rows the statement changed.
    async fn execute(
        &mut self,
        statement: &Statement,
        job: &Job,
        mut writer: Option<&mut RowWriter>,
    ) -> Result<u64, DriverError> {
        let text = list_expansion::text(statement, &job.args, EMPTY_LIST, values::marker);
        let prepared = self.prepare(&text).await?;
        for column in &prepared.columns {
            if values::may_be_mariadb_json(column) {
                self.look_up_json(column).await;
            }
        }
        let mut bound = Bound::new(statement, prepared, &job.args);
        let only_reads = job.role == Role::Reader && statement.only_queries;
        loop {
            let affected = self.fetch(&bound, job, writer.as_deref_mut()).await?;
            let Some(mismatch) = bound.find_mismatch(&mut self.connection).await? else {
                return Ok(if statement.only_queries { 0 } else { affected });
            };
            if !only_reads || !bound.resolve(&mismatch, &mut self.connection).await {
                return Err(mismatch.into());
            }
            if let Some(writer) = &mut writer {
                **writer = RowWriter::new(job);
            }
        }
    }

    /// Executes the statement once, and returns how many rows it changed or returned.
    async fn fetch(
        &mut self,
        bound: &Bound<'_>,
        job: &Job,
        mut writer: Option<&mut RowWriter>,
    ) -> Result<u64, DriverError> {
        let Bound {
            statement,
            prepared,
            values,
            ..
        } = bound;
        let columns = self.connection.execute(prepared, values).await?;
        let is_json = |column: &Column| {
            statement
                .json_columns
                .iter()
                .any(|name| *name == column.name_str())
                || self.json_columns.get(&origin(column)) == Some(&true)
        };
        let is_json: Vec<_> = columns.iter().map(is_json).collect();
        if let Some(writer) = &mut writer {
            let names: Vec<_> = columns.iter().map(Column::name_str).collect();
            writer.set_columns(&names.iter().map(AsRef::as_ref).collect::<Vec<_>>());
        }

        let mut returned = 0;
        let mut skipped = 0;
        let max_skipped = if values.is_empty() {
            0
        } else {
            MAX_SKIPPED_ROWS
        };
        while let Some(row) = self.connection.next_row().await? {
            returned += 1;
            let Some(writer) = &mut writer else { continue };
            if writer.wants_more() {
                let cells = row.iter().zip(&*columns).zip(&is_json);
                writer.push(
                    cells.map(|((value, column), is_json)| values::cell(value, column, *is_json)),
                )?;
            } else {
                skipped += 1;
            }
            // A statement's own LIMIT overrides the session's. Cleaning up then discards the
            // remaining rows, or times out and closes the connection.
            if job.role == Role::Reader && !writer.wants_more() && skipped >= max_skipped {
                return Ok(0);
            }
        }
        let affected = if columns.is_empty() {
            self.connection.affected_rows
        } else {
            returned
        };
        // A procedure's later statements may still fail.
        self.connection.finish().await?;
        Ok(affected)
    }

    async fn look_up_json(&mut self, column: &Column) {
        let origin = origin(column);
        if !self.json_columns.contains_key(&origin) {
            let is_json = matches!(self.has_json_check(&origin).await, Ok(true));
            self.json_columns.insert(origin, is_json);
        }
    }

    async fn has_json_check(&mut self, origin: &[String; 3]) -> Result<bool, DriverError> {
        let [schema, table, name] = origin;
        let check = format!("json_valid(`{}`)", name.replace('`', "``"));
        let query = self.connection.prepare(IS_JSON).await?;
        let values = [schema, table, &check].map(Into::into);
        self.connection.execute(&query, &values).await?;
        Ok(self.connection.next_row().await?.is_some())
    }
}

fn origin(column: &Column) -> [String; 3] {
    [
        column.schema_str(),
        column.org_table_str(),
        column.org_name_str(),
    ]
    .map(Into::into)
}

//! The driver for MySQL and MariaDB.

mod error;
mod settings;
mod values;

pub use settings::Settings;

use std::collections::HashMap;

use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, DriverError as ClientError, Error};

use super::affected_rows::AffectedRows;
use super::error::DriverError;
use super::link::{self, COMMAND_TIMEOUT, Position, with_timeout};
use super::rows::RowWriter;
use super::{Job, QueryResult, Role, list_expansion};
use crate::plan::Statement;

/// `IN ()` is a syntax error here.
const EMPTY_LIST: &str = "SELECT NULL FROM DUAL WHERE FALSE";

/// A MariaDB column is JSON when it has this check. On MySQL, which has a JSON type, this query
/// fails.
const IS_JSON: &str = "SELECT 1 FROM information_schema.check_constraints \
    WHERE constraint_schema = ? AND table_name = ? AND check_clause = ?";

pub struct Link {
    connection: Conn,
    /// Whether a column is JSON, by its schema, table and name.
    json_columns: HashMap<[String; 3], bool>,
    is_clean: bool,
}

impl link::Link for Link {
    type Settings = Settings;

    async fn open(settings: &Settings) -> Result<Self, DriverError> {
        let connected = Conn::new(settings.options.clone()).await;
        let connection = match (connected, &settings.without_tls) {
            (Err(Error::Driver(ClientError::NoClientSslFlagFromServer)), Some(plain)) => {
                Conn::new(plain.clone()).await
            }
            (connected, _) => connected,
        };
        Ok(Self {
            connection: connection?,
            json_columns: HashMap::new(),
            is_clean: true,
        })
    }

    async fn run(
        &mut self,
        jobs: &[Job],
        position: Position,
    ) -> Result<Vec<QueryResult>, DriverError> {
        if position.begins() {
            self.begin(&jobs[0]).await?;
        }
        let mut results = Vec::new();
        for job in jobs {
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
        self.begin(job).await?;
        Ok(self.connection.prep(&statement.text).await.map(drop)?)
    }

    /// A rollback gives a warning if a table keeps its writes. It fails if a commit has removed the
    /// savepoint.
    async fn may_have_kept_writes(&mut self, job: &Job, error: &DriverError) -> bool {
        if job.role == Role::Reader || matches!(error, DriverError::NotBegun(_)) {
            return false;
        }
        match self.command("ROLLBACK TO routegate").await {
            Ok(()) => self.connection.get_warnings() > 0,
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
        self.command("COMMIT").await
    }

    fn is_clean(&self) -> bool {
        self.is_clean
    }

    async fn clean_up(&mut self) -> Result<(), DriverError> {
        self.command("ROLLBACK").await?;
        self.connection.reset().await?;
        self.is_clean = true;
        Ok(())
    }

    async fn abandon(self, settings: &Settings) {
        if let Ok(mut killer) = Self::open(settings).await {
            let _ = killer
                .command(&format!("KILL {}", self.connection.id()))
                .await;
        }
    }
}

impl Link {
    /// The whole session is made read-only, because a procedure can end the transaction and
    /// continue.
    async fn begin(&mut self, job: &Job) -> Result<(), DriverError> {
        let (access, max_rows) = match job.role {
            Role::Reader => ("READ ONLY", RowWriter::new(job).rows_needed().to_string()),
            Role::Writer => ("READ WRITE", "DEFAULT".into()),
        };
        let session = format!(
            "SET NAMES utf8mb4; SET SESSION TRANSACTION {access}; \
             SET sql_select_limit = {max_rows}, foreign_key_checks = 1"
        );
        let savepoint = if job.role == Role::Writer {
            "; SAVEPOINT routegate"
        } else {
            ""
        };
        self.is_clean = false;
        let script = format!("{session}; START TRANSACTION{savepoint}");
        let begun = with_timeout(COMMAND_TIMEOUT, self.command(&script)).await;
        begun.map_err(DriverError::not_begun)
    }

    async fn execute(
        &mut self,
        statement: &Statement,
        job: &Job,
        mut writer: Option<&mut RowWriter>,
    ) -> Result<u64, DriverError> {
        let prepared = self
            .connection
            .prep(&*list_expansion::text(
                statement,
                &job.args,
                EMPTY_LIST,
                values::marker,
            ))
            .await?;
        for column in prepared
            .columns()
            .iter()
            .filter(|column| values::may_be_mariadb_json(column))
        {
            self.look_up_json(column).await;
        }
        let arguments: Vec<_> = list_expansion::values(statement, &job.args)
            .map(values::to_parameter)
            .collect();
        let mut result = self.connection.exec_iter(&prepared, arguments).await?;
        let columns = result.columns().unwrap_or_default();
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
        while let Some(row) = result.next().await? {
            returned += 1;
            let Some(writer) = writer.as_mut().filter(|writer| writer.wants_more()) else {
                continue;
            };
            let row = row.unwrap();
            writer.push(
                row.iter()
                    .zip(&*columns)
                    .zip(&is_json)
                    .map(|((value, column), is_json)| values::cell(value, column, *is_json)),
            )?;
            // A statement's own LIMIT overrides the session's. ROLLBACK then discards the remaining
            // rows, or times out and closes the connection.
            if job.role == Role::Reader && !writer.wants_more() {
                return Ok(0);
            }
        }
        let affected = if columns.is_empty() {
            result.affected_rows()
        } else {
            returned
        };
        // A procedure's later statements may still fail.
        result.drop_result().await?;
        Ok(if statement.only_queries { 0 } else { affected })
    }

    async fn command(&mut self, text: &str) -> Result<(), DriverError> {
        Ok(self.connection.query_drop(text).await?)
    }

    async fn look_up_json(&mut self, column: &Column) {
        let origin = origin(column);
        if !self.json_columns.contains_key(&origin) {
            let [schema, table, name] = &origin;
            let check = format!("json_valid(`{}`)", name.replace('`', "``"));
            let found = self
                .connection
                .exec_first::<u8, _, _>(IS_JSON, (schema, table, check))
                .await;
            self.json_columns
                .insert(origin, found.is_ok_and(|row| row.is_some()));
        }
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

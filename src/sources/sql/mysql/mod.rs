//! MySQL and MariaDB.

mod error;
mod settings;
mod values;

pub use settings::Settings;

use std::collections::HashMap;

use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, DriverError as ClientError, Error};

use super::error::DriverError;
use super::rows::RowWriter;
use super::{Job, Role, pool};
use crate::plan::Statement;

/// `IN ()` is a syntax error here.
const EMPTY_LIST: &str = "SELECT NULL FROM DUAL WHERE FALSE";

/// A MariaDB column is JSON when it has this check. On MySQL, which needs none, the question fails.
const IS_JSON: &str = "SELECT 1 FROM information_schema.check_constraints WHERE constraint_schema = ? AND table_name = ? AND check_clause = ?";

pub struct Link {
    connection: Conn,
    /// By schema, table and column.
    json_columns: HashMap<[String; 3], bool>,
}

impl pool::Link for Link {
    type Settings = Settings;

    async fn open(settings: &Settings) -> Result<Self, DriverError> {
        let connection = match (
            Conn::new(settings.options.clone()).await,
            &settings.without_tls,
        ) {
            (Err(Error::Driver(ClientError::NoClientSslFlagFromServer)), Some(plain)) => {
                Conn::new(plain.clone()).await
            }
            (connected, _) => connected,
        };
        Ok(Self {
            connection: connection?,
            json_columns: HashMap::new(),
        })
    }

    /// It is the session that is made read-only: a procedure can end the transaction, and go on.
    async fn begin(&mut self, job: &Job) -> Result<(), DriverError> {
        let (access, most_rows) = match job.role {
            Role::Reader => ("READ ONLY", RowWriter::new(job).rows_needed().to_string()),
            Role::Writer => ("READ WRITE", "DEFAULT".into()),
        };
        let session = format!(
            "SET NAMES utf8mb4; SET SESSION TRANSACTION {access}; SET sql_select_limit = {most_rows}, foreign_key_checks = 1"
        );
        let savepoint = if job.role == Role::Writer {
            "; SAVEPOINT routegate"
        } else {
            ""
        };
        self.command(&format!("{session}; START TRANSACTION{savepoint}"))
            .await
    }

    async fn execute(
        &mut self,
        statement: &Statement,
        job: &Job,
        mut writer: Option<&mut RowWriter>,
    ) -> Result<u64, DriverError> {
        let prepared = self
            .connection
            .prep(&*statement.expanded(&job.args, EMPTY_LIST, values::marker))
            .await?;
        for column in prepared
            .columns()
            .iter()
            .filter(|column| values::may_be_mariadb_json(column))
        {
            self.look_up_json(column).await;
        }
        let arguments: Vec<_> = statement.values(&job.args).map(values::bound).collect();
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
            // A LIMIT of the statement's own lifts the session's. ROLLBACK then discards the rest, or gives up on it.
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

    async fn check(&mut self, statement: &Statement, _: &Job) -> Result<(), DriverError> {
        Ok(self.connection.prep(&statement.text).await.map(drop)?)
    }

    /// A rollback warns of a table that keeps its writes, and a commit has taken the savepoint away.
    async fn may_have_kept(&mut self, job: &Job, error: &DriverError) -> bool {
        if job.role == Role::Reader {
            return false;
        }
        match self.command("ROLLBACK TO routegate").await {
            Ok(()) => self.connection.get_warnings() > 0,
            // A procedure with a transaction of its own refuses by rolling that back, which looks the same.
            Err(_)
                if job.sql.statements.len() == 1 && matches!(error, DriverError::Constraint(_)) =>
            {
                false
            }
            Err(_) => job.sql.may_commit(),
        }
    }

    async fn command(&mut self, text: &str) -> Result<(), DriverError> {
        Ok(self.connection.query_drop(text).await?)
    }

    async fn reset(&mut self) -> Result<(), DriverError> {
        Ok(self.connection.reset().await.map(drop)?)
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

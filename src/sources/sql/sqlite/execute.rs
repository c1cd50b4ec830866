//! Binds a job's arguments, runs its statements and reads their rows.

use std::borrow::Cow;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row, StatementStatus};
use serde_json::Value;

use crate::call::Args;
use crate::plan::Statement;
use crate::sources::sql::affected_rows::AffectedRows;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::rows::{Cell, RowWriter};
use crate::sources::sql::{Field, Job, QueryResult, RowBatch, SqlAuthor, list_expansion};

/// A caller's query stays prepared only if it is small, because all connections share one limit on
/// memory.
const MAX_CACHED_QUERY_BYTES: i32 = 32 << 10;

pub fn run_job(connection: &Connection, job: &Job) -> Result<QueryResult, DriverError> {
    let mut writer = RowWriter::new(job);
    let mut affected_rows = AffectedRows::default();
    for (statement, is_last) in job.sql.in_order() {
        let affected = run_statement(connection, statement, job, is_last.then_some(&mut writer))?;
        affected_rows.add(affected, statement, &job.sql)?;
    }
    Ok(writer.finish(affected_rows)?)
}

pub fn insert(connection: &Connection, batch: &RowBatch) -> Result<(), DriverError> {
    /// With so few rows, SQLite copies their texts into the connection's lookaside memory, which
    /// needs no lock.
    const ROWS_PER_STATEMENT: usize = 8;
    const MANY_ROWS: usize = 512;
    // The index by caller has one growing page for each caller. These settings keep such pages in
    // memory, and copy them from the write-ahead log less often. With few rows the log stays short.
    connection.execute_batch(if batch.rows() >= MANY_ROWS {
        "PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 4000"
    } else {
        "PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 500"
    })?;
    let full_statement = batch.insert_statement(ROWS_PER_STATEMENT);
    for (rows, fields) in batch.groups(ROWS_PER_STATEMENT) {
        let text = if rows == ROWS_PER_STATEMENT {
            &full_statement
        } else {
            &batch.insert_statement(rows)
        };
        let mut prepared = connection.prepare_cached(text)?;
        for (position, field) in (1..).zip(fields) {
            match field {
                // The cache has cleared what was bound before.
                Field::Null => {}
                Field::Integer(number) => prepared.raw_bind_parameter(position, number)?,
                Field::Text(text) => prepared.raw_bind_parameter(position, text)?,
            }
        }
        prepared.raw_execute()?;
    }
    Ok(())
}

/// Returns how many rows the statement changed.
fn run_statement(
    connection: &Connection,
    statement: &Statement,
    job: &Job,
    writer: Option<&mut RowWriter>,
) -> Result<u64, DriverError> {
    let args = &job.args;
    let changes_before = connection.total_changes();
    match list_expansion::text(statement, args, "", |_| None) {
        Cow::Borrowed(text) => {
            let mut prepared = connection.prepare_cached(text)?;
            let is_too_large = matches!(job.author, SqlAuthor::Caller(_))
                && prepared.get_status(StatementStatus::MemUsed) > MAX_CACHED_QUERY_BYTES;
            let stepped = step(&mut prepared, statement, args, writer);
            if is_too_large {
                prepared.discard();
            }
            stepped?;
        }
        // Each length of a list is a different text, which would only fill the cache.
        text => step(&mut connection.prepare(&text)?, statement, args, writer)?,
    }
    // `changes` keeps an earlier statement's count, and is 0 for a view, which writes through its
    // triggers.
    let direct = connection.changes();
    let with_triggers = connection.total_changes() - changes_before;
    if with_triggers == 0 || direct == 0 && is_view(connection, statement.target.as_deref())? {
        return Ok(with_triggers);
    }
    Ok(direct)
}

fn is_view(connection: &Connection, name: Option<&str>) -> rusqlite::Result<bool> {
    connection
        .prepare_cached(
            "SELECT 1 FROM sqlite_schema WHERE type = 'view' AND name = ? COLLATE NOCASE",
        )?
        .exists([name])
}

fn step(
    prepared: &mut rusqlite::Statement,
    statement: &Statement,
    args: &Args,
    mut writer: Option<&mut RowWriter>,
) -> Result<(), DriverError> {
    for (index, value) in list_expansion::values(statement, args).enumerate() {
        bind(prepared, index + 1, value)?;
    }
    // A write is counted, and its constraints checked, only once it has run to its end.
    let must_finish = !prepared.readonly();
    let mut json_columns = None;
    let mut rows = prepared.raw_query();
    while let Some(row) = rows.next()? {
        if let Some(writer) = writer.as_mut().filter(|writer| writer.wants_more()) {
            // The columns are certain only now, because the first step recompiles after a change of
            // schema.
            let is_json =
                json_columns.get_or_insert_with(|| describe_columns(row, statement, writer));
            writer.push(
                is_json
                    .iter()
                    .enumerate()
                    .map(|(index, is_json)| cell(row.get_ref_unwrap(index), *is_json)),
            )?;
        }
        if !must_finish && !writer.as_ref().is_some_and(|writer| writer.wants_more()) {
            break;
        }
    }
    Ok(())
}

fn bind(
    prepared: &mut rusqlite::Statement,
    position: usize,
    value: &Value,
) -> rusqlite::Result<()> {
    match value {
        Value::Null => prepared.raw_bind_parameter(position, rusqlite::types::Null),
        Value::Bool(flag) => prepared.raw_bind_parameter(position, flag),
        Value::Number(number) if number.is_i64() => {
            prepared.raw_bind_parameter(position, number.as_i64())
        }
        Value::Number(number) => prepared.raw_bind_parameter(position, number.as_f64()),
        Value::String(text) => prepared.raw_bind_parameter(position, text),
        Value::Array(_) | Value::Object(_) => {
            prepared.raw_bind_parameter(position, value.to_string())
        }
    }
}

/// Gives `writer` the names of the columns, and returns for each whether it contains JSON.
fn describe_columns(row: &Row, statement: &Statement, writer: &mut RowWriter) -> Vec<bool> {
    let columns: Vec<_> = row.as_ref().columns().collect();
    let names: Vec<_> = columns.iter().map(rusqlite::Column::name).collect();
    writer.set_columns(&names);
    let is_json = |column: &rusqlite::Column| {
        let declared = column.decl_type().unwrap_or_default();
        declared.eq_ignore_ascii_case("json")
            || declared.eq_ignore_ascii_case("jsonb")
            || statement
                .json_columns
                .iter()
                .any(|name| name == column.name())
    };
    columns.iter().map(is_json).collect()
}

fn cell(value: ValueRef<'_>, is_json: bool) -> Cell<'_> {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Integer(number.into()),
        ValueRef::Real(number) => Cell::Real(number),
        ValueRef::Text(bytes) if is_json => Cell::Json(String::from_utf8_lossy(bytes)),
        ValueRef::Text(bytes) => Cell::RawText(bytes),
        ValueRef::Blob(bytes) => Cell::Blob(bytes.into()),
    }
}

//! Runs one read on rows that came from elsewhere, in a database that exists only for it.

use std::cmp::Ordering;

use rusqlite::types::{Assign, Null};
use rusqlite::{Connection, ToSql, params_from_iter};
use serde_json::Value;

use super::link::{self, StopSignal};
use super::run_off_worker;
use crate::call::Failure;
use crate::dialect::{Kind, quoted};
use crate::sources::sql::error::DriverError;
use crate::sources::sql::{Job, QueryResult, Role};

pub struct Table {
    pub name: String,
    pub columns: Vec<(String, Kind)>,
    pub rows: Vec<Vec<Datum>>,
    /// The columns that get an index each.
    pub indexed: Vec<String>,
    /// If the rows are to be sorted, the positions of the columns that count before the others.
    pub sorted_by: Option<Vec<usize>>,
}

/// A value as the database holds it. It is a third of the size of a JSON value.
#[derive(Clone, PartialEq, PartialOrd)]
pub enum Datum {
    Null,
    Integer(i64),
    Real(f64),
    Text(Box<str>),
}

/// `source` is the name that a failure mentions.
pub async fn run(source: &str, tables: Vec<Table>, job: Job) -> Result<QueryResult, Failure> {
    off_worker(source, job, |job, stop| {
        let mut connection = load(tables, stop)?;
        let rule = link::set_up(&mut connection, Role::Reader)?;
        link::run(&mut connection, &rule, job, stop)
    })
    .await
}

/// Fails as [`run`] would if the job's SQL does not fit the tables. It runs nothing.
pub async fn check(source: &str, tables: Vec<Table>, job: Job) -> Result<(), Failure> {
    off_worker(source, job, |job, stop| {
        let mut connection = load(tables, stop)?;
        link::set_up(&mut connection, Role::Reader)?;
        for statement in &job.sql.statements {
            connection.prepare(&statement.text)?;
        }
        Ok(())
    })
    .await
}

async fn off_worker<T: Send + 'static>(
    source: &str,
    job: Job,
    work: impl FnOnce(&Job, &StopSignal) -> Result<T, DriverError> + Send + 'static,
) -> Result<T, Failure> {
    let (source, deadline) = (source.to_owned(), job.deadline);
    let work = run_off_worker(deadline, move |stop| {
        work(&job, stop).map_err(|error| error.into_failure(&source, &job))
    });
    deadline.bound(work).await
}

fn load(tables: Vec<Table>, stop: &StopSignal) -> Result<Connection, DriverError> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch("BEGIN")?;
    for mut table in tables {
        table.sort();
        let name = quoted(&table.name);
        let columns = table.columns.iter();
        let columns: Vec<_> = columns
            .map(|(name, kind)| format!("{} {}", quoted(name), affinity(*kind)))
            .collect();
        connection.execute_batch(&format!("CREATE TABLE {name} ({})", columns.join(", ")))?;
        let markers = vec!["?"; columns.len()].join(", ");
        let mut insert = connection.prepare(&format!("INSERT INTO {name} VALUES ({markers})"))?;
        for row in table.rows {
            if stop.is_due() {
                return Err(DriverError::Stopped);
            }
            insert.execute(params_from_iter(row))?;
        }
        for column in &table.indexed {
            let index = quoted(&format!("{}.{column}", table.name));
            let column = quoted(column);
            connection.execute_batch(&format!(
                "CREATE INDEX IF NOT EXISTS {index} ON {name} ({column})"
            ))?;
        }
    }
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}

/// A whole amount stays a real number, so that dividing it drops no fraction.
fn affinity(kind: Kind) -> &'static str {
    match kind {
        Kind::Integer | Kind::Boolean => "INTEGER",
        Kind::Number | Kind::Float32 | Kind::Decimal => "REAL",
        _ => "TEXT",
    }
}

impl Table {
    fn sort(&mut self) {
        let Some(first) = &self.sorted_by else { return };
        self.rows.sort_unstable_by(|one, other| {
            let orders = first.iter().map(|at| one[*at].cmp(&other[*at]));
            let order = orders.fold(Ordering::Equal, Ordering::then);
            order.then_with(|| one.cmp(other))
        });
    }
}

impl Datum {
    /// Returns the memory that it takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Text(text) => size_of::<Self>() + text.len(),
            _ => size_of::<Self>(),
        }
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => (*number).into(),
            Self::Real(number) => (*number).into(),
            Self::Text(text) => (**text).into(),
        }
    }
}

impl From<Value> for Datum {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Integer(flag.into()),
            Value::Number(number) => match number.as_i64() {
                Some(integer) => Self::Integer(integer),
                None => number.as_f64().map_or(Self::Null, Self::Real),
            },
            Value::String(text) => Self::Text(text.into()),
            Value::Array(_) | Value::Object(_) => Self::Text(value.to_string().into()),
        }
    }
}

/// A number from JSON is never NaN.
impl Eq for Datum {}

#[expect(
    clippy::derive_ord_xor_partial_ord,
    reason = "it follows the derived order"
)]
impl Ord for Datum {
    fn cmp(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

impl ToSql for Datum {
    fn to_sql(&self, target: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null => Null.to_sql(target),
            Self::Integer(number) => number.to_sql(target),
            Self::Real(number) => number.to_sql(target),
            Self::Text(text) => (**text).to_sql(target),
        }
    }
}

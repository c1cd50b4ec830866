//! Captures the rows that a transaction changes, with temporary triggers.
//!
//! Such triggers belong to one connection, so other programs never see them. They report to
//! functions of the gateway and write no table, so they do not change a statement's count of rows.

mod fields;
mod log;
mod triggers;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::{Connection, OptionalExtension, params_from_iter};

use self::log::{Image, Log};
use self::triggers::TriggerWriter;
use crate::call::{Failure, RecordingError};
use crate::dialect::{
    CREATE_RECORD_TABLES, Engine, OWN_NAME, RecordingDialect, TableLookup, TableShape, fields_of,
};
use crate::sources::sql::changed_rows::{Capture, TableChanges};
use crate::sources::sql::error::DriverError;

const OWN_TRIGGERS: &str =
    "SELECT name FROM temp.sqlite_schema WHERE type = 'trigger' AND name GLOB 'routegate_undo_*'";

/// The tables that a trigger or a foreign key may write to.
const INDIRECT_TABLES: &str = "
SELECT name FROM main.sqlite_schema s WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*'
  AND (EXISTS (SELECT 1 FROM main.sqlite_schema t WHERE t.type = 'trigger' AND instr(lower(t.sql), lower(s.name)))
    OR EXISTS (SELECT 1 FROM pragma_foreign_key_list(s.name, 'main')
      WHERE on_delete NOT IN ('NO ACTION', 'RESTRICT') OR on_update NOT IN ('NO ACTION', 'RESTRICT')))";

pub struct Recorder {
    dialect: &'static dyn RecordingDialect,
    log: Arc<Mutex<Log>>,
    /// The tables that have triggers. A table's number is its index.
    tables: Vec<Watched>,
    /// The number of the table that each name stands for.
    numbers: HashMap<String, usize>,
    /// The version of the schema that the triggers were written for.
    schema_version: Option<i64>,
    /// It counts each change of the triggers. The temporary database stores it too, so the two
    /// differ after a rollback has undone such a change.
    generation: i64,
}

struct Watched {
    shape: TableShape,
    lookup: String,
}

impl Recorder {
    pub fn new(connection: &Connection) -> Result<Self, DriverError> {
        let log = Arc::default();
        fields::add_functions(connection)?;
        add_functions(connection, &log)?;
        let dialect = Engine::Sqlite.dialect().recording();
        Ok(Self {
            dialect: dialect.ok_or_else(|| Failure::internal("SQLite records no rows"))?,
            log,
            tables: Vec::new(),
            numbers: HashMap::new(),
            schema_version: None,
            generation: 0,
        })
    }

    /// The connection must be in a writer's transaction, so that the schema cannot change.
    pub fn start(&mut self, connection: &Connection, capture: &Capture) -> Result<(), DriverError> {
        let pragma = |text| {
            connection
                .prepare_cached(text)?
                .query_one([], |row| row.get(0))
        };
        if self.schema_version != Some(pragma("PRAGMA main.schema_version")?)
            || self.generation != pragma("PRAGMA temp.user_version")?
        {
            self.drop_triggers(connection)?;
            connection.execute_batch(CREATE_RECORD_TABLES)?;
            self.schema_version = Some(pragma("PRAGMA main.schema_version")?);
            self.next_generation(connection)?;
        }
        let names = match &capture.tables {
            Some(names) => names,
            None => &names(connection, INDIRECT_TABLES)?,
        };
        let numbers = names.iter().map(|name| self.watch(connection, name));
        let numbers: Vec<_> = numbers.collect::<Result<_, _>>()?;
        *self.log.lock() = Log::new(numbers, capture);
        Ok(())
    }

    /// Ends the capture, and returns what has changed.
    pub fn finish(&mut self, connection: &Connection) -> Result<Vec<TableChanges>, DriverError> {
        let mut log = std::mem::take(&mut *self.log.lock());
        let ids = |(number, table): (&usize, &log::TableLog)| {
            (*number, Vec::from_iter(table.known.keys().cloned()))
        };
        for (number, ids) in log.tables.iter().map(ids).collect::<Vec<_>>() {
            for id in ids {
                let row = self.tables[number].read(connection, &id)?;
                log.correct(number, &id, row.as_ref());
            }
        }
        if log.is_full() {
            return Err(Failure::from(RecordingError::TooLarge).into());
        }
        let changed = log.tables.into_iter();
        let changed = changed.filter(|(_, table)| !table.changes.is_empty());
        let describe = |(number, table): (usize, log::TableLog)| {
            let shape = &self.tables[number].shape;
            let columns = shape.columns.iter();
            TableChanges {
                table: shape.name.clone(),
                key: shape.key.clone(),
                columns: columns
                    .map(|column| (column.name.clone(), column.declared.clone()))
                    .collect(),
                changes: table.changes,
            }
        };
        Ok(changed.map(describe).collect())
    }

    pub fn drop_triggers(&mut self, connection: &Connection) -> Result<(), DriverError> {
        self.schema_version = None;
        self.tables.clear();
        self.numbers.clear();
        for name in names(connection, OWN_TRIGGERS)? {
            // SQLite lists the trigger of a dropped table, and cannot find it.
            connection.execute_batch(&format!("DROP TRIGGER IF EXISTS temp.{name}"))?;
        }
        Ok(())
    }

    /// Gives the table its triggers if it has none yet, and returns its number.
    fn watch(&mut self, connection: &Connection, name: &str) -> Result<usize, DriverError> {
        if let Some(number) = self.numbers.get(name) {
            return Ok(*number);
        }
        let shape = self.usable_shape(connection, name)?;
        let mut tables = self.tables.iter();
        let number = match tables.position(|table| table.shape.name == shape.name) {
            Some(number) => number,
            None => {
                let number = self.tables.len();
                self.next_generation(connection)?;
                let writer = TriggerWriter {
                    dialect: self.dialect,
                    table: &shape,
                };
                let prefix = format!("{OWN_NAME}_{}", self.generation);
                connection.execute_batch(&writer.script(connection, &prefix, number)?)?;
                let lookup = writer.lookup();
                self.tables.push(Watched { shape, lookup });
                number
            }
        };
        self.numbers.insert(name.into(), number);
        Ok(number)
    }

    fn usable_shape(&self, connection: &Connection, name: &str) -> Result<TableShape, DriverError> {
        let query = self.dialect.shape_query(TableLookup::Name);
        let json: Option<String> = connection
            .prepare_cached(&query)?
            .query_one([name], |row| row.get(0))
            .optional()?;
        let shape = json.map(|json| serde_json::from_str::<TableShape>(&json));
        let problem = match shape.transpose().map_err(Failure::internal)? {
            None => "does not exist",
            Some(shape) if !shape.is_stored => "is not an ordinary table",
            Some(shape) if shape.key.is_empty() => "has no primary key",
            Some(shape) => return Ok(shape),
        };
        let cause = format!("`{name}` {problem}");
        Err(Failure::from(RecordingError::Unavailable { cause }).into())
    }

    fn next_generation(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        self.generation += 1;
        connection.execute_batch(&format!("PRAGMA temp.user_version = {}", self.generation))
    }
}

impl Watched {
    fn read(&self, connection: &Connection, id: &str) -> rusqlite::Result<Option<String>> {
        let mut lookup = connection.prepare_cached(&self.lookup)?;
        let fields = params_from_iter(fields_of(id).unwrap_or_default());
        // A collation may find a row whose key is spelt differently.
        for image in lookup.query_map(fields, |row| Image::try_from(row))? {
            let (found, row) = image?;
            if found == id {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }
}

fn names(connection: &Connection, query: &str) -> rusqlite::Result<Vec<String>> {
    let mut query = connection.prepare(query)?;
    query.query_map([], |row| row.get(0))?.collect()
}

/// Adds the functions that the triggers call. Each takes the number of a table first.
fn add_functions(connection: &Connection, log: &Arc<Mutex<Log>>) -> rusqlite::Result<()> {
    type Body = fn(&mut Log, usize, &Context) -> rusqlite::Result<bool>;
    fn image(call: &Context, at: usize) -> rusqlite::Result<Option<Image>> {
        let id: Option<String> = call.get(at)?;
        Ok(id.zip(call.get(at + 1)?))
    }
    let functions: [(&str, i32, Body); 3] = [
        ("routegate_captures", 1, |log, table, _| {
            Ok(log.tables.contains_key(&table) && !log.is_full())
        }),
        ("routegate_note", 3, |log, table, call| {
            log.note(table, call.get(1)?, call.get(2)?);
            Ok(true)
        }),
        ("routegate_change", 5, |log, table, call| {
            log.add(table, image(call, 1)?, image(call, 3)?);
            Ok(true)
        }),
    ];
    for (name, arguments, body) in functions {
        let log = log.clone();
        let flags = FunctionFlags::SQLITE_DIRECTONLY;
        connection.create_scalar_function(name, arguments, flags, move |call| {
            body(&mut log.lock(), call.get::<u32>(0)? as usize, call)
        })?;
    }
    Ok(())
}

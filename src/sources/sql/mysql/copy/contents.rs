//! Copies the tables, rows, routines, views and triggers of a database, which it only reads.

use crate::dialect::Engine;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::mysql::confinement::Confinement;
use crate::sources::sql::mysql::connection::Connection;

/// Each test makes its own copy.
const MAX_MEBIBYTES: u64 = 256;

/// A table of another engine, such as FEDERATED or MERGE, may write to other tables.
const SELF_CONTAINED_ENGINES: [&str; 8] = [
    "InnoDB",
    "MyISAM",
    "Aria",
    "MEMORY",
    "CSV",
    "ARCHIVE",
    "BLACKHOLE",
    "ROCKSDB",
];

/// At this level, reading the rows locks none of them.
const SESSION: &str = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; \
    SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO', sql_select_limit = DEFAULT";

struct Copier<'a> {
    connection: &'a mut Connection,
    confinement: &'a Confinement,
}

/// The connection's default database is the copy. Returns the routines that the account may not read,
/// which are left out.
pub async fn copy(
    connection: &mut Connection,
    confinement: &Confinement,
) -> Result<Vec<String>, DriverError> {
    connection.run(SESSION).await?;
    let mut copier = Copier {
        connection,
        confinement,
    };
    copier.tables().await?;
    let routines = "routine_type, routine_name, routine_definition IS NULL \
        FROM information_schema.routines WHERE routine_schema = ?";
    let mut left_out = Vec::new();
    for [kind, name, is_hidden] in copier.list(routines).await? {
        if is_hidden == "1" {
            left_out.push(format!("the {} `{name}`", kind.to_lowercase()));
        } else {
            copier.create(&kind, &name).await?;
        }
    }
    copier.views().await?;
    let triggers = "trigger_name FROM information_schema.triggers WHERE trigger_schema = ? ORDER BY action_order";
    for [name] in copier.list(triggers).await? {
        copier.create("TRIGGER", &name).await?;
    }
    Ok(left_out)
}

impl Copier<'_> {
    async fn tables(&mut self) -> Result<(), DriverError> {
        // MariaDB shows a sequence as a table, and a column's default may need it.
        let tables = "table_name, engine, data_length FROM information_schema.tables \
            WHERE table_schema = ? AND table_type <> 'VIEW' ORDER BY table_type <> 'SEQUENCE'";
        let tables = self.list(tables).await?;
        let sizes = tables
            .iter()
            .filter_map(|[_, _, size]| size.parse::<u64>().ok());
        if sizes.sum::<u64>() > MAX_MEBIBYTES << 20 {
            return Err(refusal(format!(
                "it has more than {MAX_MEBIBYTES} MiB of rows"
            )));
        }
        let columns = "table_name, column_name FROM information_schema.columns \
            WHERE table_schema = ? AND coalesce(generation_expression, '') = ''";
        let columns = self.list(columns).await?;
        for [name, engine, _] in &tables {
            if !SELF_CONTAINED_ENGINES.contains(&engine.as_str()) {
                return Err(refusal(format!(
                    "the table `{name}` has the engine {engine}, which may write elsewhere"
                )));
            }
            self.create("TABLE", name).await?;
            let own = columns.iter().filter(|[table, _]| table == name);
            let own = Vec::from_iter(own.map(|[_, column]| quoted(column))).join(", ");
            let (to, from) = (quoted(name), self.original(name));
            let insert = format!("INSERT INTO {to} ({own}) SELECT {own} FROM {from}");
            self.connection.run(&insert).await?;
        }
        Ok(())
    }

    /// A view can be created only after those that it reads.
    async fn views(&mut self) -> Result<(), DriverError> {
        let views = "table_name FROM information_schema.views WHERE table_schema = ?";
        let mut waiting = self.list(views).await?;
        loop {
            let count = waiting.len();
            let mut outcome = Ok(());
            for [name] in std::mem::take(&mut waiting) {
                if let Err(error) = self.create("VIEW", &name).await {
                    outcome = Err(error);
                    waiting.push([name]);
                }
            }
            if waiting.is_empty() || waiting.len() == count {
                return outcome;
            }
        }
    }

    async fn create(&mut self, kind: &str, name: &str) -> Result<(), DriverError> {
        let about = |cause| refusal(format!("the {} `{name}`: {cause}", kind.to_lowercase()));
        let show = format!("SHOW CREATE {kind} {}", self.original(name));
        let shown = self.connection.select(&show).await?.concat();
        // A routine or a trigger keeps the mode that it was created in.
        let (mode, definition) = match (kind, &shown[..]) {
            ("TABLE" | "VIEW", [_, definition, ..]) => (None, definition),
            (_, [_, mode, definition, ..]) if !definition.is_empty() => (Some(mode), definition),
            _ => return Err(about("the account may not read its definition".into())),
        };
        let definition = self.confinement.confine(definition).map_err(about)?;
        if let Some(mode) = mode {
            let set = format!("SET sql_mode = {}", text(mode));
            self.connection.run(&set).await?;
        }
        let created = self.connection.run(&definition).await;
        created.map_err(|error| about(error.to_string()))?;
        self.connection.run(SESSION).await
    }

    /// `query` is what follows SELECT. Its `?` stands for the original's name.
    async fn list<const N: usize>(&mut self, query: &str) -> Result<Vec<[String; N]>, DriverError> {
        let query = query.replace('?', &text(&self.confinement.original));
        let rows = self.connection.select(&format!("SELECT {query}")).await?;
        Ok(rows.into_iter().flat_map(<[String; N]>::try_from).collect())
    }

    fn original(&self, name: &str) -> String {
        format!("{}.{}", quoted(&self.confinement.original), quoted(name))
    }
}

fn quoted(name: &str) -> String {
    Engine::Mysql.dialect().quote_name(name)
}

/// This form of a string means the same in every mode.
fn text(value: &str) -> String {
    format!("_utf8mb4 X'{}'", hex::encode(value))
}

fn refusal(cause: String) -> DriverError {
    DriverError::Statement(cause)
}

//! Reads what only an import needs from a database schema: the indexes, and the values of enums.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::call::Failure;
use crate::dialect::{Column, Table, flag};
use crate::sources::sql::schema::QUERY_TIMEOUT;
use crate::sources::sql::{Database, InternalQuery};

/// The details of one table.
#[derive(Default)]
pub struct Details {
    /// The columns of each index that tells all rows apart. The primary key comes first.
    pub unique_keys: Vec<Vec<String>>,
    /// The columns that some index starts with.
    leading_columns: Vec<String>,
    enum_values: HashMap<String, Vec<String>>,
}

/// One column of an index.
#[derive(Deserialize)]
struct IndexPart {
    table: String,
    index: String,
    /// This is `None` for an expression.
    column: Option<String>,
    /// Whether the index is unique, and this column is never NULL.
    #[serde(deserialize_with = "flag")]
    identifies: bool,
}

#[derive(Deserialize)]
struct EnumValue {
    table: String,
    column: String,
    value: String,
}

/// Returns the details of each table, by its id.
pub async fn read(
    database: &Database,
    tables: &[Table],
) -> Result<HashMap<String, Details>, Failure> {
    let dialect = database.dialect().import();
    let mut all: HashMap<String, Details> = HashMap::new();
    let query = InternalQuery::new(dialect.indexes_query(), []);
    let parts: Vec<IndexPart> = database.select(query, QUERY_TIMEOUT).await?;
    for index in parts.chunk_by(|one, next| (&one.table, &one.index) == (&next.table, &next.index))
    {
        let details = all.entry(index[0].table.clone()).or_default();
        details.leading_columns.extend(index[0].column.clone());
        let key = index
            .iter()
            .map(|part| part.column.clone().filter(|_| part.identifies));
        details.unique_keys.extend(key.collect::<Option<Vec<_>>>());
    }
    for table in tables {
        if has_repeated_primary_key(database, table).await?
            && let Some(details) = all.get_mut(&table.id)
        {
            details.unique_keys.remove(0);
        }
    }
    let mut add_value = |table: String, column: String, value: String| {
        let values = &mut all.entry(table).or_default().enum_values;
        values.entry(column).or_default().push(value);
    };
    if let Some(query) = dialect.enum_values_query() {
        let query = InternalQuery::new(query, []);
        for row in database.select::<EnumValue>(query, QUERY_TIMEOUT).await? {
            add_value(row.table, row.column, row.value);
        }
    }
    for column in tables.iter().flat_map(|table| &table.columns) {
        for value in dialect.declared_enum_values(&column.declared) {
            add_value(column.table.clone(), column.name.clone(), value);
        }
    }
    Ok(all)
}

/// SQLite allows any number of NULLs in a primary key, and pages could not tell such rows apart.
async fn has_repeated_primary_key(database: &Database, table: &Table) -> Result<bool, Failure> {
    let key = table.key();
    if !table.has_row_numbers || key.iter().all(|column| column.is_not_null) {
        return Ok(false);
    }
    let dialect = database.dialect().import();
    let names = key.iter().map(|column| dialect.quote_name(&column.name));
    let names: Vec<_> = names.collect();
    let query = format!(
        "SELECT 1 FROM {} WHERE {} IS NULL GROUP BY {} HAVING count(*) > 1 LIMIT 1",
        dialect.table_name(table),
        names.join(" IS NULL OR "),
        names.join(", ")
    );
    let query = InternalQuery::new(query, []);
    let repeated: Vec<IgnoredAny> = database.select(query, QUERY_TIMEOUT).await?;
    Ok(!repeated.is_empty())
}

impl Details {
    pub fn leads_an_index(&self, column: &Column) -> bool {
        self.leading_columns.contains(&column.name)
    }

    pub fn enum_values(&self, column: &Column) -> Option<&[String]> {
        self.enum_values.get(&column.name).map(Vec::as_slice)
    }
}

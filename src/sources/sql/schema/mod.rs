//! Reads a database schema: its tables, columns and foreign keys.

mod definitions;
mod lineage;
mod underlying;

pub use definitions::{Constraint, constraints};
pub use lineage::Lineage;
pub use underlying::UnderlyingTables;

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{Database, InternalQuery};
use crate::call::Failure;
use crate::dialect::{Column, ColumnsQuery, Reference, SchemaDialect, SchemaName, Table, flag};

pub const QUERY_TIMEOUT: Duration = Duration::from_secs(120);

pub async fn tables(database: &Database) -> Result<Vec<Table>, Failure> {
    database
        .select(
            InternalQuery::new(database.dialect().tables_query(), []),
            QUERY_TIMEOUT,
        )
        .await
}

/// Fills in the columns that the connection may read. On SQLite, one broken view fails the whole
/// call.
pub async fn describe(database: &Database, tables: &mut [Table]) -> Result<(), Failure> {
    describe_all_columns(database, tables).await?;
    for table in tables {
        table.columns.retain(|column| !column.is_unreadable);
    }
    Ok(())
}

async fn describe_all_columns(database: &Database, tables: &mut [Table]) -> Result<(), Failure> {
    let dialect = database.dialect();
    let query = match dialect.columns_query() {
        ColumnsQuery::OfListedTables(query) => {
            let ids: Value = tables.iter().map(|table| table.id.as_str()).collect();
            InternalQuery::new(query, [ids])
        }
        ColumnsQuery::OfAllTables(query) => InternalQuery::new(query, []),
    };
    let mut by_id: HashMap<_, _> = tables
        .iter_mut()
        .map(|table| (table.id.clone(), table))
        .collect();
    for mut column in database.select::<Column>(query, QUERY_TIMEOUT).await? {
        column.kind = dialect.column_kind(column.family.as_ref().unwrap_or(&column.declared));
        if let Some(table) = by_id.get_mut(&column.table) {
            table.columns.push(column);
        }
    }
    Ok(())
}

/// One pair of columns of a foreign key, as the dialect's query returns it.
#[derive(Deserialize)]
pub struct Pair {
    id: i64,
    from_table: String,
    from_column: String,
    to_table: String,
    to_column: String,
    name: Option<String>,
    #[serde(deserialize_with = "flag")]
    cascades: bool,
    #[serde(deserialize_with = "flag")]
    acts_on_delete: bool,
    #[serde(deserialize_with = "flag")]
    acts_on_update: bool,
    #[serde(deserialize_with = "flag")]
    is_readable: bool,
    #[serde(default, deserialize_with = "flag")]
    is_filtered: bool,
}

pub async fn references(
    database: &Database,
    dialect: &dyn SchemaDialect,
) -> Result<Vec<Reference>, Failure> {
    let query = dialect.references_query();
    let pairs: Vec<Pair> = database
        .select(InternalQuery::new(query, []), QUERY_TIMEOUT)
        .await?;
    Ok(join_pairs(&pairs))
}

/// Joins the pairs of columns of each foreign key.
pub fn join_pairs(pairs: &[Pair]) -> Vec<Reference> {
    let reference = |pairs: &[Pair]| Reference {
        from: pairs[0].from_table.clone(),
        to: pairs[0].to_table.clone(),
        columns: pairs
            .iter()
            .map(|pair| (pair.from_column.clone(), pair.to_column.clone()))
            .collect(),
        name: pairs[0].name.clone(),
        cascades: pairs[0].cascades,
        acts_on_delete: pairs[0].acts_on_delete,
        acts_on_update: pairs[0].acts_on_update,
        is_readable: pairs.iter().all(|pair| pair.is_readable),
        is_filtered: pairs[0].is_filtered,
    };
    pairs
        .chunk_by(|one, next| (one.id, &one.from_table) == (next.id, &next.from_table))
        .map(reference)
        .collect()
}

/// Fills in `loose_collation` for the columns with these names, if the dialect has to probe for it.
pub async fn learn_collations(
    database: &Database,
    dialect: &dyn SchemaDialect,
    table: &mut Table,
    names: &[String],
) -> Result<(), Failure> {
    for index in 0..table.columns.len() {
        let column = &table.columns[index];
        if !names.contains(&column.name) {
            continue;
        }
        let Some(probe) = dialect.collation_probe(table, column) else {
            continue;
        };
        let query = InternalQuery::new(probe.query, []);
        table.columns[index].loose_collation =
            match database.select::<Value>(query, QUERY_TIMEOUT).await {
                Ok(rows) => (probe.loose_collation)(rows.len()).map(String::from),
                // If another program defined the collation, the gateway cannot compare the column at
                // all.
                Err(Failure::Internal { .. }) => None,
                Err(failure) => return Err(failure),
            };
    }
    Ok(())
}

pub async fn may_create_tables(
    database: &Database,
    dialect: &dyn SchemaDialect,
) -> Result<bool, Failure> {
    let Some(query) = dialect.cannot_create_tables_query() else {
        return Ok(true);
    };
    Ok(database
        .select::<Value>(InternalQuery::new(query, []), QUERY_TIMEOUT)
        .await?
        .is_empty())
}

/// The functions that the connection may call.
pub async fn functions(
    database: &Database,
    dialect: &dyn SchemaDialect,
) -> Result<Vec<SchemaName>, Failure> {
    let query = InternalQuery::new(dialect.functions_query(), []);
    database.select(query, QUERY_TIMEOUT).await
}

pub async fn enum_types(
    database: &Database,
    dialect: &dyn SchemaDialect,
) -> Result<Vec<SchemaName>, Failure> {
    let Some(query) = dialect.enum_types_query() else {
        return Ok(Vec::new());
    };
    let query = InternalQuery::new(query, []);
    database.select(query, QUERY_TIMEOUT).await
}

/// The names of the functions that `row.name` could call.
pub async fn row_functions(
    database: &Database,
    dialect: &dyn SchemaDialect,
) -> Result<Vec<String>, Failure> {
    let Some(query) = dialect.row_functions_query() else {
        return Ok(Vec::new());
    };
    let rows: Vec<HashMap<String, String>> = database
        .select(InternalQuery::new(query, []), QUERY_TIMEOUT)
        .await?;
    Ok(rows.into_iter().flat_map(HashMap::into_values).collect())
}

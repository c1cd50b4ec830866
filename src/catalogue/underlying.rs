//! The tables that a write to a view or a partitioned table may reach.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::definitions::{definitions, words};
use super::questions::Questions;
use super::{Lineage, PATIENCE, Table, describe_whole, flag};
use crate::backends::{Database, Plain};
use crate::call::Failure;
use crate::plan::Engine;

/// Some tables and all that lie under them, with every column, whether or not the connection may read it.
pub struct Underlying {
    engine: Engine,
    /// A partition has no columns here, since they are those of its parent.
    tables: Vec<Table>,
    /// By a table's id, the ids of those under it at any depth.
    under: HashMap<String, Vec<String>>,
}

impl Underlying {
    /// `all` is every table that the database lists, and `named` the ids of those to start from.
    pub async fn ask(database: &Database, all: &[Table], named: &[String]) -> Result<Self, Failure> {
        let tables = all.iter().filter(|table| named.contains(&table.id)).cloned().collect();
        let mut found = Self { engine: database.engine(), tables, under: HashMap::new() };
        describe_whole(database, &mut found.tables).await?;
        let has_more = |table: &&Table| table.is_view || table.is_spread || table.has_rules;
        let tops: Vec<_> = found.tables.iter().filter(has_more).map(|table| table.id.clone()).collect();
        match Questions::of(found.engine).underlying {
            _ if tops.is_empty() => {}
            Some(question) => found.follow_dependencies(database, question, tops).await?,
            None => found.follow_names(database, all, tops).await?,
        }
        Ok(found)
    }

    pub fn table(&self, id: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.id == id)
    }

    pub fn under(&self, id: &str) -> impl Iterator<Item = &Table> {
        self.under.get(id).into_iter().flatten().filter_map(|id| self.table(id))
    }

    pub fn lineage(&self, table: &Table) -> Lineage {
        Lineage::of(table, &self.tables, self.engine)
    }

    async fn follow_dependencies(
        &mut self,
        database: &Database,
        question: &str,
        tops: Vec<String>,
    ) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Found {
            top: String,
            #[serde(deserialize_with = "flag")]
            is_part: bool,
            #[serde(flatten)]
            table: Table,
        }
        let rows: Vec<Found> = database.select(Plain::new(question, [Value::from(tops)]), PATIENCE).await?;
        let mut wholes = HashMap::new();
        let mut parts = HashMap::new();
        for Found { top, is_part, table } in rows {
            if top != table.id {
                self.under.entry(top).or_default().push(table.id.clone());
            }
            match self.tables.iter_mut().find(|known| known.id == table.id) {
                Some(known) => known.query = table.query,
                None if is_part => drop(parts.insert(table.id.clone(), table)),
                None => drop(wholes.insert(table.id.clone(), table)),
            }
        }
        parts.retain(|id, _| !wholes.contains_key(id));
        let mut wholes: Vec<_> = wholes.into_values().collect();
        describe_whole(database, &mut wholes).await?;
        self.tables.extend(wholes.into_iter().chain(parts.into_values()));
        Ok(())
    }

    /// SQLite records no dependencies, so each table that a view or its triggers name counts.
    async fn follow_names(&mut self, database: &Database, all: &[Table], tops: Vec<String>) -> Result<(), Failure> {
        let views = all.iter().filter(|table| table.is_view).map(|table| table.id.clone());
        let definitions = definitions(database, views.collect()).await?;
        for top in tops {
            let mut reached = vec![top.clone()];
            let mut next = 0;
            while let Some(id) = reached.get(next).cloned() {
                let own = definitions.iter().filter(|definition| definition.table == id);
                let names: Vec<_> = own.flat_map(|definition| words(&definition.text, self.engine)).collect();
                for table in all.iter().filter(|table| names.iter().any(|name| name.eq_ignore_ascii_case(&table.name)))
                {
                    if !reached.contains(&table.id) {
                        reached.push(table.id.clone());
                    }
                }
                next += 1;
            }
            for table in all.iter().filter(|table| reached.contains(&table.id)) {
                if self.table(&table.id).is_none() {
                    let mut table = table.clone();
                    // A word may only look like the name of a broken view, which must not fail the map.
                    match describe_whole(database, std::slice::from_mut(&mut table)).await {
                        Ok(()) | Err(Failure::Internal { .. }) => self.tables.push(table),
                        Err(failure) => return Err(failure),
                    }
                }
            }
            self.under.insert(top, reached.split_off(1));
        }
        Ok(())
    }
}

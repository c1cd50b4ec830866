//! The tables that a write to a view or a partitioned table may reach.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::definitions::{definitions, words};
use super::{Lineage, QUERY_TIMEOUT, describe_all_columns};
use crate::call::Failure;
use crate::dialect::{SchemaDialect, Table};
use crate::sources::sql::{Database, InternalQuery};

/// Some tables and all the tables under them. Every column is included, even if the connection may
/// not read it.
pub struct UnderlyingTables {
    dialect: &'static dyn SchemaDialect,
    /// A partition has no columns here, since they are those of its parent.
    tables: Vec<Table>,
    /// For each table's id, the ids of the tables under it at any depth.
    under: HashMap<String, Vec<String>>,
}

/// A row of the query of dependencies: a table, with the ids of the tables that it leads to.
#[derive(Deserialize)]
struct Node {
    /// The tables that its SELECT or its rules name.
    named: Vec<String>,
    parts: Vec<String>,
    parent: Option<String>,
    #[serde(flatten)]
    table: Table,
}

impl Node {
    fn neighbours(&self) -> impl Iterator<Item = &String> {
        self.named.iter().chain(&self.parts).chain(&self.parent)
    }
}

impl UnderlyingTables {
    /// `all` is every table that the database lists. `named` has the ids of the tables to start
    /// from.
    pub async fn load(
        database: &Database,
        dialect: &'static dyn SchemaDialect,
        all: &[Table],
        named: &[String],
    ) -> Result<Self, Failure> {
        let tables = all
            .iter()
            .filter(|table| named.contains(&table.id))
            .cloned()
            .collect();
        let mut found = Self {
            dialect,
            tables,
            under: HashMap::new(),
        };
        describe_all_columns(database, &mut found.tables).await?;
        let has_more = |table: &&Table| table.is_view || table.is_spread || table.has_rules;
        let roots: Vec<_> = found
            .tables
            .iter()
            .filter(has_more)
            .map(|table| table.id.clone())
            .collect();
        match dialect.dependencies_query() {
            _ if roots.is_empty() => {}
            Some(query) => found.follow_dependencies(database, query, roots).await?,
            None => found.follow_names(database, all, roots).await?,
        }
        Ok(found)
    }

    pub fn table(&self, id: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.id == id)
    }

    pub fn under(&self, id: &str) -> impl Iterator<Item = &Table> {
        self.under
            .get(id)
            .into_iter()
            .flatten()
            .filter_map(|id| self.table(id))
    }

    pub fn lineage(&self, table: &Table) -> Lineage {
        Lineage::of(table, &self.tables, self.dialect)
    }

    async fn follow_dependencies(
        &mut self,
        database: &Database,
        query: &str,
        roots: Vec<String>,
    ) -> Result<(), Failure> {
        let mut nodes: HashMap<String, Node> = HashMap::new();
        let mut seen: HashSet<_> = roots.iter().cloned().collect();
        let mut next = roots.clone();
        while !next.is_empty() {
            let level: Vec<Node> = database
                .select(
                    InternalQuery::new(query, [Value::from(next)]),
                    QUERY_TIMEOUT,
                )
                .await?;
            next = level
                .iter()
                .flat_map(Node::neighbours)
                .filter(|id| seen.insert((*id).clone()))
                .cloned()
                .collect();
            nodes.extend(level.into_iter().map(|node| (node.table.id.clone(), node)));
        }
        for root in roots {
            let under = reached_from(&root, |id| {
                nodes
                    .get(id)
                    .into_iter()
                    .flat_map(Node::neighbours)
                    .cloned()
                    .collect()
            });
            self.under.insert(root, under);
        }

        for known in &mut self.tables {
            known.query = nodes
                .get(&known.id)
                .and_then(|node| node.table.query.clone());
        }
        let named: HashSet<_> = nodes.values().flat_map(|node| node.named.clone()).collect();
        let new = nodes
            .into_values()
            .map(|node| node.table)
            .filter(|table| self.table(&table.id).is_none());
        let (mut named_tables, parts): (Vec<_>, Vec<_>) =
            new.partition(|table| named.contains(&table.id));
        if !named_tables.is_empty() {
            describe_all_columns(database, &mut named_tables).await?;
        }
        self.tables.extend(named_tables.into_iter().chain(parts));
        Ok(())
    }

    /// For an engine that records no dependencies, this follows each table that a view or its
    /// triggers name.
    async fn follow_names(
        &mut self,
        database: &Database,
        all: &[Table],
        roots: Vec<String>,
    ) -> Result<(), Failure> {
        let views = all
            .iter()
            .filter(|table| table.is_view)
            .map(|table| table.id.clone());
        let definitions = definitions(database, self.dialect, views.collect()).await?;
        for root in roots {
            let under = reached_from(&root, |id| {
                let definitions_of_table = definitions
                    .iter()
                    .filter(|definition| definition.table == id);
                let names: Vec<_> = definitions_of_table
                    .flat_map(|definition| words(&definition.text, self.dialect))
                    .collect();
                let is_named = |table: &&Table| {
                    names
                        .iter()
                        .any(|name| name.eq_ignore_ascii_case(&table.name))
                };
                all.iter()
                    .filter(is_named)
                    .map(|table| table.id.clone())
                    .collect()
            });
            for table in all.iter().filter(|table| under.contains(&table.id)) {
                if self.table(&table.id).is_none() {
                    let mut table = table.clone();
                    // A word may match the name of a broken view by chance, and that must not fail
                    // the map.
                    match describe_all_columns(database, std::slice::from_mut(&mut table)).await {
                        Ok(()) | Err(Failure::Internal { .. }) => self.tables.push(table),
                        Err(failure) => return Err(failure),
                    }
                }
            }
            self.under.insert(root, under);
        }
        Ok(())
    }
}

/// The ids that `next` leads to from `root`, in any number of steps.
fn reached_from(root: &str, next: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let mut seen = HashSet::from([root.to_owned()]);
    let mut reached = Vec::new();
    let mut waiting = next(root);
    while let Some(id) = waiting.pop() {
        if seen.insert(id.clone()) {
            waiting.extend(next(&id));
            reached.push(id);
        }
    }
    reached
}

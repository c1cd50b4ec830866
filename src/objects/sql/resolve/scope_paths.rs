//! Resolves an entry of `scope`. A name such as `inventory_id.store_id` follows foreign keys.

use super::Resolver;
use crate::call::Failure;
use crate::diagnostic::Span;
use crate::dialect::{Kind, Reference, Table};
use crate::objects::model::{Children, Entity, Hop, Relation, ScopeRule};
use crate::plan::Name;
use crate::sources::sql::{Database, schema};

impl Resolver<'_> {
    /// Returns `None` if the name does not fit the database, which is reported as an error.
    pub(super) async fn scope_rule(
        &mut self,
        head: &Relation,
        (name, attribute): &(Name, String),
        database: &Database,
    ) -> Result<Option<ScopeRule>, Failure> {
        let span = name.span;
        let Some((link, mut rest)) = self.fit.first_column(&head.table, name) else {
            return Ok(None);
        };
        let mut referring = real_columns(head, &link.name);
        let mut path: Vec<Hop> = Vec::new();
        while let Some(name) = rest {
            let from = path.last().map_or(&link, |hop| &hop.column);
            let Some((table_id, key)) = self.referred_column(&referring, &from.name, span) else {
                return Ok(None);
            };
            let parent = self.parent_table(&table_id, database).await?;
            let Some(table) = parent.filter(|table| table.column(&key).is_some()) else {
                let message = format!("the connection may not read what `{}` refers to", from.name);
                self.fit.report_misfit(
                    span,
                    &message,
                    "grant it SELECT on each column of the path",
                );
                return Ok(None);
            };
            let Some((column, further)) = self.fit.first_column(&table, &name) else {
                return Ok(None);
            };
            referring = vec![(table_id, column.name.clone())];
            rest = further;
            path.push(Hop {
                is_unique: is_certainly_unique(&table, &key),
                table,
                key,
                column,
            });
        }
        Ok(Some(ScopeRule {
            column: link.name,
            path: path.into(),
            attribute: attribute.clone(),
        }))
    }

    /// Returns the id of the table, and the column, that the `referring` columns refer to. Reports
    /// an error about the column `name` unless there is exactly one.
    fn referred_column(
        &mut self,
        referring: &[(String, String)],
        name: &str,
        span: Span,
    ) -> Option<(String, String)> {
        let target = |reference: &Reference| match &reference.columns[..] {
            [(from, to)] if referring.contains(&(reference.from.clone(), from.clone())) => {
                Some((reference.to.clone(), to.clone()))
            }
            _ => None,
        };
        let mut targets: Vec<_> = self.references.iter().filter_map(target).collect();
        targets.dedup();
        if targets.len() == 1 {
            return targets.pop();
        }
        let message = if targets.is_empty() {
            format!("`{name}` has no foreign key of its own, so `scope` cannot follow it")
        } else {
            format!("`{name}` has several foreign keys, so `scope` cannot tell which to follow")
        };
        let hint = "declare one foreign key on this column alone, or make the object a view that \
            joins the other table";
        self.fit.report_misfit(span, &message, hint);
        None
    }

    /// Returns the table with the columns that the connection may read, or `None` if it may read
    /// none.
    async fn parent_table(
        &mut self,
        id: &str,
        database: &Database,
    ) -> Result<Option<Table>, Failure> {
        let Some(table) = self.tables.iter_mut().find(|table| table.id == id) else {
            return Ok(None);
        };
        if table.columns.is_empty() {
            schema::describe(database, std::slice::from_mut(table)).await?;
        }
        Ok(Some(table.clone()))
    }
}

/// Tells each object's own table, and each section, which tables take their scope from it.
pub fn note_children(entities: &mut [Entity]) {
    for index in 0..entities.len() {
        entities[index].head.children = children_of(&entities[index].head, entities);
        for section in 0..entities[index].sections.len() {
            let children = children_of(&entities[index].sections[section].lines, entities);
            entities[index].sections[section].lines.children = children;
        }
    }
}

/// Returns the tables from which the scope of any object takes a step to `parent`. A view is no
/// parent for a table that it only joins in, because its writes add no rows there.
fn children_of(parent: &Relation, entities: &[Entity]) -> Vec<Children> {
    let mut all: Vec<Children> = Vec::new();
    for entity in entities {
        for rule in &entity.scope {
            let mut from = (&entity.head.table, &rule.column);
            for hop in rule.path.iter() {
                let (table, link) = from;
                if let Some(key) = parent.lineage.copy_of(&hop.table.id, &hop.key)
                    && parent.column(key).is_some()
                    && parent.lineage.tables.first() == Some(&hop.table.id)
                    && !all
                        .iter()
                        .any(|known| known.table.id == table.id && known.link == *link)
                {
                    all.push(Children {
                        table: table.clone(),
                        link: link.clone(),
                        key: key.into(),
                    });
                }
                from = (&hop.table, &hop.column.name);
            }
        }
    }
    all
}

/// Returns the columns on which a foreign key of this column may be declared, each with the id of
/// its table. A view has no foreign keys, and a partitioned table may leave them to its partitions.
fn real_columns(relation: &Relation, name: &str) -> Vec<(String, String)> {
    let mut columns = Vec::from_iter(relation.lineage.original(name));
    if relation.table.is_spread {
        columns.extend(
            relation
                .underlying
                .iter()
                .map(|part| (part.id.as_str(), name)),
        );
    }
    let owned = |(table, column): (&str, &str)| (table.to_owned(), column.to_owned());
    columns.into_iter().map(owned).collect()
}

/// Other keys can match twice. SQLite lets a foreign key refer to a column that is not unique, a
/// collation or a conversion can make two texts equal, and child tables can repeat a key.
fn is_certainly_unique(table: &Table, key: &str) -> bool {
    !table.is_spread
        && matches!(table.key()[..], [only] if only.name == key && only.kind == Kind::Integer)
}

//! The SQL that follows a scope's path from a row to its parents.
//!
//! Each parent is read through a subquery whose columns have reserved names. So the name of a link
//! needs no table before it, even if the parent has a column of that name. Both engines flatten such
//! a subquery, and find the parent by the index of its key.

use serde_json::Value;

use super::SqlStore;
use super::statement::Binder;
use crate::call::Failure;
use crate::dialect::{Column, DataDialect, full_name, quoted};
use crate::objects::model::{Entity, Hop, ObjectState, Row};
use crate::objects::rules::scope::Restriction;

const KEY: &str = "routegate_key";
const VALUE: &str = "routegate_value";
/// This is well below each engine's limit on the columns of a result.
const MAX_LINKS_PER_STATEMENT: usize = 200;

impl SqlStore<'_> {
    /// Returns those of `links` that lead to a value that `restriction` allows.
    pub(super) async fn select_links_in_scope(
        &mut self,
        restriction: &Restriction,
        links: &[Value],
    ) -> Result<Vec<Value>, Failure> {
        let mut in_scope = Vec::new();
        for batch in links.chunks(MAX_LINKS_PER_STATEMENT) {
            let mut binder = self.binder();
            let allowed = binder.allowed_values(restriction);
            let mut items = Vec::new();
            for (index, link) in batch.iter().enumerate() {
                let marker = binder.value(&restriction.rule.column, link);
                let condition = leads_to(&marker, &restriction.rule.path, &allowed);
                items.push(format!(
                    "CASE WHEN {condition} THEN 1 ELSE 0 END AS link_{index}"
                ));
            }
            let query = format!("SELECT {}", items.join(", "));
            let answers: Row = self.select(query, binder).await?.pop().unwrap_or_default();
            let found = batch
                .iter()
                .zip(answers.values())
                .filter(|(_, answer)| **answer == 1);
            in_scope.extend(found.map(|(link, _)| link.clone()));
        }
        Ok(in_scope)
    }
}

impl Binder {
    /// Returns the condition that `operand` meets `restriction`, as the value of its column.
    pub fn meets(&mut self, operand: &str, restriction: &Restriction) -> String {
        let allowed = self.allowed_values(restriction);
        leads_to(operand, &restriction.rule.path, &allowed)
    }

    fn allowed_values(&mut self, restriction: &Restriction) -> Vec<String> {
        let allowed = restriction.allowed.iter();
        allowed.map(|value| self.value("scope", value)).collect()
    }
}

/// Returns the items of a select list that read the value at the end of each of the entity's paths.
/// [`ObjectState::of_row`] takes them out of the row again.
pub fn path_values(entity: &Entity, dialect: &dyn DataDialect) -> Vec<String> {
    let mut items = Vec::new();
    for (index, rule) in entity.scope.iter().enumerate() {
        if let Some(last) = rule.path.last() {
            let column = Column {
                name: VALUE.into(),
                ..last.column.clone()
            };
            let value = value_at(&quoted(&rule.column), &rule.path);
            let item = dialect.lossless_column(&column);
            let name = ObjectState::path_value_name(index);
            items.push(format!(
                "(SELECT {item} FROM (SELECT {value} AS {VALUE}) routegate_end) AS {name}"
            ));
        }
    }
    items
}

/// Returns the condition that `path` leads from `operand` to one of the `allowed` values. It does
/// not hold for NULL, for a parent that is missing, or for a link that matches two parents.
fn leads_to(operand: &str, path: &[Hop], allowed: &[String]) -> String {
    let Some((hop, further)) = path.split_first() else {
        return match allowed {
            [] => "1 = 0".into(),
            _ => format!("{operand} IN ({})", allowed.join(", ")),
        };
    };
    let is_in_scope = leads_to(&of_parent(&hop.column.name), further, allowed);
    let has_parent = format!(
        "EXISTS (SELECT 1 {})",
        from_parents(operand, hop, "", &format!(" WHERE {is_in_scope}"))
    );
    if hop.is_unique {
        return has_parent;
    }
    let parents = from_parents(operand, hop, "", "");
    format!("{has_parent} AND NOT EXISTS (SELECT 1 {parents} LIMIT 1 OFFSET 1)")
}

/// Returns the expression for the value to which `path` leads from `operand`.
fn value_at(operand: &str, path: &[Hop]) -> String {
    let Some((hop, further)) = path.split_first() else {
        return operand.into();
    };
    let value = value_at(&of_parent(&hop.column.name), further);
    let parents = from_parents(operand, hop, &format!(", {value} AS {VALUE}"), "");
    format!("(SELECT {VALUE} {parents} LIMIT 1)")
}

/// Returns the FROM and WHERE that find the parents of `operand`. `more_columns` and `filter` are
/// added to the subquery that reads their table.
fn from_parents(operand: &str, hop: &Hop, more_columns: &str, filter: &str) -> String {
    let key = of_parent(&hop.key);
    let table = full_name(&hop.table);
    // The key comes first, because a foreign key compares by the collation of that column.
    format!(
        "FROM (SELECT {key} AS {KEY}{more_columns} FROM {table} routegate_up{filter}) routegate_parent \
        WHERE {KEY} = {operand}"
    )
}

fn of_parent(column: &str) -> String {
    format!("routegate_up.{}", quoted(column))
}

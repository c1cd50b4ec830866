//! Keeps a value that was hidden when its version was stored from coming into view under a column of today's.

use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::relation::Relation;
use crate::objects::model::state::ObjectState;

impl ObjectState {
    /// Without the values that were hidden then and would be seen now. `is_spared` picks columns of its own row to keep.
    pub fn without_once_hidden(
        mut self,
        entity: &Entity,
        is_spared: impl Fn(&str) -> bool,
    ) -> Self {
        let hidden = self.hidden.as_deref();
        let exposed = exposed_columns(&entity.head, &self.row, hidden);
        self.row
            .retain(|name, _| is_spared(name) || !exposed.contains(name));
        for section in &entity.sections {
            let Some(lines) = self.sections.get_mut(&section.name) else {
                continue;
            };
            let exposed = lines
                .first()
                .map(|line| exposed_columns(&section.lines, line, hidden))
                .unwrap_or_default();
            for line in lines {
                line.retain(|name, _| !exposed.contains(name));
            }
        }
        self
    }

    /// The columns that [`Self::without_once_hidden`] takes from its lines.
    pub fn once_hidden_in_lines(&self, entity: &Entity) -> Vec<String> {
        let first_lines = entity
            .sections
            .iter()
            .filter_map(|own| Some((&own.lines, self.lines(own).first()?)));
        first_lines
            .flat_map(|(relation, line)| exposed_columns(relation, line, self.hidden.as_deref()))
            .collect()
    }

    /// Whether a column seems to have been renamed since `row` was stored, so that its value would go astray.
    pub fn predates_a_rename(&self, relation: &Relation, row: &Row) -> bool {
        let is_exposed = !exposed_columns(relation, row, self.hidden.as_deref()).is_empty();
        let has_lost = is_exposed || row.keys().any(|name| relation.column(name).is_none());
        let has_new_hidden = self.hidden.as_ref().map_or(is_exposed, |then| {
            relation.hidden.iter().any(|name| !then.contains(name))
        });
        has_lost
            && (has_new_hidden
                || relation
                    .table
                    .columns
                    .iter()
                    .any(|column| !row.contains_key(&column.name)))
    }
}

/// The columns that are in view today, and whose values in the stored `row` were hidden or may have been.
fn exposed_columns(relation: &Relation, row: &Row, hidden: Option<&[String]>) -> Vec<String> {
    let was_hidden = |name: &String| {
        hidden.map_or_else(
            || has_taken_a_hidden_name(relation, row, name),
            |then| then.contains(name),
        )
    };
    relation
        .visible()
        .map(|column| column.name.clone())
        .filter(was_hidden)
        .collect()
}

/// A version of format 1 does not say what was hidden, but it keeps its columns in order.
///
/// A renamed column keeps its place, and a new one is added last. So a name has passed from a hidden column to
/// another if it has moved behind a hidden column that the version lacks, or has changed sides with one.
fn has_taken_a_hidden_name(relation: &Relation, row: &Row, name: &str) -> bool {
    let place_then = |name: &str| row.keys().position(|own| own == name);
    let place_now = |name: &str| {
        relation
            .table
            .columns
            .iter()
            .position(|column| column.name == name)
    };
    let Some((then, now)) = place_then(name).zip(place_now(name)) else {
        return false;
    };
    relation
        .hidden
        .iter()
        .any(|hidden| match (place_then(hidden), place_now(hidden)) {
            (Some(hidden_then), Some(hidden_now)) => (hidden_then < then) != (hidden_now < now),
            (None, Some(hidden_now)) => hidden_now < now && then != now,
            (_, None) => false,
        })
}

//! Everything that the store holds of one object at one moment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::row::{Row, is_flag_set, pick_columns};
use super::{Column, Entity, Section};
use crate::plan::Caller;

/// This is also the stored form of a version, so a change to it needs a new format.
#[derive(Clone, Serialize, Deserialize)]
pub struct ObjectState {
    pub row: Row,
    /// The lines, by the name of their section.
    pub sections: RowsByName,
    /// The movements, by the name of their register. A call that only reads leaves this empty.
    pub movements: RowsByName,
    /// The columns of the row and the lines that were hidden from any caller at that moment. A
    /// version of format 1 does not record them.
    pub hidden: Option<Vec<String>>,
    /// For each of those columns that had exceptions, the names of the groups that saw it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub except: BTreeMap<String, Vec<String>>,
    /// The value to which each path of the scope led at that moment, by the name of the path.
    #[serde(default, skip_serializing_if = "Row::is_empty")]
    pub scope: Row,
}

type RowsByName = BTreeMap<String, Vec<Row>>;

impl ObjectState {
    /// Returns the state of an object whose lines and movements have not been read yet. Besides its
    /// columns, `row` has a value under [`Self::path_value_name`] for each path of the scope.
    pub fn of_row(entity: &Entity, mut row: Row) -> Self {
        let mut scope = Row::new();
        for (index, rule) in entity.scope.iter().enumerate() {
            if rule.has_path() {
                let value = row.shift_remove(&Self::path_value_name(index));
                scope.insert(rule.name(), value.unwrap_or_default());
            }
        }
        let mut hidden: Vec<_> = entity
            .relations()
            .flat_map(|relation| relation.hidden.clone())
            .collect();
        let mut except = BTreeMap::new();
        for relation in entity.relations() {
            for Column { name, .. } in &relation.table.columns {
                if let Some(column) = relation.hiding(&entity.object.layout, name)
                    && !column.except.is_empty()
                {
                    let groups = column.except.iter().map(|group| group.value.clone());
                    except.insert(name.clone(), groups.collect());
                    hidden.push(name.clone());
                }
            }
        }
        hidden.sort_unstable();
        hidden.dedup();
        Self {
            row,
            sections: RowsByName::new(),
            movements: RowsByName::new(),
            hidden: Some(hidden),
            except,
            scope,
        }
    }

    /// `index` is the position of the rule in the entity's scope.
    pub fn path_value_name(index: usize) -> String {
        format!("routegate_scope_{index}")
    }

    /// Returns the columns that were hidden at that moment from a member of the caller's groups.
    pub fn hidden_from(&self, caller: &Caller) -> Option<Vec<String>> {
        let mut hidden = self.hidden.clone()?;
        hidden.retain(|name| {
            let mut groups = self.except.get(name).into_iter().flatten();
            !groups.any(|group| caller.is_in(group))
        });
        Some(hidden)
    }

    pub fn identity(&self, entity: &Entity) -> Row {
        pick_columns(&self.row, &entity.identity)
    }

    pub fn is_posted(&self, entity: &Entity) -> bool {
        is_flag_set(entity.posted.as_ref(), &self.row)
    }

    pub fn is_marked(&self, entity: &Entity) -> bool {
        is_flag_set(entity.deletion_mark.as_ref(), &self.row)
    }

    pub fn lines(&self, section: &Section) -> &[Row] {
        self.sections.get(&section.name).map_or(&[], Vec::as_slice)
    }

    pub fn movements_in(&self, register: &Entity) -> &[Row] {
        self.movements
            .get(&register.name())
            .map_or(&[], Vec::as_slice)
    }

    /// Compares the row, the lines and the scope, but not the movements.
    pub fn has_same_content(&self, other: &Self) -> bool {
        // A version lacks a path that the map has gained since, and that is no change.
        let is_in_other = |(path, value)| {
            other
                .scope
                .get::<String>(path)
                .is_none_or(|other| other == value)
        };
        self.row == other.row && self.has_same_lines(other) && self.scope.iter().all(is_in_other)
    }

    pub fn has_same_lines(&self, other: &Self) -> bool {
        have_same_rows(&self.sections, &other.sections)
    }

    pub fn has_movements(&self) -> bool {
        self.movements.values().any(|rows| !rows.is_empty())
    }

    pub fn has_same_movements(&self, other: &Self) -> bool {
        have_same_rows(&self.movements, &other.movements)
    }
}

/// Compares the row, the lines and the movements. `None` is an object that does not exist.
pub fn is_same_state(one: Option<&ObjectState>, other: Option<&ObjectState>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.has_same_content(other) && one.has_same_movements(other),
        _ => one.is_none() && other.is_none(),
    }
}

/// The order of rows is ignored, because a table with no key returns them in any order.
fn have_same_rows(one: &RowsByName, other: &RowsByName) -> bool {
    let sorted = |rows: &Vec<Row>| {
        let mut texts: Vec<_> = rows
            .iter()
            .map(|row| serde_json::to_string(row).unwrap_or_default())
            .collect();
        texts.sort_unstable();
        texts
    };
    one == other
        || one.keys().eq(other.keys()) && one.values().map(sorted).eq(other.values().map(sorted))
}

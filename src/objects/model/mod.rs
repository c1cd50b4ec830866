//! The map's objects, joined with what their store reports about their tables.
//!
//! Tables and columns are described by the plain types of a database schema. They are exported from
//! here, so that the code above the store names only this module.

#[cfg(test)]
pub mod fixtures;
mod per_caller;
mod relation;
mod row;
mod scope_rule;
mod state;
mod time;
mod version;

pub use self::per_caller::CallerModels;
pub use self::relation::{NeutralOrder, Referrer, Relation};
pub use self::row::{Row, flag_change, is_flag_set, pick_columns, to_number, to_text};
pub use self::scope_rule::{Children, Hop, ScopeRule};
pub use self::state::{ObjectState, is_same_state};
pub use self::time::{is_current_time, is_time_since};
pub use self::version::{Author, Version};
pub use crate::dialect::{Column, Filler, Kind};

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::Value;

use crate::call::{DataError, Problem};
use crate::dialect::{DataDialect, SchemaName};
use crate::plan::{Caller, DataTool, Object, ObjectKind, VERSIONS_TABLE};

/// A store builds the model that hides every column of `hide`. [`Model::for_caller`] applies the
/// exceptions, so code that reads a model need not know of them.
#[derive(Clone)]
pub struct Model {
    /// The entities are in the order of the plan's objects.
    pub entities: Vec<Entity>,
    pub capabilities: Capabilities,
    /// Whether the gateway has the privileges that it needs to add versions.
    pub may_store_versions: bool,
    /// The functions that the map lets `query` call.
    pub sql_functions: Vec<SchemaName>,

    // Only `sql` and `query` read the fields below.
    pub(super) dialect: &'static dyn DataDialect,
    /// The database's functions that a caller could call by writing `row.name`.
    pub(super) row_functions: Vec<String>,
    pub(super) enum_types: Vec<SchemaName>,
    /// Whether the table of versions is known to exist. The first write creates it.
    pub(super) has_versions_table: Arc<AtomicBool>,

    /// Whether an OData service has refused to present the references in lines.
    pub(super) refuses_line_presentations: Arc<AtomicBool>,
}

/// What the rules and the tools need to know about a store. The store fills this in.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Whether a boolean column holds `true` and `false`. Otherwise it holds 1 and 0.
    pub has_boolean_type: bool,
    /// Whether a column for dates or times holds only those. Otherwise it may also hold numbers.
    pub has_time_types: bool,
    /// Whether a new row may get the id of a deleted row.
    pub reuses_ids: bool,
    /// The column with a line's position, if the store numbers the lines anew at each write.
    pub line_number: Option<&'static str>,
    /// Gives a value that has passed the checks of its column's kind the one form in which the store
    /// holds it, or refuses it.
    pub narrow: fn(Value, &Column) -> Result<Value, Problem>,
    /// The name of the SQL dialect that the tool `query` accepts.
    pub query_dialect: &'static str,
}

/// An object of the map, with every column under its name in the store.
#[derive(Clone)]
pub struct Entity {
    pub object: Arc<Object>,
    /// The object's own table, as opposed to the tables of its sections.
    pub head: Relation,
    /// The columns whose values a caller sends as `id`.
    pub key: Vec<String>,
    /// The columns that tell its rows apart: the key, and also the scope unless the key includes
    /// the primary key.
    pub identity: Vec<String>,
    pub scope: Vec<ScopeRule>,
    pub deletion_mark: Option<String>,
    pub posted: Option<String>,
    pub recorder: Option<String>,
    pub recorder_type: Option<String>,
    pub dimensions: Vec<String>,
    pub period: Option<String>,
    pub resources: Vec<String>,
    pub constant: Option<String>,
    pub sections: Vec<Section>,
    /// For each of the object's movements, the columns of its query. Each is paired with the
    /// register's column that it fills. Only `sql` reads this.
    pub(super) movement_columns: Vec<Vec<(String, String)>>,
}

#[derive(Clone)]
pub struct Section {
    pub name: String,
    pub lines: Relation,
    /// The columns that hold the object's key, in the order of that key.
    pub owner: Vec<String>,
}

impl Model {
    /// Returns the model in which the columns that `hide` shows to this caller are visible.
    pub fn for_caller(&self, caller: &Caller) -> Self {
        let mut model = self.clone();
        // A constant shows only its value, whatever `hide` says of the other columns of its row.
        for entity in model
            .entities
            .iter_mut()
            .filter(|entity| entity.constant.is_none())
        {
            let layout = &entity.object.layout;
            let lines = entity.sections.iter_mut().map(|section| &mut section.lines);
            for relation in lines.chain([&mut entity.head]) {
                let mut hidden = std::mem::take(&mut relation.hidden);
                hidden.retain(|name| {
                    let hiding = relation.hiding(layout, name);
                    !hiding.is_some_and(|column| column.is_shown_to(caller))
                });
                relation.hidden = hidden;
            }
        }
        model
    }

    /// Returns the indices of the plan's objects that no call can change, whatever the map allows.
    /// A register is among them if no document can be posted to it.
    pub fn unwritable_objects(&self) -> Vec<usize> {
        (0..self.entities.len())
            .filter(|index| self.write_obstacle(&self.entities[*index]).is_some())
            .collect()
    }

    /// Returns the reason why every write of the object fails, or `None` if it can be written.
    pub fn write_obstacle(&self, entity: &Entity) -> Option<DataError> {
        if let Some(obstacle) = entity.write_obstacle() {
            return Some(obstacle);
        }
        if !self.may_store_versions {
            return Some(DataError::NoPrivilege(VERSIONS_TABLE.into()));
        }
        None
    }

    /// Returns `None` if the map has no object of this name, or identifies it by other columns.
    pub fn entity_with_identity(&self, name: &str, identity: &Row) -> Option<&Entity> {
        let mut entities = self.entities.iter();
        let entity = entities.find(|entity| *entity.object.name == name)?;
        let columns = &entity.identity;
        let has_same_columns = columns.len() == identity.len()
            && columns.iter().all(|name| identity.contains_key(name));
        has_same_columns.then_some(entity)
    }

    /// Returns the registers that a document moves, in the order of its movements.
    pub fn registers<'a>(&'a self, document: &'a Entity) -> impl Iterator<Item = &'a Entity> {
        let movements = document.object.movements.iter();
        movements.map(|movement| &self.entities[movement.register])
    }

    /// Returns whether posting the document writes to this register.
    pub fn moves(&self, document: &Entity, register: &Entity) -> bool {
        self.registers(document)
            .any(|moved| std::ptr::eq(moved, register))
    }
}

impl Entity {
    pub fn name(&self) -> String {
        self.object.name.value.clone()
    }

    /// Returns whether a caller finds it by the fields of a record, and not by an `id`. The caller
    /// may spell those fields differently from the store.
    pub fn is_keyed_by_fields(&self) -> bool {
        self.object.kind == ObjectKind::InformationRegister
    }

    /// Returns whether it is a register that only posting changes.
    pub fn is_written_by_posting(&self) -> bool {
        self.writing_tool().is_none()
    }

    /// Returns the tool that changes its content. The store may know of a recorder that the map
    /// does not name.
    pub fn writing_tool(&self) -> Option<DataTool> {
        self.object
            .writing_tool()
            .filter(|_| self.recorder.is_none())
    }

    /// Returns its own table, and then the tables of its sections.
    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        let sections = self.sections.iter().map(|section| &section.lines);
        std::iter::once(&self.head).chain(sections)
    }

    /// Returns whether rows of other tables belong to it, as lines or as movements.
    pub fn has_owned_rows(&self) -> bool {
        !self.sections.is_empty() || !self.object.movements.is_empty()
    }

    /// Returns whether this column is its deletion mark or its `posted` flag.
    pub fn is_flag(&self, column: &str) -> bool {
        self.deletion_mark.as_deref() == Some(column) || self.posted.as_deref() == Some(column)
    }

    /// Returns whether this column must equal an attribute of the caller.
    pub fn is_scope_column(&self, column: &str) -> bool {
        let mut rules = self.scope.iter();
        rules.any(|rule| rule.column == column && !rule.has_path())
    }

    /// Returns whether this column refers to a parent that decides the scope.
    pub fn is_link(&self, column: &str) -> bool {
        let mut rules = self.scope.iter();
        rules.any(|rule| rule.column == column && rule.has_path())
    }

    /// Returns the links that a new row must be given, because the store has no value for them.
    pub fn required_links(&self) -> impl Iterator<Item = &Column> {
        let columns = self.head.table.columns.iter();
        columns.filter(|column| self.is_link(&column.name) && !column.is_automatic())
    }

    /// Returns the reason why its own table or key makes every write fail, if there is one.
    pub fn write_obstacle(&self) -> Option<DataError> {
        if !self.takes_writes() {
            return Some(if self.head.table.is_view {
                DataError::ReadOnlyView(self.name())
            } else {
                DataError::NoPrivilege(self.name())
            });
        }
        let needs_key = self.constant.is_none() && !self.is_written_by_posting();
        (needs_key && self.key.is_empty()).then(|| DataError::Keyless(self.name()))
    }

    /// For a register, returns the values that mark its rows as the movements of one document.
    /// `row` has at least the key of that document.
    pub fn recorder_values(&self, document: &Self, row: &Row) -> Row {
        let id = pick_columns(row, &document.key).into_values();
        let mut values: Row = self.recorder.iter().cloned().zip(id).collect();
        if let Some(column) = &self.recorder_type {
            values.insert(column.clone(), document.name().into());
        }
        values
    }

    fn takes_writes(&self) -> bool {
        let table = &self.head.table;
        if self.is_written_by_posting() {
            return table.takes_inserts && table.takes_deletes;
        }
        let has_writable_lines = self.sections.iter().any(|section| {
            let lines = &section.lines.table;
            lines.takes_inserts || lines.takes_deletes
        });
        table.takes_inserts
            || table.takes_updates
            || table.takes_deletes && self.is_keyed_by_fields()
            || has_writable_lines && !table.is_view
    }
}

impl Section {
    /// Returns the columns that a caller sees in a line, and may send.
    pub fn fields(&self) -> impl Iterator<Item = &Column> {
        self.lines
            .visible()
            .filter(|column| !self.owner.contains(&column.name))
    }

    /// Returns the values of the owner columns in the lines of one object. `row` has at least the
    /// key of that object.
    pub fn owner_values(&self, entity: &Entity, row: &Row) -> Row {
        let key = pick_columns(row, &entity.key).into_values();
        self.owner.iter().cloned().zip(key).collect()
    }
}

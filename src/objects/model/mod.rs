//! The map's objects joined with what the database says of their tables.

pub mod relation;
pub mod state;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::call::{DataError, Failure};
use crate::diagnostic::Report;
use crate::dialect::DataDialect;
use crate::objects::model::relation::Relation;
use crate::objects::sql::resolve;
use crate::plan::{Data, Object, ObjectKind, Plan, VERSIONS_TABLE};
use crate::sources::sql::Database;
use crate::sources::sql::schema::{Column, Table};

/// How soon a change of schema is noticed.
const MAX_AGE: Duration = Duration::from_secs(5);

pub struct Model {
    pub dialect: &'static dyn DataDialect,
    /// In the order of the plan's objects.
    pub entities: Vec<Entity>,
    pub row_functions: Vec<String>,
    pub has_versions_table: bool,
    /// Whether the connection may insert into the table of versions, or create it.
    pub may_store_versions: bool,
}

/// An object, with every column under its name in the database.
pub struct Entity {
    pub object: Arc<Object>,
    pub head: Relation,
    /// What a caller gives as `id`.
    pub key: Vec<String>,
    /// What tells its rows apart: the key, and the scope too unless the key is the primary one.
    pub identity: Vec<String>,
    /// Each column, with the attribute of the caller that it must equal.
    pub scope: Vec<(String, String)>,
    pub deletion_mark: Option<String>,
    pub posted: Option<String>,
    pub recorder: Option<String>,
    pub recorder_type: Option<String>,
    pub dimensions: Vec<String>,
    pub period: Option<String>,
    pub resources: Vec<String>,
    pub constant: Option<String>,
    pub sections: Vec<Section>,
    /// For each of the object's movements, its query's columns, each with the register's that it fills.
    pub movement_columns: Vec<Vec<(String, String)>>,
}

pub struct Section {
    pub name: String,
    pub lines: Relation,
    /// A column for each of the object's key.
    pub owner: Vec<String>,
}

/// The latest model that fitted the database.
#[derive(Default)]
pub struct RecentModel(tokio::sync::Mutex<Option<(Instant, Arc<Model>)>>);

impl RecentModel {
    /// Asks the database now. What does not fit goes into `report`, and then there is no model.
    pub async fn check(
        &self,
        data: &Data,
        database: &Database,
        report: &mut Report,
    ) -> Result<Option<Arc<Model>>, Failure> {
        let model = resolve::model(data, database, report).await?.map(Arc::new);
        *self.0.lock().await = model.clone().map(|model| (Instant::now(), model));
        Ok(model)
    }

    /// One misfit fails every object: a hidden column that was renamed must not come into view.
    pub async fn get(
        &self,
        plan: &Plan,
        data: &Data,
        database: &Database,
    ) -> Result<Arc<Model>, Failure> {
        let mut recent = self.0.lock().await;
        if let Some((_, model)) = recent
            .as_ref()
            .filter(|(asked, _)| asked.elapsed() < MAX_AGE)
        {
            return Ok(model.clone());
        }
        let mut report = Report::default();
        let Some(model) = resolve::model(data, database, &mut report).await? else {
            let misfits: Vec<_> = report
                .diagnostics()
                .iter()
                .map(|found| found.message.as_str())
                .collect();
            let cause = format!("`data` does not fit the database: {}", misfits.join("; "));
            return Err(Failure::SourceUnavailable {
                source: plan.databases[data.database].name.clone(),
                cause,
            });
        };
        Ok(recent.insert((Instant::now(), Arc::new(model))).1.clone())
    }
}

impl Model {
    /// The indices of the plan's objects that no call can change, whatever the map allows. For a register, that is
    /// posting to it.
    pub fn unwritable_objects(&self) -> Vec<usize> {
        (0..self.entities.len())
            .filter(|index| self.write_obstacle(&self.entities[*index]).is_some())
            .collect()
    }

    /// Why every write of the object fails, if that is so.
    pub fn write_obstacle(&self, entity: &Entity) -> Option<DataError> {
        entity.write_obstacle().or_else(|| {
            (!self.may_store_versions).then(|| DataError::NoPrivilege(VERSIONS_TABLE.into()))
        })
    }

    /// The registers that a document moves.
    pub fn registers<'a>(&'a self, document: &'a Entity) -> impl Iterator<Item = &'a Entity> {
        document
            .object
            .movements
            .iter()
            .map(|movement| &self.entities[movement.register])
    }

    /// Masks the names of hidden columns in what the database says against a write.
    pub fn redacted(&self, entity: &Entity, mut failure: Failure) -> Failure {
        if matches!(failure, Failure::Constraint(_) | Failure::ValueRejected(_)) {
            let written = self
                .registers(entity)
                .chain([entity])
                .flat_map(Entity::relations);
            // Through a view, the database names the columns of the table under it.
            let names = |relation: &Relation| {
                let originals = relation
                    .hidden
                    .iter()
                    .filter_map(|name| relation.lineage.original(name));
                originals
                    .map(|(_, column)| column.to_owned())
                    .chain(relation.hidden.clone())
                    .collect::<Vec<_>>()
            };
            failure.redact(&written.flat_map(names).collect::<Vec<_>>());
        }
        failure
    }
}

impl Entity {
    pub fn name(&self) -> String {
        self.object.name.value.clone()
    }

    /// A register's record, whose own fields have found it. They may be spelt otherwise than it holds them.
    pub fn is_keyed_by_fields(&self) -> bool {
        self.object.kind == ObjectKind::InformationRegister
    }

    /// Whether only posting changes it.
    pub fn is_written_by_posting(&self) -> bool {
        self.object.writing_tool().is_none()
    }

    /// Its own table, and those of its sections.
    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        [&self.head]
            .into_iter()
            .chain(self.sections.iter().map(|section| &section.lines))
    }

    /// Whether rows of other tables belong to it.
    pub fn has_owned_rows(&self) -> bool {
        !self.sections.is_empty() || !self.object.movements.is_empty()
    }

    /// What in its own table or key makes every write fail.
    pub fn write_obstacle(&self) -> Option<DataError> {
        let table = &self.head.table;
        let takes_writes = match self.is_written_by_posting() {
            true => table.takes_inserts && table.takes_deletes,
            false => {
                let takes_any = |table: &Table| table.takes_inserts || table.takes_deletes;
                table.takes_inserts
                    || table.takes_updates
                    || table.takes_deletes && self.is_keyed_by_fields()
                    || self
                        .sections
                        .iter()
                        .any(|section| !table.is_view && takes_any(&section.lines.table))
            }
        };
        let needs_a_key = self.constant.is_none() && !self.is_written_by_posting();
        match takes_writes {
            false if table.is_view => Some(DataError::ReadOnlyView(self.name())),
            false => Some(DataError::NoPrivilege(self.name())),
            true => (needs_a_key && self.key.is_empty()).then(|| DataError::Keyless(self.name())),
        }
    }

    pub fn is_flag(&self, column: &str) -> bool {
        [&self.deletion_mark, &self.posted]
            .into_iter()
            .flatten()
            .any(|flag| flag == column)
    }
}

impl Section {
    /// The columns that a line shows and takes.
    pub fn fields(&self) -> impl Iterator<Item = &Column> {
        self.lines
            .visible()
            .filter(|column| !self.owner.contains(&column.name))
    }
}

/// Columns by their names in the database, with values exactly as it holds them.
pub type Row = serde_json::Map<String, serde_json::Value>;

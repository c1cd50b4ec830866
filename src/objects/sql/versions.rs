//! The table `routegate_versions`.

use serde_json::Value;

use super::SqlStore;
use crate::call::Failure;
use crate::objects::model::{Entity, Row, Version};
use crate::objects::store::UndoableWrite;
use crate::plan::VERSIONS_TABLE;
use crate::sources::sql::Role;

/// The table is that of format 1. It holds the rows of later formats too.
const CREATE_TABLE: &str = include_str!("versions_1.sql");

impl SqlStore<'_> {
    /// The first write creates the table, inside that write's transaction.
    pub(super) async fn prepare_versions_table(&mut self) -> Result<(), Failure> {
        if !self.has_versions_table {
            self.has_versions_table = self.versions_table_exists().await?;
        }
        if self.has_versions_table || self.role == Role::Reader {
            return Ok(());
        }
        self.lock_name(VERSIONS_TABLE).await?;
        // This is checked again, because CREATE INDEX locks the table even when it has nothing to
        // do.
        if !self.versions_table_exists().await? {
            for statement in CREATE_TABLE.split(';') {
                self.run_command(statement).await?;
            }
        }
        self.has_versions_table = true;
        Ok(())
    }

    async fn versions_table_exists(&mut self) -> Result<bool, Failure> {
        let lookup = self.model.dialect.table_lookup(VERSIONS_TABLE);
        self.has_rows(&lookup, self.binder()).await
    }

    pub(super) async fn select_versions(
        &mut self,
        entity: &Entity,
        identity: &Row,
        last: i64,
        count: usize,
    ) -> Result<Vec<Version>, Failure> {
        if !self.has_versions_table {
            return Ok(Vec::new());
        }
        let mut binder = self.binder();
        let is_of_object = binder.equal_to(&object_columns(entity, identity));
        let last = binder.value("version", &last.into());
        let query = format!(
            "SELECT * FROM {VERSIONS_TABLE} WHERE {is_of_object} AND version <= {last} \
            ORDER BY version DESC LIMIT {count}"
        );
        let versions: Vec<Version> = self.select(query, binder).await?;
        let known = Version::FORMAT;
        match versions.iter().find(|version| version.format > known) {
            Some(Version { format, .. }) => Err(Failure::internal(format!(
                "`{VERSIONS_TABLE}` has format {format}, and this version of routegate knows only \
                up to {known}; upgrade routegate"
            ))),
            None => Ok(versions),
        }
    }

    pub(super) async fn insert_versions(
        &mut self,
        entity: &Entity,
        identity: &Row,
        versions: Vec<Version>,
    ) -> Result<(), Failure> {
        const COLUMNS: &str = "object, id, version, format, time, caller, event, undoes, data";
        let object = object_columns(entity, identity);
        let mut binder = self.binder();
        let mut tuples = Vec::new();
        for version in versions {
            let values: [Value; _] = [
                version.number.into(),
                version.format.into(),
                version.time.into(),
                version.caller.into(),
                version.event.into(),
                version.undoes.into(),
                version.data.into(),
            ];
            let markers: Vec<_> = object
                .values()
                .chain(&values)
                .map(|value| binder.value("version", value))
                .collect();
            tuples.push(format!("({})", markers.join(", ")));
        }
        let tuples = tuples.join(", ");
        let statement = format!("INSERT INTO {VERSIONS_TABLE} ({COLUMNS}) VALUES {tuples}");
        self.execute(statement, binder).await?;
        Ok(())
    }

    pub(super) async fn select_undoable_writes(
        &mut self,
        user: &str,
        since: i64,
    ) -> Result<Vec<UndoableWrite>, Failure> {
        let mut binder = self.binder();
        let user = binder.value("user", &user.into());
        let since = binder.value("since", &since.into());
        let query = format!(
            "SELECT object, id, version, time, event FROM {VERSIONS_TABLE} v
            WHERE caller = {user} AND time >= {since} AND undoes IS NULL
              AND NOT EXISTS (SELECT 1 FROM {VERSIONS_TABLE} u \
                WHERE u.object = v.object AND u.id = v.id AND u.undoes = v.version)
            ORDER BY time DESC, version DESC"
        );
        self.select(query, binder).await
    }
}

/// Returns the values of `object` and `id` under which the versions of one object are stored.
fn object_columns(entity: &Entity, identity: &Row) -> Row {
    let mut id = Value::from(identity.clone());
    id.sort_all_objects();
    Row::from_iter([
        ("object".into(), entity.name().into()),
        ("id".into(), id.to_string().into()),
    ])
}

//! The table `routegate_versions`.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;

use super::SqlStore;
use crate::call::Failure;
use crate::objects::model::{Entity, Row, Version};
use crate::objects::store::{ObjectChange, VersionedWrite};
use crate::plan::VERSIONS_TABLE;
use crate::sources::sql::{Job, QueryResult};

/// The table is that of format 1. It holds the rows of later formats too.
const CREATE_TABLE: &str = include_str!("versions_1.sql");

/// An object's latest version, which was read together with the object. It stays true because a
/// reader sees one state of the data, and a writer has locked the object.
pub(super) struct LatestVersion {
    object: Row,
    version: Option<Version>,
}

impl SqlStore<'_> {
    /// The first write creates the table, inside that write's transaction.
    pub(super) async fn prepare_versions_table(&mut self) -> Result<(), Failure> {
        if self.versions_table_exists().await? {
            return Ok(());
        }
        // This is checked again under the lock, because CREATE INDEX locks the table even when it
        // has nothing to do.
        self.lock_name(VERSIONS_TABLE);
        self.has_versions_table = None;
        if !self.versions_table_exists().await? {
            for statement in CREATE_TABLE.split(';') {
                self.run_command(statement).await?;
            }
            self.has_versions_table = Some(true);
        }
        Ok(())
    }

    async fn versions_table_exists(&mut self) -> Result<bool, Failure> {
        if self.has_versions_table.is_none() {
            let lookup = self.run(self.versions_table_lookup()).await?;
            self.note_versions_table(&lookup)?;
        }
        Ok(self.has_versions_table == Some(true))
    }

    pub(super) fn versions_table_lookup(&self) -> Job {
        let from = self.model.dialect.table_lookup(VERSIONS_TABLE);
        self.any_row(&from, self.binder())
    }

    pub(super) fn note_versions_table(&mut self, lookup: &QueryResult) -> Result<(), Failure> {
        let exists = !lookup.rows::<Row>()?.is_empty();
        self.has_versions_table = Some(exists);
        self.model.has_versions_table.fetch_or(exists, Relaxed);
        Ok(())
    }

    /// Returns `None` if the answer is known already.
    pub(super) fn latest_version_query(&self, entity: &Entity, identity: &Row) -> Option<Job> {
        let object = object_columns(entity, identity);
        let is_unknown = self.has_versions_table == Some(true) && self.latest_of(&object).is_none();
        is_unknown.then(|| self.versions_query(&object, i64::MAX, 1))
    }

    pub(super) fn note_latest_version(
        &mut self,
        entity: &Entity,
        identity: &Row,
        result: &QueryResult,
    ) -> Result<(), Failure> {
        self.latest_version = Some(LatestVersion {
            object: object_columns(entity, identity),
            version: result.rows()?.pop(),
        });
        Ok(())
    }

    fn latest_of(&self, object: &Row) -> Option<&LatestVersion> {
        self.latest_version
            .as_ref()
            .filter(|latest| latest.object == *object)
    }

    fn versions_query(&self, object: &Row, last: i64, count: usize) -> Job {
        let mut binder = self.binder();
        let is_of_object = binder.equal_to(object);
        let last = binder.value("version", &last.into());
        let query = format!(
            "SELECT * FROM {VERSIONS_TABLE} WHERE {is_of_object} AND version <= {last} \
            ORDER BY version DESC LIMIT {count}"
        );
        self.query(query, binder)
    }

    pub(super) async fn select_versions(
        &mut self,
        entity: &Entity,
        identity: &Row,
        last: i64,
        count: usize,
    ) -> Result<Vec<Version>, Failure> {
        if !self.versions_table_exists().await? {
            return Ok(Vec::new());
        }
        let object = object_columns(entity, identity);
        let versions: Vec<Version> = match self.latest_of(&object) {
            Some(latest) if (last, count) == (i64::MAX, 1) => {
                Vec::from_iter(latest.version.clone())
            }
            _ => self
                .run(self.versions_query(&object, last, count))
                .await?
                .rows()?,
        };
        Version::require_known_format(&versions, VERSIONS_TABLE)?;
        Ok(versions)
    }

    /// Stores the versions of a write, and returns the number of the last.
    pub(super) async fn record(
        &mut self,
        entity: &Entity,
        change: ObjectChange<'_>,
    ) -> Result<i64, Failure> {
        let identity = change.identity(entity)?;
        let latest = self.select_versions(entity, &identity, i64::MAX, 1).await?;
        let versions =
            Version::of_write(latest.first(), change.author, change.before, change.after)?;
        let number = versions.last().map_or(0, |written| written.number);
        self.insert_versions(entity, &identity, versions).await?;
        self.saved = Some(identity);
        Ok(number)
    }

    async fn insert_versions(
        &mut self,
        entity: &Entity,
        identity: &Row,
        versions: Vec<Version>,
    ) -> Result<(), Failure> {
        const COLUMNS: &str = "object, id, version, format, time, caller, event, undoes, data";
        let object = object_columns(entity, identity);
        let mut binder = self.binder();
        self.latest_version = None;
        let mut tuples = Vec::new();
        for version in versions {
            let values = version.into_values();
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

    pub(super) async fn select_writes(
        &mut self,
        user: &str,
        period: RangeInclusive<i64>,
    ) -> Result<Vec<VersionedWrite>, Failure> {
        if !self.versions_table_exists().await? {
            return Ok(Vec::new());
        }
        let mut binder = self.binder();
        let user = binder.value("user", &user.into());
        let since = binder.value("since", &(*period.start()).into());
        let until = binder.value("until", &(*period.end()).into());
        // For `min` of a bare column, a planner walks through all versions of the object.
        let query = format!(
            "SELECT object, id, version, time, event,
              (SELECT min(u.version + 0) FROM {VERSIONS_TABLE} u \
                WHERE u.object = v.object AND u.id = v.id AND u.undoes = v.version) AS undone_by
            FROM {VERSIONS_TABLE} v
            WHERE caller = {user} AND time >= {since} AND time <= {until} AND undoes IS NULL
            ORDER BY time DESC, version DESC"
        );
        self.select(query, binder).await
    }
}

/// Returns the values of `object` and `id` under which the versions of one object are stored.
fn object_columns(entity: &Entity, identity: &Row) -> Row {
    Row::from_iter([
        ("object".into(), entity.name().into()),
        ("id".into(), Version::id_of(identity).into()),
    ])
}

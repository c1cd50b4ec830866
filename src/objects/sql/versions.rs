//! The table `routegate_versions`.
//!
//! An object's versions are numbered from 1 with no gap, and the one before a write always holds
//! what that write found. So undoing version N means putting back version N - 1.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Failure;
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::state::{ObjectState, is_same_state};
use crate::objects::sql::Session;
use crate::objects::sql::statement::Binder;
use crate::plan::{DataTool, VERSIONS_TABLE};
use crate::sources::sql::Role;
use crate::store::now;

/// The event of a version that holds what another program wrote.
pub const EXTERNAL: &str = "external";
/// Format 2 adds `hidden` to `data`. The table is that of format 1, and holds rows of both.
const FORMAT: i64 = 2;
const TABLES: &str = include_str!("versions_1.sql");

#[derive(Deserialize)]
pub struct Version {
    pub version: i64,
    format: i64,
    pub time: i64,
    pub caller: Option<String>,
    pub event: String,
    pub undoes: Option<i64>,
    data: Option<String>,
}

/// What one write has done to one object. An absent state is an object that does not exist.
pub struct ObjectChange<'a> {
    pub before: Option<&'a ObjectState>,
    pub after: Option<&'a ObjectState>,
    pub event: DataTool,
    pub undoes: Option<i64>,
}

impl Version {
    pub fn state(&self) -> Result<Option<ObjectState>, Failure> {
        self.data
            .as_deref()
            .map(serde_json::from_str)
            .transpose()
            .map_err(Failure::internal)
    }
}

impl Session<'_> {
    /// The first write creates the table, in its own transaction.
    pub async fn prepare_versions(&mut self) -> Result<(), Failure> {
        self.has_versions_table = self.has_versions_table || self.finds_versions().await?;
        if self.has_versions_table || self.role == Role::Reader {
            return Ok(());
        }
        self.lock_name(VERSIONS_TABLE).await?;
        // Asked again, because CREATE INDEX locks the table even when it has nothing to do.
        if !self.finds_versions().await? {
            for statement in TABLES.split(';') {
                self.run_command(statement).await?;
            }
        }
        self.has_versions_table = true;
        Ok(())
    }

    async fn finds_versions(&mut self) -> Result<bool, Failure> {
        let lookup = self.model.dialect.table_lookup(VERSIONS_TABLE);
        self.has_rows(&lookup, self.binder()).await
    }

    /// At most `count` versions up to the one numbered `last`, the latest first.
    pub async fn versions(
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
        let (object, last) = (
            binder.equal_to(&address(entity, identity)),
            binder.value("version", &last.into()),
        );
        let query = format!(
            "SELECT * FROM {VERSIONS_TABLE} WHERE {object} AND version <= {last} ORDER BY version DESC LIMIT {count}"
        );
        let versions: Vec<Version> = self.select(query, binder).await?;
        match versions.iter().find(|version| version.format > FORMAT) {
            Some(Version { format, .. }) => Err(Failure::internal(format!(
                "`{VERSIONS_TABLE}` has format {format}, and this version of routegate knows only up to {FORMAT}; upgrade routegate"
            ))),
            None => Ok(versions),
        }
    }

    pub async fn version(
        &mut self,
        entity: &Entity,
        identity: &Row,
        number: i64,
    ) -> Result<Option<Version>, Failure> {
        Ok(self
            .versions(entity, identity, number, 1)
            .await?
            .pop()
            .filter(|found| found.version == number))
    }

    pub async fn latest_version(
        &mut self,
        entity: &Entity,
        identity: &Row,
    ) -> Result<Option<Version>, Failure> {
        Ok(self.versions(entity, identity, i64::MAX, 1).await?.pop())
    }

    /// The number that this state has, or will be stored under by the next write.
    pub async fn version_of(
        &mut self,
        entity: &Entity,
        state: &ObjectState,
    ) -> Result<i64, Failure> {
        let Some(latest) = self.latest_version(entity, &state.identity(entity)).await? else {
            return Ok(1);
        };
        Ok(latest.version
            + i64::from(
                !latest
                    .state()?
                    .is_some_and(|stored| stored.has_same_content(state)),
            ))
    }

    /// Stores what the write found, unless that is the latest version, and then what it made. Returns the new number.
    pub async fn store(
        &mut self,
        entity: &Entity,
        change: ObjectChange<'_>,
    ) -> Result<i64, Failure> {
        let identity = change
            .after
            .or(change.before)
            .ok_or(Failure::NothingChanged)?
            .identity(entity);
        let latest = self.latest_version(entity, &identity).await?;
        let (mut number, last_time) = latest
            .as_ref()
            .map_or((0, 0), |latest| (latest.version, latest.time));
        let (address, time) = (address(entity, &identity), now().max(last_time + 1));
        let stored = latest.as_ref().map(Version::state).transpose()?.flatten();

        let (mut binder, mut rows) = (self.binder(), Vec::new());
        let mut add = |caller: Option<&str>,
                       event: &str,
                       undoes: Option<i64>,
                       state: Option<&ObjectState>| {
            number += 1;
            let data = state.map(|state| json!(state).to_string());
            let own = [
                json!(number),
                json!(FORMAT),
                json!(time),
                json!(caller),
                json!(event),
                json!(undoes),
                json!(data),
            ];
            rows.push(tuple(address.values().chain(&own), &mut binder));
        };
        if !is_same_state(stored.as_ref(), change.before) {
            add(
                None,
                if latest.is_some() {
                    EXTERNAL
                } else {
                    "initial"
                },
                None,
                change.before,
            );
        }
        add(
            self.caller.name.as_deref(),
            change.event.name(),
            change.undoes,
            change.after,
        );
        let columns = "object, id, version, format, time, caller, event, undoes, data";
        self.execute(
            format!(
                "INSERT INTO {VERSIONS_TABLE} ({columns}) VALUES {}",
                rows.join(", ")
            ),
            binder,
        )
        .await?;
        Ok(number)
    }
}

fn address(entity: &Entity, identity: &Row) -> Row {
    let mut id = Value::from(identity.clone());
    id.sort_all_objects();
    Row::from_iter([
        ("object".into(), entity.name().into()),
        ("id".into(), id.to_string().into()),
    ])
}

fn tuple<'a>(values: impl Iterator<Item = &'a Value>, binder: &mut Binder) -> String {
    format!(
        "({})",
        values
            .map(|value| binder.value("version", value))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

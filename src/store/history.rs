//! Stores the versions of the objects in an OData service, which has no table for them, and the
//! writes to it whose outcome is not known yet.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Store;
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

pub const TABLE: &str = "routegate_history";
const OF_OBJECT: &str = "source = ? AND object = ? AND id = ?";

/// The history of one source.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub store: &'a Store,
    pub source: &'a str,
}

/// The name of an object in the map, and the identity of one instance as text.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct Subject {
    pub object: String,
    pub id: String,
}

/// A write that is stored before its first request is sent, and is removed once its outcome is
/// known. While it has an `intent`, no other write of its subject can be opened.
#[derive(Clone, Deserialize)]
pub struct OpenWrite {
    pub token: String,
    #[serde(flatten)]
    pub subject: Subject,
    /// Times are in microseconds since 1970.
    pub time: i64,
    pub caller: Option<String>,
    pub event: String,
    pub undoes: Option<i64>,
    /// After this time, the call that opened the write sends nothing more.
    pub running_until: i64,
    /// What the write means to do, as JSON. It is `None` once the outcome can no longer be learned.
    pub intent: Option<String>,
}

/// One part of a transaction. If it cannot be made, because another call came first, no part is.
pub enum Edit<'a> {
    /// The values are those of the columns from `version` to `data`.
    AddVersion(&'a Subject, Vec<Value>),
    Open(&'a OpenWrite),
    /// Stores a new `running_until` and `intent`.
    Amend(&'a OpenWrite),
    Close(&'a OpenWrite),
}

impl History<'_> {
    /// Returns at most `count` versions whose number is at most `last`, the latest first.
    pub async fn versions<T: DeserializeOwned>(
        self,
        subject: &Subject,
        last: i64,
        count: usize,
    ) -> Result<Vec<T>, Failure> {
        let text = format!(
            "SELECT * FROM {TABLE} WHERE {OF_OBJECT} AND version <= ? \
            ORDER BY version DESC LIMIT {count}"
        );
        let values = [&self.key(subject)[..], &[json!(last)]].concat();
        self.select(InternalQuery::new(text, values)).await
    }

    /// Returns the writes by `user` in this period, the latest first. `undo` is the event of the
    /// versions that are no writes of their own.
    pub async fn writes_of<T: DeserializeOwned>(
        self,
        user: &str,
        period: RangeInclusive<i64>,
        undo: &str,
    ) -> Result<Vec<T>, Failure> {
        // No index finds the undo of a version. So each object's later versions are read once, and
        // its undos are grouped with the writes that they undo.
        let text = format!(
            "WITH own AS (SELECT source, object, id, version, time, event FROM {TABLE}
              WHERE source = ? AND caller = ? AND time >= ? AND time <= ? AND event <> ?)
            SELECT object, id, version, max(time) AS time, max(event) AS event, min(undone_by) AS undone_by
            FROM (SELECT object, id, version, time, event, CAST(NULL AS BIGINT) AS undone_by FROM own
              UNION ALL SELECT u.object, u.id, u.undoes, NULL, NULL, u.version
              FROM (SELECT source, object, id, min(version) AS earliest FROM own GROUP BY source, object, id) o
              CROSS JOIN {TABLE} u WHERE u.source = o.source AND u.object = o.object AND u.id = o.id
                AND u.version > o.earliest AND u.version > u.undoes) parts
            GROUP BY object, id, version HAVING max(time) IS NOT NULL
            ORDER BY max(time) DESC, version DESC"
        );
        let values = [
            json!(self.source),
            json!(user),
            json!(period.start()),
            json!(period.end()),
            json!(undo),
        ];
        self.select(InternalQuery::new(text, values)).await
    }

    /// Returns the subject's open write that still has an intent.
    pub async fn open_write(self, subject: &Subject) -> Result<Option<OpenWrite>, Failure> {
        let text =
            format!("SELECT * FROM routegate_open_writes WHERE {OF_OBJECT} AND intent IS NOT NULL");
        let query = InternalQuery::new(text, self.key(subject));
        Ok(self.select(query).await?.pop())
    }

    pub async fn open_writes(self, since: i64) -> Result<Vec<OpenWrite>, Failure> {
        let text =
            "SELECT * FROM routegate_open_writes WHERE source = ? AND time >= ? ORDER BY time";
        let values = [json!(self.source), json!(since)];
        self.select(InternalQuery::new(text, values)).await
    }

    /// Makes all the edits, or returns false and makes none.
    pub async fn edit(self, edits: impl IntoIterator<Item = Edit<'_>>) -> Result<bool, Failure> {
        let statement = |edit| self.statement(edit).must_affect();
        let statements = edits.into_iter().map(statement).collect();
        self.prepare().await?;
        self.store.change(statements).await
    }

    fn statement(self, edit: Edit) -> InternalQuery {
        match edit {
            Edit::AddVersion(subject, values) => InternalQuery::new(
                format!(
                    "INSERT INTO {TABLE} \
                    (source, object, id, version, format, time, caller, event, undoes, data) \
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
                ),
                [&self.key(subject)[..], &values].concat(),
            ),
            Edit::Open(write) => {
                let values = [
                    json!(write.token),
                    json!(write.time),
                    json!(write.caller),
                    json!(write.event),
                    json!(write.undoes),
                    json!(write.running_until),
                    json!(write.intent),
                ];
                InternalQuery::new(
                    "INSERT INTO routegate_open_writes \
                    (source, object, id, token, time, caller, event, undoes, running_until, intent) \
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                    [&self.key(&write.subject)[..], &values].concat(),
                )
            }
            Edit::Amend(write) => InternalQuery::new(
                "UPDATE routegate_open_writes SET running_until = ?, intent = ? WHERE token = ?",
                [
                    json!(write.running_until),
                    json!(write.intent),
                    json!(write.token),
                ],
            ),
            Edit::Close(write) => InternalQuery::new(
                "DELETE FROM routegate_open_writes WHERE token = ?",
                [json!(write.token)],
            ),
        }
    }

    fn key(self, subject: &Subject) -> [Value; 3] {
        [json!(self.source), json!(subject.object), json!(subject.id)]
    }

    async fn select<T: DeserializeOwned>(self, query: InternalQuery) -> Result<Vec<T>, Failure> {
        self.prepare().await?;
        self.store.select(query).await
    }

    async fn prepare(self) -> Result<(), Failure> {
        let prepared = self.store.prepare_for_history().await;
        prepared.map_err(Store::unavailable)
    }
}

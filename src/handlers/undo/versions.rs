//! Finds the writes of the business-data tools, on a database or on an OData service.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::call::Failure;
use crate::handlers::Call;
use crate::handlers::data::Access;
use crate::objects::model::{Model, Row, Version};
use crate::objects::odata::Purpose;
use crate::objects::rules::presentation::{present_id, write_summary};
use crate::objects::sql::SqlStore;
use crate::objects::store::{UndoStore, VersionedWrite};
use crate::plan::UndoMethod;
use crate::runtime::{DataSource, ODataData};
use crate::sources::sql::Role;
use crate::store::{Record, WriteOutcome, history};
use crate::writes::undo::Undo;
use crate::writes::undo::journalled::undo_method;

/// A version is later than the one before it, even if another replica's clock made that one. So it
/// may seem to be after the end of its call. This is an hour, in microseconds.
const CLOCK_MARGIN: i64 = 3_600_000_000;

/// The writes of one user in one period, the latest first.
pub struct History {
    model: Arc<Model>,
    pub writes: Vec<VersionedWrite>,
}

impl History {
    /// Returns `None` if the map has no `data` section, or if the user cannot have written to it.
    pub async fn read(
        call: &Call<'_>,
        user: &str,
        period: RangeInclusive<i64>,
    ) -> Result<Option<Self>, Failure> {
        let (model, writes) = match &call.snapshot.data_source {
            None => return Ok(None),
            Some(DataSource::Sql(source)) => {
                let model = sql_model(call).await?;
                let begin = SqlStore::begin(&model, &source.database, Role::Reader, call.deadline);
                let writes = begin.await?.writes_of(user, period).await?;
                (model, writes)
            }
            Some(DataSource::OData(source)) => {
                let Some(access) = odata_access(call, source, user, *period.start()).await? else {
                    return Ok(None);
                };
                let writes = access
                    .store(Purpose::Preview)
                    .writes_of(user, period)
                    .await?;
                (access.model().clone(), writes)
            }
        };
        Ok(Some(Self { model, writes }))
    }

    /// Reads the writes that these calls may have made. The calls must be those of one user.
    pub async fn of_calls(call: &Call<'_>, records: &[&Record]) -> Result<Option<Self>, Failure> {
        let has_version = |record: &&&Record| {
            record.write_outcome == Some(WriteOutcome::Made)
                && undo_method(record, &call.snapshot.plan) == UndoMethod::Versions
        };
        let periods = records
            .iter()
            .filter(has_version)
            .map(|record| period_of(record));
        let period =
            periods.reduce(|all, next| *all.start().min(next.start())..=*all.end().max(next.end()));
        match (
            records.first().and_then(|record| record.caller.as_ref()),
            period,
        ) {
            (Some(user), Some(period)) => Self::read(call, user, period).await,
            _ => Ok(None),
        }
    }

    /// Returns the write that this call has made. Its record names the object, and its comment ends
    /// with the id and the version. An id leaves out the columns of a scope, so two matches count
    /// as none.
    pub fn write_of(&self, record: &Record) -> Option<&VersionedWrite> {
        let comment = record.comment.as_ref()?;
        let period = period_of(record);
        let mut matches = self.writes.iter().filter(|write| {
            period.contains(&write.time)
                && record.subject.as_ref() == Some(&write.object)
                && self
                    .summary_of(write)
                    .is_some_and(|it| comment.ends_with(&it))
        });
        matches.next().filter(|_| matches.next().is_none())
    }

    fn summary_of(&self, write: &VersionedWrite) -> Option<String> {
        let identity: Row = serde_json::from_str(&write.id).ok()?;
        let entity = self.model.entity_with_identity(&write.object, &identity)?;
        Some(write_summary(&present_id(entity, &identity), write.version))
    }
}

/// Finds out what became of the user's writes to an OData service whose answers were lost. Returns
/// a row of the report for each that is still in doubt.
pub async fn settle(call: &Call<'_>, user: &str, since: i64) -> Result<Vec<Value>, Failure> {
    let Some(DataSource::OData(source)) = &call.snapshot.data_source else {
        return Ok(Vec::new());
    };
    let Some(access) = odata_access(call, source, user, since).await? else {
        return Ok(Vec::new());
    };
    let mut store = access.store(Purpose::Preview);
    let unsettled = store.settle_writes(user, since).await?;
    let undo = rules(call, access.model(), user);
    let row = |write| undo.unsettled_row(write);
    Ok(unsettled.iter().map(row).collect())
}

/// Undo puts hidden values back and shows none, so this is the model of a caller who sees none.
pub async fn sql_model(call: &Call<'_>) -> Result<Arc<Model>, Failure> {
    let snapshot = call.snapshot;
    let viewer = &snapshot.plan.anonymous;
    snapshot.data_model(viewer, call.deadline).await
}

pub fn rules<'a>(call: &Call<'a>, model: &'a Model, user: &'a str) -> Undo<'a> {
    Undo {
        plan: &call.snapshot.plan,
        model,
        caller: call.caller,
        user,
        language: call.snapshot.plan.project.language,
    }
}

/// Returns `None` if the service cannot be used and the user has not written to it. The user's
/// calls of other routes can then still be undone.
async fn odata_access<'a>(
    call: &'a Call<'a>,
    source: &'a ODataData,
    user: &str,
    since: i64,
) -> Result<Option<Access<'a>>, Failure> {
    let plan = &call.snapshot.plan;
    let failure = match Access::for_undo(call, source, user).await {
        Err(failure) if plan.has_route_with_undo() => failure,
        access => return access.map(Some),
    };
    let history = history::History {
        store: call.snapshot.state.store(),
        source: &plan.services[source.service].name,
    };
    let writes: Vec<IgnoredAny> = history
        .writes_of(user, since..=i64::MAX, Version::UNDO)
        .await?;
    let open = history.open_writes(since).await?;
    if writes.is_empty() && !open.iter().any(|it| it.caller.as_deref() == Some(user)) {
        return Ok(None);
    }
    Err(failure)
}

fn period_of(record: &Record) -> RangeInclusive<i64> {
    let end = record.time.saturating_add(record.duration);
    record.time..=end.saturating_add(CLOCK_MARGIN)
}

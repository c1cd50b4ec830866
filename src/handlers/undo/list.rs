//! Finds the writes that an undo is about.

use std::cmp::Reverse;

use serde_json::Value;

use super::versions::{self, History};
use super::write::Write;
use crate::call::Failure;
use crate::handlers::Call;
use crate::store::Record;
use crate::writes::undo::journalled::{
    already_undone, explain, list_unrecorded_writes, skipped_row,
};

#[derive(Default)]
pub struct List {
    /// Whose writes they are. It is empty for an anonymous caller.
    pub user: String,
    /// The writes to try, the latest first.
    pub writes: Vec<Write>,
    /// The rows of the report for the writes that cannot be tried.
    pub listed: Vec<Value>,
}

impl List {
    pub async fn of_user(call: &Call<'_>, user: &str, since: i64) -> Result<Self, Failure> {
        let plan = &call.snapshot.plan;
        let store = call.snapshot.state.store();
        let mut list = Self {
            user: user.into(),
            ..Self::default()
        };
        list.listed = list_unrecorded_writes(store, plan, user, since, |_| false).await?;
        list.listed
            .extend(versions::settle(call, user, since).await?);
        if let Some(history) = History::read(call, user, since..=i64::MAX).await? {
            let writes = history.writes.into_iter();
            let in_effect = writes.filter(|write| write.undone_by.is_none());
            list.writes.extend(in_effect.map(Write::Version));
        }
        list.writes.sort_by_key(|write| Reverse(write.time()));
        Ok(list)
    }

    pub async fn of_call(call: &Call<'_>, id: &str) -> Result<Self, Failure> {
        let state = &call.snapshot.state;
        state.flush_journal().await?;
        let search = call.deadline.bound(state.store().record_of_call(id));
        let record = search.await?.ok_or(Failure::NoCall)?;
        Self::of_record(call, &record).await
    }

    async fn of_record(call: &Call<'_>, record: &Record) -> Result<Self, Failure> {
        let plan = &call.snapshot.plan;
        let mut list = Self {
            user: record.caller.clone().unwrap_or_default(),
            ..Self::default()
        };
        let history = History::of_calls(call, &[record]).await?;
        match history
            .as_ref()
            .and_then(|history| history.write_of(record))
        {
            Some(write) if write.undone_by.is_some() => {
                let reason = already_undone(plan.project.language);
                list.listed.push(skipped_row(record, reason));
            }
            Some(write) => list.writes.push(Write::Version(write.clone())),
            None => list.listed.push(explain(record, plan)),
        }
        Ok(list)
    }
}

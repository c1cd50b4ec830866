//! Finds the writes that an undo is about.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::Value;

use super::handler;
use super::tables::{self, Search};
use super::versions::{self, History};
use super::write::Write;
use crate::call::Failure;
use crate::handlers::Call;
use crate::plan::Plan;
use crate::store::{Record, UndoRecord, UndoStatus};
use crate::writes::undo::journalled::{
    already_undone, explain, explain_request, listed_row, skipped_row, unversioned_writes,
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
        let mut list = Self::by(&Some(user.into()));
        // The journal is read first, so that a call which ends meanwhile does not seem unrecorded.
        let records = unversioned_writes(store, plan, user, since).await?;
        let mut unrecorded: HashMap<_, _> = records.iter().map(|it| (&it.id, it)).collect();
        for record in store.undo_records_of(user, since).await? {
            unrecorded.remove(&record.id);
            if !matches!(record.status, UndoStatus::Undone | UndoStatus::Unchanged) {
                list.add_handled(record, plan);
            }
        }
        for mut recorded in tables::find(call, Search::OfUser { user, since }).await? {
            if let Some(record) = unrecorded.remove(&recorded.call.id) {
                recorded.complete_from(record);
            }
            if !recorded.call.is_undone {
                list.writes.push(Write::Recorded(recorded));
            }
        }
        let rest = records.iter().filter(|it| unrecorded.contains_key(&it.id));
        list.listed.extend(rest.map(|it| listed_row(it, plan)));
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
        if let Some(record) = state.store().undo_records_by_id(&[id]).await?.pop() {
            let mut list = Self::by(&record.caller);
            list.add_handled(record, &call.snapshot.plan);
            return Ok(list);
        }
        let journalled = async || {
            state.flush_journal().await?;
            call.deadline.bound(state.store().record_of_call(id)).await
        };
        let Some(mut recorded) = tables::find(call, Search::Ids(&[id])).await?.pop() else {
            return Self::of_record(call, &journalled().await?.ok_or(Failure::NoCall)?).await;
        };
        let mut list = Self::by(&recorded.call.caller);
        if recorded.call.is_undone {
            let reason = already_undone(call.snapshot.plan.project.language);
            list.listed.push(recorded.skipped_row(reason));
            return Ok(list);
        }
        match journalled().await {
            Ok(Some(record)) => recorded.complete_from(&record),
            // Only the rights of an admin depend on the journal.
            Err(failure) if !call.caller.is_operator => return Err(failure),
            Ok(None) | Err(_) => {}
        }
        list.writes.push(Write::Recorded(recorded));
        Ok(list)
    }

    fn by(user: &Option<String>) -> Self {
        Self {
            user: user.clone().unwrap_or_default(),
            ..Self::default()
        }
    }

    fn add_handled(&mut self, record: UndoRecord, plan: &Plan) {
        match handler::unready_row(&record, plan.project.language) {
            Some(row) => self.listed.push(row),
            None => self.writes.push(Write::Handled(record)),
        }
    }

    async fn of_record(call: &Call<'_>, record: &Record) -> Result<Self, Failure> {
        let plan = &call.snapshot.plan;
        let mut list = Self::by(&record.caller);
        if let Some(row) = explain_request(record, plan, call.snapshot.state.store()).await? {
            list.listed.push(row);
            return Ok(list);
        }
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

//! Tells the console which calls on a page of the journal can still be taken back.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use super::tables::{self, Search};
use super::versions::History;
use crate::handlers::Call;
use crate::plan::Deadline;
use crate::store::{Record, UndoStatus};

/// The journal must still be readable while a source hangs.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns the ids of the calls that have something to be undone from, have not been undone, and
/// that the caller's groups allow the caller to undo. Only a preview tells whether the data has
/// changed since. The calls of a source that does not answer are left out.
pub async fn undoable_calls(call: &Call<'_>, records: &[Record]) -> HashSet<String> {
    let call = &Call {
        args: call.args.clone(),
        deadline: Deadline::after(LOOKUP_TIMEOUT.min(call.deadline.time_left() / 2)),
        ..*call
    };
    let plan = &call.snapshot.plan;
    let rights = &call.caller.rights;
    let mut ids = HashSet::new();
    if !plan.undo.is_some_and(|id| plan.route(id).allows(rights)) {
        return ids;
    }
    let gate = call.snapshot.gate();
    let has_undo = |record: &&Record| {
        let author = record.caller.as_deref().unwrap_or_default();
        let route = record.reversal.and_then(|_| plan.own_route(&record.route));
        let route = route.filter(|route| route.undo.is_some());
        route.is_some_and(|route| plan.may_undo_route(route, gate, call.caller, author))
    };
    let of_routes = Vec::from_iter(records.iter().filter(has_undo).map(|record| &*record.id));
    let handled = call
        .snapshot
        .state
        .store()
        .undo_records_by_id(&of_routes)
        .await;
    let handled = handled.into_iter().flatten();
    let ready = handled.filter(|record| record.status == UndoStatus::Ready);
    ids.extend(ready.map(|record| record.id));
    if !of_routes.is_empty() {
        let recorded = Box::pin(tables::find(call, Search::Ids(&of_routes))).await;
        let calls = recorded.into_iter().flatten().map(|recorded| recorded.call);
        ids.extend(calls.filter(|call| !call.is_undone).map(|call| call.id));
    }

    let may_undo_object = |record: &Record| {
        let data = plan.data.as_ref()?;
        let object = &data.objects[data.position(record.subject.as_ref()?)?];
        Some(plan.may_undo_object(object, call.caller, record.caller.as_ref()?))
    };
    let mut by_user = BTreeMap::<_, Vec<_>>::new();
    for record in records {
        if may_undo_object(record) == Some(true) {
            by_user.entry(&record.caller).or_default().push(record);
        }
    }
    for records in by_user.values() {
        let Ok(Some(history)) = Box::pin(History::of_calls(call, records)).await else {
            continue;
        };
        for record in records {
            let write = history.write_of(record);
            if write.is_some_and(|write| write.undone_by.is_none()) {
                ids.insert(record.id.clone());
            }
        }
    }
    ids
}

//! Tells the console which calls on a page of the journal can still be taken back.

use std::collections::{BTreeMap, HashSet};

use super::versions::History;
use crate::handlers::Call;
use crate::store::Record;

/// Returns the ids of the calls that have something to be undone from, have not been undone, and
/// that the caller's groups allow the caller to undo. Only a preview tells whether the data has
/// changed since. The calls of a source that does not answer are left out.
pub async fn undoable_calls(call: &Call<'_>, records: &[Record]) -> HashSet<String> {
    let plan = &call.snapshot.plan;
    let rights = &call.caller.rights;
    let mut ids = HashSet::new();
    if !plan.undo.is_some_and(|id| plan.route(id).allows(rights)) {
        return ids;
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

//! Decides whether a handler has changed anything. This is asked of a call, and of its undo.

use std::collections::BTreeSet;

use serde::de::IgnoredAny;
use serde_json::json;

use crate::call::WriteEvidence;
use crate::handlers::Call;
use crate::handlers::outcome::LOOKUP_TIMEOUT;
use crate::plan::{Deadline, Operation};
use crate::sources::sql::InternalQuery;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Changes {
    /// It has surely changed nothing.
    Nothing,
    /// Some write has missed, and nothing shows what another one has done.
    Unclear,
    /// It has changed a row or sent a write. This is also presumed if none of its writes has a
    /// count, because a procedure could otherwise never be undone.
    Made,
}

impl Changes {
    pub async fn of(
        call: &Call<'_>,
        handler: &dyn Operation,
        changed_rows: &[(String, u64)],
        evidence: WriteEvidence,
    ) -> Self {
        if evidence.has_sent_write || changed_rows.iter().any(|(_, count)| *count > 0) {
            return Self::Made;
        }
        let has_missed = evidence.has_skipped_write || !changed_rows.is_empty();
        match evidence.has_uncounted_write {
            true if has_missed => Self::Unclear,
            true => Self::Made,
            false if Box::pin(may_be_diverted(call, handler, changed_rows)).await => Self::Unclear,
            false => Self::Nothing,
        }
    }
}

/// Whether a rule or a trigger may have written in place of a statement that counted no row. A
/// database that does not say counts as yes.
async fn may_be_diverted(
    call: &Call<'_>,
    handler: &dyn Operation,
    changed_rows: &[(String, u64)],
) -> bool {
    let Some(sql) = handler.sql().into_iter().find(|sql| sql.changes_data()) else {
        return false;
    };
    let database = &call.snapshot.databases[sql.database];
    let Some(query) = database.dialect().diverted_writes_query() else {
        return false;
    };
    // The call has yet to commit, and its server waits only a little past the deadline.
    let deadline = Deadline::after(LOOKUP_TIMEOUT);
    for table in BTreeSet::from_iter(changed_rows.iter().map(|(table, _)| table)) {
        let query = InternalQuery::new(query, [json!(table)]);
        let found = database
            .select::<IgnoredAny>(query, deadline.time_left())
            .await;
        if !found.is_ok_and(|rows| rows.is_empty()) {
            return true;
        }
    }
    false
}

//! Finds and takes back the calls of the routes with `undo: { tables }`.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::rights::{self, Author};
use crate::call::{Failure, Language, phrase};
use crate::handlers::Call;
use crate::handlers::steps::SENT;
use crate::plan::Route;
use crate::sources::sql::{Role, Transaction};
use crate::store::Record;
use crate::writes::rows::{ChangedRow, RecordedCall, RowUndo, SkipReason, TakenBack};
use crate::writes::stamps::Stamps;
use crate::writes::undo::report::{REVERT, SKIP, call_row};

const MASK: &str = "***";

/// A call whose changed rows are recorded in one of the plan's databases.
pub struct Recorded {
    pub database: usize,
    pub call: RecordedCall,
    /// Its arguments as the journal has them. They are empty if it has no record of the call.
    pub arguments: Map<String, Value>,
    /// Whether the journal says that a step has sent a write. The route may have changed since.
    has_sent_write: bool,
}

/// Which calls to find.
#[derive(Clone, Copy)]
pub enum Search<'a> {
    Ids(&'a [&'a str]),
    OfUser { user: &'a str, since: i64 },
}

/// Searches the databases in which some route records. The calls may be undone already.
pub async fn find(call: &Call<'_>, search: Search<'_>) -> Result<Vec<Recorded>, Failure> {
    let plan = &call.snapshot.plan;
    let mut found: Vec<Recorded> = Vec::new();
    let mut seen = HashSet::new();
    for (index, database) in call.snapshot.databases.iter().enumerate() {
        let undo = RowUndo::new(database, Role::Reader, call.deadline);
        let Some(mut undo) = undo.filter(|_| plan.recorded_tables(index).next().is_some()) else {
            continue;
        };
        let mut transaction = database.begin(Role::Reader, call.deadline).await?;
        let mut calls = Vec::new();
        match search {
            Search::Ids(ids) => {
                for id in ids {
                    calls.extend(undo.find(&mut transaction, id).await?);
                }
            }
            Search::OfUser { user, since } => {
                calls = undo.list(&mut transaction, user, since).await?
            }
        }
        // Two sources may name one database.
        calls.retain(|call| seen.insert(call.id.clone()));
        found.extend(calls.into_iter().map(|call| Recorded {
            database: index,
            call,
            arguments: Map::new(),
            has_sent_write: false,
        }));
    }
    Ok(found)
}

impl Recorded {
    pub fn complete_from(&mut self, record: &Record) {
        self.has_sent_write = record.comment.as_ref().is_some_and(|it| it.contains(SENT));
        let arguments = record.arguments.as_deref().map(serde_json::from_str);
        self.arguments = arguments.and_then(Result::ok).unwrap_or_default();
    }

    /// Takes the call back in `transaction`, or skips it. Returns its row of the report.
    pub async fn take_back(
        &self,
        undo: &Call<'_>,
        rows: &mut RowUndo,
        transaction: &mut Transaction,
        stamps: &Stamps,
    ) -> Result<Value, Failure> {
        let plan = &undo.snapshot.plan;
        let language = plan.project.language;
        let route = plan.own_route(&self.call.route);
        let author = Author {
            name: self.call.caller.as_deref().unwrap_or_default(),
            view: json!({ "name": self.call.caller }),
            arguments: self.arguments.clone(),
        };
        let is_allowed = undo.caller.is_operator
            || route.is_some_and(|route| {
                route.undo_tables().is_some() && rights::could_have_made(undo, route, &author)
            });
        if !is_allowed {
            return Ok(self.skipped_row(rights::refusal(language)));
        }
        let shows_keys =
            route.is_some_and(|route| rights::may_see_values(undo.caller, route.params.iter()));
        let restored = match rows.take_back(transaction, &self.call, stamps).await? {
            TakenBack::Restored(restored) => restored,
            TakenBack::Skipped(reason) if shows_keys => {
                return Ok(self.skipped_row(reason.message(language)));
            }
            TakenBack::Skipped(reason) => {
                return Ok(self.skipped_row(message_without_values(reason, language)));
            }
        };
        let remarks = [
            self.requests_warning(route, language),
            restored.warning(route, language),
        ];
        let remark = remarks
            .into_iter()
            .flatten()
            .reduce(|all, next| format!("{all} {next}"));
        let mut row = self.row(REVERT, remark);
        let present = |mut changed: ChangedRow| {
            if !shows_keys {
                changed.key = None;
                changed.columns.clear();
            }
            changed.to_json()
        };
        row["restored"] = restored.rows.into_iter().map(present).collect();
        row["by_triggers"] = restored.by_triggers.into_iter().map(present).collect();
        Ok(row)
    }

    fn requests_warning(&self, route: Option<&Route>, language: Language) -> Option<String> {
        let steps = route.into_iter().flat_map(Route::steps);
        let sending = Vec::from_iter(steps.filter(|step| step.sends_write()));
        if self.has_sent_write || sending.iter().any(|step| step.when.is_none()) {
            return Some(phrase!(
                language,
                "The requests that its steps sent are not taken back: do that by hand.",
                "Запросы, которые отправили его шаги, не отменяются: отмените их вручную."
            ));
        }
        (!sending.is_empty()).then(|| {
            phrase!(
                language,
                "If its steps sent requests, those are not taken back.",
                "Если его шаги отправили запросы, они не отменяются."
            )
        })
    }

    pub fn skipped_row(&self, reason: String) -> Value {
        self.row(SKIP, Some(reason))
    }

    fn row(&self, action: &str, reason: Option<String>) -> Value {
        let RecordedCall {
            id, time, event, ..
        } = &self.call;
        call_row(id, *time, event, action, reason)
    }
}

fn message_without_values(mut reason: SkipReason, language: Language) -> String {
    match &mut reason {
        SkipReason::RowChanged { row }
        | SkipReason::RowReferred { row, .. }
        | SkipReason::ReferrersHidden { row, .. }
        | SkipReason::ParentMissing { row, .. }
        | SkipReason::Ignored { row } => *row = MASK.into(),
        // The database's words may quote a value.
        SkipReason::Refused(_) => {
            return phrase!(
                language,
                "The database refuses to undo it.",
                "База данных отказывается его отменить."
            );
        }
        SkipReason::AlreadyUndone
        | SkipReason::LaterFormat
        | SkipReason::TableAltered { .. }
        | SkipReason::KeyTaken { .. }
        | SkipReason::OtherRows { .. }
        | SkipReason::UnclearKey { .. } => {}
    }
    reason.message(language)
}

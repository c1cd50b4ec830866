//! Takes a call back by its route's `undo` handler.

use serde_json::Value;

use super::changes::Changes;
use super::rights::{self, Author};
use super::values::CallValues;
use crate::call::{Args, Failure, Language, phrase};
use crate::handlers::secrets::Secrets;
use crate::handlers::{Call, Effect, outcome, steps};
use crate::plan::{Caller, Deadline, Route, Steps};
use crate::sources::sql::Transaction;
use crate::store::Unreadable;
use crate::store::{UndoRecord, UndoStatus, WriteOutcome};
use crate::writes::undo::journalled::{already_undone, changed_nothing, missing_record};
use crate::writes::undo::report::{REVERT, SKIP, call_row};

/// A call whose handler the caller may run.
pub struct Runnable<'a> {
    /// The call of the route `undo`.
    undo: &'a Call<'a>,
    stored: &'a UndoRecord,
    route: &'a Route,
    pub steps: &'a Steps,
    author: Caller,
    args: Args,
    values: CallValues,
}

/// Returns the row of a call that is not ready to be undone, or `None` if it is ready.
pub fn unready_row(stored: &UndoRecord, language: Language) -> Option<Value> {
    let (reason, outcome) = match stored.status {
        UndoStatus::Ready => return None,
        UndoStatus::Begun => (missing_record(false, language), WriteOutcome::Unknown),
        UndoStatus::Unrecorded => (missing_record(true, language), WriteOutcome::Made),
        UndoStatus::Unchanged => (changed_nothing(language), WriteOutcome::NotMade),
        UndoStatus::Unclear => (unclear(language), WriteOutcome::Unknown),
        UndoStatus::Undone => (already_undone(language), WriteOutcome::Made),
        UndoStatus::Claimed => (claimed(language), WriteOutcome::Made),
    };
    let mut row = skipped_row(stored, reason);
    row["write_outcome"] = outcome.name().into();
    Some(row)
}

pub fn skipped_row(stored: &UndoRecord, reason: String) -> Value {
    call_row(&stored.id, stored.time, &stored.event, SKIP, Some(reason))
}

impl<'a> Runnable<'a> {
    /// The inner error is the row of a call that is skipped.
    pub async fn of(
        undo: &'a Call<'a>,
        stored: &'a UndoRecord,
    ) -> Result<Result<Self, Value>, Failure> {
        let snapshot = undo.snapshot;
        let plan = &snapshot.plan;
        let language = plan.project.language;
        let skip = |reason| Ok(Err(skipped_row(stored, reason)));
        let route = plan.own_route(&stored.route);
        let Some((route, steps)) = route.zip(route.and_then(Route::undo_handler)) else {
            return skip(phrase!(
                language,
                "The map no longer has its route, with an undo handler.",
                "В карте больше нет его маршрута с обработчиком отмены."
            ));
        };
        if stored.format > UndoRecord::FORMAT {
            return skip(phrase!(
                language,
                "A later release has recorded it: upgrade routegate.",
                "Его записала более поздняя версия: обновите routegate."
            ));
        }
        let values = match CallValues::load(snapshot.state.store(), &stored.id).await? {
            Ok(values) => values,
            Err(Unreadable::OtherKey) => {
                return skip(phrase!(
                    language,
                    "Its record was encrypted with another `state.key`: undo it with that key.",
                    "Его запись зашифрована другим `state.key`: отмените вызов с тем ключом."
                ));
            }
            Err(Unreadable::Edited) => {
                return skip(phrase!(
                    language,
                    "Its record cannot be read. It was just undone, or the record has been edited.",
                    "Его запись не читается. Либо вызов только что отменён, либо запись изменена."
                ));
            }
        };
        let Some(args) = values.args_for(route, snapshot) else {
            return skip(phrase!(
                language,
                "The handler, a source or an argument of its route has changed since: take it back by hand.",
                "С тех пор изменился обработчик, источник или аргумент его маршрута: отмените вызов вручную."
            ));
        };
        let runnable = Self {
            undo,
            stored,
            route,
            steps,
            author: values.caller(plan),
            args,
            values,
        };
        if !undo.caller.is_operator && !runnable.is_callers_to_undo() {
            return skip(rights::refusal(language));
        }
        Ok(Ok(runnable))
    }

    /// Tries the handler and sends no write. `transaction` is one on the database that it writes to.
    /// The handler's SQL stays in that, even after a failure.
    pub async fn preview(&self, transaction: &mut Option<Transaction>) -> Result<Value, Failure> {
        let call = self.call();
        let secrets = Secrets::of(&call);
        let earlier = self.values.variables.clone();
        let _answers = call.memory.scope();
        let trying = steps::describe_within(self.steps, &call, earlier, &secrets.0, transaction);
        let tried = Box::pin(trying).await.map_err(|it| secrets.redact_in(it))?;
        let changes = Changes::of(&call, self.steps, &tried.changed_rows, tried.evidence).await;
        let mut row = self.row_after(changes);
        let given = self.route.argument_values(&self.args);
        if rights::may_see_values(self.undo.caller, given.map(|(param, _)| param)) {
            row["details"] = tried.text.lines().filter(|line| !line.is_empty()).collect();
        }
        Ok(row)
    }

    /// Returns the row of a handler that a preview must not run, because a rollback might leave its
    /// changes behind.
    pub async fn untried_row(&self) -> Result<Option<Value>, Failure> {
        let call = self.call();
        if outcome::can_roll_back_operation(&call, self.steps, call.limits.timeout).await? {
            return Ok(None);
        }
        Ok(Some(self.row(Some(phrase!(
            self.undo.snapshot.plan.project.language,
            "Its undo was not tried, because the database might not roll it back.",
            "Отмена не опробована: база данных может её не откатить."
        )))))
    }

    /// Runs the handler, unless another undo has claimed the call. Returns what became of the
    /// handler's writes, and the call's row.
    pub async fn apply(&self) -> (WriteOutcome, Result<Value, Failure>) {
        let snapshot = self.undo.snapshot;
        let store = snapshot.state.store();
        let claim = match store.claim_undo(&self.stored.id).await {
            Ok(Some(claim)) => claim,
            Ok(None) => {
                let reason = phrase!(
                    snapshot.plan.project.language,
                    "Another undo has just taken it.",
                    "Его только что взяла другая отмена."
                );
                return (WriteOutcome::NotMade, Ok(skipped_row(self.stored, reason)));
            }
            Err(failure) => return (WriteOutcome::NotMade, Err(failure)),
        };
        let call = self.call();
        let _answers = call.memory.scope();
        let earlier = self.values.variables.clone();
        let mut output = match Box::pin(steps::run(self.steps, &call, earlier)).await {
            Err(failure) => Err(outcome::mark_if_uncertain(&call, self.steps, failure).await),
            output => output,
        };
        let mut changes = Changes::Made;
        if let Ok(output) = &mut output {
            let reply = &output.reply;
            changes = Changes::of(&call, self.steps, &reply.changed_rows, reply.evidence).await;
            if changes == Changes::Nothing {
                // The rollback makes it safe to run the handler again, whatever a trigger has done.
                output.effect = Effect::None;
            }
        }
        let (outcome, result) = outcome::finish(output).await;
        // A claim that is not ended keeps the handler from running again, which is the safe side.
        let ended = match result {
            Ok(_) if changes == Changes::Nothing => store.release_undo(claim).await,
            Ok(_) => store.finish_undo(claim).await,
            Err(_) if outcome.may_have_changed_data() => Ok(()),
            Err(_) => store.release_undo(claim).await,
        };
        if let Err(failure) = ended {
            let (id, cause) = (&self.stored.id, failure.for_operator());
            let notice = format!("the end of the undo of call {id} was not stored: {cause}");
            snapshot.state.log.notice(&notice);
        }
        let result = result.map_err(|failure| Secrets::of(&call).redact_in(failure));
        (outcome, result.map(|_| self.row_after(changes)))
    }

    fn is_callers_to_undo(&self) -> bool {
        let arguments = self.route.argument_values(&self.args);
        let arguments = arguments.map(|(param, value)| (param.name.clone(), value.clone()));
        let author = Author {
            name: self.author.name.as_deref().unwrap_or_default(),
            view: serde_json::json!(self.author.view),
            arguments: arguments.collect(),
        };
        rights::could_have_made(self.undo, self.route, &author)
            && rights::has_same_secrets(self.undo, self.steps, &self.author)
    }

    /// Returns the original call, as its handler sees it. Its timeout starts now.
    fn call(&self) -> Call<'_> {
        let limits = self.undo.snapshot.plan.limits_for(self.route, &self.author);
        Call {
            route: self.route,
            caller: &self.author,
            args: self.args.clone(),
            limits,
            deadline: Deadline::after(limits.timeout),
            max_result: None,
            source_permit: None,
            progress: None,
            ..*self.undo
        }
    }

    /// Returns the row of a handler that has succeeded.
    fn row_after(&self, changes: Changes) -> Value {
        let language = self.undo.snapshot.plan.project.language;
        match changes {
            Changes::Made => self.row(None),
            Changes::Unclear => self.row(Some(phrase!(
                language,
                "Nothing shows that its undo handler changes anything: check the data.",
                "Не видно, меняет ли что-нибудь обработчик отмены: проверьте данные."
            ))),
            Changes::Nothing => {
                let reason = phrase!(
                    language,
                    "Its undo handler finds nothing to change. The data may have changed since, and you can try again.",
                    "Обработчику отмены нечего менять. Возможно, данные с тех пор изменились. Отмену можно повторить."
                );
                skipped_row(self.stored, reason)
            }
        }
    }

    fn row(&self, reason: Option<String>) -> Value {
        let UndoRecord {
            id, time, event, ..
        } = self.stored;
        call_row(id, *time, event, REVERT, reason)
    }
}

fn unclear(language: Language) -> String {
    phrase!(
        language,
        "It may have changed nothing, so its undo handler is not run: check, and take it back by hand.",
        "Вызов мог ничего не изменить, поэтому обработчик отмены не запускается: проверьте это и отмените вызов вручную."
    )
}

fn claimed(language: Language) -> String {
    phrase!(
        language,
        "Its undo is running, or has stopped and may have been made. It will not run again: check, and finish it by hand.",
        "Его отмена выполняется либо прервана и могла быть выполнена. Повторно она не запустится: проверьте и завершите её вручную."
    )
}

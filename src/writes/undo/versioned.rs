//! Undoes or skips a write that has a version.

use serde_json::Value;

use super::later_changes::{LaterChange, find_later_change};
use super::read_back::KeptColumn;
use super::report::{SKIP, version_row};
use super::revert::revert;
use super::rights::is_within_reach;
use super::step::{Action, UndoStep, target_for_created};
use crate::call::{Failure, Language, phrase};
use crate::diagnostic::quoted_list;
use crate::objects::model::{Author, Entity, Model, Row};
use crate::objects::rules::hiding::redact_hidden_names;
use crate::objects::rules::presentation::present_id;
use crate::objects::rules::scope::Scope;
use crate::objects::store::{ObjectChange, UndoStore, VersionedWrite};
use crate::objects::tools::versions;
use crate::plan::{Caller, Plan};
use crate::writes::stamps::Stamps;

pub struct Undo<'a> {
    pub plan: &'a Plan,
    pub model: &'a Model,
    /// The caller who runs the undo, and not the user whose writes are undone.
    pub caller: &'a Caller,
    /// The user whose writes are undone.
    pub user: &'a str,
    pub language: Language,
}

enum StepOutcome {
    Done {
        action: Action,
        kept: Vec<KeptColumn>,
        /// The object's own row, as the step tried to leave it.
        wanted: Row,
    },
    Skipped {
        reason: String,
    },
}

impl Undo<'_> {
    /// Undoes the write, or skips it. Returns its row of the report, and adds to `stamps` what the
    /// store has written by itself.
    pub async fn run<S: UndoStore>(
        &self,
        store: &mut S,
        write: &VersionedWrite,
        stamps: &mut Stamps,
    ) -> Result<Value, Failure> {
        let identity: Row = serde_json::from_str(&write.id).map_err(Failure::internal)?;
        let Some(entity) = self.model.entity_with_identity(&write.object, &identity) else {
            let reason = phrase!(
                self.language,
                "The map no longer has this object, with this key.",
                "В карте больше нет этого объекта с таким ключом."
            );
            return Ok(self.report_row(write, None, StepOutcome::Skipped { reason }));
        };
        let number = write.version;
        let may_undo = self
            .plan
            .may_undo_object(&entity.object, self.caller, self.user)
            && is_within_reach(store, self.model, self.caller, entity, &identity, number).await?;
        if !may_undo {
            let reason = phrase!(
                self.language,
                "You may not change this object. `routegate undo` can take it back.",
                "У вас нет прав на изменение этого объекта. Отменить запись может `routegate undo`."
            );
            // The id is left out, because the object may be outside the caller's scope.
            return Ok(self.report_row(write, None, StepOutcome::Skipped { reason }));
        }

        // A step that the store refuses is skipped, and leaves nothing behind.
        let step = async |store: &mut S| self.run_step(store, entity, &identity, number).await;
        let outcome = match store.attempt("step", step).await? {
            Ok(outcome) => outcome,
            Err(refusal) => {
                let refusal = redact_hidden_names(self.model, entity, refusal);
                let reason = refusal.message(self.language);
                StepOutcome::Skipped { reason }
            }
        };
        if let StepOutcome::Done { kept, wanted, .. } = &outcome {
            for KeptColumn { name, .. } in kept {
                let value = wanted.get(name).unwrap_or(&Value::Null);
                stamps.add(entity.head.table.title(), &identity, name.clone(), value);
            }
        }
        Ok(self.report_row(write, Some(present_id(entity, &identity)), outcome))
    }

    async fn run_step(
        &self,
        store: &mut impl UndoStore,
        entity: &Entity,
        identity: &Row,
        number: i64,
    ) -> Result<StepOutcome, Failure> {
        store.lock(entity).await?;
        let current = store.read(entity, identity, &Scope::unlimited()).await?;
        let Some(write) = versions::find(store, entity, identity, number).await? else {
            return Err(Failure::NoRow);
        };
        let written = write.state()?;
        let before_write = match versions::find(store, entity, identity, number - 1).await? {
            Some(version) => version.state()?,
            None => None,
        };
        let (target, action) = match (before_write, &current) {
            (None, Some(current)) => target_for_created(entity, current),
            (before_write, _) => (before_write, Action::Revert),
        };
        let step = UndoStep {
            entity,
            identity,
            write_time: write.time,
            written: written.as_ref(),
            current: current.as_ref(),
            target: target.as_ref(),
            action,
        };
        if let Some(change) = find_later_change(store, &step, number).await? {
            let reason = self.describe_later_change(change);
            return Ok(StepOutcome::Skipped { reason });
        }

        let result = revert(store, self.model, &step).await?;
        if action == Action::Mark {
            store.require_unreferenced(entity, identity).await?;
        }
        let change = ObjectChange {
            author: Author::undoing(self.caller, number),
            before: current.as_ref(),
            after: result.state.as_ref(),
            scope: &Scope::unlimited(),
        };
        let altered = store.save(entity, change).await?.altered;
        let mut kept = result.kept;
        kept.extend(altered.into_iter().map(|name| KeptColumn {
            name,
            is_hidden: false,
        }));
        let wanted = target.map(|target| target.row).unwrap_or_default();
        Ok(StepOutcome::Done {
            action,
            kept,
            wanted,
        })
    }

    fn report_row(&self, write: &VersionedWrite, id: Option<Value>, outcome: StepOutcome) -> Value {
        let (action, reason) = match outcome {
            StepOutcome::Done { action, kept, .. } => (action.name(), self.describe_kept(&kept)),
            StepOutcome::Skipped { reason } => (SKIP, Some(reason)),
        };
        version_row(write, id, action, reason)
    }

    fn describe_later_change(&self, change: LaterChange) -> String {
        match change {
            LaterChange::ByUser { user, version } => phrase!(
                self.language,
                "Version {version}, by {user}, came after it.",
                "После неё записана версия {version}, автор {user}."
            ),
            LaterChange::ByAnotherProgram => phrase!(
                self.language,
                "Another program has changed the object since.",
                "С тех пор объект изменила другая программа."
            ),
        }
    }

    /// Only the operator sees the names of hidden columns.
    fn describe_kept(&self, kept: &[KeptColumn]) -> Option<String> {
        if kept.is_empty() {
            return None;
        }
        let names = quoted_list(kept.iter().map(|column| {
            if column.is_hidden && !self.caller.is_operator {
                "***"
            } else {
                column.name.as_str()
            }
        }));
        Some(phrase!(
            self.language,
            "The database keeps its own value in {names}.",
            "База данных оставила своё значение в {names}."
        ))
    }
}
